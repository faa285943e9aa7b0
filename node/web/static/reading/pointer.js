// What the tool in hand shows at the pointer, and says under the image.

import { isAt, isOn } from "./annotations.js";
import { circle } from "./geometry.js";
import { nudgeRadius, saysIs } from "./gestures.js";
import { knownEnds } from "./guide.js";
import { clickedGroup } from "./mending.js";
import { pathOf } from "./paint.js";
import { hintFor } from "./shapes.js";

/** @import { Brush } from "./paint.js" */
/** @import { Room } from "./room.js" */
/** @import { Point } from "./types.js" */

const BRUSH_MM = [0.5, 1, 1.5, 2, 2.5, 3, 4, 5, 7, 10];
const COLOURS = { is: "#7dffb0", isNot: "#ff8a80" };

/** @param {Room} room @param {number} step */
export function resizeBrush(room, step) {
  const brushMm = BRUSH_MM[BRUSH_MM.indexOf(room.brushMm) + step] ?? room.brushMm;
  room.update({ brushMm, remark: `The brush is ${2 * brushMm} mm wide.` });
}

/** A group's first label stands for all of it. @param {Room} room */
function mendedName(room) {
  const group = clickedGroup(room);
  return group?.labels[0] === room.label.name ? group.title : room.label.title;
}

/**
 * @param {Room} room @param {Brush} brush @param {Point | null} pointer @param {number | undefined} held The radius of a disc in hand.
 * @param {number | undefined} gap To the path that a nudge would push.
 */
export function paintPointer(room, brush, pointer, held, gap) {
  for (const { click, spots } of room.asking.pending) {
    if (click && isOn(spots[0], room.canvas) && isAt(spots[0], room.place))
      brush.dots([click.at], click.inside ? COLOURS.is : COLOURS.isNot, 2.5);
  }
  if (!pointer || !room.canDraw) return;
  const brushes = ["brush", "erase"].includes(room.tool);
  const radius = held ?? (brushes ? room.brushMm : gap && nudgeRadius(gap));
  if (radius) brush.stroke(pathOf([circle(pointer, radius)]), "#ffffffcc", 1, room.tool === "erase" ? [3, 3] : []);
  if (room.tool !== "mend") return;
  const [is, above] = [saysIs(room, pointer), /** @type {Point} */ ([pointer[0], pointer[1] - 22 / brush.scale])];
  brush.words(above, `${is ? "+" : "−"} ${mendedName(room)}`, is ? COLOURS.is : COLOURS.isNot);
}

/** @param {Room} room */
export function toolHint(room) {
  const { label, tool, adder } = room;
  if (tool === "click" || (tool === "draw" && label.shape === "point")) {
    if (room.firstClick) return label.hints.second_click || "Click its other end.";
    return (knownEnds(room) && label.hints.suggest) || hintFor(label, "click");
  }
  if (!room.keyPhase && label.hints.off_key_phase && tool !== "add") return label.hints.off_key_phase;
  const sized = "[ and ] set the size.";
  return {
    drag:
      label.moves_whole && !label.hints.drag
        ? "Drag a region to move it. With Shift, those that belong to it move too."
        : hintFor(label, "drag"),
    draw: hintFor(label, "draw"),
    nudge: "Press beside a contour and push it. The farther you start, the larger the disc.",
    circle: "Drag from the centre outwards.",
    mend: `Click what the ${mendedName(room)} lacks, or what it should not hold.`,
    brush: `Paint the ${label.words}. Shift erases. ${sized}`,
    erase: `Erase the ${label.words}. Shift paints. ${sized}`,
    add: adder?.hint || "Click where it lies, or draw a loop around it.",
    caliper: "Drag from one end to the other, or drag an end. Press D to put the caliper down.",
    pan: "Drag to move the image.",
    window: "Drag across for contrast, and up or down for brightness.",
  }[tool];
}
