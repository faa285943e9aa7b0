// What each tool does between a press and a release, whatever the shape.

import { labelOf } from "./annotations.js";
import { measuring } from "./caliper.js";
import { area, circle, distance, isLoop, moved, nearestRing } from "./geometry.js";
import { movedGroup } from "./groups.js";
import { click } from "./guide.js";
import { clickedGroup, mendByClick } from "./mending.js";
import { contains, Region } from "./regions.js";
import { hintFor, SHAPES } from "./shapes.js";
import { firstFree } from "./spares.js";
import { isReadInMotion } from "./tabs.js";

/** @import { Brush } from "./paint.js" */
/** @import { Room, Tool } from "./room.js" */
/** @import { Point } from "./types.js" */

/**
 * @typedef {object} Gesture
 * @property {(point: Point, event: PointerEvent) => void} move
 * @property {() => void} [end]
 * @property {Point[]} [trail] A line to show while it is being drawn.
 * @property {(brush: Brush) => void} [paint] Shows whatever else it is making.
 * @property {number} [radius] Of a disc to show around the pointer.
 */

const GRAB_PIXELS = 14;
const NUDGE_MM = { least: 2, most: 20 };
const ON_CONTOUR_MM = 3;
const LARGEST_CIRCLE_MM = 150;
/** A hand that moves less than this has clicked. */
const TREMBLE_PIXELS = 3;
const DOUBLE_CLICK_MS = 500;
/** Of `PointerEvent.button`. */
const PENS_ERASER = 5;

/** @type {{ at: Point, when: number, on: Room["place"] } | null} */
let lastMend = null;

/** Where two paths run together, the chosen label's wins. @param {Room} room @param {Point} point */
export function nearestPath(room, point) {
  if (!room.canDraw || !room.showsOutlines) return null;
  const { drawing, canvas } = room;
  const found = canvas.labels.flatMap((label) => {
    const [paths, { gapTo, favourMm }] = [drawing[label.name], SHAPES[label.shape]];
    return paths.map((path, index) => {
      const gap = gapTo(path, point);
      return { label, paths, index, gap, rank: gap - (label === room.label ? favourMm : 0) };
    });
  });
  return found.sort((a, b) => a.rank - b.rank).at(0) ?? null;
}

/** @param {Room} room @param {Point} point @param {number} scale */
export function pathInReach(room, point, scale) {
  const near = nearestPath(room, point);
  const held = near && near.gap * scale <= GRAB_PIXELS ? near : null;
  // A small region lies within reach of the outlines around it, and must still be the one that a press inside it takes.
  return near && (!held || held.label.moves_whole) ? (movableAround(room, point) ?? held) : held;
}

/** The smallest. @param {Room} room @param {Point} point */
function movableAround({ canvas, drawing }, point) {
  const around = canvas.labels
    .filter(({ name, moves_whole: moves }) => moves && contains(drawing[name], point))
    .map((label) => ({ label, paths: drawing[label.name], index: 0, gap: 0 }));
  return around.sort((a, b) => Math.abs(area(a.paths[0])) - Math.abs(area(b.paths[0]))).at(0) ?? null;
}

/** The disc is as large as the gap between the press and the path. @param {number} gap */
export const nudgeRadius = (gap) => Math.min(Math.max(gap, NUDGE_MM.least), NUDGE_MM.most);

/** @param {Room} room @param {Tool} tool @param {Point} start @param {PointerEvent} press @param {number} scale @returns {Gesture | null} */
export function beginGesture(room, tool, start, press, scale) {
  if (tool === "window") return windowing(room, press);
  if (tool === "pan") return panning(room, press, scale);
  // A press takes hold of such an image on the frame that it finds.
  if (isReadInMotion(room.canvas) && !room.isLocked) room.playing = false;
  if (tool === "drag") return dragging(room, start, press.shiftKey, scale) ?? panning(room, press, scale);
  if (tool === "caliper") return measuring(room, start, scale);
  if (!room.canDraw) {
    // The press that stops a cine draws nothing, since it was aimed at no frame.
    room.playing = false;
    return null;
  }
  room.showsOutlines = true;
  if (tool === "mend") return mending(room, start, press, scale);
  if (tool === "add") return adding(room, start, scale);
  if (tool === "brush" || tool === "erase")
    return brushing(room, start, (tool === "brush") !== (press.shiftKey || press.button === PENS_ERASER));
  if (tool === "nudge") return nudging(room, start);
  if (tool === "click" || room.label.shape === "point") return clicking(room, start);
  return tool === "circle" ? circling(room, start) : drawing(room, start, press.shiftKey);
}

/** @param {Room} room @param {Point} start @param {boolean} whole @param {number} scale @returns {Gesture | null} */
function dragging(room, start, whole, scale) {
  const near = pathInReach(room, start, scale);
  if (!near) return null;
  const { label, paths, index } = near;
  room.choose(label.name);
  return {
    move(point) {
      // A click only chooses the label, however the hand trembles.
      if (!room.sketch && distance(start, point) * scale < TREMBLE_PIXELS) return;
      const by = /** @type {Point} */ ([point[0] - start[0], point[1] - start[1]]);
      const own = label.moves_whole
        ? paths.map((ring) => moved(ring, by))
        : paths.with(index, SHAPES[label.shape].dragged(paths[index], start, point));
      const sketch =
        whole && label.shape === "ring" ? movedGroup(room.canvas, room.drawing, label.name, by) : { [label.name]: own };
      room.update({ sketch });
    },
    end: () => room.put(room.sketch),
  };
}

