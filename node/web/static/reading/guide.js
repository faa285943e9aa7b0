// Leads a reader to where a label is drawn, and through the clicks that make it.

import { byHand, labelOf, withDrawing } from "./annotations.js";
import { area } from "./geometry.js";
import { endsOf } from "./lines.js";
import { isClicked } from "./shapes.js";

/** @import { Room } from "./room.js" */
/** @import { Canvas, Changes, Label, Point } from "./types.js" */

/** The canvases that a label can be drawn on. @param {Room} room @param {string} part @param {string} name */
export const canvasesFor = (room, part, name) =>
  room.scene.canvases.filter((canvas) => canvas.part === part && labelOf(canvas, name));

/** Where a reader has drawn it largest, if anywhere. @param {Canvas} canvas @param {Changes} changes @param {string} name */
export function largest(canvas, changes, name) {
  const drawn = byHand(canvas, changes).filter(({ label, paths }) => label === name && paths?.length);
  const sizes = drawn.map(({ paths }) => Math.abs(area(paths?.[0] ?? [])));
  return drawn.at(sizes.indexOf(Math.max(...sizes)));
}

/**
 * Chooses a label. One that has a phase of its own is gone to, with the tool that starts it, and asking for it again
 * goes on to its next canvas.
 * @param {Room} room @param {string} part @param {string} name
 */
export function leadTo(room, part, name) {
  const canvases = canvasesFor(room, part, name);
  const here = canvases.indexOf(room.canvas);
  if (here >= 0 && labelOf(room.canvas, name)?.phase === null) return room.choose(name);
  const lacking = canvases.find((each) => !largest(each, room.changes, name)) ?? canvases[0];
  const canvas = here < 0 ? lacking : canvases[(here + Number(room.label.name === name)) % canvases.length];
  const [label, drawn] = [/** @type {Label} */ (labelOf(canvas, name)), largest(canvas, room.changes, name)];
  const frame = drawn ?? { phase: label.phase ?? canvas.first_phase };
  room.playing = false;
  room.goTo({ ...frame, part, digest: canvas.digest });
  room.choose(name);
  const clicksNext = isClicked(label) && (label.shape === "point" || !drawn) && !room.isLocked;
  room.update({ tool: clicksNext ? "click" : "drag" });
}

/** @param {Room} room @param {Point} point */
export function click(room, point) {
  const { label, firstClick, canvas } = room;
  if (label.shape !== "point")
    return firstClick ? suggest(room, [firstClick, point]) : room.update({ firstClick: point, remark: "" });
  room.put({ [label.name]: [[point]] });
  if (label.then) leadTo(room, canvas.part, label.then);
  else room.update({ tool: "drag" });
}

/** The ends of the chosen line, or else of the one that it starts from. @param {Room} room @returns {Point[] | null} */
export function knownEnds({ label, drawing }) {
  if (!label.suggested) return null;
  const [line] = [...drawing[label.name], ...(label.ends_from ? drawing[label.ends_from] : [])];
  return line ? endsOf(line) : null;
}

/** Asks the node for the chosen line between these ends. @param {Room} room @param {Point[] | null} ends */
export function suggest(room, ends) {
  const { canvas, label, place } = room;
  if (!ends) return;
  room.asking.add({
    spots: [{ ...place, labels: [label.name] }],
    async work() {
      try {
        const { points } = await room.api.json("/suggest", "POST", { source: canvas.source, phase: place.phase, ends });
        const remark = label.hints.suggested || "This is only a start. Check it.";
        return { edit: (changes) => withDrawing(changes, canvas, place, { [label.name]: [points] }), remark };
      } catch (error) {
        if (room.label === label) room.tool = "click";
        throw error;
      }
    },
  });
  room.update({ firstClick: null, tool: "drag", remark: "Looking for it…" });
}
