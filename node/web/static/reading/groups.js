// Takes a group of rings into a frame or out of it, and moves it.

import { asAutomatic, asFound, automaticAt, drawingAt, forEach, guessAt, holds, withDrawing } from "./annotations.js";
import { moved } from "./geometry.js";

/** @import { Drawing } from "./annotations.js" */
/** @import { Canvas, Changes, Point } from "./types.js" */
/** @typedef {{ phase: number, slice: number }} Frame */
/** @typedef {(changes: Changes, canvas: Canvas, frame: Frame, names: string[]) => { changes: Changes, from: string } | null} Start */

/** @param {Changes} changes @param {Canvas} canvas @param {Frame} frame @param {string[]} names */
export const takenOut = (changes, canvas, frame, names) =>
  withDrawing(
    changes,
    canvas,
    frame,
    forEach(names, () => []),
  );

/** What was there before this draft, or else what the node drew. @type {Start} */
export function knownBefore(changes, canvas, frame, names) {
  if (holds(drawingAt(canvas, {}, frame), names))
    return { changes: asFound(changes, canvas, frame, names), from: "as it was" };
  if (holds(automaticAt(canvas, frame), names))
    return { changes: asAutomatic(changes, canvas, frame, names), from: "as the networks drew it" };
  return null;
}

/** Starts from the best that there is: what is known, what the node half believed, or the nearest slice. @type {Start} */
export function takenIn(changes, canvas, frame, names) {
  const known = knownBefore(changes, canvas, frame, names);
  if (known) return known;
  const guess = guessAt(canvas, frame);
  if (!names.every((name) => guess[name].length > 0)) return fromNeighbour(changes, canvas, frame, names);
  const guessed = forEach(names, (name) => guess[name]);
  return { changes: withDrawing(changes, canvas, frame, guessed), from: "from the networks' best guess" };
}

/** @type {Start} */
export function fromNeighbour(changes, canvas, frame, names) {
  for (let gap = 1; gap < canvas.slices; gap++) {
    for (const slice of [frame.slice + canvas.copies_from * gap, frame.slice - canvas.copies_from * gap]) {
      const theirs = drawingAt(canvas, changes, { phase: frame.phase, slice });
      if (!holds(theirs, names)) continue;
      const copied = forEach(names, (name) => theirs[name]);
      return { changes: withDrawing(changes, canvas, frame, copied), from: `from slice ${slice}` };
    }
  }
  return null;
}

/** A label that is in no group moves alone. @param {Canvas} canvas @param {Drawing} drawing @param {string} name @param {Point} by */
export function movedGroup(canvas, drawing, name, by) {
  const names = canvas.groups.find(({ labels }) => labels.includes(name))?.labels ?? [name];
  const drawn = names.filter((each) => drawing[each].length > 0);
  return forEach(drawn, (each) => drawing[each].map((ring) => moved(ring, by)));
}
