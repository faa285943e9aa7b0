// Joins a draft of an earlier version to what has been signed and drafted since, so that neither is lost.

import { isAt, withAnnotations } from "./annotations.js";
import { commentOn, joined, leftOut, withComment, withValue } from "./words.js";

/** @import { Choices } from "./choices.js" */
/** @import { Annotation, Changes } from "./types.js" */
/** @import { Standing } from "./words.js" */

/** @param {Annotation} a @param {Annotation} b */
const isSamePlace = (a, b) => a.part === b.part && a.digest === b.digest && a.label === b.label && isAt(a, b);

/**
 * Where both drafts change the same thing, the later one holds. Texts are joined.
 * @param {Changes & Choices} earlier @param {string[] | undefined} wasLeftOut What stood under the earlier draft.
 * @param {Changes & Choices} own @param {Standing} words @param {Choices} standing
 */
export function takenOver(earlier, wasLeftOut, own, words, standing) {
  const { annotations = [], comments = {}, left_out: out, ...choices } = earlier;
  const chosen = Object.entries(choices).map(([key, value]) => [key, together(standing[key], value, own[key])]);
  const later = own.annotations ?? [];
  const kept = annotations.filter((each) => !later.some((other) => isSamePlace(each, other)));
  let changes = withAnnotations({ ...own, ...Object.fromEntries(chosen) }, [...kept, ...later]);
  for (const [key, text] of Object.entries(comments))
    changes = withComment(changes, words, key, joined(commentOn(own, words, key), text));
  if (!out) return changes;
  const [was, now] = [wasLeftOut ?? [], leftOut(own, words)];
  const keys = [
    ...now.filter((key) => out.includes(key) || !was.includes(key)),
    ...out.filter((key) => !was.includes(key)),
  ];
  return withValue(changes, "left_out", [...new Set(keys)], words.left_out);
}

/** The last that is given, or all of them if they are lists or tables. @param {unknown[]} values */
function together(...values) {
  const given = values.filter((each) => each !== undefined);
  const last = given.at(-1);
  if (Array.isArray(last)) return [...new Set(given.filter(Array.isArray).flat())];
  return last instanceof Object ? Object.assign({}, ...given) : last;
}
