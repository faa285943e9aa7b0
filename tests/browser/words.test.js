import assert from "node:assert/strict";
import { test } from "node:test";

import { takenOver } from "../../node/web/static/reading/taking_over.js";
import { outdated, withComment, withStart, withTaken } from "../../node/web/static/reading/words.js";

const standing = { left_out: ["pattern"], comments: { lv: "Thrombus." } };
const section = { key: "rv", findings: [{ key: "size" }, { key: "function" }] };

test("a start is added to the reader's words, and takes the place only of an earlier start", () => {
  assert.equal(withStart({ text: "", basis: "" }, "Small. Good.").text, "Small. Good.");
  const written = withStart({ text: "Thrombus.", basis: "" }, "Small. Good.");
  assert.equal(written.text, "Thrombus.\nSmall. Good.");
  const longer = { ...written, text: `${written.text} Follow up in 6 months.` };
  assert.deepEqual(outdated(longer, "Small. Poor."), ["Good."]);
  const renewed = withStart(longer, "Small. Poor.");
  assert.equal(renewed.text, "Thrombus.\nSmall. Poor. Follow up in 6 months.");
  assert.deepEqual(outdated(renewed, "Small. Poor."), []);
  assert.equal(withStart(written, "Small.").text, "Thrombus.\nSmall.");
});

test("a finding comes back alone, and a draft that says what stands is empty", () => {
  const out = withTaken({}, standing, section, "rv", false);
  assert.deepEqual(out, { left_out: ["pattern", "rv"] });
  assert.deepEqual(withTaken(out, standing, section, "size", true), { left_out: ["pattern", "function"] });
  assert.deepEqual(withTaken(out, standing, section, "rv", true), {});
  assert.deepEqual(withTaken({ left_out: ["size", "pattern", "function"] }, standing, section, "rv", true), {});
  const emptied = withComment({}, standing, "lv", "");
  assert.deepEqual(emptied, { comments: { lv: "" } });
  assert.deepEqual(withComment(emptied, standing, "lv", "Thrombus."), {});
});

test("a draft that is taken over drops nothing that has been signed or drafted since", () => {
  const drawn = (slice, paths) => ({ part: "a", digest: "b", phase: 1, slice, label: "c", paths });
  const earlier = {
    annotations: [drawn(1, "old"), drawn(2, "old")],
    comments: { lv: "Scar." },
    left_out: ["pattern", "strain"],
    scores: { 1: "poor" },
    weight: 70,
  };
  // The colleague took the pattern in and left the atria out. The reader had taken the radial strain in.
  const signed = { left_out: ["atria", "radial"], comments: { lv: "Thrombus." } };
  const own = { annotations: [drawn(2, "new")], weight: 80 };
  assert.deepEqual(takenOver(earlier, ["pattern", "radial"], own, signed, { scores: { 17: "none" }, weight: 60 }), {
    annotations: [drawn(1, "old"), drawn(2, "new")],
    comments: { lv: "Thrombus.\nScar." },
    left_out: ["atria", "strain"],
    scores: { 1: "poor", 17: "none" },
    weight: 80,
  });
});
