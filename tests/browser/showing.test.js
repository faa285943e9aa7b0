import assert from "node:assert/strict";
import { test } from "node:test";
import { ticksBetween, written } from "../../node/web/static/reading/axes.js";
import { phaseAt } from "../../node/web/static/reading/clock.js";
import { switched } from "../../node/web/static/reading/fields.js";
import { dim, rangeOf, shade, shadingOf, valueFrom } from "../../node/web/static/reading/shades.js";
import { Windows } from "../../node/web/static/reading/windows.js";

const WHOLE = { black: 0, white: 1 };
const SIGNED = { stops: ["#0000ff", "#000000", "#ff0000"], low: -100, high: 100, unit: "cm/s", blank: null };
const HEAT = { stops: ["#202020", "#ffffff"], low: 0, high: 2000, unit: "ms", blank: 0 };

function coloursOf(canvas, values, window = WHOLE) {
  const [least, most] = canvas.extent;
  const pixels = Uint16Array.from(values, (value) => Math.round(((value - least) * 65535) / (most - least)));
  const colours = new Uint32Array(values.length);
  shade(colours, pixels, shadingOf(canvas, 1, window));
  return [...colours].map((_, index) => [...new Uint8Array(colours.buffer, 4 * index, 3)]);
}

test("a value has its colour whatever the series' extent, and beyond the scale that of its end", () => {
  const colours = coloursOf({ extent: [-130, 400], scale: SIGNED }, [-130, -100, 0, 50, 400]);
  assert.deepEqual(colours.flat(), [0, 0, 255, 0, 0, 255, 0, 0, 0, 128, 0, 0, 255, 0, 0]);
});

test("no window moves zero on a signed scale", () => {
  const window = { black: 0.4, white: 0.9 };
  assert.deepEqual(rangeOf(SIGNED, window), [-50, 50]);
  assert.deepEqual(coloursOf({ extent: [-130, 400], scale: SIGNED }, [0, 50], window).flat(), [0, 0, 0, 255, 0, 0]);
  assert.deepEqual(rangeOf(HEAT, window), [800, 1800]);
});

test("a pixel that was not measured is black and has no value", () => {
  const canvas = { extent: [0, 3000], scale: HEAT };
  assert.deepEqual(coloursOf(canvas, [0, 1]).flat(), [0, 0, 0, 32, 32, 32]);
  assert.deepEqual([valueFrom(canvas, 0), valueFrom(canvas, 21845)], [null, 1000]);
});

test("a companion is hidden in air, and whole in tissue", () => {
  const rgba = new Uint8ClampedArray(8).fill(99);
  dim(rgba, Uint16Array.of(30, 400), [0, 1000]);
  assert.deepEqual([...rgba], [99, 99, 99, 0, 99, 99, 99, 255]);
});

test("a window stays with its kind of image", () => {
  const [stack, map] = [{ part: "a" }, { part: "b", scale: HEAT }];
  const room = { canvas: stack, window: { black: 0.2, white: 0.5 } };
  const goTo = (canvas) => Object.assign(room, { canvas }).listener();
  const windows = new Windows(Object.assign(room, { onUpdate: (listener) => Object.assign(room, { listener }) }));
  goTo(map);
  assert.deepEqual([room.window, windows.of(stack).white], [WHOLE, 0.5]);
  goTo({ part: "c", crossings: stack });
  assert.deepEqual([room.window.white, windows.of(map)], [0.5, WHOLE]);
});

test("a cine keeps its own rate, and takes a second if it has none", () => {
  const phases = [0, 39, 40, 799, 800].map((ms) => phaseAt({ phases: 20, frame_interval_ms: 40 }, ms, 20));
  assert.deepEqual(phases, [20, 20, 1, 19, 20]);
  assert.equal(phaseAt({ phases: 20, frame_interval_ms: null }, 500), 11);
});

test("ticks are round, and no more than were asked for", () => {
  assert.deepEqual(ticksBetween(-150, 150, 7), [-150, -100, -50, 0, 50, 100, 150]);
  assert.deepEqual(ticksBetween(-0.01, 0.35, 4), [0, 0.1, 0.2, 0.3]);
  assert.deepEqual(ticksBetween(5, 5, 4), []);
  assert.deepEqual([written(-0.2, 0), written(-12.34, 1)], ["0", "−12.3"]);
});

test("a switch that is put back is automatic again", () => {
  const both = (field) => [true, false].map((isOn) => switched(field, isOn));
  assert.deepEqual(both({ on: true, automatic: true }), [null, false]);
  assert.deepEqual(both({ on: true, automatic: false }), [true, null]);
  assert.deepEqual(both({ on: "digest", automatic: null }), ["digest", null]);
});