/** @param {Room} room @param {Point} start @returns {Gesture | null} */
function nudging(room, start) {
  const near = nearestPath(room, start);
  const nudged = near && SHAPES[near.label.shape].nudged;
  if (!near || !nudged) return null;
  const radius = nudgeRadius(near.gap);
  let [last, paths] = [start, near.paths];
  room.choose(near.label.name);
  return {
    radius,
    move(point) {
      const pushed = paths.map((path) => nudged(path, last, point, radius));
      if (pushed.some((path, index) => path !== paths[index])) room.update({ sketch: { [near.label.name]: pushed } });
      [last, paths] = [point, pushed];
    },
    end: () => room.put(room.sketch),
  };
}

/** Outside the chosen label a click says "this is", and inside it "this is not". @param {Room} room @param {Point} point */
export const saysIs = ({ drawing, label }, point) => !contains(drawing[label.name], point);

/** It acts on the press, and holds nothing. @param {Room} room @param {Point} at @param {PointerEvent} press @param {number} scale */
function mending(room, at, press, scale) {
  const [group, last] = [clickedGroup(room), lastMend];
  lastMend = { at, when: press.timeStamp, on: room.place };
  // The second half of a double click would take back the first, if that had been answered by then.
  const isDouble =
    last?.on === room.place &&
    press.timeStamp - last.when < DOUBLE_CLICK_MS &&
    distance(last.at, at) * scale < TREMBLE_PIXELS;
  if (group && !isDouble)
    mendByClick(room, group, { at, inside: saysIs(room, at) !== press.shiftKey, label: room.label.name });
  return null;
}

/** @param {Room} room @param {Point} start @param {boolean} adds @returns {Gesture} */
function brushing(room, start, adds) {
  const [{ name }, radius] = [room.label, room.brushMm];
  const region = new Region(room.canvas, room.drawing[name]);
  let last = start;
  const move = (/** @type {Point} */ point) => {
    if (region.brush(last, point, radius, adds)) room.update({ sketch: { [name]: region.rings } });
    last = point;
  };
  move(start);
  return { radius, move, end: () => room.put(room.sketch) };
}

/** A click sets a seed or a circle, and a loop is taken as it is drawn. @param {Room} room @param {Point} start @param {number} scale @returns {Gesture | null} */
function adding(room, start, scale) {
  const { adder, canvas } = room;
  const label = adder && firstFree(room.derived(canvas), room.changes, adder);
  if (!label) return null;
  const trail = [start];
  return {
    trail,
    move: (point) => trail.push(point),
    end() {
      const isClick = trail.every((point) => distance(start, point) * scale < 3 * TREMBLE_PIXELS);
      const point = label.shape === "point" ? label : labelOf(canvas, label.seed);
      const rings = isClick ? [circle(start, adder.radius_mm)] : SHAPES.ring.stroked?.([], trail, false, label);
      if (point && (isClick || point === label)) room.put({ [point.name]: [[start]] });
      else if (rings) room.put({ [label.name]: rings });
      else return room.update({ remark: "Click, or draw a whole loop." });
      room.choose(label.name);
    },
  };
}

/** @param {Room} room @param {Point} start @returns {Gesture} */
function circling(room, start) {
  const { name } = room.label;
  return {
    move(point) {
      const radius = Math.min(distance(start, point), LARGEST_CIRCLE_MM);
      const sketch = radius > 1 ? { [name]: [circle(start, radius)] } : null;
      room.update({ sketch, remark: `Radius ${radius.toFixed(1)} mm` });
    },
    end: () => room.put(room.sketch),
  };
}

/** @param {Room} room @param {Point} start @param {boolean} add @returns {Gesture} */
function drawing(room, start, add) {
  const trail = [start];
  return {
    trail,
    move: (point) => trail.push(point),
    end() {
      if (room.label.shape === "ring" && !add && !isLoop(trail)) room.choose(ringJoinedBy(trail, room));
      const { label } = room;
      const paths = SHAPES[label.shape].stroked?.(room.drawing[label.name], trail, add, label);
      if (paths) room.put({ [label.name]: paths });
      else room.update({ remark: hintFor(label, "slip") });
    },
  };
}

/**
 * A stroke that plainly runs from another ring back to it is meant for that one. One that adds a ring is not.
 * @param {Point[]} stroke @param {Room} room
 */
function ringJoinedBy(stroke, { canvas, drawing, label: chosen }) {
  const joins = (/** @type {string} */ name) =>
    [stroke[0], stroke[stroke.length - 1]].every((end) => nearestRing(drawing[name], end).distance < ON_CONTOUR_MM);
  if (drawing[chosen.name].length === 0 || joins(chosen.name)) return chosen.name;
  return (canvas.labels.find(({ name, shape }) => shape === "ring" && joins(name)) ?? chosen).name;
}

/** @param {Room} room @param {Point} start @returns {Gesture} */
function clicking(room, start) {
  let at = start;
  return {
    move(point) {
      at = point;
    },
    end: () => click(room, at),
  };
}

/** @param {Room} room @param {PointerEvent} press @param {number} scale @returns {Gesture} */
function panning(room, press, scale) {
  const [x, y] = room.viewport.centre;
  return {
    move(_, { clientX, clientY }) {
      /** @type {Point} */
      const centre = [x - (clientX - press.clientX) / scale, y - (clientY - press.clientY) / scale];
      room.update({ viewport: { ...room.viewport, centre } });
    },
  };
}

/** Across for the width, and up or down for the level. @param {Room} room @param {PointerEvent} press @returns {Gesture} */
function windowing(room, press) {
  const { black, white } = room.window;
  return {
    move(_, { clientX, clientY }) {
      const half = ((white - black) / 2) * Math.exp((clientX - press.clientX) / 300);
      const level = (white + black) / 2 + ((white - black) * (clientY - press.clientY)) / 400;
      room.update({ window: { black: level - half, white: level + half } });
    },
  };
}
