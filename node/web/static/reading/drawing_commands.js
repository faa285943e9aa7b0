// The tools and the edits that every canvas has, as far as its shapes allow.

import { automaticLabels } from "./annotations.js";
import { allAutomatic } from "./choices.js";
import { grown } from "./geometry.js";
import { movedGroup } from "./groups.js";
import { knownEnds, suggest } from "./guide.js";
import { isClicked } from "./shapes.js";

/** @import { Command } from "./commands.js" */
/** @import { Room, Tool } from "./room.js" */
/** @import { Label, Point } from "./types.js" */
/** @import { Viewer } from "./viewer.js" */

const STEP_MM = 0.5;
/** @type {Record<string, Point>} */
export const DIRECTIONS = { "←": [-1, 0], "→": [1, 0], "↑": [0, -1], "↓": [0, 1] };

/** @param {Label[]} labels */
export const titlesOf = (labels) => new Intl.ListFormat("en-GB").format(new Set(labels.map(({ title }) => title)));

/** @param {Room} room @param {Tool} tool @param {string} key @param {string} label @returns {Command} */
export const toolCommand = (room, tool, key, label) => ({
  keys: [key],
  label,
  run: () => room.update({ tool, firstClick: null }),
  isOn: () => room.tool === tool,
});

/** @param {Room} room @param {Viewer} viewer @returns {Command[]} */
export function drawing(room, viewer) {
  const isRing = (/** @type {Label} */ label) => label.shape === "ring";
  /** @type {(tool: Tool, key: string, text: string, label: string, fits?: (label: Label) => boolean) => Command} */
  const tool = (name, key, text, label, fits = () => true) => ({
    ...toolCommand(room, name, key, label),
    button: { slot: "tools", text },
    // Circle and Click share a key, which the chosen label decides where a canvas has use for both.
    isOffered: () =>
      fits(room.label) || (room.canvas.labels.some(fits) && !isRing(room.label) && !isClicked(room.label)),
    isPossible: () => !room.isLocked && fits(room.label),
  });
  const own = () => room.drawing[room.label.name];
  const hasRing = () => room.canDraw && isRing(room.label) && own().length > 0;
  return [
    tool("drag", "D", "Drag", "Drag a contour"),
    tool("nudge", "N", "Nudge", "Nudge a contour with a disc"),
    tool("draw", "F", "Draw", "Draw freehand"),
    tool("circle", "C", "Circle", "Draw a circle", isRing),
    tool("click", "C", "Click", "Click a point, or the two ends of a line", isClicked),
    {
      keys: ["S"],
      label: "Have the node suggest the line",
      run: () => suggest(room, knownEnds(room)),
      button: { slot: "tools", text: "Suggest" },
      isOffered: () => room.canvas.labels.some(({ suggested }) => suggested),
      isPossible: () => room.canDraw && knownEnds(room) !== null,
    },
    {
      keys: ["[", "]"],
      label: "Shrink or grow the contour",
      run: (key) => room.put({ [room.label.name]: own().map((ring) => grown(ring, key === "]" ? STEP_MM : -STEP_MM)) }),
      isPossible: hasRing,
    },
    {
      keys: Object.keys(DIRECTIONS).map((arrow) => `Shift+${arrow}`),
      label: "Move the contour, with those that belong to it",
      run(key) {
        const [x, y] = DIRECTIONS[key.slice(-1)];
        room.put(movedGroup(room.canvas, room.drawing, room.label.name, [x * STEP_MM, y * STEP_MM]));
      },
      isPossible: hasRing,
    },
    {
      keys: ["Delete", "Backspace"],
      label: "Delete what is chosen",
      run: () => room.put({ [room.label.name]: [] }),
      button: { slot: "edits", text: "Delete", bare: true },
      isPossible: () => room.canDraw && !room.label.required && own().length > 0,
    },
    { keys: ["Escape"], label: "Drop the stroke in hand", run: () => viewer.cancel() },
  ];
}

/** @param {Room} room @returns {Command[]} */
export function undoing(room) {
  return [
    {
      keys: ["Ctrl+Z"],
      label: "Undo",
      run: () => room.undo(),
      button: { slot: "history", text: "Undo", bare: true },
      isPossible: () => !room.isLocked && room.past.length > 0,
    },
    {
      keys: ["Ctrl+Y", "Ctrl+Shift+Z"],
      label: "Redo",
      run: () => room.redo(),
      button: { slot: "history", text: "Redo", bare: true },
      isPossible: () => !room.isLocked && room.future.length > 0,
    },
  ];
}

/** @param {Room} room @returns {Command[]} */
export function mending(room) {
  const { canvases } = room.scene;
  const kept = titlesOf(canvases.flatMap(({ labels }) => labels.filter((label) => label.readers_own)));
  const all = kept ? `all but ${kept}` : "all";
  return [
    ...undoing(room),
    {
      keys: ["Shift+A"],
      label: `Reset ${all}`,
      run: () =>
        room.change(allAutomatic(room.changes, room.scene, room.opening.standing), `Reset ${all} to automatic.`),
      button: {
        slot: "reset",
        text: "Reset all",
        bare: true,
        // Beside what it would leave alone, its name would mislead.
        isShown: () => automaticLabels(room.canvas).length === room.canvas.labels.length,
      },
      isPossible: () => !room.isLocked,
    },
  ];
}
