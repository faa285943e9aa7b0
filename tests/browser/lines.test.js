import assert from "node:assert/strict";
import { test } from "node:test";
import { area, distance, lengthOf } from "../../node/web/static/reading/geometry.js";
import { draggedLine, endsOf, gapTo, lineWithStroke, nudgedLine } from "../../node/web/static/reading/lines.js";

/** A part of a circle about (100, 100). Angles are shares of a half turn. */
const arc = (radius, from = 0, to = 1) =>
  Array.from({ length: 61 }, (_, step) => {
    const angle = Math.PI * (from + ((to - from) * step) / 60);
    return [100 + radius * Math.cos(angle), 100 + radius * Math.sin(angle)];
  });
const near = (a, b, within) => assert.ok(Math.abs(a - b) <= within, `${a} is not ${b}`);
const HALF_DISC = (Math.PI * 30 ** 2) / 2;

test("a pull on the wall, however near the annulus, leaves the annulus where it is", () => {
  for (const held of [5, 30, 55]) {
    const [line, to] = [arc(30), arc(40)[held]];
    const pulled = draggedLine(line, line[held], to);
    near(gapTo(pulled, to), 0, 1);
    assert.deepEqual(endsOf(pulled), endsOf(line));
  }
});

test("a pull on one end moves that side of the annulus alone, and a click is moved whole", () => {
  const [first, last] = endsOf(draggedLine(arc(30), [130, 101], [130, 91]));
  near(distance(first, [130, 90]), 0, 1e-6);
  assert.deepEqual(last, arc(30)[60]);
  assert.deepEqual(draggedLine([[5, 5]], [6, 5], [9, 9]), [[8, 9]]);
});

test("a nudge pushes the wall, and passes through the annulus and its ends", () => {
  const line = arc(30);
  assert.equal(nudgedLine(line, [100, 90], [100, 110], 8), line);
  assert.ok(area(nudgedLine(line, [100, 115], [100, 128], 8)) > HALF_DISC + 40);
  assert.deepEqual(endsOf(nudgedLine(line, [120, 100], [128, 100], 8)), endsOf(line));
});

test("a stroke from annulus to annulus is the new line, in either direction and with its very ends", () => {
  for (const before of [[], arc(27), arc(50)]) {
    for (const stroke of [arc(30), arc(30, 1, 0)]) {
      const line = lineWithStroke(before, stroke, true);
      near(Math.abs(area(line)), HALF_DISC, 0.01 * HALF_DISC);
      near(distance(...endsOf(line)), 60, 1e-6);
    }
  }
});

test("a trembling hand adds under half a per cent to a line's length", () => {
  const stroke = Array.from({ length: 400 }, (_, step) => {
    const along = (30 * Math.PI * step) / 399;
    const radius = 30 + 0.4 * Math.sin((2 * Math.PI * along) / 8) + 0.3 * Math.sin((2 * Math.PI * along) / 3);
    return [radius * Math.cos(along / 30), radius * Math.sin(along / 30)];
  });
  near(lengthOf(lineWithStroke([], stroke, true)) / (30 * Math.PI), 1, 0.005);
});

test("a stroke from the line back to it cuts that part off, in either direction", () => {
  const chord = [arc(30)[20], arc(30)[40]];
  for (const stroke of [chord, chord.toReversed()]) {
    const line = lineWithStroke(arc(30), stroke, true);
    near(area(line), HALF_DISC - 450 * (Math.PI / 3 - Math.sin(Math.PI / 3)), 10);
    assert.deepEqual(endsOf(line), endsOf(arc(30)));
  }
});

test("a stroke that leaves the line for good makes a new end", () => {
  const line = lineWithStroke(arc(30), [arc(30)[48], [60, 85]], true);
  assert.deepEqual(endsOf(line), [arc(30)[0], [60, 85]]);
});

test("a loop, a tap and a straight stroke in the open are no chamber", () => {
  assert.equal(lineWithStroke([], arc(30, 0, 2), true), null);
  assert.equal(lineWithStroke(arc(30), [[0, 0]], true), null);
  assert.equal(lineWithStroke(arc(30), arc(200, 0, 0.1), true), null);
});

test("a line with no chord may be straight", () => {
  near(
    lengthOf(
      lineWithStroke(
        [],
        [
          [0, 0],
          [30, 40],
        ],
        false,
      ),
    ),
    50,
    1e-6,
  );
});
