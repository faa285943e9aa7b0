// Outlines, and what the tools do to them. Everything is in millimetres, and nothing is changed in place.

/** @import { Point } from "./types.js" */
/** @typedef {Point[]} Ring */

const STEP_MM = 1;
/** A stroke whose ends are this near an outline redraws a part of it. */
const JOIN_MM = 10;
/** Two outlines that are this near have no pixel between them. */
const TOGETHER_MM = 0.7;

/** @param {Point} a @param {Point} b */
export const distance = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);

/** @param {Point} a @param {Point} b @param {number} share @returns {Point} */
export const between = (a, b, share) => [a[0] + share * (b[0] - a[0]), a[1] + share * (b[1] - a[1])];

/** @param {Ring} ring @param {number} index */
const around = (ring, index) => ring[((index % ring.length) + ring.length) % ring.length];

/** @param {Point[]} path */
export const lengthOf = (path) => path.slice(1).reduce((sum, point, index) => sum + distance(path[index], point), 0);

/** Positive for a ring that runs clockwise on the screen. Holes run the other way. @param {Ring} ring */
export function area(ring) {
  return (
    ring.reduce((sum, [x, y], index) => sum + x * around(ring, index + 1)[1] - y * around(ring, index + 1)[0], 0) / 2
  );
}

/** @param {Ring} ring */
const clockwise = (ring) => (area(ring) < 0 ? ring.toReversed() : ring);

/** @param {Ring} ring @returns {Ring} */
export const rounded = (ring) => ring.map(([x, y]) => [Math.round(100 * x) / 100, Math.round(100 * y) / 100]);

/** The same shape, with points added to its long edges. @param {Ring} ring @param {boolean} [closed] */
export function densified(ring, closed = true) {
  return ring.flatMap((point, index) => {
    if (!closed && index === ring.length - 1) return [point];
    const next = around(ring, index + 1);
    const parts = Math.max(1, Math.round(distance(point, next) / STEP_MM));
    return Array.from({ length: parts }, (_, part) => between(point, next, part / parts));
  });
}

/** @param {Point[]} path @param {Point} point */
export function nearestPoint(path, point) {
  const distances = path.map((each) => distance(each, point));
  const least = Math.min(...distances);
  return { index: distances.indexOf(least), distance: least };
}

/** @param {Ring[]} rings @param {Point} point */
export function nearestRing(rings, point) {
  const distances = rings.map((ring) => nearestPoint(densified(ring), point).distance);
  const least = Math.min(...distances);
  return { index: distances.indexOf(least), distance: least };
}

/** @param {Ring} ring @param {Point} by @returns {Ring} */
export const moved = (ring, by) => ring.map(([x, y]) => [x + by[0], y + by[1]]);

/**
 * Pulls the outline by one place, and its neighbours less and less. A longer pull takes more along, so it stays smooth.
 * @param {Ring} ring @param {Point} from @param {Point} to @returns {Ring}
 */
export function dragged(ring, from, to) {
  const points = densified(ring);
  const held = nearestPoint(points, from).index;
  const along = [0];
  for (const [index, point] of points.entries()) along.push(along[index] + distance(point, around(points, index + 1)));
  const perimeter = along[points.length];
  const reach = Math.min(perimeter / 10 + 4 + 1.5 * distance(from, to), perimeter / 2);
  return points.map(([x, y], index) => {
    const apart = Math.abs(along[index] - along[held]);
    const share = (1 + Math.cos(Math.PI * Math.min(apart / reach, (perimeter - apart) / reach, 1))) / 2;
    return [x + share * (to[0] - from[0]), y + share * (to[1] - from[1])];
  });
}

/**
 * Pushes the outline ahead of a disc that travels in a line. Gives the very same ring if the disc never touches it.
 * @param {Ring} ring @param {Point} from @param {Point} to @param {number} radius
 * @param {boolean} [closed] An open line's ends stay where they are.
 */
export function nudged(ring, from, to, radius, closed = true) {
  // Short steps, so that a quick hand cannot jump the outline.
  const steps = Math.ceil((4 * distance(from, to)) / radius);
  let pushed = ring;
  for (let step = 1; step <= steps; step++) pushed = clearOf(pushed, between(from, to, step / steps), radius, closed);
  return pushed;
}

