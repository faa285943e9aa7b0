// An exam's canvases as a reader moves among them: a tab for each part, whose images lie at the side or in the panel.

import { isOn } from "./annotations.js";

/** @import { Canvas } from "./types.js" */
/** @typedef {{ canvases: Canvas[], side: Canvas[], panel: Canvas[] }} Tab */

/** @type {WeakMap<Canvas[], Tab[]>} */
const known = new WeakMap();

/** A canvas that a stack's slices cross lies in that stack's panel, whichever part it is of. @param {Canvas[]} all */
export function tabsOf(all) {
  if (!known.has(all)) known.set(all, sorted(all.filter((canvas) => !canvas.only_beside)));
  return /** @type {Tab[]} */ (known.get(all));
}

/** @param {Canvas[]} shown @returns {Tab[]} */
function sorted(shown) {
  const crossedBy = (/** @type {Canvas} */ { crossings }) => shown.find((each) => crossings && isOn(crossings, each));
  const homeOf = (/** @type {Canvas} */ canvas) => (crossedBy(canvas) ?? canvas).part;
  return [...new Set(shown.map(homeOf))].map((part) => {
    const own = shown.filter((canvas) => homeOf(canvas) === part);
    const [side, panel] = [own.filter((canvas) => !crossedBy(canvas)), own.filter(crossedBy)];
    return { canvases: [...side, ...panel], side, panel };
  });
}

/** Each slice of each canvas at the side, in the order of the arrow keys. @param {Tab} tab */
export const slicesOf = ({ side }) =>
  side.flatMap((canvas) => Array.from({ length: canvas.slices }, (_, index) => ({ canvas, slice: index + 1 })));

/** It goes round. @template Item @param {Item[]} items @param {Item} from @param {number} step */
export const stepped = (items, from, step) => items[(items.indexOf(from) + step + items.length) % items.length];

/** Two images that are in step play as soon as they are shown. @param {Canvas} canvas */
export const isReadInMotion = ({ phases, companions }) => phases > 1 && companions.some(({ phase }) => phase === null);
