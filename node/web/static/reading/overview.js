// The images of the tab that is showing: each slice of each canvas, and a stack's key phases side by side.

import { byHand, isAt } from "./annotations.js";
import { fitPixels, make, part, say, watcher } from "./dom.js";
import { paintMarks, signsFor } from "./marks.js";
import { Lens } from "./paint.js";
import { gravestAt } from "./remarks.js";
import { around } from "./room.js";
import { isReadInMotion, slicesOf } from "./tabs.js";

/** @import { Frames } from "./frames.js" */
/** @import { Room } from "./room.js" */
/** @import { Canvas, KeyPhase } from "./types.js" */

/** More rows of slices than this go on in a further block of columns. */
const MOST_ROWS = 8;
const COLUMNS = 4;

/** @param {Room} room @param {Frames} frames */
export function showOverview(room, frames) {
  const hasChanged = watcher();
  /** @type {Thumbnail[]} */
  let thumbnails = [];
  room.onPaint(() => {
    if (hasChanged(room.tab)) thumbnails = layOut(room);
    // Each canvas that is measured after the page has changed has the page laid out again.
    const due = thumbnails.filter((thumbnail) => thumbnail.update(frames));
    fitPixels(due.map(({ element }) => element));
    for (const thumbnail of due) thumbnail.paint(frames);
  });
}

/** @param {Room} room */
function layOut(room) {
  const { side } = room.tab;
  const inPairs = side.length === 1 && side[0].slices > 1 && side[0].key_phases.length > 1;
  const { thumbnails, blocks, rows, across } = inPairs ? inBlocks(room, side[0]) : inRows(room);
  const overview = part("overview");
  const counts = { rows, blocks: blocks.length, across, columns: across * blocks.length };
  for (const [name, count] of Object.entries(counts)) overview.style.setProperty(`--${name}`, String(count));
  overview.replaceChildren(...blocks, make("p", {}, side[0].legend));
  return thumbnails;
}

/** A row for each slice, and a column for each key phase. @param {Room} room @param {Canvas} canvas */
function inBlocks(room, canvas) {
  const { key_phases: keyPhases, slices } = canvas;
  const bySlice = Array.from({ length: slices }, (_, index) =>
    keyPhases.map((keyPhase) => new Thumbnail(room, canvas, keyPhase, index + 1)),
  );
  const wanted = Math.min(slices, Math.max(Math.ceil(COLUMNS / keyPhases.length), Math.ceil(slices / MOST_ROWS)));
  const rows = Math.ceil(slices / wanted);
  const blocks = Array.from({ length: Math.ceil(slices / rows) }, (_, block) => {
    const own = bySlice.slice(rows * block, rows * (block + 1)).flat();
    return make("div", {}, ...keyPhases.map(({ name }) => make("b", {}, name)), ...own.map((each) => each.button));
  });
  return { thumbnails: bySlice.flat(), blocks, rows, across: keyPhases.length };
}

/** In a block that is somewhat higher than wide, as the side is. @param {Room} room */
function inRows(room) {
  const thumbnails = slicesOf(room.tab).map(({ canvas, slice }) => {
    const keyPhase = canvas.key_phases.find(({ phase }) => phase === canvas.first_phase) ?? canvas.key_phases[0];
    return new Thumbnail(room, canvas, keyPhase, slice);
  });
  const across = Math.ceil(Math.sqrt(0.7 * thumbnails.length));
  const blocks = [make("div", {}, ...thumbnails.map(({ button }) => button))];
  return { thumbnails, blocks, rows: Math.ceil(thumbnails.length / across), across };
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
      room.goTo(this.place, { playing: isReadInMotion(canvas) && room.playing });
    };
    const [isStack, isAlone] = [canvas.slices > 1, room.tab.side.length === 1];
    const caption = !isStack ? canvas.name : isAlone ? String(slice) : `${canvas.name} ${slice}`;
    const ariaLabel = isStack && isAlone ? `Slice ${slice}${name && ` at ${name}`}` : caption;
    const number = make("span", {}, caption);
    this.button = make("button", { ariaLabel, onclick, tabIndex: -1 }, this.element, number, this.marks, this.brief);
  }

  /** Brings its words up to date, and says whether it must be painted. @param {Frames} frames */
  update(frames) {
    const { room, canvas, place, button } = this;
    const isChosen = (room.canvas === canvas || room.tab.side.length === 1) && room.sliceOf(canvas) === place.slice;
    const isOnShow =
      canvas.key_phases.length === 1 ? room.canvas === canvas && isChosen : room.isShowing(place) && !room.playing;
    button.ariaCurrent = String(isOnShow && !room.showsEnds);
    button.dataset.sameSlice = String(isChosen && !room.showsEnds);
    const look = [frames.has(canvas, place), innerWidth, innerHeight, room.showsOutlines, frames.windows.of(canvas)];
    if (!this.#hasNews(room.preview, room.drawnChanges, ...look)) return false;
    this.#describe();
    const drawn = Object.values(room.drawingAt(canvas, place));
    return this.#needsPaint(...look, signsFor(room, canvas), JSON.stringify(this.#tags), ...drawn);
  }

  /** Names would hide a thumbnail, but it dashes what does not count. */
  get #tags() {
    return (this.room.overlayOf(this.canvas)?.tags ?? []).map((tag) => ({ ...tag, text: "" }));
  }

  /** @param {Frames} frames */
  paint(frames) {
    const { room, canvas, place } = this;
    const brush = new Lens(this.element, around(canvas, canvas.has_clip ? 1.7 : 1.2)).begin(
      canvas,
      frames.pictureAt(canvas, place),
    );
    if (room.showsOutlines) brush.annotations(room.drawingAt(canvas, place), room.drawnChanges, () => 1.1, this.#tags);
    if (room.showsOutlines) paintMarks(room, brush, false);
  }

  #describe() {
    const { room, canvas, place, button } = this;
    const { tone, sign } = gravestAt(room, place);
    const isEdited = byHand(canvas, room.drawnChanges).some((each) =>
      canvas.only_key_phases ? isAt(each, place) : (each.slice ?? 1) === place.slice,
    );
    const brief = room.overlayOf(canvas)?.briefs.find((each) => isAt(each, place));
    Object.assign(button, { className: tone, title: brief?.title ?? "" });
    say(this.marks, `${isEdited ? "✎" : ""}${sign}`);
    say(this.brief, brief?.text ?? signsFor(room, canvas));
  }
}