/** @param {Ring} ring @param {Point} centre @param {number} radius @param {boolean} closed */
function clearOf(ring, centre, radius, closed) {
  const points = densified(ring, closed);
  const isFree = (/** @type {number} */ index) => closed || (index > 0 && index < points.length - 1);
  const inside = points.map((point, index) => isFree(index) && distance(point, centre) < radius);
  if (!inside.includes(true)) return ring;
  const out = points.map((point, index) =>
    inside[index] ? between(centre, point, radius / Math.max(distance(point, centre), 0.01)) : point,
  );
  // Rounds the corners that the disc leaves at its sides.
  const isNear = (/** @type {number} */ index) => [-1, 0, 1].some((step) => inside.at((index + step) % inside.length));
  const eased = out.map((point, index) =>
    isFree(index) && isNear(index) ? towardsNeighbours(out, index, 0.4) : point,
  );
  return eased.filter((point, index) => index % 2 === 0 || !inside[index] || distance(point, eased[index - 1]) > 0.3);
}

/** @param {Ring} ring @param {number} index @param {number} share */
function towardsNeighbours(ring, index, share) {
  return between(ring[index], between(around(ring, index - 1), around(ring, index + 1), 0.5), share);
}

/** Taubin's smoothing, whose second step undoes the shrinking of its first. @param {Point[]} path @param {boolean} closed */
export function smoothed(path, closed) {
  let points = path;
  for (let pass = 0; pass < 24; pass++) {
    const before = points;
    const share = pass % 2 ? -0.52 : 0.5;
    const isEnd = (/** @type {number} */ index) => !closed && (index === 0 || index === before.length - 1);
    points = before.map((point, index) => (isEnd(index) ? point : towardsNeighbours(before, index, share)));
  }
  return points;
}

/** Points at equal steps along a path. @param {Point[]} path */
export function evenly(path) {
  const points = [path[0]];
  let due = STEP_MM;
  for (const [index, end] of path.slice(1).entries()) {
    const length = distance(path[index], end);
    for (; due <= length; due += STEP_MM) points.push(between(path[index], end, due / length));
    due -= length;
  }
  return points;
}

/** @param {Point} centre @param {number} radius @returns {Ring} */
export function circle(centre, radius) {
  const count = Math.max(64, Math.ceil((2 * Math.PI * radius) / STEP_MM));
  return Array.from({ length: count }, (_, index) => {
    const angle = (2 * Math.PI * index) / count;
    return [centre[0] + radius * Math.cos(angle), centre[1] + radius * Math.sin(angle)];
  });
}

/**
 * A loop replaces the outline, or with `add` joins it as an island. A stroke from the outline back to it redraws that part.
 * @param {Ring[]} rings @param {Point[]} stroke @param {boolean} add @returns {Ring[] | null} Null for a slip of the hand.
 */
export function withStroke(rings, stroke, add) {
  const path = evenly(stroke);
  if (path.length < 4) return null;
  const ends = [path[0], path[path.length - 1]];
  const near = rings.findIndex((ring) => ends.every((end) => nearestRing([ring], end).distance < JOIN_MM));
  if (near >= 0 && !isLoop(path) && !add) return rings.with(near, spliced(rings[near], smoothed(path, false)));
  const loop = clockwise(smoothed(densified(withoutOvershoot(path)), true));
  if (area(loop) < 4 || (rings.length > 0 && !add && distance(ends[0], ends[1]) > lengthOf(path) / 1.5)) return null;
  return add ? [...rings, loop] : [loop];
}

/** @param {Point[]} path */
export function isLoop(path) {
  return distance(path[0], path[path.length - 1]) < lengthOf(path) / 5 || Math.abs(turnAround(path)) > 1.8 * Math.PI;
}

/** @param {Ring} ring @returns {Point} */
function centreOf(ring) {
  const [x, y] = [0, 1].map((axis) => ring.reduce((sum, point) => sum + point[axis], 0) / ring.length);
  return [x, y];
}

