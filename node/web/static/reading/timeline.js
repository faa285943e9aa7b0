// The cycle: its curves, a slider over them, and the playing of the cine.

import { byId, freshContext } from "./dom.js";

/** @import { Frames } from "./frames.js" */
/** @import { Room } from "./room.js" */

/** For a cine whose headers give no times. */
const USUAL_BEAT_MS = 1000;
/** Half of the slider's handle, which is how far its ends are from its edges. */
const INSET = 6;

/** @param {Room} room @param {Frames} frames */
export function showTimeline(room, frames) {
  const slider = byId("phase", HTMLInputElement);
  slider.addEventListener("input", () => {
    room.playing = false;
    room.goTo({ phase: slider.valueAsNumber });
  });
  room.onPaint(() => {
    Object.assign(slider, { max: room.canvas.phases, value: room.place.phase });
    paintCurves(room);
  });
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => room.update());
  playWhenAsked(room, frames);
}

/** Follows the clock, so that a slow screen drops frames and the cine keeps its rate. @param {Room} room @param {Frames} frames */
function playWhenAsked(room, frames) {
  /** @type {{ at: number, phase: number } | null} */
  let start = null;
  room.onPaint(() => {
    if (!room.playing) {
      start = null;
      return;
    }
    const { phases, frame_interval_ms: interval } = room.canvas;
    start ??= { at: performance.now(), phase: room.place.phase };
    const passed = Math.floor((performance.now() - start.at) / (interval ?? USUAL_BEAT_MS / phases));
    const place = { ...room.place, phase: ((start.phase - 1 + passed) % phases) + 1 };
    room.update(frames.has(room.canvas, place) ? { place } : {});
  });
}

/** @param {Room} room */
function paintCurves(room) {
  const element = byId("curves", HTMLCanvasElement);
  const [context, { phases, key_phases: keyPhases }] = [freshContext(element), room.canvas];
  const [width, height] = [element.clientWidth, element.clientHeight];
  // A canvas with no curves of its own shows the first one's, which may have more phases or fewer.
  const [own, first] = [room.canvas, room.scene.canvases[0]].map((canvas) => room.overlayOf(canvas)?.curves ?? []);
  const curves = own.length > 0 ? own : first;
  const xOf = (/** @type {number} */ phase, of = phases) => INSET + ((phase - 1) / (of - 1 || 1)) * (width - 2 * INSET);
  const all = curves.flatMap(({ values }) => values);
  const [least, most] = [Math.min(...all), Math.max(...all)];
  for (const { colour, values } of curves) {
    context.beginPath();
    for (const [index, value] of values.entries())
      context.lineTo(xOf(index + 1, values.length), 4 + ((most - value) / (most - least)) * (height - 8));
    Object.assign(context, { strokeStyle: colour, lineWidth: 1.5 });
    context.stroke();
  }
  Object.assign(context, { fillStyle: getComputedStyle(element).color, font: "600 11px system-ui, sans-serif" });
  const values = curves[0]?.values ?? [];
  for (const { phase, name } of keyPhases) {
    const isLate = phase > 0.9 * phases;
    // Each name goes where the curves are not.
    const isHigh = values[Math.floor(((phase - 1) / phases) * values.length)] > (least + most) / 2;
    context.fillRect(xOf(phase) - 0.5, 0, 1, height);
    context.textAlign = isLate ? "right" : "left";
    context.fillText(name, xOf(phase) + (isLate ? -8 : 8), isHigh ? height - 4 : 12);
  }
}
