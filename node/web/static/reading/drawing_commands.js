// The tools and the edits that every canvas has, as far as its shapes allow.

import { allAutomatic } from "./choices.js";
import { grown } from "./geometry.js";
import { movedGroup } from "./groups.js";
import { knownEnds, suggest } from "./guide.js";
import { resizeBrush } from "./pointer.js";
import { isClicked } from "./shapes.js";
import { ownerOf, takenAway } from "./spares.js";

/** @import { Command } from "./commands.js" */
/** @import { Room, Tool } from "./room.js" */
/** @import { Canvas, Label, Point } from "./types.js" */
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
  run: () => room.update({ tool, firstClick: null, remark: "" }),
  isOn: () => room.tool === tool,
});

/** @param {Room} room @param {Viewer} viewer @returns {Command[]} */
export function drawing(room, viewer) {
  const labels = room.tab.canvases.flatMap((canvas) => canvas.labels.filter((each) => ownerOf(canvas, each) === each));
  const isRing = (/** @type {Label} */ label) => label.shape === "ring";
  /** @type {(tool: Tool, key: string, text: string, label: string, fits?: (label: Label) => boolean) => Command} */
  const tool = (name, key, text, label, fits = () => true) => ({
    ...toolCommand(room, name, key, label),
    button: { slot: "tools", text },
    isListed: labels.some(fits),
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
    ...brushing(room),
    {
      keys: ["S"],
      label: "Have the node suggest the line",
      run: () => suggest(room, knownEnds(room)),
      button: { slot: "tools", text: "Suggest" },
      isListed: labels.some(({ suggested }) => suggested),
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
      run: () => remove(room),
      button: { slot: "edits", text: "Delete", bare: true },
      isPossible: () =>
        room.canDraw && !room.label.required && (own().length > 0 || (room.label.spare && room.hasButton(room.label))),
      once: true,
    },
    {
      keys: ["Escape"],
      label: "Drop the stroke in hand",
      run() {
        viewer.cancel();
        if (room.tool === "add") room.update({ tool: "drag" });
      },
    },
  ];
}

/** What was added goes from every phase. @param {Room} room */
function remove(room) {
  const { changes, canvas, place } = room;
  const label = ownerOf(canvas, room.label);
  const without = label.spare || label.seed ? takenAway(changes, canvas, place, label) : changes;
  if (room.isNews(without)) room.change(without, `${label.title} is deleted.`);
  else room.put({ [label.name]: [] });
}

/** Taking the brush chooses a label that it can paint. @param {Room} room @returns {Command[]} */
function brushing(room) {
  const brushed = room.canvas.labels.find((label) => label.brushed);
  if (!brushed) return [];
  /** @type {(tool: Tool, key: string, text: string, label: string) => Command} */
  const taking = (tool, key, text, label) => ({
    ...toolCommand(room, tool, key, label),
    run() {
      if (!room.label.brushed) room.choose(brushed.name);
      room.update({ tool, remark: "" });
    },
    button: { slot: "mends", text },
    isPossible: () => !room.isLocked,
  });
  return [
    taking("brush", "Z", "Brush", "Paint with the brush; with Shift, erase"),
    taking("erase", "Shift+Z", "Erase", "Erase with the brush"),
    {
      keys: ["[", "]"],
      label: "Make the brush smaller or larger; so does the wheel, with Shift",
      run: (key) => resizeBrush(room, key === "]" ? 1 : -1),
      isOffered: () => ["brush", "erase"].includes(room.tool),
    },
  ];
}

/** Besides spares. @param {Canvas} canvas */
const keptByReset = (canvas) => canvas.labels.filter((label) => label.readers_own && !ownerOf(canvas, label).spare);

/** It keeps to the tab that is showing. @param {Room} room @returns {Command} */
export function resetting(room) {
  const { canvases } = room.tab;
  const added = canvases.some(({ adders }) => adders.length > 0) ? "what you have added" : "";
  const kept = titlesOf(canvases.flatMap(keptByReset)) || added;
  const all = `all${room.tabs.length > 1 ? " of this part" : ""}${kept ? ` but ${kept}` : ""}`;
  return {
    keys: ["Shift+A"],
    label: `Reset ${all}`,
    run() {
      room.asking.pending = [];
      room.change(allAutomatic(room.changes, room.scene, room.standing, canvases), `Reset ${all} to automatic.`);
    },
    button: {
      slot: "reset",
      text: "Reset all",
      bare: true,
      // Beside what it would leave alone, its name would mislead.
      isShown: () => keptByReset(room.canvas).length === 0,
    },
    isPossible: () => !room.isLocked && !room.showsEnds,
  };
}
