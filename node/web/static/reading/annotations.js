// What is drawn on a canvas: the node's own, under earlier readers', under this draft's.
// Each function gives new changes, so the old ones can be undone to.

import { area, following, rounded } from "./geometry.js";
import { SHAPES } from "./shapes.js";

/** @import { Annotation, Canvas, Changes, Label, Point } from "./types.js" */
/** @typedef {{ part: string, digest: string }} CanvasId */
/** @typedef {{ phase: number, slice?: number }} Frame */
/** @typedef {CanvasId & Frame & { labels: string[] }} Spot Some labels on one frame. */
/** @typedef {Record<string, Point[][]>} Drawing The paths on one frame, by label. */

/** Always the same list, so that a painter can tell that nothing has changed. @type {Point[][]} */
const NONE = [];
/** Of one label on one frame. The node takes no more. */
const MOST_RINGS = 50;

/** No digest means whichever canvas the part has. @param {CanvasId} named @param {CanvasId} canvas */
export const isOn = (named, canvas) => named.part === canvas.part && [canvas.digest, ""].includes(named.digest);

/** @param {Frame} a @param {Frame} b */
export const isAt = (a, b) => a.phase === b.phase && (a.slice ?? 1) === (b.slice ?? 1);

/** @param {Canvas} canvas @param {string | null} name */
export const labelOf = (canvas, name) => canvas.labels.find((label) => label.name === name);

/** @param {Annotation[]} annotations @param {Frame} frame @param {string} name */
const pathsIn = (annotations, frame, name) =>
  annotations.find((each) => each.label === name && isAt(each, frame))?.paths;

/** @param {Canvas} canvas @param {Annotation} a @param {Annotation} b */
const takesPlaceOf = (canvas, a, b) => a.label === b.label && (isAt(a, b) || labelOf(canvas, a.label)?.once === true);

/** What readers have drawn or deleted, once this draft has had its say. @param {Canvas} canvas @param {Changes} changes */
export function byHand(canvas, changes) {
  const own = (changes.annotations ?? []).filter((each) => isOn(each, canvas));
  const standing = canvas.mended.filter((earlier) => !own.some((each) => takesPlaceOf(canvas, each, earlier)));
  return [...standing, ...own].filter(({ paths }) => paths);
}

/** What this draft holds there. @param {Changes} changes @param {Spot} spot */
export const drawnBy = ({ annotations = [] }, spot) =>
  annotations.filter((each) => isOn(each, spot) && isAt(each, spot) && spot.labels.includes(each.label));

/** @param {Canvas} canvas @param {Annotation[]} annotations The first for a label counts. @param {Frame} frame @returns {Drawing} */
function drawingOf(canvas, annotations, frame) {
  const drawing = Object.fromEntries(
    canvas.labels.map(({ name }) => [name, pathsIn(annotations, frame, name) ?? NONE]),
  );
  for (const { name, seed } of canvas.labels) if (seed && drawing[name].length > 0) drawing[seed] = NONE;
  return drawing;
}

/** @param {Canvas} canvas @param {Changes} changes @param {Frame} frame */
export const drawingAt = (canvas, changes, frame) =>
  drawingOf(canvas, [...byHand(canvas, changes), ...canvas.automatic], frame);

/** @param {Canvas} canvas @param {Frame} frame */
export const automaticAt = (canvas, frame) => drawingOf(canvas, canvas.automatic, frame);

/** @param {Canvas} canvas @param {Frame} frame */
export const guessAt = (canvas, frame) => drawingOf(canvas, canvas.guesses, frame);

/** @param {Drawing} drawing @param {string[]} names */
export const holds = (drawing, names) => names.some((name) => drawing[name]?.length > 0);

/** @param {Changes} changes @param {Annotation[]} annotations @returns {Changes} */
export function withAnnotations(changes, annotations) {
  const { annotations: _, ...rest } = changes;
  return annotations.length > 0 ? { ...rest, annotations } : rest;
}

/**
 * No paths delete a label from the frame, and null puts the node's own back. Neither is kept where it changes nothing.
 * @param {Changes} changes @param {Canvas} canvas @param {Frame} frame @param {Record<string, Point[][] | null>} drawing
 */
export function withDrawing(changes, canvas, { phase, slice = 1 }, drawing) {
  let annotations = changes.annotations ?? [];
  for (const label of canvas.labels.filter(({ name }) => name in drawing)) {
    const isNodes = canvas.automatic.some(
      (each) => each.label === label.name && isAt(each, { phase, slice }) && each.paths?.length,
    );
    const paths = tidy(label, drawing[label.name], isNodes);
    const made = { part: canvas.part, digest: canvas.digest, phase, slice, label: label.name, paths };
    annotations = annotations.filter((each) => !(isOn(each, canvas) && takesPlaceOf(canvas, made, each)));
    const isNews = paths
      ? paths.length > 0 || Boolean(pathsIn([...byHand(canvas, {}), ...canvas.automatic], made, label.name)?.length)
      : canvas.mended.some((earlier) => takesPlaceOf(canvas, made, earlier));
    if (isNews) annotations.push(made);
  }
  return withAnnotations(changes, annotations);
}

/** Where the node draws nothing, to delete is to take back. @param {Label} label @param {Point[][] | null} paths @param {boolean} isNodes */
function tidy(label, paths, isNodes) {
  const whole = paths?.filter((path) => path.length >= SHAPES[label.shape].fewestPoints).map(rounded) ?? null;
  if (whole && whole.length > MOST_RINGS)
    return whole.toSorted((a, b) => Math.abs(area(b)) - Math.abs(area(a))).slice(0, MOST_RINGS);
  return label.readers_own && whole?.length === 0 && !isNodes ? null : whole;
}

/** @template Value @param {string[]} names @param {(name: string) => Value} valueFor */
export const forEach = (names, valueFor) => Object.fromEntries(names.map((name) => [name, valueFor(name)]));

/** As they were before this draft. @param {Changes} changes @param {Canvas} canvas @param {Frame} frame @param {string[]} names */
export function asFound(changes, { part, digest }, { phase, slice }, names) {
  const meant = drawnBy(changes, { part, digest, phase, slice, labels: names });
  return withAnnotations(changes, changes.annotations?.filter((each) => !meant.includes(each)) ?? []);
}

/** @param {Changes} changes @param {Canvas} canvas @param {Frame} frame @param {string[]} names */
export const asAutomatic = (changes, canvas, frame, names) =>
  withDrawing(
    changes,
    canvas,
    frame,
    forEach(names, () => null),
  );

/** A sketch, with the rings that go along with it. @param {Canvas} canvas @param {Drawing} drawing @param {Drawing} sketch */
export function withFollowers(canvas, drawing, sketch) {
  const whole = { ...sketch };
  for (const { name, encloses } of canvas.labels) {
    if (!encloses || name in sketch) continue;
    const [[outer], [before], [after]] = [drawing[name], drawing[encloses], sketch[encloses] ?? []];
    const followed = outer && before && after ? following(outer, before, after) : outer;
    if (followed !== outer) whole[name] = drawing[name].with(0, followed);
  }
  return whole;
}
