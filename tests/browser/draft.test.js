import assert from "node:assert/strict";
import { test } from "node:test";

import { byHand, drawingAt, withDrawing, withFollowers } from "../../node/web/static/reading/annotations.js";
import { allAutomatic, carriedOver, haveSameFooting, withChoice } from "../../node/web/static/reading/choices.js";
import { circle, dragged, rounded } from "../../node/web/static/reading/geometry.js";
import { movedGroup, takenIn, takenOut } from "../../node/web/static/reading/groups.js";
import { largest } from "../../node/web/static/reading/guide.js";

const ring = (radius) => [rounded(circle([50, 50], radius))];
const annotation = ({ part, digest }, phase, slice, label, paths) => ({ part, digest, phase, slice, label, paths });

const WALL = ["inner", "outer"];
const STACK = {
  ...{ part: "tube", digest: "stack", slices: 3, copies_from: 1, automatic: [], mended: [], guesses: [] },
  labels: [
    { name: "inner", shape: "ring" },
    { name: "outer", shape: "ring", encloses: "inner" },
    { name: "beside", shape: "ring" },
  ],
  groups: [{ labels: WALL }],
};
const NOTHING = { inner: [], outer: [], beside: [] };
const wall = (radius) => ({ ...NOTHING, inner: ring(radius), outer: ring(radius + 8) });
const wallOn = (slice, radius) => WALL.map((name) => annotation(STACK, 8, slice, name, wall(radius)[name]));
const FIRST = { phase: 8, slice: 1 };

test("a group that is taken out and in again is untouched", () => {
  const deleted = WALL.map((name) => annotation(STACK, 8, 2, name, []));
  for (const known of [
    { automatic: wallOn(1, 20) },
    { automatic: wallOn(2, 20), mended: [...wallOn(1, 9), ...deleted] },
  ]) {
    const canvas = { ...STACK, ...known };
    const out = takenOut({}, canvas, FIRST, WALL);
    assert.deepEqual(drawingAt(canvas, out, FIRST), NOTHING);
    assert.deepEqual(takenIn(out, canvas, FIRST, WALL).changes, {});
  }
});

test("a group comes in from the node, else from its guess, else from the nearest slice", () => {
  const deleted = WALL.map((name) => annotation(STACK, 8, 1, name, []));
  const cases = [
    [{ automatic: wallOn(1, 21), mended: deleted, guesses: wallOn(1, 22) }, wall(21)],
    [{ automatic: wallOn(3, 18), guesses: wallOn(1, 22) }, wall(22)],
    [{ automatic: wallOn(3, 18), guesses: wallOn(1, 22).slice(1) }, wall(18)],
  ];
  for (const [known, expected] of cases) {
    const canvas = { ...STACK, ...known };
    const { changes } = takenIn({}, canvas, FIRST, WALL);
    assert.deepEqual(drawingAt(canvas, changes, FIRST), expected);
    assert.deepEqual(takenOut(changes, canvas, FIRST, WALL), {});
    assert.equal(takenIn({}, canvas, FIRST, ["beside"]), null);
  }
});

test("of two slices that are as near, the canvas says which is copied", () => {
  const [automatic, middle] = [[...wallOn(1, 20), ...wallOn(3, 10)], { phase: 8, slice: 2 }];
  const from = (side) => takenIn({}, { ...STACK, automatic, copies_from: side }, middle, WALL).from;
  assert.deepEqual([from(1), from(-1)], ["from slice 3", "from slice 1"]);
});

test("a group moves as one, and an outer ring goes with the inner one that it lies on", () => {
  const drawing = { inner: ring(20), outer: ring(20), beside: ring(5) };
  assert.deepEqual(Object.keys(movedGroup(STACK, drawing, "outer", [1, 0])), WALL);
  assert.deepEqual(Object.keys(movedGroup(STACK, drawing, "beside", [1, 0])), ["beside"]);
  const sketch = { inner: [dragged(drawing.inner[0], [70, 50], [75, 50])] };
  assert.deepEqual(Object.keys(withFollowers(STACK, drawing, sketch)), WALL);
  assert.deepEqual(withFollowers(STACK, wall(20), sketch), sketch);
});

test("an annotation with no digest is on its part's canvas, and is replaced there", () => {
  const stored = { annotations: [annotation({ part: "tube", digest: "" }, 8, 1, "inner", ring(9))] };
  assert.deepEqual(drawingAt(STACK, stored, FIRST).inner, ring(9));
  assert.deepEqual(drawingAt({ ...STACK, part: "other" }, stored, FIRST), NOTHING);
  const { annotations } = withDrawing(stored, STACK, FIRST, { inner: ring(7) });
  assert.deepEqual(annotations, [annotation(STACK, 8, 1, "inner", ring(7))]);
});

