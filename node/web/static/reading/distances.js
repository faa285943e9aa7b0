// The caliper's share of a draft. A distance is an annotation whose label is the reader's name for it.
// One with no name stays in the draft, and is in no report. Each function gives new changes.

import { isAt, withAnnotations } from "./annotations.js";
import { distance, rounded } from "./geometry.js";

/** @import { Annotation, Caliper, Changes, Point } from "./types.js" */

/** @param {Annotation} a @param {Annotation} b */
const hasPlaceOf = (a, b) => a.label !== "" && a.label === b.label && a.digest === b.digest && isAt(a, b);

/** @param {Annotation} annotation */
export const endsOf = ({ paths }) => /** @type {[Point, Point]} */ (paths?.[0]);

/** @param {[Point, Point]} ends */
export const inWords = (ends) => `${distance(...ends).toFixed(0)} mm`;

/** Earlier readers', once this draft has had its say, and its own. @param {Caliper} caliper @param {Changes} changes */
export function distancesIn({ part, standing }, changes) {
  const own = (changes.annotations ?? []).filter((each) => each.part === part);
  return [...standing.filter((earlier) => !own.some((each) => hasPlaceOf(each, earlier))), ...own].filter(
    ({ paths }) => paths,
  );
}

/** @param {Caliper} caliper @param {Changes} changes @param {Annotation} gone */
export function withoutDistance({ standing }, changes, gone) {
  const others = (changes.annotations ?? []).filter((each) => each !== gone);
  const stood = standing.some((earlier) => hasPlaceOf(earlier, gone));
  return withAnnotations(changes, stood ? [...others, { ...gone, paths: null }] : others);
}

/**
 * A name that another distance on the frame has gets a number, so that neither takes the other's place.
 * @param {Caliper} caliper @param {Changes} changes @param {Annotation} made @param {Annotation} [before] The one that it replaces.
 */
export function withDistance(caliper, changes, made, before) {
  const rest = before ? withoutDistance(caliper, changes, before) : changes;
  const name = made.label.replace(/[\s\p{Cc}]+/gu, " ").trim();
  let named = { ...made, label: name, paths: [rounded(endsOf(made))] };
  for (let count = 2; distancesIn(caliper, rest).some((each) => hasPlaceOf(each, named)); count++)
    named = { ...named, label: `${name} ${count}` };
  const others = (rest.annotations ?? []).filter((each) => !(each.part === caliper.part && hasPlaceOf(each, named)));
  return withAnnotations(rest, [...others, named]);
}
