import assert from "node:assert/strict";
import { test } from "node:test";

import { Refusal } from "../../node/web/static/reading/api.js";
import { circle, rounded } from "../../node/web/static/reading/geometry.js";
import { isIn, mendByClick, takeInOrOut, takeSteps } from "../../node/web/static/reading/mending.js";
import { undo } from "../../node/web/static/reading/undoing.js";
import { annotation, canvasWith, roomWith } from "./rooms.js";

const ring = (radius) => [rounded(circle([50, 50], radius))];
const [TUBE, SIDE] = ["tube", "side"].map((name) => ({ title: name, labels: [name], mend_key: "Z" }));
const STACK = canvasWith("stack", [{ name: "tube" }, { name: "side" }], { slices: 4, groups: [TUBE, SIDE] });
STACK.automatic = [annotation(STACK, 1, "tube", ring(10)), annotation(STACK, 2, "tube", ring(12))];
const click = (x) => ({ at: [x, 50], inside: true });
const tick = () => new Promise(setImmediate);

/** A room whose node answers only when it is told to. */
function opened() {
  const asked = [];
  const json = (_path, _method, body) => new Promise((resolve, reject) => asked.push({ ...body, resolve, reject }));
  const room = roomWith([STACK], { json });
  const answer = async (radius) => {
    const { gesture, resolve } = asked.at(-1);
    resolve({ annotations: [annotation(STACK, gesture.slice, gesture.group, ring(radius))], words: "Mended." });
    await tick();
  };
  const drawn = (slice, name = "tube") => room.drawingAt(STACK, { phase: 1, slice })[name];
  return { room, asked, answer, drawn };
}

test("two quick clicks are asked in turn, the second with the first and its answer, and are undone one by one", async () => {
  const { room, asked, answer, drawn } = opened();
  mendByClick(room, TUBE, click(70));
  mendByClick(room, TUBE, click(80));
  assert.equal(asked.length, 1);
  await answer(20);
  assert.deepEqual(asked[1].gesture.clicks, [click(70), click(80)]);
  assert.deepEqual(asked[1].changes.annotations[0].paths, ring(20));
  await answer(30);
  assert.deepEqual(drawn(1), ring(30));

  undo(room);
  assert.deepEqual(drawn(1), ring(20));
  mendByClick(room, TUBE, click(90));
  assert.deepEqual(asked[2].gesture.clicks, [click(70), click(90)]);
});

test("nothing counts as measured while an answer is on its way, and a refusal changes nothing", async () => {
  const { room, asked } = opened();
  assert.ok(room.isMeasured);
  mendByClick(room, TUBE, click(70));
  assert.ok(!room.isMeasured);
  asked[0].reject(new Refusal(400, "There is nothing there."));
  await tick();
  assert.deepEqual([room.changes, room.past, room.remark, room.isMeasured], [{}, [], "There is nothing there.", true]);
});

test("an answer goes to its own frame when the reader has moved on, and keeps what they did there", async () => {
  const { room, answer, drawn } = opened();
  mendByClick(room, TUBE, click(70));
  room.goTo({ slice: 2 });
  room.put({ tube: ring(5) });
  await answer(20);
  assert.deepEqual([drawn(1), drawn(2), room.place.slice], [ring(20), ring(5), 2]);
  assert.equal(room.remark, "On slice 1: Mended.");
});

test("an answer is dropped after an undo, the reader's own redrawing, or a lock", async () => {
  const meanwhile = [
    [undo, ring(10)],
    [(room) => room.put({ tube: ring(5) }), ring(5)],
    [(room) => room.update({ overtaken: true }), ring(10)],
  ];
  for (const [act, expected] of meanwhile) {
    const { room, answer, drawn } = opened();
    room.put({ side: ring(3) });
    mendByClick(room, TUBE, click(70));
    act(room);
    await answer(20);
    assert.deepEqual([drawn(1), drawn(1, "side")], [expected, ring(3)]);
  }
});

test("an answer waits for a stroke to end", async () => {
  const { room, answer, drawn } = opened();
  mendByClick(room, TUBE, click(70));
  room.update({ isDrawing: true, sketch: { side: ring(3) } });
  await answer(20);
  assert.deepEqual(room.changes, {});
  room.put(room.sketch);
  room.update({ isDrawing: false });
  await tick();
  assert.deepEqual([drawn(1), drawn(1, "side")], [ring(20), ring(3)]);
});

test("the node is asked only for a group that was never there, and a second press takes that back", async () => {
  const { room, asked, answer, drawn } = opened();
  const [first, third] = [1, 3].map((slice) => ({ phase: 1, slice }));
  takeInOrOut(room, STACK, first, TUBE);
  takeInOrOut(room, STACK, first, TUBE);
  assert.deepEqual([asked, room.changes], [[], {}]);

  takeInOrOut(room, STACK, third, TUBE);
  assert.ok(isIn(room, STACK, third, TUBE));
  takeInOrOut(room, STACK, third, TUBE);
  await answer(20);
  assert.deepEqual([asked[0].gesture.clicks, drawn(3)], [[], []]);

  takeInOrOut(room, STACK, third, TUBE);
  asked[1].reject(new Refusal(400, "No."));
  await tick();
  assert.deepEqual([drawn(3), room.remark], [ring(12), "Took the tube in, from slice 2."]);
});

test("a mend of several frames is one step of undo", async () => {
  const { room, answer, drawn } = opened();
  const step = (slice, isTaken) => ({ phase: 1, slice, group: "tube", take_in: isTaken });
  takeSteps(room, STACK, [step(1, false), step(2, true), step(3, true), step(4, true)]);
  await tick();
  await answer(8);
  await answer(6);
  assert.deepEqual(
    [1, 2, 3, 4].map((slice) => drawn(slice)),
    [[], ring(12), ring(8), ring(6)],
  );
  undo(room);
  assert.deepEqual(room.changes, {});
});
