import assert from "node:assert/strict";
import { test } from "node:test";

import { carriedOver } from "../../node/web/static/reading/choices.js";
import { distancesIn, withDistance, withoutDistance } from "../../node/web/static/reading/distances.js";

const ENDS = [
  [10, 10],
  [40, 50],
];
const named = (label, phase = 1) => ({ part: "ruler", digest: "tube", phase, slice: 1, label, paths: [ENDS] });
const CALIPER = { part: "ruler", digests: ["tube"], standing: [named("root")] };
const names = (changes) => distancesIn(CALIPER, changes).map(({ label }) => label);

test("no distance takes another's place, with a name or without", () => {
  let changes = {};
  for (const made of [named(""), named(""), named(" root\t"), named("root", 2)])
    changes = withDistance(CALIPER, changes, made);
  assert.deepEqual(names(changes), ["root", "", "", "root 2", "root"]);
});

test("an earlier reader's distance can be moved, renamed and removed", () => {
  const [root] = CALIPER.standing;
  assert.deepEqual(withDistance(CALIPER, {}, root, root), { annotations: [root] });
  const renamed = withDistance(CALIPER, {}, named("arch"), root);
  assert.deepEqual(renamed.annotations, [{ ...root, paths: null }, named("arch")]);
  assert.deepEqual(names(withoutDistance(CALIPER, renamed, renamed.annotations[1])), []);
});

test("a distance goes on to the next version while its images do", () => {
  const changes = { annotations: [named("root"), { ...named("arch"), digest: "gone" }] };
  const scene = { canvases: [{ part: "vessel", digest: "tube" }], fields: [] };
  assert.deepEqual(carriedOver(changes, scene), { annotations: [named("root")] });
});