const VIEW_ID = { part: "views", digest: "four" };
const VIEW = {
  ...VIEW_ID,
  labels: [
    { name: "wall", shape: "line" },
    { name: "own", shape: "line", readers_own: true },
    { name: "mark", shape: "point", readers_own: true, once: true },
  ],
  automatic: [annotation(VIEW_ID, 1, 1, "wall", ring(30))],
  mended: [
    annotation(VIEW_ID, 1, 1, "wall", ring(32)),
    annotation(VIEW_ID, 2, 1, "own", ring(25)),
    annotation(VIEW_ID, 1, 1, "mark", [[[1, 1]]]),
  ],
};
const places = (changes) => byHand(VIEW, changes).map(({ label, phase }) => `${label} ${phase}`);

test("a label may be on several phases, unless it stands only once", () => {
  const changes = withDrawing({}, VIEW, { phase: 3 }, { own: ring(22), mark: [[[2, 2]]] });
  assert.deepEqual(places(changes), ["wall 1", "own 2", "own 3", "mark 3"]);
  assert.equal(largest(VIEW, changes, "own").phase, 2);
  assert.equal(largest(VIEW, changes, "other"), undefined);
});

test("deleting what only this draft drew leaves no draft, and an earlier reader's is taken back", () => {
  const drawn = withDrawing({}, VIEW, { phase: 3 }, { own: ring(22) });
  assert.deepEqual(withDrawing(drawn, VIEW, { phase: 3 }, { own: [] }), {});
  assert.deepEqual(withDrawing({}, VIEW, { phase: 2 }, { own: [] }).annotations, [annotation(VIEW, 2, 1, "own", null)]);
});

const FIELDS = [
  { key: "stack", kind: "choice", redraws: "tube", clears: ["phase", "afresh"] },
  { key: "phase", kind: "choice", redraws: "tube", clears: [] },
  { key: "weight", kind: "number", redraws: null, clears: [] },
];
const AFRESH = { key: "afresh", kind: "reset", redraws: "tube", clears: [] };
const SCENE = { canvases: [STACK, VIEW], fields: FIELDS };
const [onStack, onView] = [wallOn(1, 9)[0], annotation(VIEW, 3, 1, "own", ring(9))];

test("a choice is a change only if it differs from what stands, and other images drop what was chosen on these", () => {
  assert.deepEqual(withChoice({ phase: 5 }, FIELDS, { phase: 4 }, "phase", 4), {});
  assert.deepEqual(withChoice({}, FIELDS, { phase: 4 }, "phase", null), { phase: null });
  const other = withChoice({ phase: 5, annotations: [onStack, onView], weight: 80 }, FIELDS, {}, "stack", "b");
  assert.deepEqual(other, { annotations: [onView], weight: 80, stack: "b" });
  assert.deepEqual(withChoice({ stack: "b" }, FIELDS, { phase: 4 }, "phase", 4), { stack: "b", phase: 4 });
});

test("only a field that redraws changes the footing, even when it is made automatic", () => {
  assert.ok(haveSameFooting({}, { weight: 80, annotations: [onStack] }, FIELDS));
  assert.ok(!haveSameFooting({}, { phase: null }, FIELDS));
});

test("a reset undoes every reader's mends and phases, and keeps typed values and what only a reader draws", () => {
  assert.deepEqual(allAutomatic({ annotations: [onStack], phase: 3 }, { ...SCENE, canvases: [STACK] }, {}), {});
  const draft = { weight: 80, annotations: [onStack, onView, annotation(VIEW, 3, 1, "wall", ring(9))] };
  const reset = allAutomatic(draft, { ...SCENE, fields: [...FIELDS, AFRESH] }, { phase: 4 });
  const annotations = [onView, annotation(VIEW, 1, 1, "wall", null)];
  assert.deepEqual(reset, { weight: 80, phase: null, afresh: true, annotations });
  assert.equal(drawingAt(VIEW, reset, { phase: 1 }).wall, VIEW.automatic[0].paths);
});

test("a draft is carried over without what it drew on images that have gone, unless it chooses those images", () => {
  const elsewhere = { ...onStack, digest: "another" };
  assert.deepEqual(carriedOver({ annotations: [elsewhere, onView] }, SCENE), { annotations: [onView] });
  const choosing = { stack: "b", annotations: [elsewhere] };
  assert.deepEqual(carriedOver(choosing, SCENE), choosing);
});
