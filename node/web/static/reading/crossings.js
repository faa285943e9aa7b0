// Where the slices of one canvas cross another.

import { holds } from "./annotations.js";
import { pathOf } from "./paint.js";

/** @import { Brush } from "./paint.js" */
/** @import { Room } from "./room.js" */

/**
 * An empty slice is dotted, so that one which is wrongly in or out shows.
 * @param {Room} room @param {Brush} brush @param {number} phase Of the brush's canvas. @param {number | null} [pointedAt] A slice.
 * @param {boolean} [isLarge] There, they are numbered, and faint enough to draw through.
 */
export function paintCrossings(room, brush, phase, pointedAt = null, isLarge = false) {
  const { crossings, key_phases: keyPhases } = brush.canvas;
  const crossed = crossings && room.canvasOf(crossings);
  if (!crossings || !crossed) return;
  const moment = keyPhases.find((each) => each.phase === phase)?.name;
  const same = room.playing && isLarge ? undefined : crossed.key_phases.find(({ name }) => name === moment);
  for (const [index, line] of crossings.lines.entries()) {
    const [slice, isCurrent] = [index + 1, index + 1 === (pointedAt ?? room.sliceOf(crossed))];
    const colour = isCurrent ? "#3d9bff" : "#f0e442";
    const isEmpty = same && !holds(room.drawingAt(crossed, { phase: same.phase, slice }), [crossings.label]);
    const opacity = isLarge ? (isCurrent ? "c0" : "60") : isCurrent ? "" : "b0";
    brush.stroke(pathOf([line], false), colour + opacity, isCurrent && !isLarge ? 2 : 1, isEmpty ? [2, 3] : []);
    if (isLarge) brush.words(line[0], String(slice), colour);
  }
}