/** The angle that a path sweeps about its own centre. @param {Point[]} path */
function turnAround(path) {
  const centre = centreOf(path);
  const angles = path.map(([x, y]) => Math.atan2(y - centre[1], x - centre[0]));
  const turns = angles.slice(1).map((angle, index) => angle - angles[index]);
  return turns.reduce((sum, turn) => sum + Math.atan2(Math.sin(turn), Math.cos(turn)), 0);
}

/** A hand seldom stops where it began, so a loop ends where it comes nearest to its start. @param {Point[]} path */
function withoutOvershoot(path) {
  const tail = Math.floor(0.7 * path.length);
  return path.slice(0, tail + nearestPoint(path.slice(tail), path[0]).index + 1);
}

/** Of the two arcs between the path's ends, the one that it runs beside gives way. @param {Ring} ring @param {Point[]} path */
function spliced(ring, path) {
  const points = densified(ring);
  const [first, last] = [path[0], path[path.length - 1]].map((end) => nearestPoint(points, end).index);
  /** @type {(from: number, to: number) => Point[]} */
  const arc = (from, to) =>
    Array.from({ length: ((to - from + points.length) % points.length) + 1 }, (_, step) => around(points, from + step));
  /** @type {(part: Point[]) => number} */
  const gap = (part) => part.reduce((sum, point) => sum + nearestPoint(path, point).distance, 0) / part.length;
  if (first === last) return ring;
  const [onwards, back] = [arc(first, last), arc(last, first)];
  return gap(onwards) <= gap(back) ? [...path, ...back] : [...path.toReversed(), ...onwards];
}

/** @param {Ring} ring @param {number} by Outwards, or inwards if it is negative. @returns {Ring} */
export function grown(ring, by) {
  const points = smoothed(evenly([...ring, ring[0]]), true);
  const offset = points.map(([x, y], index) => {
    const [before, after] = [around(points, index - 2), around(points, index + 2)];
    const scale = by / (distance(before, after) || 1);
    return /** @type {Point} */ ([x + scale * (after[1] - before[1]), y - scale * (after[0] - before[0])]);
  });
  return points.length > 8 || by > 0 ? offset : ring;
}

/** Moves `outer` out to `inner` wherever that pokes through it. @param {Ring} outer @param {Ring} inner @returns {Ring} */
export function enclosing(outer, inner) {
  const centre = centreOf(inner);
  const widened = (/** @type {Ring} */ ring) =>
    densified(ring).map((point) => between(centre, point, Math.max(1, farthestCrossing(inner, centre, point))));
  // The second time fills in between the points that the first has spread.
  return widened(widened(outer));
}

/**
 * Where an outer ring runs along an inner one, that part goes with it, or the gap that opened between the two would be
 * measured as a wall. Gives the very same ring if it has no need to move.
 * @param {Ring} outer @param {Ring} before @param {Ring} after @returns {Ring}
 */
export function following(outer, before, after) {
  const [was, is, centre] = [densified(before), densified(after), centreOf(after)];
  const points = densified(outer);
  const isLeft = points.map(
    (point) => nearestPoint(was, point).distance < TOGETHER_MM && nearestPoint(is, point).distance >= TOGETHER_MM,
  );
  if (!isLeft.includes(true)) return outer;
  return points.map((point, index) =>
    isLeft[index] ? between(centre, point, farthestCrossing(after, centre, point) || 1) : point,
  );
}

/** In multiples of the way from `from` to `through`. @param {Ring} ring @param {Point} from @param {Point} through */
function farthestCrossing(ring, from, through) {
  const [dx, dy] = [through[0] - from[0], through[1] - from[1]];
  const side = (/** @type {Point} */ [x, y]) => dx * (y - from[1]) - dy * (x - from[0]);
  const crossings = ring.map((point, index) => {
    const next = around(ring, index + 1);
    if (side(point) > 0 === side(next) > 0) return 0;
    const [x, y] = between(point, next, side(point) / (side(point) - side(next)));
    return ((x - from[0]) * dx + (y - from[1]) * dy) / (dx * dx + dy * dy);
  });
  return Math.max(...crossings);
}
