// Every slice of a stack at its key phases, side by side. Where there is no stack, every canvas.

import { byHand, isAt } from "./annotations.js";
import { make, part, say, watcher } from "./dom.js";
import { paintMarks, signsFor } from "./marks.js";
import { Lens } from "./paint.js";
import { around } from "./room.js";

/** @import { Frames } from "./frames.js" */
/** @import { Room } from "./room.js" */
/** @import { Canvas, KeyPhase, Remark } from "./types.js" */

/** More rows of slices than this go on in a further block of columns. */
const MOST_ROWS = 8;
const COLUMNS = 4;

/** @param {Room} room @param {Frames} frames */
export function showOverview(room, frames) {
  const hasChanged = watcher();
  /** @type {Thumbnail[]} */
  let thumbnails = [];
  room.onPaint(() => {
    if (hasChanged(room.stack)) thumbnails = layOut(room, room.stack);
    for (const thumbnail of thumbnails) thumbnail.paint(frames);
  });
}

/** @param {Room} room @param {Canvas} canvas */
function layOut(room, canvas) {
  const { key_phases: keyPhases, legend } = canvas;
  const bySlice = room.hasStack
    ? Array.from({ length: canvas.slices }, (_, index) =>
        keyPhases.map((keyPhase) => new Thumbnail(room, canvas, keyPhase, index + 1)),
      )
    : room.scene.canvases.map((each) => [new Thumbnail(room, each, each.key_phases[0], 1)]);
  const slices = bySlice.length;
  const wanted = Math.min(
    slices,
    Math.max(room.hasStack ? Math.ceil(COLUMNS / keyPhases.length) : 1, Math.ceil(slices / MOST_ROWS)),
  );
  const rows = Math.ceil(slices / wanted);
  const blocks = Math.ceil(slices / rows);
  const columns = Array.from({ length: blocks }, (_, block) => {
    const own = bySlice.slice(rows * block, rows * (block + 1)).flat();
    const headings = keyPhases.map(({ name }) => make("b", {}, name || (room.hasStack ? canvas.name : "")));
    return make("div", {}, ...headings, ...own.map((each) => each.button));
  });
  const overview = part("overview");
  const counts = { rows, blocks, across: keyPhases.length, columns: keyPhases.length * blocks };
  for (const [name, count] of Object.entries(counts)) overview.style.setProperty(`--${name}`, String(count));
  overview.replaceChildren(...columns, make("p", {}, legend));
  return bySlice.flat();
}

class Thumbnail {
  element = make("canvas", {});
  marks = make("i", {});
  brief = make("small", {});
  #hasNews = watcher();
  #needsPaint = watcher();

  /** @param {Room} room @param {Canvas} canvas @param {KeyPhase} keyPhase @param {number} slice */
  constructor(room, canvas, { phase, name }, slice) {
    this.room = room;
    this.canvas = canvas;
    this.place = { part: canvas.part, digest: canvas.digest, phase, slice };
    const onclick = () => {
      room.playing = false;
      room.goTo(this.place);
    };
    const ariaLabel = !room.hasStack ? canvas.name : name ? `Slice ${slice} at ${name}` : `Slice ${slice}`;
    const number = make("span", {}, room.hasStack ? String(slice) : canvas.name);
    this.button = make("button", { ariaLabel, onclick, tabIndex: -1 }, this.element, number, this.marks, this.brief);
  }

  /** @param {Frames} frames */
  paint(frames) {
    const { room, canvas, place, button } = this;
    button.ariaCurrent = String(room.isShowing(place) && !room.playing);
    button.dataset.sameSlice = String(room.hasStack ? room.sliceOf(canvas) === place.slice : room.canvas === canvas);
    const look = [frames.has(canvas, place), innerWidth, innerHeight, room.showsOutlines, room.window];
    if (!this.#hasNews(room.preview, room.drawnChanges, ...look)) return;
    this.#describe();
    const drawing = room.drawingAt(canvas, place);
    if (!this.#needsPaint(...look, signsFor(room, canvas), ...Object.values(drawing))) return;
    const brush = new Lens(this.element, around(canvas, room.hasStack ? 1.2 : 1.7)).begin(
      canvas,
      frames.pictureAt(canvas, place),
    );
    if (room.showsOutlines) brush.annotations(drawing, room.drawnChanges, () => 1.1);
    if (room.showsOutlines) paintMarks(room, brush, false);
  }

  #describe() {
    const { room, canvas, place, button } = this;
    const { problems, reasons, cautions, undecided } = room.preview;
    const namesIt = (/** @type {Remark} */ each) =>
      room.canvasOf(each) === canvas && each.slice === place.slice && (each.phase ?? place.phase) === place.phase;
    const tone = problems.some(namesIt) ? "bad" : [...reasons, ...cautions, ...undecided].some(namesIt) ? "warn" : "";
    const isEdited = byHand(canvas, room.drawnChanges).some((each) => isAt(each, place));
    const brief = room.overlayOf(canvas)?.briefs.find((each) => isAt(each, place));
    Object.assign(button, { className: tone, title: brief?.title ?? "" });
    say(this.marks, `${isEdited ? "✎" : ""}${{ bad: "✕", warn: "!", "": "" }[tone]}`);
    say(this.brief, brief?.text ?? signsFor(room, canvas));
  }
}
