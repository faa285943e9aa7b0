// The large image, and the mouse, pen or finger on it.

import { withFollowers } from "./annotations.js";
import { paintDistances } from "./caliper.js";
import { paintCrossings } from "./crossings.js";
import { byId } from "./dom.js";
import { beginGesture, nearestPath, pathInReach } from "./gestures.js";
import { paintMarks } from "./marks.js";
import { Lens, pathOf } from "./paint.js";
import { paintPointer, resizeBrush } from "./pointer.js";
import { paintProposals } from "./proposals.js";
import { EMPTY_HAND } from "./room.js";
import { stepSlice } from "./stepping.js";
import { paintTrack } from "./tracking.js";

/** @import { Frames } from "./frames.js" */
/** @import { Gesture } from "./gestures.js" */
/** @import { Brush } from "./paint.js" */
/** @import { Room, Tool } from "./room.js" */
/** @import { Label, Point } from "./types.js" */

/** By `PointerEvent.button`. A pen's barrel button counts as the right one. @type {Record<number, Tool>} */
const BUTTON_TOOLS = { 1: "pan", 2: "window" };
const SPAN_MM = { least: 20, most: 700 };
/** A wheel's notch is about 100, and a touchpad sends many small steps. */
const WHEEL_PER_SLICE = 50;

/** @param {Room} room @param {number} factor @param {Point} [about] */
export function zoom(room, factor, about = room.viewport.centre) {
  const { centre, spanMm: before } = room.viewport;
  const spanMm = Math.min(Math.max(before / factor, SPAN_MM.least), SPAN_MM.most);
  const [x, y] = centre.map((value, axis) => about[axis] + ((value - about[axis]) * spanMm) / before);
  room.update({ viewport: { centre: [x, y], spanMm } });
}

export class Viewer {
  element = byId("image", HTMLCanvasElement);
  /** @type {(Gesture & { pointer: number, on: unknown[] }) | null} */ #gesture = null;
  /** @type {Point | null} */ #pointer = null;
  #wheel = 0;

