// What the tools do to each shape. The tools themselves are the same for all.

import { dragged, nearestRing, nudged, withStroke } from "./geometry.js";
import { draggedLine, gapTo, lineWithStroke, nudgedLine } from "./lines.js";

/** @import { Tool } from "./room.js" */
/** @import { Canvas, Label, Point, Shape } from "./types.js" */

/**
 * @typedef {object} Handling
 * @property {number} fewestPoints
 * @property {number} favourMm Where two paths run together, the chosen label wins by this much.
 * @property {(path: Point[], point: Point) => number} gapTo
 * @property {(path: Point[], from: Point, to: Point) => Point[]} dragged
 * @property {(path: Point[], from: Point, to: Point, radius: number) => Point[]} [nudged]
 * @property {(paths: Point[][], stroke: Point[], add: boolean, label: Label) => Point[][] | null} [stroked] Null for a slip of the hand.
 * @property {{ drag: string, draw: string, slip: string, click: string }} hints For a label that brings none.
 */

/** @type {Record<Shape, Handling>} */
export const SHAPES = {
  ring: {
    fewestPoints: 3,
    favourMm: 0.8,
    gapTo: (ring, point) => nearestRing([ring], point).distance,
    dragged,
    nudged,
    stroked: withStroke,
    hints: {
      drag: "Drag any contour. With Shift, all of it moves.",
      draw: "Draw a loop for a new contour, or from the contour back to it to redraw a part.",
      slip: "Draw a whole loop, or from the contour back to it.",
      click: "",
    },
  },
  line: {
    fewestPoints: 2,
    favourMm: 1.5,
    gapTo,
    dragged: draggedLine,
    nudged: nudgedLine,
    stroked([before = []], stroke, _, label) {
      const line = lineWithStroke(before, stroke, label.has_chord);
      return line && [line];
    },
    hints: {
      drag: "Drag any line, or one of its ends.",
      draw: "Draw a new line, or from the line back to it to redraw a part.",
      slip: "Draw from one end to the other.",
      click: "Click one of its ends.",
    },
  },
  point: {
    fewestPoints: 1,
    favourMm: 1.5,
    gapTo,
    dragged: draggedLine,
    hints: { drag: "Drag any point.", draw: "", slip: "", click: "Click where it lies." },
  },
};

/** @param {Label} label @param {keyof Handling["hints"]} occasion */
export const hintFor = (label, occasion) => label.hints[occasion] || SHAPES[label.shape].hints[occasion];

/** A point is made with one click, and a line that the node suggests with two. @param {Label} label */
export const isClicked = (label) => label.shape === "point" || label.suggested;

/** Stands for the chosen label on a canvas that has none. */
export const NO_LABEL = /** @type {Label} */ ({ name: "", shape: "ring", hints: {} });

/** Whether a tool can draw this label. @param {Tool} tool @param {Label} label @param {Canvas} canvas */
export function fits(tool, label, canvas) {
  if (tool === "click") return isClicked(label);
  if (tool === "circle") return label.shape === "ring";
  if (tool === "brush" || tool === "erase") return label.brushed;
  if (tool === "mend") return canvas.groups.some(({ labels, mend_key: key }) => key && labels.includes(label.name));
  return tool !== "add";
}
