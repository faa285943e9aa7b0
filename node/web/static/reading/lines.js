// Open lines, and what the tools do to them. A line's two ends move only when they are meant to.

import { densified, distance, evenly, lengthOf, nearestPoint, nudged, smoothed } from "./geometry.js";

/** @import { Point } from "./types.js" */
/** @typedef {Point[]} Line */

/** A pull this near an end moves that end. Any other leaves both where they are. */
const END_MM = 4;
const JOIN_MM = 8;
/** A stroke that runs beside more of the line than this is meant to replace all of it. */
const WHOLE_SHARE = 0.75;
const SHORTEST_CHORD_MM = 5;

/** @param {Line} line */
export const endsOf = (line) => [line[0], line[line.length - 1]];

/** @param {Line} line @param {Point} point */
export const gapTo = (line, point) => nearestPoint(densified(line, false), point).distance;

/** Pulls the line by one place, and its neighbours less and less. @param {Line} line @param {Point} from @param {Point} to @returns {Line} */
export function draggedLine(line, from, to) {
  const points = densified(line, false);
  const along = [0];
  for (const [index, point] of points.slice(1).entries()) along.push(along[index] + distance(points[index], point));
  const length = along[points.length - 1];
  const touched = along[nearestPoint(points, from).index];
  const held = touched < END_MM ? 0 : touched > length - END_MM ? length : touched;
  const reach = length / 10 + 4 + 1.5 * distance(from, to);
  return points.map(([x, y], index) => {
    const toEnd = along[index] < held ? held : length - held;
    const apart = along[index] === held ? 0 : Math.abs(along[index] - held) / Math.min(reach, toEnd);
    const share = (1 + Math.cos(Math.PI * Math.min(apart, 1))) / 2;
    return [x + share * (to[0] - from[0]), y + share * (to[1] - from[1])];
  });
}

/** @param {Line} line @param {Point} from @param {Point} to @param {number} radius */
export const nudgedLine = (line, from, to, radius) => nudged(line, from, to, radius, false);

/**
 * A stroke that starts or ends on the line redraws that part, and any other is a new line.
 * @param {Line} line @param {Point[]} stroke @param {boolean} hasChord It must enclose an area with the chord between its ends.
 * @returns {Line | null} Null for a slip of the hand.
 */
export function lineWithStroke(line, stroke, hasChord) {
  // A line's length is measured, and a trembling hand would add to it. Wider steps smooth more of that away.
  const steps = evenly(stroke).filter((_, index) => index % 2 === 0);
  const path = smoothed([...steps, stroke[stroke.length - 1]], false);
  if (path.length < 4) return null;
  const mended = line.length > 1 ? splicedLine(densified(line, false), path) : null;
  if (mended) return mended;
  const [first, last] = endsOf(path);
  const gap = distance(first, last);
  const enclosesArea = gap > Math.max(SHORTEST_CHORD_MM, lengthOf(path) / 15) && gap < lengthOf(path) / 1.3;
  return enclosesArea || !hasChord ? path : null;
}

/** @param {Line} points @param {Point[]} path @returns {Line | null} */
function splicedLine(points, path) {
  const [start, end] = endsOf(path).map((each) => nearestPoint(points, each));
  const [first, last] = start.index <= end.index ? [start, end] : [end, start];
  const forwards = start.index <= end.index ? path : path.toReversed();
  const [joinsFirst, joinsLast] = [first.distance < JOIN_MM, last.distance < JOIN_MM];
  // A stroke that leaves the line for good, or runs to its end, makes a new end.
  const before = joinsFirst ? points.slice(0, first.index) : [];
  const after = joinsLast ? points.slice(last.index + 1) : [];
  const kept = [before, after].map((part) => (lengthOf(part) < END_MM ? [] : part));
  const keptShare = (lengthOf(kept[0]) + lengthOf(kept[1])) / lengthOf(points);
  const isWhole = keptShare < 1 - WHOLE_SHARE || lengthOf(path) > WHOLE_SHARE * lengthOf(points);
  return isWhole ? null : [...kept[0], ...forwards, ...kept[1]];
}
