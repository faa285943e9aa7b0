// The fields of a draft, and what concerns a draft as a whole. Each function gives new changes.

import { asAutomatic, byHand, isOn, labelOf, withAnnotations } from "./annotations.js";

/** @import { Changes, Field, Scene } from "./types.js" */
/** @typedef {Record<string, unknown>} Choices By a field's key. */

/** The key of a choice about one canvas holds the start of its digest. */
const OF_A_CANVAS = /^\w+\.([0-9a-f]{16})\./;

/** What stands unless the reader chooses otherwise. @param {Changes} changes @param {Field[]} fields @param {Choices} standing @param {string} key */
function standingChoice(changes, fields, standing, key) {
  const isCleared = fields.some((field) => field.key in changes && field.clears.includes(key));
  return isCleared ? null : (standing[key] ?? null);
}

/** @param {Changes & Choices} changes @param {Field[]} fields @param {Choices} standing @param {string} key */
export const choice = (changes, fields, standing, key) =>
  key in changes ? changes[key] : standingChoice(changes, fields, standing, key);

/** @param {Changes} changes @param {Field[]} fields @param {Choices} standing @param {string} key @param {unknown} value @returns {Changes} */
export function withChoice(changes, fields, standing, key, value) {
  const { clears = [], redraws = null } = fields.find((field) => field.key === key) ?? {};
  const others = Object.fromEntries(Object.entries(changes).filter(([name]) => ![key, ...clears].includes(name)));
  const kept = clears.length > 0 ? withoutPart(others, redraws) : others;
  return value === standingChoice(kept, fields, standing, key) ? kept : { ...kept, [key]: value };
}

/** @param {Changes} changes @param {string | null} part */
const withoutPart = (changes, part) =>
  withAnnotations(changes, changes.annotations?.filter((each) => each.part !== part) ?? []);

/**
 * Typed values stay, and so does what only a reader draws, since it has nothing automatic to go back to.
 * @param {Changes} changes @param {Scene} scene @param {Choices} standing @param {Scene["canvases"]} [canvases] Those to reset.
 */
export function allAutomatic(changes, { canvases: all, fields }, standing, canvases = all) {
  let reset = onlyOn(changes, all);
  const redrawing = fields.filter(({ redraws }) => canvases.some(({ part }) => part === redraws));
  for (const { key, kind, redraws } of redrawing) {
    reset = withChoice(withoutPart(reset, redraws), fields, standing, key, kind === "reset" || null);
  }
  for (const canvas of canvases.filter(({ part }) => !redrawing.some(({ redraws }) => redraws === part))) {
    for (const each of byHand(canvas, reset)) {
      if (!labelOf(canvas, each.label)?.readers_own) reset = asAutomatic(reset, canvas, each, [each.label]);
    }
  }
  return reset;
}

/** @param {Changes} changes @param {Scene["canvases"]} canvases @param {(string | null)[]} [parts] These keep all of theirs. */
function onlyOn(changes, canvases, parts = []) {
  const { annotations = [] } = changes;
  const kept = annotations.filter(
    (each) =>
      parts.includes(each.part) || canvases.some((canvas) => isOn(each, canvas) || each.digest === canvas.digest),
  );
  const stands = (/** @type {string} */ key) => {
    const [, start] = OF_A_CANVAS.exec(key) ?? [];
    return !start || canvases.some(({ digest }) => digest.startsWith(start));
  };
  return withAnnotations(Object.fromEntries(Object.entries(changes).filter(([key]) => stands(key))), kept);
}

/** A draft of another version, without what it drew or chose on images that have gone. @param {Changes} changes @param {Scene} scene */
export function carriedOver(changes, { canvases, fields }) {
  const otherImages = fields.filter(({ key, clears }) => key in changes && clears.length > 0);
  return onlyOn(
    changes,
    canvases,
    otherImages.map(({ redraws }) => redraws),
  );
}

/** Whether both are drawn over the same automatic contours. @param {Changes & Choices} a @param {Changes & Choices} b @param {Field[]} fields */
export const haveSameFooting = (a, b, fields) => fields.every(({ key, redraws }) => !redraws || a[key] === b[key]);
