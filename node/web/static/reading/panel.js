// The canvases that a stack's slices cross, at their key phases.

import { byHand, labelOf } from "./annotations.js";
import { paintCrossings } from "./crossings.js";
import { make, part, say, watcher } from "./dom.js";
import { gapTo } from "./lines.js";
import { Lens } from "./paint.js";
import { paintProposals } from "./proposals.js";
import { around } from "./room.js";

/** @import { Frames } from "./frames.js" */
/** @import { Room } from "./room.js" */
/** @import { Canvas, KeyPhase, Point } from "./types.js" */

/** A click that is farther than this from every line opens the canvas. */
const REACH_PIXELS = 9;

/** @param {Room} room @param {Frames} frames */
export function showPanel(room, frames) {
  const hasChanged = watcher();
  /** @type {Tile[]} */ let tiles = [];
  room.onPaint(() => {
    if (hasChanged(room.tab)) {
      tiles = room.tab.panel.flatMap((canvas) => phasesOf(canvas).map((keyPhase) => new Tile(room, canvas, keyPhase)));
      part("panel").replaceChildren(...tiles.map((tile) => tile.figure));
    }
    part("panel").hidden = !room.showsPanel || room.showsTracking;
    if (!part("panel").hidden) for (const tile of tiles) tile.paint(frames);
  });
}

/** A proposal on another phase has a tile too, so that it is seen before it is accepted. @param {Canvas} canvas @returns {KeyPhase[]} */
function phasesOf(canvas) {
  const others = canvas.proposed.filter(({ phase }) => !canvas.key_phases.some((each) => each.phase === phase));
  const named = others.map(({ phase, label }) => ({
    phase,
    name: labelOf(canvas, label)?.title ?? "",
    field: null,
    key: "",
  }));
  return [...canvas.key_phases, ...named];
}

class Tile {
  element = make("canvas", {});
  marks = make("i", {});
  number = make("span", {});
  /** The slice under the pointer. @type {number | null} */ #pointedAt = null;
  #needsPaint = watcher();

  /** @param {Room} room @param {Canvas} canvas @param {KeyPhase} keyPhase */
  constructor(room, canvas, keyPhase) {
    this.room = room;
    this.canvas = canvas;
    this.phase = keyPhase.phase;
    /** The canvas whose slices cross this one, and its phase of the same name. */
    this.crossed = canvas.crossings ? room.canvasOf(canvas.crossings) : undefined;
    this.crossedPhase =
      this.crossed?.key_phases.find(({ name }) => name === keyPhase.name)?.phase ?? this.crossed?.first_phase ?? 1;
    const name = `${canvas.name} ${keyPhase.name}`.trim();
    this.button = make("button", { ariaLabel: `Open ${name}`, onclick: () => this.#goTo(null) }, name, this.marks);
    this.element.ariaLabel = this.crossed ? `The slices across ${name}` : name;
    this.figure = make("figure", {}, this.element, this.number, this.button);
    this.figure.toggleAttribute("data-first", keyPhase === canvas.key_phases[0]);
    this.element.onclick = (event) => this.#goTo(this.#sliceAt(event));
    this.element.onpointermove = (event) => this.#pointAt(this.#sliceAt(event));
    this.element.onpointerleave = () => this.#pointAt(null);
  }

  get #place() {
    const { part, digest } = this.canvas;
    return { part, digest, phase: this.phase, slice: this.room.sliceOf(this.canvas) };
  }

  /** The axis runs downwards, however the scanner held it, with room above its start. */
  get #lens() {
    if (!this.canvas.axis) return new Lens(this.element, around(this.canvas, 1.2));
    const [[topX, topY], [bottomX, bottomY]] = this.canvas.axis;
    const length = Math.hypot(bottomX - topX, bottomY - topY);
    const { clientWidth: width, clientHeight: height } = this.element;
    const spanMm = Math.max(0.95 * length, (1.65 * length * Math.min(width, height)) / height);
    const centre = /** @type {Point} */ ([0.72 * topX + 0.28 * bottomX, 0.72 * topY + 0.28 * bottomY]);
    return new Lens(this.element, { centre, spanMm }, Math.atan2(bottomX - topX, bottomY - topY));
  }

  /** @param {MouseEvent} event */
  #sliceAt(event) {
    const lens = this.#lens;
    const gaps = this.canvas.crossings?.lines.map((line) => gapTo(line, lens.pointOf(event))) ?? [];
    const least = Math.min(...gaps);
    return least * lens.scale <= REACH_PIXELS ? gaps.indexOf(least) + 1 : null;
  }

  /** @param {number | null} slice */
  #pointAt(slice) {
    if (slice === this.#pointedAt) return;
    this.#pointedAt = slice;
    this.room.update();
  }

  /** @param {number | null} slice None opens the canvas itself. */
  #goTo(slice) {
    const { room, crossed, crossedPhase: phase } = this;
    room.playing = false;
    room.goTo(slice && crossed ? { part: crossed.part, digest: crossed.digest, phase, slice } : this.#place);
    part("image").focus();
  }

  /** @param {Frames} frames */
  paint(frames) {
    const [{ room, canvas, crossed }, place] = [this, this.#place];
    const isWrong = room.preview.problems.some((each) => room.canvasOf(each) === canvas);
    const fault = room.overlayOf(canvas)?.fault;
    this.figure.className = isWrong ? "bad" : fault ? "warn" : "";
    this.figure.ariaCurrent = String(room.isShowing(place) && !room.playing);
    this.button.title = fault ?? "Open it, to draw on it";
    say(this.marks, `${byHand(canvas, room.changes).length > 0 ? " ✎" : ""}${isWrong ? " ✕" : fault ? " !" : ""}`);
    say(this.number, this.#pointedAt ? `Slice ${this.#pointedAt}` : "");

    const current = this.#pointedAt ?? (crossed && room.sliceOf(crossed));
    const { clientWidth, clientHeight } = this.element;
    const drawnWith = [current, place.slice, room.drawnChanges, room.showsOutlines, frames.windows.of(canvas)];
    if (!this.#needsPaint(frames.has(canvas, place), clientWidth, clientHeight, ...drawnWith)) return;
    const lens = this.#lens;
    const brush = lens.begin(canvas, frames.pictureAt(canvas, place));
    paintCrossings(room, brush, this.phase, this.#pointedAt);
    if (room.showsOutlines) brush.annotations(room.drawingAt(canvas, place), room.drawnChanges, () => 1.3);
    if (room.showsOutlines) paintProposals(room, brush, place);
    // For whoever drives the page from outside.
    this.element.dataset.transform = String(lens.transform);
  }
}
