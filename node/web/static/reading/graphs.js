// Small figures: curves over the cycle, and rings of sectors.

import { freshContext } from "./dom.js";

/** @import { Graph, Sector } from "./types.js" */

const FONT = "11px system-ui, sans-serif";
const MARGIN = { left: 26, y: 7 };

/** @param {HTMLCanvasElement} element @param {Graph} graph @param {number} now As a share of the cycle. */
export function paintGraph(element, { traces }, now) {
  const [context, { clientWidth: width, clientHeight: height }] = [freshContext(element), element];
  const all = [0, ...traces.flatMap(({ values }) => values)];
  const [least, most] = [Math.min(...all), Math.max(...all)];
  const xOf = (/** @type {number} */ share) => MARGIN.left + share * (width - MARGIN.left);
  const yOf = (/** @type {number} */ value) =>
    MARGIN.y + ((most - value) / (most - least || 1)) * (height - 2 * MARGIN.y);
  const { color: ink } = getComputedStyle(element);
  Object.assign(context, { font: FONT, fillStyle: ink, textAlign: "right", textBaseline: "middle" });
  const peak = most > -least ? most : least;
  for (const value of [0, peak]) context.fillText(value.toFixed(0), MARGIN.left - 4, yOf(value));
  context.fillRect(MARGIN.left, yOf(0), width, 0.5);
  context.fillRect(xOf(now) - 0.5, 0, 1, height);
  for (const [place, { name, colour, values }] of traces.entries()) {
    context.beginPath();
    for (const [index, value] of values.entries()) context.lineTo(xOf(index / values.length), yOf(value));
    Object.assign(context, { strokeStyle: colour, fillStyle: colour, lineWidth: 1.8 });
    context.stroke();
    context.fillText(name, width - 2, height - MARGIN.y - 12 * (traces.length - 1 - place));
  }
}

/** @param {HTMLCanvasElement} element @param {Sector[]} sectors */
export function paintSectors(element, sectors) {
  const [context, { clientWidth: width, clientHeight: height }] = [freshContext(element), element];
  const radius = Math.max(Math.min(width, height) / 2 - 1, 0);
  const step = radius / (Math.max(...sectors.map(({ ring }) => ring)) + 1.4);
  context.translate(width / 2, height / 2);
  Object.assign(context, {
    font: FONT,
    textAlign: "center",
    textBaseline: "middle",
    strokeStyle: "#000",
    lineWidth: 1,
  });
  for (const { ring, from_degrees: from, to_degrees: to, text, shade } of sectors) {
    const [outer, start, end] = [radius - ring * step, (-to * Math.PI) / 180, (-from * Math.PI) / 180];
    context.beginPath();
    context.arc(0, 0, outer, start, end);
    context.arc(0, 0, outer - step, end, start, true);
    context.closePath();
    context.fillStyle = shade === null ? "#606060" : `oklch(${0.3 + 0.62 * shade} 0.14 ${310 - 210 * shade})`;
    context.fill();
    context.stroke();
    const [reach, middle] = [outer - step / 2, (start + end) / 2];
    context.fillStyle = (shade ?? 0) > 0.5 ? "#000" : "#fff";
    context.fillText(text, reach * Math.cos(middle), reach * Math.sin(middle));
  }
}
