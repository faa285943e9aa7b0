// The brush, which works on the image's own pixels. Its rings are traced as the node traces them, so what it has not
// touched stays exactly as it was.

import { between, distance } from "./geometry.js";

/** @import { Canvas, Point } from "./types.js" */
/** @typedef {Pick<Canvas, "rows" | "columns" | "pixel_mm">} Grid */

// These are as in pipeline/imaging/outlines.py.
const [SMOOTHING_PIXELS, CLEARANCE, MARGIN] = [0.9, 0.03, 4];
const BELL = Array.from({ length: 2 * MARGIN + 1 }, (_, at) =>
  Math.exp(-(((at - MARGIN) / SMOOTHING_PIXELS) ** 2) / 2),
);
const WEIGHTS = BELL.map((each) => each / BELL.reduce((a, b) => a + b));

/** Where the rings cross this height, from the left, and which way. @param {Point[][]} rings @param {number} y */
function crossingsAt(rings, y) {
  const found = rings.flatMap((ring) =>
    ring.flatMap((from, index) => {
      const to = ring[(index + 1) % ring.length];
      if (from[1] > y === to[1] > y) return [];
      return [{ x: between(from, to, (y - from[1]) / (to[1] - from[1]))[0], turn: Math.sign(to[1] - from[1]) }];
    }),
  );
  return found.sort((a, b) => a.x - b.x);
}

/** @param {Point[][]} rings @param {Point} point */
export const contains = (rings, [x, y]) =>
  crossingsAt(rings, y).reduce((winding, each) => winding + (each.x < x ? each.turn : 0), 0) !== 0;

export class Region {
  /** Takes the pixels whose centres the rings enclose. @param {Grid} grid @param {Point[][]} rings */
  constructor(grid, rings) {
    const { rows, columns, pixel_mm: size } = grid;
    this.grid = grid;
    this.pixels = new Uint8Array(rows * columns);
    const columnAt = (/** @type {number} */ x) => Math.min(Math.max(Math.ceil(x / size[1] - 0.5), 0), columns);
    for (let row = 0; row < rows; row++) {
      let [winding, left] = [0, 0];
      for (const { x, turn } of crossingsAt(rings, (row + 0.5) * size[0])) {
        if (winding !== 0) this.pixels.fill(1, row * columns + left, row * columns + columnAt(x));
        [winding, left] = [winding + turn, columnAt(x)];
      }
    }
  }

  /**
   * Sweeps a disc along a line, and says whether any pixel changed. However small, it takes the pixel under it.
   * @param {Point} from @param {Point} to @param {number} radius @param {boolean} adds
   */
  brush(from, to, radius, adds) {
    const { rows, columns, pixel_mm: size } = this.grid;
    const steps = Math.ceil((3 * distance(from, to)) / Math.min(...size)) || 1;
    const [down, across] = size.map((mm) => Math.ceil(radius / mm));
    let hasChanged = false;
    for (let step = 0; step <= steps; step++) {
      const centre = between(from, to, step / steps);
      const [ownRow, ownColumn] = [Math.floor(centre[1] / size[0]), Math.floor(centre[0] / size[1])];
      for (let row = Math.max(ownRow - down, 0); row <= Math.min(ownRow + down, rows - 1); row++) {
        for (
          let column = Math.max(ownColumn - across, 0);
          column <= Math.min(ownColumn + across, columns - 1);
          column++
        ) {
          const gap = distance(centre, [(column + 0.5) * size[1], (row + 0.5) * size[0]]);
          if (gap > radius && !(row === ownRow && column === ownColumn)) continue;
          hasChanged ||= this.pixels[row * columns + column] !== Number(adds);
          this.pixels[row * columns + column] = Number(adds);
        }
      }
    }
    return hasChanged;
  }

  /** Smooth outlines around exactly its pixels' centres. Holes run the other way. @returns {Point[][]} */
  get rings() {
    const [{ columns, pixel_mm: size }, { pixels }] = [this.grid, this];
    /** @type {number[]} */ const taken = [];
    for (let at = pixels.indexOf(1); at >= 0; at = pixels.indexOf(1, at + 1)) taken.push(at);
    if (taken.length === 0) return [];
    const [xs, ys] = [taken.map((at) => at % columns), taken.map((at) => Math.floor(at / columns))];
    const [left, top] = [xs, ys].map((all) => all.reduce((a, b) => Math.min(a, b)) - MARGIN);
    const [right, bottom] = [xs, ys].map((all) => all.reduce((a, b) => Math.max(a, b)) + MARGIN);
    const width = right - left + 1;
    const inside = new Float64Array(width * (bottom - top + 1));
    for (const [index, x] of xs.entries()) inside[(ys[index] - top) * width + x - left] = 1;
    const levels = blurred(blurred(inside, 1), width).map(
      (level, at) => (inside[at] ? 1 : -1) * Math.max(Math.abs(level - 0.5), CLEARANCE),
    );
    return traced(levels, width).map((ring) =>
      ring.map(([x, y]) => [(left + x + 0.5) * size[1], (top + y + 0.5) * size[0]]),
    );
  }
}

/** Along one axis. The margin keeps one row from reaching the next. @param {Float64Array} values @param {number} stride */
const blurred = (values, stride) =>
  values.map((_, at) =>
    WEIGHTS.reduce((sum, weight, tap) => sum + weight * (values[at + (tap - MARGIN) * stride] ?? 0), 0),
  );

/** Marching squares: the closed lines at zero, clockwise around what is above it. @param {Float64Array} levels @param {number} width */
function traced(levels, width) {
  /** From each crossed edge to the next. An edge is twice its first corner, plus one if it runs down. @type {Map<number, number>} */
  const next = new Map();
  for (let at = 0; at < levels.length - width - 1; at++) {
    const corners = [at, at + 1, at + width + 1, at + width].map((each) => levels[each]);
    const edges = [2 * at, 2 * (at + 1) + 1, 2 * (at + width), 2 * at + 1];
    const isIn = (/** @type {number} */ corner) => corners[corner % 4] > 0;
    // Where two pixels meet only at a corner, the level between them says whether they are joined.
    const turns = corners.reduce((a, b) => a + b) > 0 ? [1, 2, 3] : [3, 2, 1];
    for (const side of [0, 1, 2, 3].filter((each) => isIn(each) && !isIn(each + 1))) {
      const turn = turns.find((each) => !isIn(side + each) && isIn(side + each + 1)) ?? 0;
      next.set(edges[side], edges[(side + turn) % 4]);
    }
  }
  /** @type {(edge: number) => Point} */
  const pointOn = (edge) => {
    const [at, runsDown] = [edge >> 1, edge % 2];
    const share = levels[at] / (levels[at] - levels[at + (runsDown ? width : 1)]);
    return [(at % width) + (runsDown ? 0 : share), Math.floor(at / width) + (runsDown ? share : 0)];
  };
  const rings = [];
  for (let [edge] of next) {
    const ring = [];
    for (let after = next.get(edge); after !== undefined; after = next.get(edge)) {
      ring.push(pointOn(edge));
      next.delete(edge);
      edge = after;
    }
    rings.push(ring);
  }
  return rings;
}
