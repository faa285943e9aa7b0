// What each tool does between a press and a release, whatever the shape.

import { measuring } from "./caliper.js";
import { circle, distance, isLoop, nearestRing } from "./geometry.js";
import { movedGroup } from "./groups.js";
import { click } from "./guide.js";
import { hintFor, SHAPES } from "./shapes.js";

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
  return near && near.gap * scale <= GRAB_PIXELS ? near : null;
}

/** The disc is as large as the gap between the press and the path. @param {number} gap */
export const nudgeRadius = (gap) => Math.min(Math.max(gap, NUDGE_MM.least), NUDGE_MM.most);

/** @param {Room} room @param {Tool} tool @param {Point} start @param {PointerEvent} press @param {number} scale @returns {Gesture | null} */
export function beginGesture(room, tool, start, press, scale) {
  if (tool === "window") return windowing(room, press);
  if (tool === "pan") return panning(room, press, scale);
  if (tool === "drag") return dragging(room, start, press.shiftKey, scale) ?? panning(room, press, scale);
  if (tool === "caliper") return measuring(room, start, scale);
  if (!room.canDraw) return null;
  room.showsOutlines = true;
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
      if (!room.sketch && distance(start, point) * scale < 3) return;
      const sketch =
        whole && label.shape === "ring"
          ? movedGroup(room.canvas, room.drawing, label.name, [point[0] - start[0], point[1] - start[1]])
          : { [label.name]: paths.with(index, SHAPES[label.shape].dragged(paths[index], start, point)) };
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
