import assert from "node:assert/strict";
import { test } from "node:test";

import { broughtUpTo } from "../../node/web/static/reading/conclusion.js";

const OLD = "Function is preserved, with an LVEF of 58.1%. The RVEF is 61.0%. No pattern is suggested.";
const NEW = OLD.replace("58.1", "63.4");

test("the sentences that a reader left alone follow the numbers", () => {
  for (const write of [(text) => `${text} No scar.`, (text) => text.replace("No pattern is suggested.", "Normal.")]) {
    assert.deepEqual(broughtUpTo({ text: write(OLD), basis: OLD }, NEW), { text: write(NEW), basis: NEW });
  }
});

test("a reader has to look at their own words when the findings under them change", () => {
  const cases = [
    ["Normal study.", NEW],
    [OLD.replace("preserved", "normal"), NEW],
    [`${OLD} In short: 58.1%.`, NEW],
    [`${OLD} In short: an EF of 58%.`, NEW],
    [`${OLD} Normal study.`, NEW.replace("preserved", "reduced")],
  ];
  for (const [text, fresh] of cases) assert.equal(broughtUpTo({ text, basis: OLD }, fresh).basis, OLD, text);
});
