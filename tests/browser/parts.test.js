import assert from "node:assert/strict";
import { test } from "node:test";

import { allAutomatic, carriedOver } from "../../node/web/static/reading/choices.js";
import { decidingCommands } from "../../node/web/static/reading/deciding.js";
import { area, circle, rounded } from "../../node/web/static/reading/geometry.js";
import { beginGesture } from "../../node/web/static/reading/gestures.js";
import { contains } from "../../node/web/static/reading/regions.js";
import { firstFree, takenAway } from "../../node/web/static/reading/spares.js";
import { stepSlice } from "../../node/web/static/reading/stepping.js";
import { undo } from "../../node/web/static/reading/undoing.js";
import { annotation, canvasWith, roomWith } from "./rooms.js";

const ring = (radius, x = 50) => [rounded(circle([x, 50], radius))];

function stroke(room, tool, [start, ...rest], press = {}) {
  const gesture = beginGesture(room, tool, start, { shiftKey: false, ...press }, 4);
  for (const point of rest) gesture.move(point);
  gesture.end();
}

const STACK = canvasWith("stack", [{ name: "tube" }], { slices: 3 });
const VIEW = canvasWith("view", [{ name: "wall" }], { crossings: STACK });
const [WARM, COLD] = ["warm", "cold"].map((digest) => canvasWith(digest, [{ name: "spot" }], { part: "heat" }));
const EXAM = [STACK, VIEW, WARM, canvasWith("beside", [], { part: "heat", only_beside: true }), COLD];

test("each part has a tab, which the arrows keep to and which opens where it was left", () => {
  const room = roomWith(EXAM);
  const tabs = room.tabs.map(({ side, panel }) => [side, panel]);
  assert.deepEqual(tabs, [
    [[STACK], [VIEW]],
    [[WARM, COLD], []],
  ]);
  for (const _ of [1, 2, 3]) stepSlice(room, 1);
  room.openTab(WARM);
  stepSlice(room, 1);
  assert.equal(room.canvas, COLD);
  room.openTab(STACK);
  assert.deepEqual([room.canvas, room.place.slice], [STACK, 3]);
  room.openTab(WARM);
  assert.equal(room.canvas, COLD);
});

test("to reset all leaves the other tabs alone", () => {
  const annotations = [annotation(VIEW, 1, "wall", ring(9)), annotation(WARM, 1, "spot", ring(9))];
  const room = roomWith(EXAM);
  assert.deepEqual(allAutomatic({ annotations }, room.scene, {}, room.tab.canvases), { annotations: [annotations[1]] });
});

test("a key decides only what is on show, once that is measured, and an undo goes back there", () => {
  const room = roomWith(EXAM);
  room.preview.undecided = [WARM, COLD].map(({ part, digest }) => ({
    part,
    digest,
    accept: { [`heat.${digest}`]: "yes" },
  }));
  const [accept, reject, next] = decidingCommands(room, () => true);
  assert.ok(!accept.isOffered());
  next.run();
  assert.deepEqual([accept.isOffered(), accept.isPossible(), reject.isOffered()], [true, true, false]);
  accept.run("J", {});
  assert.deepEqual([room.changes, room.canvas, accept.isPossible()], [{ "heat.warm": "yes" }, COLD, false]);
  undo(room);
  assert.deepEqual([room.changes, room.canvas], [{}, WARM]);
});

test("a click adds a seed, whose derived ring is edited on any phase and deleted from all", () => {
  const own = { spare: true, readers_own: true };
  const labels = [1, 2].flatMap((n) => [
    { name: `pipe${n}`, seed: `seed${n}`, ...own },
    { name: `seed${n}`, shape: "point", ...own },
  ]);
  const plane = canvasWith("plane", labels);
  const room = roomWith([plane]);
  room.adder = { labels: ["pipe1", "pipe2"] };
  stroke(room, "add", [[50, 50]]);
  assert.deepEqual([room.label.name, room.drawing.seed1], ["pipe1", [[[50, 50]]]]);
  assert.equal(firstFree(plane, room.changes, room.adder).name, "pipe2");

  room.preview.overlays = [
    { ...plane, derived: [1, 2, 3].map((phase) => annotation(plane, 1, "pipe1", ring(10), phase)) },
  ];
  assert.deepEqual([room.drawing.seed1, room.drawing.pipe1], [[], ring(10)]);
  room.goTo({ phase: 2 });
  stroke(room, "drag", [
    [60, 50],
    [64, 50],
  ]);
  assert.ok(contains(room.drawing.pipe1, [62, 50]));
  assert.deepEqual(room.drawingAt(plane, { phase: 3 }).pipe1, ring(10));
  assert.deepEqual(takenAway(room.changes, plane, room.place, plane.labels[0]), {});
});

test("a region is added as a circle, and moves whole from inside", () => {
  const room = roomWith([canvasWith("map", [{ name: "spot", spare: true, readers_own: true, moves_whole: true }])]);
  room.adder = { labels: ["spot"], radius_mm: 12 };
  stroke(room, "add", [[50, 50]]);
  stroke(room, "drag", [
    [50, 50],
    [57, 50],
  ]);
  assert.deepEqual(room.drawing.spot, ring(12, 57));
});

test("the brush adds, erases a hole, and is undone a stroke at a time", () => {
  const grid = { rows: 100, columns: 100, pixel_mm: [1, 1] };
  const room = roomWith([canvasWith("still", [{ name: "stain", brushed: true }], grid)]);
  const covered = () => room.drawing.stain.reduce((sum, each) => sum + area(each), 0);
  room.brushMm = 10;
  stroke(room, "brush", [
    [30, 50],
    [60, 50],
  ]);
  const whole = covered();
  assert.ok(Math.abs(whole / (600 + 100 * Math.PI) - 1) < 0.02);
  room.brushMm = 4;
  stroke(room, "brush", [[45, 50]], { shiftKey: true });
  assert.deepEqual(
    [45, 52].map((x) => contains(room.drawing.stain, [x, 50])),
    [false, true],
  );
  assert.ok(Math.abs(whole - covered() - 16 * Math.PI) < 4);
  undo(room);
  assert.equal(covered(), whole);
});

test("a choice about images that have gone is dropped with them, and any other stays", () => {
  const [here, gone] = ["a", "b"].map((digit) => digit.repeat(16));
  const scene = { canvases: [canvasWith(`${here}ff`, [])], fields: [] };
  const kept = { [`heat.${here}.accepted`]: "yes", "heat.level": 41 };
  assert.deepEqual(carriedOver({ ...kept, [`heat.${gone}.accepted`]: "yes" }, scene), kept);
});
