import assert from "node:assert/strict";
import { test } from "node:test";

import { verdictOn, withVerdict } from "../../node/web/static/reading/verdicts.js";

const [FIRST, SECOND] = ["first", "second"].map((finding) => ({ finding, section: "both" }));
const NOTHING = { accepted: [], left_out: ["other"] };
const verdicts = (lists) => [FIRST, SECOND].map((mark) => verdictOn(mark, lists));

test("a verdict decides one mark, and the last one counts", () => {
  const accepted = withVerdict(FIRST, NOTHING, true);
  assert.deepEqual(verdicts(accepted), ["accepted", "undecided"]);
  const rejected = withVerdict(FIRST, accepted, false);
  assert.deepEqual(rejected, { accepted: [], left_out: ["other", "first"] });
  assert.deepEqual(withVerdict(FIRST, rejected, true), accepted);
});

test("a section that is left out rejects its marks, and to bring one back accepts no other", () => {
  const without = { accepted: [], left_out: ["both"] };
  assert.deepEqual(verdicts(without), ["rejected", "rejected"]);
  assert.deepEqual(verdicts(withVerdict(FIRST, without, true)), ["accepted", "undecided"]);
});
