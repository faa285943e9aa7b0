// Everything that the page knows. Its parts change this, and are drawn from it.

import { drawingAt, isAt, isOn, labelOf, withDrawing, withFollowers } from "./annotations.js";
import { haveSameFooting, withChoice } from "./choices.js";
import { isClicked } from "./shapes.js";

/** @import { CanvasId, Drawing, Frame } from "./annotations.js" */
/** @import { Api, Refusal } from "./api.js" */
/** @import { Canvas, Changes, Opening, Point, Preview, Scene, Tracking } from "./types.js" */
/** @import { Written } from "./words.js" */
/** @typedef {"drag" | "nudge" | "draw" | "circle" | "click" | "caliper" | "pan" | "window"} Tool */
/** @typedef {CanvasId & { phase: number, slice: number }} Place */
/** @typedef {{ [Key in keyof Place]?: Place[Key] | null } & { label?: string | null }} Named As much of a place as a remark gives. */
/** @typedef {{ changes?: Changes, written?: Written, was_left_out?: string[] }} DraftContent */

const FIT_MARGIN = 1.7;
export const EMPTY_HAND = { sketch: null, firstClick: null };

export class Room {
  /** @type {Changes[]} */ past = [];
  /** @type {Changes[]} */ future = [];
  /** @type {Tool} */ tool = "drag";
  /** What the hand is doing, before it lets go. @type {Drawing | null} */ sketch = null;
  /** One end of a line, until the other is clicked. @type {Point | null} */ firstClick = null;
  /** The title of a field that holds something which is not in `changes`. */ uncommitted = "";
  /** How many suggestions are on their way into `changes`. */ awaited = 0;
  /** @type {Refusal | null} */ trouble = null;
  viewport = { centre: /** @type {Point} */ ([0, 0]), spanMm: 1 };
  /** As shares of each slice's own window. */
  window = { black: 0, white: 1 };
  playing = false;
  showsOutlines = true;
  showsPanel = true;
  showsTracking = false;
  /** The last that came, and the changes that it answers. @type {{ of: Changes, tracking: Tracking } | null} */
  tracked = null;
  sending = false;
  /** The job that this very page sent. @type {number | null} */ sentAs = null;
  /** The same reader has changed the draft in another window. */
  overtaken = false;
  saveNote = "";
  /** A line on what the last action did. */
  remark = "";
  /** By part, the name of the label that is chosen. @type {Map<string, string>} */ #chosen = new Map();
  /** Where the reader has been, the latest first, with one place for each canvas. @type {Place[]} */ #visited = [];
  /** @type {(() => void)[]} */ #listeners = [];
  /** @type {(() => void)[]} */ #painters = [];
  #paintIsDue = false;

  /**
   * @param {Api} api @param {number} job @param {boolean} mayEdit @param {Opening} opening @param {DraftContent} draft
   * @param {Preview} preview @param {Scene} scene
   */
  constructor(api, job, mayEdit, opening, draft, preview, scene) {
    this.api = api;
    this.job = job;
    this.mayEdit = mayEdit;
    this.opening = opening;
    this.state = opening.state;
    /** @type {Changes} */
    this.changes = preview.spelt_out ?? draft.changes ?? {};
    this.written = draft.written ?? null;
    this.preview = preview;
    this.scene = scene;
    /** The changes that `preview` answers. None has the node asked again. @type {Changes | null} */
    this.previewed = this.changes;
    /** The changes that `scene` was made for. */
    this.sceneFor = preview.uncontoured ? {} : this.changes;
    const [{ part, digest, first_phase: phase, first_slice: slice }] = scene.canvases;
    /** @type {Place} */
    this.place = { part, digest, phase, slice };
  }

  /** @param {() => void} listener Called at once on every update. */
  onUpdate(listener) {
    this.#listeners.push(listener);
  }

  /** @param {() => void} painter Called before the next frame. */
  onPaint(painter) {
    this.#painters.push(painter);
  }

