// Outlines that the node proposes. They are dashed, and count only once the reader has accepted them.

import { byHand, isAt, labelOf, withDrawing } from "./annotations.js";
import { titlesOf } from "./drawing_commands.js";
import { pathOf } from "./paint.js";

/** @import { Frame } from "./annotations.js" */
/** @import { Command } from "./commands.js" */
/** @import { Brush } from "./paint.js" */
/** @import { Room } from "./room.js" */
/** @import { Canvas } from "./types.js" */

/** A reader's own, on any phase, comes first. @param {Room} room @param {Canvas} canvas */
export function openProposals(room, canvas) {
  if (!room.mayEdit || canvas.proposed.length === 0) return [];
  const drawn = byHand(canvas, room.changes).map(({ label }) => label);
  return canvas.proposed.filter(({ label }) => !drawn.includes(label));
}

/** @param {Room} room @param {Brush} brush @param {Frame} frame */
export function paintProposals(room, brush, frame) {
  for (const { label, paths } of openProposals(room, brush.canvas).filter((each) => isAt(each, frame))) {
    const { colour = "#fff", shape } = labelOf(brush.canvas, label) ?? {};
    const path = pathOf(paths ?? [], shape === "ring");
    brush.stroke(path, "#000a", 3.4, [5, 4]);
    brush.stroke(path, colour, 1.8, [5, 4]);
  }
}

/** @param {Room} room @returns {Command[]} */
export function proposalCommands(room) {
  const { canvases } = room.tab;
  const what = titlesOf(
    canvases.flatMap((canvas) => canvas.proposed.flatMap(({ label }) => labelOf(canvas, label) ?? [])),
  );
  if (!what) return [];
  const open = () => canvases.flatMap((canvas) => openProposals(room, canvas).map((each) => ({ canvas, each })));
  const run = () => {
    // Nothing is accepted that is not on the screen.
    if (!room.showsPanel || room.showsTracking || !room.showsOutlines) {
      const remark = `Look at the dashed ${what} in the panel, and then accept it.`;
      return room.update({ showsPanel: true, showsTracking: false, showsOutlines: true, remark });
    }
    let { changes } = room;
    for (const { canvas, each } of open())
      changes = withDrawing(changes, canvas, each, { [each.label]: each.paths ?? [] });
    room.change(changes, `The ${what} now counts as yours. It can be mended like any other line.`);
  };
  return [
    {
      keys: ["J"],
      label: `Accept the dashed ${what}, wherever it is proposed`,
      run,
      button: { slot: "proposals", text: `Accept ${what}`, isShown: () => open().length > 0 },
      isPossible: () => !room.isLocked && room.hasScene && open().length > 0,
      anywhere: true,
    },
  ];
}
