// What an overlay adds to the large image, and nobody edits.

import { pathOf } from "./paint.js";

/** @import { Brush } from "./paint.js" */
/** @import { Room } from "./room.js" */

/** What names no slice is on all. @template {{ slice: number | null }} Item @param {Item[] | undefined} items @param {{ slice: number }} frame */
export const onSlice = (items, { slice }) => items?.filter((each) => (each.slice ?? slice) === slice) ?? [];

/** @param {Room} room @param {Brush} brush */
export function paintGuides(room, brush) {
  for (const { paths, colour, text } of onSlice(room.overlayOf(room.canvas)?.guides, room.place)) {
    const points = paths.flat();
    brush.stroke(pathOf(paths), colour, 1);
    const [x, y] = [0, 1].map((axis) => points.reduce((sum, point) => sum + point[axis], 0) / points.length);
    if (text && points.length > 0) brush.words([x, y], text, colour, 10);
  }
}