  /** @param {Partial<Room>} [values] */
  update(values = {}) {
    Object.assign(this, values);
    for (const listener of this.#listeners) listener();
    if (this.#paintIsDue) return;
    this.#paintIsDue = true;
    requestAnimationFrame(() => {
      this.#paintIsDue = false;
      for (const painter of this.#painters) painter();
    });
  }

  /** @param {Changes} changes @param {string} [remark] */
  change(changes, remark = "") {
    if (JSON.stringify(changes) === JSON.stringify(this.changes)) return this.update({ ...EMPTY_HAND, remark });
    this.update({ changes, past: [...this.past, this.changes], future: [], ...EMPTY_HAND, remark });
  }

  /** Puts these paths on the frame that is showing. @param {Drawing | null} sketch @param {string} [remark] */
  put(sketch, remark) {
    if (!sketch || !this.canDraw) return this.update(EMPTY_HAND);
    const { changes, canvas, place, drawing } = this;
    this.change(withDrawing(changes, canvas, place, withFollowers(canvas, drawing, sketch)), remark);
  }

  /** @param {string} key A field's. @param {unknown} value Null makes it automatic. */
  enter(key, value) {
    this.change(withChoice(this.changes, this.scene.fields, this.opening.standing, key, value));
  }

  undo() {
    const changes = this.past.at(-1);
    if (changes)
      this.#travel({ changes, past: this.past.slice(0, -1), future: [...this.future, this.changes] }, "Undone.");
  }

  redo() {
    const changes = this.future.at(-1);
    if (changes)
      this.#travel({ changes, past: [...this.past, this.changes], future: this.future.slice(0, -1) }, "Redone.");
  }

  /** Goes to the frame that changes, so that nothing is undone unseen. @param {Pick<Room, "changes" | "past" | "future">} to @param {string} remark */
  #travel(to, remark) {
    const [now, then] = [this.changes, to.changes].map(({ annotations = [] }) => annotations);
    const differing = [...then, ...now].filter((each) => !(now.includes(each) && then.includes(each)));
    const visible = differing.filter((each) => this.canvasOf(each));
    const first = visible.find((each) => this.isShowing(each)) ?? visible[0];
    if (first && !this.isShowing(first)) this.goTo(first);
    // A click that is undone is the next to be made.
    if (first?.part === this.canvas.part && labelOf(this.canvas, first.label)?.shape !== "ring")
      this.choose(first.label);
    this.update({ ...to, ...EMPTY_HAND, remark });
  }

  /** A remark that names no part is about the first canvas. @param {Named} named */
  canvasOf({ part, digest }) {
    const { canvases, caliper } = this.scene;
    if (part && part === caliper?.part) return canvases.find((canvas) => canvas.digest === digest);
    return part ? canvases.find((canvas) => isOn({ part, digest: digest ?? "" }, canvas)) : canvases[0];
  }

  /** @param {Named} named */
  isShowing(named) {
    const slice = named.slice ?? (this.canvas.slices === 1 ? 1 : 0);
    return this.canvasOf(named) === this.canvas && isAt({ phase: named.phase ?? 0, slice }, this.place);
  }

  /** What is not named stays as it is, or as it last was on that canvas. @param {Named} named */
  goTo(named) {
    const canvas = (named.part && this.canvasOf(named)) || this.canvas;
    const { part, digest, phases, slices } = canvas;
    const isOther = !isOn(this.place, canvas);
    const phase = (((named.phase ?? this.place.phase) - 1 + phases) % phases) + 1;
    this.place = { part, digest, phase, slice: Math.min(Math.max(named.slice ?? this.sliceOf(canvas), 1), slices) };
    this.#visited = [this.place, ...this.#visited.filter((each) => !isOn(each, canvas))];
    if (isOther) {
      this.viewport = around(canvas, FIT_MARGIN);
      if (this.tool === "circle" || this.tool === "click") this.tool = "drag";
    }
    this.update({ ...EMPTY_HAND, remark: "" });
  }

  /** @param {Canvas} canvas */
  sliceOf(canvas) {
    return this.#visited.find((each) => isOn(each, canvas))?.slice ?? canvas.first_slice;
  }

  /** Chooses a label of the canvas that is showing, and puts down a tool that cannot draw it. @param {string} name */
  choose(name) {
    this.#chosen.set(this.canvas.part, name);
    const { tool, label } = this;
    const isUnfit = tool === "click" ? !isClicked(label) : tool === "circle" && label.shape !== "ring";
    this.update(isUnfit ? { tool: "drag" } : {});
  }

  fit() {
    this.update({ viewport: around(this.canvas, FIT_MARGIN) });
  }

  resetWindow() {
    this.update({ window: { black: 0, white: 1 } });
  }

  /** @param {Canvas} canvas @param {Frame} frame */
  drawingAt(canvas, frame) {
    return drawingAt(canvas, this.drawnChanges, frame);
  }

  /** @param {CanvasId} canvas */
  overlayOf(canvas) {
    return this.preview.overlays.find((each) => isOn(each, canvas));
  }

  /** The one that is showing. */
  get canvas() {
    return this.canvasOf(this.place) ?? this.scene.canvases[0];
  }

  /** The canvas whose slices are laid out at the side: the last one shown that has several. */
  get stack() {
    const shown = this.#visited.map((place) => this.canvasOf(place));
    return shown.find((canvas) => canvas && canvas.slices > 1) ?? this.scene.canvases[0];
  }

  /** With no stack, every canvas has a thumbnail at the side, and there is no panel. */
  get hasStack() {
    return this.scene.canvases.some(({ slices }) => slices > 1);
  }

  get label() {
    return labelOf(this.canvas, this.#chosen.get(this.canvas.part) ?? null) ?? this.canvas.labels[0];
  }

  get drawing() {
    return this.drawingAt(this.canvas, this.place);
  }

  get keyPhase() {
    return this.canvas.key_phases.find(({ phase }) => phase === this.place.phase);
  }

  /** The changes that belong on the canvases at hand. */
  get drawnChanges() {
    return this.hasScene ? this.changes : this.sceneFor;
  }

  /** @returns {DraftContent} */
  get draft() {
    const { changes, written, scene } = this;
    return {
      ...(Object.keys(changes).length > 0 && { changes }),
      ...(written && { written }),
      // A later version needs it, to tell what this reader left out from what was out already.
      ...(changes.left_out && { was_left_out: scene.left_out }),
    };
  }

  /** A later version starts from what was signed, so that nobody's words are dropped unseen. @returns {Written} */
  get standingImpression() {
    const { signed, signature } = this.opening;
    return {
      text: signed && !signed.withdrawn ? signed.conclusion : "",
      basis: signature ? this.scene.conclusion : "",
    };
  }

  get impression() {
    return this.written ?? this.standingImpression;
  }

  /** The study has moved on by something that this page did not send, so its numbers are nobody's. */
  get isStale() {
    const later = this.state.replaced_by ?? (this.isSent ? this.state.sent : null);
    return later !== null && later.job !== this.sentAs && !this.sending;
  }

  get isSent() {
    return this.state.sent !== null && !this.state.sent.failed;
  }

  get isLocked() {
    const isGone = this.state.replaced_by !== null || this.trouble?.status === 404;
    return !this.mayEdit || isGone || this.isSent || this.sending || this.overtaken;
  }

  /** False while the node draws other images or phases. */
  get hasScene() {
    return haveSameFooting(this.sceneFor, this.changes, this.scene.fields);
  }

  /** The frame that is showing is one that can hold annotations. */
  get isOnDrawnPhase() {
    return !this.canvas.only_key_phases || this.keyPhase !== undefined;
  }

  get canDraw() {
    return !this.isLocked && this.hasScene && !this.playing && this.isOnDrawnPhase && !this.canvas.read_only;
  }

  /** The preview is that of the changes on the page. */
  get isMeasured() {
    return this.previewed === this.changes;
  }
}

/** A canvas's focus, with some room around it. @param {Canvas} canvas @param {number} margin */
export function around({ focus: { x, y } }, margin) {
  const centre = /** @type {Point} */ ([(x[0] + x[1]) / 2, (y[0] + y[1]) / 2]);
  return { centre, spanMm: margin * Math.max(x[1] - x[0], y[1] - y[0]) };
}
