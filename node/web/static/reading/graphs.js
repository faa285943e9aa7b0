// Graphs. Each is painted once, and only its cursor moves with the phase.

import { ticksBetween, written } from "./axes.js";
import { freshContext, make, watcher, withSwatch } from "./dom.js";

/** @import { Room } from "./room.js" */
/** @import { Graph, Trace } from "./types.js" */
/** @typedef {{ low: number, high: number, pixelOf: (value: number) => number }} Axis */

const FONT = "11px system-ui, sans-serif";
const INK = { text: "#ccc", rule: "#ffffff22", zero: "#ffffff80" };
/** In pixels: a line of text, a digit, and the least between two ticks. */
const [LINE, DIGIT, APART] = [13, 6.5, { across: 55, up: 20 }];

/** Values that say nothing of where they lie are spread over the cycle, from 0 to 1. @param {Trace} trace */
const placesOf = ({ at, values }) => (at.length > 0 ? at : values.map((_, index) => index / values.length));

/** It always takes in zero. @param {number[]} values @param {number} spare A share of its span, left beyond the values. */
function spanOf(values, spare) {
  const [least, most] = [Math.min(0, ...values), Math.max(0, ...values)];
  const margin = spare * (most - least) || 1;
  return [least < 0 ? least - margin : 0, most > 0 || least === 0 ? most + margin : 0];
}

/** @param {number[]} span @param {number} from @param {number} to @returns {Axis} */
const axisOf = ([low, high], from, to) => ({
  low,
  high,
  pixelOf: (value) => from + ((value - low) / (high - low)) * (to - from),
});

export class GraphFigure {
  #sheet = make("canvas", {});
  #cursor = make("i", {});
  #caption = make("figcaption", {});
  element = make("figure", { className: "graph" }, this.#caption, make("div", {}, this.#sheet, this.#cursor));
  /** Where each phase lies on the sheet. @type {number[]} */ #phasePixels = [];
  #needsPaint = watcher();

  /** @param {Room} room */
  constructor(room) {
    this.room = room;
    this.#sheet.onpointerdown = this.#sheet.onpointermove = (event) => event.buttons === 1 && this.#goTo(event);
    new ResizeObserver(() => room.update()).observe(this.#sheet);
  }

  /** @param {PointerEvent} event */
  #goTo(event) {
    const gaps = this.#phasePixels.map((pixel) => Math.abs(pixel - event.offsetX));
    // The image keeps the keys.
    event.preventDefault();
    if (gaps.length === 0) return;
    this.room.playing = false;
    this.room.goTo({ phase: gaps.indexOf(Math.min(...gaps)) + 1 });
  }

  /** @param {Graph} graph */
  show(graph) {
    const { canvas, place } = this.room;
    if (this.#needsPaint(graph, canvas.phases, this.#sheet.clientWidth, this.#sheet.clientHeight)) this.#paint(graph);
    const pixel = this.#phasePixels[place.phase - 1];
    this.#cursor.hidden = pixel === undefined;
    this.#cursor.style.translate = `${pixel ?? 0}px`;
  }

  /** @param {Graph} graph */
  #paint({ title, traces, across, up, phases_at: phasesAt }) {
    const keys = traces
      .filter(({ name }) => name)
      .map(({ name, colour }) => withSwatch(make("span", {}, name), colour));
    this.#caption.replaceChildren(make("b", {}, title), ...keys);
    this.element.ariaLabel = title;
    const [context, { clientWidth: width, clientHeight: height }] = [freshContext(this.#sheet), this.#sheet];
    const isOverCycle = traces.every(({ at }) => at.length === 0);
    const bottom = height - 6 - (isOverCycle ? 0 : LINE - 2) - (across ? LINE - 1 : 0);
    const values = traces.flatMap((each) => each.values);
    const y = axisOf(spanOf(values, 0.06), bottom, 6);
    const rows = ticksBetween(y.low, y.high, Math.max(Math.floor(bottom / APART.up), 3));
    const left = 8 + (up ? LINE : 0) + DIGIT * Math.max(0, ...rows.map((tick) => written(tick).length));
    const x = axisOf(isOverCycle ? [0, 1] : spanOf([...traces.flatMap(placesOf), ...phasesAt], 0.03), left, width - 8);

    Object.assign(context, { font: FONT, textAlign: "right", textBaseline: "middle" });
    for (const tick of rows) {
      context.fillStyle = tick === 0 ? INK.zero : INK.rule;
      context.fillRect(left, Math.round(y.pixelOf(tick)), width - 8 - left, 1);
      context.fillStyle = INK.text;
      context.fillText(written(tick), left - 4, y.pixelOf(tick));
    }
    Object.assign(context, { textAlign: "center", fillStyle: INK.text });
    for (const tick of isOverCycle ? [] : ticksBetween(x.low, x.high, Math.max(Math.floor(width / APART.across), 3))) {
      context.fillRect(Math.round(x.pixelOf(tick)), bottom, 1, 3);
      context.fillText(
        written(tick),
        Math.min(x.pixelOf(tick), width - (DIGIT * written(tick).length) / 2),
        bottom + 10,
      );
    }
    context.fillText(across, (left + width) / 2, height - 7);
    for (const trace of traces) paintTrace(context, trace, x, y);
    context.rotate(-Math.PI / 2);
    context.fillStyle = INK.text;
    context.fillText(up, -bottom / 2, 9);

    const { phases } = this.room.canvas;
    const places = isOverCycle ? Array.from({ length: phases }, (_, index) => index / phases) : phasesAt;
    this.#phasePixels = places.map(x.pixelOf);
    this.#cursor.style.height = `${bottom}px`;
    this.#sheet.classList.toggle("scrubs", places.length > 0);
  }
}

/** @param {CanvasRenderingContext2D} context @param {Trace} trace @param {Axis} x @param {Axis} y */
function paintTrace(context, trace, x, y) {
  const [{ colour, values, style }, places] = [trace, placesOf(trace)];
  const isJoined = style === "line" || style === "dashed";
  context.beginPath();
  for (const [index, value] of values.entries()) {
    const [across, up] = [x.pixelOf(places[index]), y.pixelOf(value)];
    if (isJoined) context.lineTo(across, up);
    else context.roundRect(across - 3, up - 3, 6, 6, 3);
  }
  Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: style === "line" ? 1.8 : 1.2 });
  context.setLineDash(style === "dashed" ? [4, 3] : []);
  if (style === "dots") context.fill();
  else context.stroke();
}
