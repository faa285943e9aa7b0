// Everything that the page knows. Its parts change this, and are drawn from it.

import { automaticAt, drawingAt, isAt, isOn, labelOf, withDrawing, withFollowers } from "./annotations.js";
import { Asking } from "./asking.js";
import { choice, haveSameFooting, withChoice } from "./choices.js";
import { fits, NO_LABEL } from "./shapes.js";
import { isDrawn } from "./spares.js";
import { isReadInMotion, tabsOf } from "./tabs.js";

/** @import { CanvasId, Drawing, Frame } from "./annotations.js" */
/** @import { Tab } from "./tabs.js" */
/** @import { Api, Refusal } from "./api.js" */
/** @import { Adder, Canvas, Changes, Label, Opening, Overlay, Point, Preview, Scene, Tracking } from "./types.js" */
/** @import { Written } from "./words.js" */
/** @typedef {"drag" | "nudge" | "draw" | "circle" | "click" | "mend" | "brush" | "erase" | "add" | "caliper" | "pan" | "window"} Tool */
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
  /** Something is being drawn that is not in the draft yet. */ isDrawing = false;
  /** What a click with the tool "add" adds. @type {Adder | null} */ adder = null;
  /** The brush's radius. */ brushMm = 2.5;
  /** @type {Refusal | null} */ trouble = null;
  viewport = { centre: /** @type {Point} */ ([0, 0]), spanMm: 1 };
  /** As shares of each slice's own window. */
  window = { black: 0, white: 1 };
  playing = false;
  /** They cover the large image. */ showsEnds = false;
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
  /** Where the reader was when they made each change. @type {WeakMap<Changes, Place>} */ madeAt = new WeakMap();
  /** @type {WeakMap<Overlay, { of: Canvas, derived: Canvas }>} */ #derived = new WeakMap();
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
    const [{ part, digest, first_phase: phase, first_slice: slice }] = this.tabs[0].side;
    /** @type {Place} */
    this.place = { part, digest, phase, slice };
    this.asking = new Asking(this);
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

  /** @param {Changes} changes */
  isNews(changes) {
    return JSON.stringify(changes) !== JSON.stringify(this.changes);
  }

  /** @param {Changes} changes @param {string} [remark] */
  change(changes, remark = "") {
    if (!this.isNews(changes)) return this.update({ ...EMPTY_HAND, remark });
    this.madeAt.set(changes, this.place);
    this.update({ changes, past: [...this.past, this.changes], future: [], ...EMPTY_HAND, remark });
  }

  /** Puts these paths on the frame that is showing. @param {Drawing | null} sketch @param {string} [remark] */
  put(sketch, remark) {
    if (!sketch || !this.canDraw) return this.update(EMPTY_HAND);
    const { changes, canvas, place, drawing } = this;
    this.change(withDrawing(changes, this.derived(canvas), place, withFollowers(canvas, drawing, sketch)), remark);
  }

  /** @param {string} key A field's. @param {unknown} value Null makes it automatic. */
  enter(key, value) {
    this.enterAll({ [key]: value });
  }

  /** As one step of undo. @param {Record<string, unknown>} values */
  enterAll(values) {
    const { fields, standing } = this;
    /** @type {(changes: Changes, entry: [string, unknown]) => Changes} */
    const entered = (changes, [key, value]) => withChoice(changes, fields, standing, key, value);
    this.change(Object.entries(values).reduce(entered, this.changes));
  }

  /** What counts for a field now. @param {string} key */
  chosenFor(key) {
    return choice(this.changes, this.fields, this.standing, key);
  }

  /** A remark that names no part is about the first canvas. @param {Named} named */
  canvasOf({ part, digest }) {
    const { canvases, caliper } = this.scene;
    if (part && part === caliper?.part) return canvases.find((canvas) => canvas.digest === digest);
    return part ? canvases.find((canvas) => isOn({ part, digest: digest ?? "" }, canvas)) : this.tabs[0].side[0];
  }

  /** @param {Named} named */
  isShowing(named) {
    const slice = named.slice ?? (this.canvas.slices === 1 ? 1 : 0);
    return this.canvasOf(named) === this.canvas && isAt({ phase: named.phase ?? 0, slice }, this.place);
  }

  /** They are up, and it is one of them. @param {Named} named */
  isAmongEnds(named) {
    const { ends, showsEnds } = this;
    const isAtIt = (/** @type {Frame} */ each) => each.phase === named.phase && each.slice === named.slice;
    return showsEnds && ends !== null && this.canvasOf(ends) === this.canvasOf(named) && ends.switches.some(isAtIt);
  }

  /** What is not named stays as it is, or as it last was on that canvas. @param {Named} named @param {Partial<Room>} [values] */
  goTo(named, values = {}) {
    const canvas = (named.part && this.canvasOf(named)) || this.canvas;
    const { part, digest, phases, slices } = canvas;
    const [isOther, left] = [!isOn(this.place, canvas), this.tab];
    const phase = (((named.phase ?? this.place.phase) - 1 + phases) % phases) + 1;
    this.place = { part, digest, phase, slice: Math.min(Math.max(named.slice ?? this.sliceOf(canvas), 1), slices) };
    this.#visited = [this.place, ...this.#visited.filter((each) => !isOn(each, canvas))];
    if (isOther) {
      this.viewport = around(canvas, FIT_MARGIN);
      if (!["drag", "nudge", "draw", "caliper", "pan", "window"].includes(this.tool)) this.tool = "drag";
    }
    if (left !== this.tab) Object.assign(this, { tool: "drag", playing: false, showsTracking: false });
    this.update({ ...EMPTY_HAND, showsEnds: false, remark: "", ...values });
  }

  /** Goes to where the reader last was in this canvas's tab. @param {Canvas} canvas */
  openTab(canvas) {
    const { part, digest, first_phase: phase } = canvas;
    const own = this.tabs.find(({ side }) => side.some((each) => isOn(each, canvas)))?.canvases ?? [canvas];
    this.goTo(this.#visited.find((each) => own.some((other) => isOn(each, other))) ?? { part, digest, phase });
    if (isReadInMotion(this.canvas)) this.update({ playing: true });
  }

  showEnds() {
    const canvas = this.ends && this.canvasOf(this.ends);
    if (!canvas) return;
    if (!this.tab.canvases.includes(canvas)) this.openTab(canvas);
    this.update({ ...EMPTY_HAND, showsEnds: true, tool: "drag", showsTracking: false, playing: false, remark: "" });
  }

  /** @param {Canvas} canvas */
  sliceOf(canvas) {
    return this.#visited.find((each) => isOn(each, canvas))?.slice ?? canvas.first_slice;
  }

  /** Chooses a label of the canvas that is showing, and puts down a tool that cannot draw it. @param {string} name */
  choose(name) {
    this.#chosen.set(this.canvas.part, name);
    this.update(fits(this.tool, this.label, this.canvas) ? {} : { tool: "drag" });
  }

  fit() {
    this.update({ viewport: around(this.canvas, FIT_MARGIN) });
  }

  resetWindow() {
    this.update({ window: { black: 0, white: 1 } });
  }

  /** With what its part has worked out from the draft in place of the node's own. @param {Canvas} canvas */
  derived(canvas) {
    const overlay = this.overlayOf(canvas);
    if (!overlay?.derived) return canvas;
    const known = this.#derived.get(overlay);
    const derived = known?.of === canvas ? known.derived : { ...canvas, automatic: overlay.derived };
    this.#derived.set(overlay, { of: canvas, derived });
    return derived;
  }

  /** @param {Canvas} canvas @param {Frame} frame */
  drawingAt(canvas, frame) {
    return drawingAt(this.derived(canvas), this.drawnChanges, frame);
  }

  /** @param {Canvas} canvas @param {Frame} frame */
  automaticAt(canvas, frame) {
    return automaticAt(this.derived(canvas), frame);
  }

  /** A spare has none until it is drawn. @param {Label} label */
  hasButton(label) {
    const { canvas } = this;
    if (canvas.labels.some(({ seed }) => seed === label.name)) return false;
    return !label.spare || isDrawn(this.derived(canvas), this.drawnChanges, label);
  }

  /** @param {CanvasId} canvas */
  overlayOf(canvas) {
    return this.preview.overlays.find((each) => isOn(each, canvas));
  }

  /** The one that is showing. */
  get canvas() {
    return this.canvasOf(this.place) ?? this.tabs[0].side[0];
  }

  get tabs() {
    return tabsOf(this.scene.canvases);
  }

  /** @returns {Tab} */
  get tab() {
    const { tabs, canvas } = this;
    return tabs.find(({ canvases }) => canvases.includes(canvas)) ?? tabs[0];
  }

  get ends() {
    return this.preview.ends;
  }

  get fields() {
    return [...this.scene.fields, ...this.preview.overlays.flatMap(({ fields }) => fields)];
  }

  /** What earlier readers chose, by key. */
  get standing() {
    const own = this.fields.filter(({ standing }) => standing !== null).map(({ key, standing }) => [key, standing]);
    return { ...this.opening.standing, ...Object.fromEntries(own) };
  }

  /** @returns {Label} */
  get label() {
    const { canvas } = this;
    const chosen = labelOf(canvas, this.#chosen.get(canvas.part) ?? null);
    if (chosen && (!chosen.spare || this.hasButton(chosen))) return chosen;
    return canvas.labels.find((each) => this.hasButton(each)) ?? canvas.labels.at(0) ?? NO_LABEL;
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
    const isInView = !(this.playing && this.canvas.phases > 1) && !this.showsEnds && this.isOnDrawnPhase;
    return !this.isLocked && this.hasScene && isInView && !this.canvas.read_only;
  }

  /** The preview is that of the changes on the page, and no answer is on its way into them. */
  get isMeasured() {
    return this.previewed === this.changes && this.asking.pending.length === 0;
  }
}

/** A canvas's focus, with some room around it. @param {Pick<Canvas, "focus">} canvas @param {number} margin */
export function around({ focus: { x, y } }, margin) {
  const centre = /** @type {Point} */ ([(x[0] + x[1]) / 2, (y[0] + y[1]) / 2]);
  return { centre, spanMm: margin * Math.max(x[1] - x[0], y[1] - y[0]) };
}
