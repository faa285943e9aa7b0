// Labels that a reader adds with a click, such as one more region, and takes away again.

import { asAutomatic, byHand, labelOf, withDrawing } from "./annotations.js";

/** @import { Adder, Canvas, Changes, Label } from "./types.js" */
/** @typedef {{ phase: number, slice: number }} Frame */

/** @param {Label} label */
const withSeed = ({ name, seed }) => (seed ? [name, seed] : [name]);

/** The ring that grows from this point, or else the label itself. @param {Canvas} canvas @param {Label} label */
export const ownerOf = (canvas, label) => canvas.labels.find(({ seed }) => seed === label.name) ?? label;

/** On any frame. @param {Canvas} canvas @param {Changes} changes @param {Label} label */
export function isDrawn(canvas, changes, label) {
  const [own, names] = [byHand(canvas, changes), withSeed(label)];
  const nodes = canvas.automatic.filter(
    (each) => !own.some((other) => other.label === each.label && other.slice === each.slice),
  );
  return [...own, ...nodes].some((each) => names.includes(each.label) && each.paths?.length);
}

/** @param {Canvas} canvas @param {Changes} changes @param {Adder} adder */
export const firstFree = (canvas, changes, adder) =>
  adder.labels.map((name) => labelOf(canvas, name)).find((label) => label && !isDrawn(canvas, changes, label));

/**
 * From every phase of the slice, with its seed. Only what the node drew by itself needs a word that it is gone.
 * @param {Changes} changes @param {Canvas} canvas As the node first drew it. @param {Frame} frame @param {Label} label
 */
export function takenAway(changes, canvas, { slice }, label) {
  const isMeant = (/** @type {{ label: string, slice?: number }} */ each) =>
    withSeed(label).includes(each.label) && (each.slice ?? 1) === slice;
  let without = changes;
  for (const each of byHand(canvas, changes).filter(isMeant))
    without = asAutomatic(without, canvas, each, [each.label]);
  for (const each of canvas.automatic.filter(isMeant))
    without = withDrawing(without, canvas, each, { [each.label]: [] });
  return without;
}