  /** @param {Room} room @param {Frames} frames */
  constructor(room, frames) {
    this.room = room;
    this.frames = frames;
    const { element } = this;
    element.addEventListener("pointerdown", (event) => this.#press(event));
    element.addEventListener("pointermove", (event) => this.#move(event));
    element.addEventListener("pointerup", (event) => this.#release(event));
    element.addEventListener("pointercancel", () => this.cancel());
    element.addEventListener("pointerleave", () => {
      this.#pointer = null;
      room.update();
    });
    element.addEventListener("contextmenu", (event) => event.preventDefault());
    element.addEventListener("wheel", (event) => this.#turnWheel(event), { passive: false });
    // The image moves under the hand when a notice appears above it.
    new ResizeObserver(() => this.cancel()).observe(element);
    // A stroke belongs to the image and the outlines that it began on.
    room.onUpdate(() => {
      const on = this.#gesture?.end ? this.#gesture.on : null;
      if (on && (on[0] !== room.place || on[1] !== room.changes)) this.cancel();
    });
    room.onPaint(() => this.#paint());
  }

  get #lens() {
    return new Lens(this.element, this.room.viewport);
  }

  cancel() {
    this.#gesture = null;
    this.room.update({ ...EMPTY_HAND, isDrawing: false });
  }

  /** @param {PointerEvent} event */
  #press(event) {
    // A palm on the screen must not take over from the pen.
    if (this.#gesture) return;
    const [{ room }, lens] = [this, this.#lens];
    const [tool, start] = [BUTTON_TOOLS[event.button] ?? room.tool, lens.pointOf(event)];
    const gesture = beginGesture(room, tool, start, event, lens.scale);
    this.#gesture = gesture && { ...gesture, pointer: event.pointerId, on: [room.place, room.changes] };
    room.update({ isDrawing: gesture?.end !== undefined });
    this.element.setPointerCapture(event.pointerId);
    this.element.focus();
    event.preventDefault();
  }

  /** @param {PointerEvent} event */
  #move(event) {
    if (this.#gesture && this.#gesture.pointer !== event.pointerId) return;
    const lens = this.#lens;
    // Browsers give the points between two frames only on a secure page.
    const events = this.#gesture?.trail ? (event.getCoalescedEvents?.() ?? []) : [];
    for (const each of events.length > 0 ? events : [event]) this.#gesture?.move(lens.pointOf(each), each);
    this.#pointer = lens.pointOf(event);
    this.room.update();
  }

  /** @param {PointerEvent} event */
  #release(event) {
    const gesture = this.#gesture;
    if (gesture?.pointer !== event.pointerId) return;
    this.#gesture = null;
    gesture.end?.();
    this.room.update({ isDrawing: false });
  }

  /** @param {WheelEvent} event */
  #turnWheel(event) {
    event.preventDefault();
    const { room } = this;
    const turned = (event.deltaY || event.deltaX) * (event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : 33);
    if (this.#gesture) return;
    if (event.ctrlKey || event.metaKey) return zoom(room, Math.exp(-turned / 500), this.#lens.pointOf(event));
    this.#wheel += turned;
    if (Math.abs(this.#wheel) < WHEEL_PER_SLICE) return;
    const step = Math.sign(this.#wheel);
    this.#wheel = 0;
    const { slices, phases } = room.canvas;
    if (event.shiftKey && ["brush", "erase"].includes(room.tool)) resizeBrush(room, -step);
    else if (event.shiftKey || (slices === 1 && phases > 1)) room.goTo({ phase: room.place.phase + step });
    else stepSlice(room, step);
  }

  #paint() {
    const [{ room, element }, lens, gesture, pointer] = [this, this.#lens, this.#gesture, this.#pointer];
    const picture = this.frames.pictureAt(room.canvas, room.place);
    const brush = lens.begin(room.canvas, picture, { isPlaying: room.playing && room.canvas.phases > 1 });
    const hovering = gesture ? null : pointer;
    const held = hovering && room.tool === "drag" ? pathInReach(room, hovering, lens.scale) : null;
    const pushed = hovering && room.tool === "nudge" ? nearestPath(room, hovering) : null;
    if (picture && room.showsOutlines) paintCrossings(room, brush, room.place.phase, null, true);
    // Contours that only some phases have would flash.
    const wouldFlash = room.playing && room.canvas.only_key_phases;
    if (picture && room.showsOutlines && room.isOnDrawnPhase && !wouldFlash)
      this.#paintDrawing(brush, (held ?? pushed ?? room).label);
    if (picture && room.showsOutlines && room.keyPhase && !room.playing) paintMarks(room, brush, true);
    if (picture && room.showsOutlines && !room.playing) paintProposals(room, brush, room.place);
    if (picture && room.showsOutlines) paintTrack(room, brush);
    if (picture && room.showsOutlines && !room.playing) paintDistances(room, brush);
    gesture?.paint?.(brush);
    if (gesture?.trail) brush.stroke(pathOf([gesture.trail], false), room.label.colour, 2.5);
    paintPointer(room, brush, pointer, gesture?.radius, pushed?.gap);
    element.dataset.cursor = held
      ? "path"
      : room.canDraw || ["window", "caliper"].includes(room.tool)
        ? room.tool
        : "pan";
    // Where a millimetre lies on the element, for whoever drives the page from outside.
    Object.assign(element.dataset, { scale: lens.scale, left: lens.left, top: lens.top, ready: picture !== null });
  }

  /** @param {Brush} brush @param {Label} active */
  #paintDrawing(brush, active) {
    const { canvas, place, drawing: own, sketch, canDraw, firstClick, label: chosen, drawnChanges } = this.room;
    const drawing = { ...own, ...withFollowers(canvas, own, sketch ?? {}) };
    const automatic = this.room.automaticAt(canvas, place);
    for (const { name, shape } of canvas.labels) {
      if (drawing[name] !== automatic[name])
        brush.stroke(pathOf(automatic[name], shape === "ring"), "#ffffff80", 1, [4, 4]);
    }
    const tags = this.room.overlayOf(canvas)?.tags ?? [];
    brush.annotations(drawing, drawnChanges, (label) => (label === active && canDraw ? 2.5 : 1.4), tags);
    brush.tags(drawing, tags);
    if (firstClick) brush.dots([firstClick], chosen.colour, 2.5);
  }
}
