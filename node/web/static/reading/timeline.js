// The cycle: its curves, a slider over them, and the playing of the cine.

import { phaseAt, player } from "./clock.js";
import { byId, freshContext, make, watcher } from "./dom.js";

/** @import { Frames } from "./frames.js" */
/** @import { Room } from "./room.js" */

/** Half of the slider's handle, which is how far its ends are from its edges. */
const INSET = 6;

/** @param {number} phase @param {number} phases @param {number} width */
const xAt = (phase, phases, width) => INSET + ((phase - 1) / (phases - 1 || 1)) * (width - 2 * INSET);

/** @param {Room} room @param {Frames} frames */
export function showTimeline(room, frames) {
  const slider = byId("phase", HTMLInputElement);
  slider.addEventListener("input", () => {
    room.playing = false;
    room.goTo({ phase: slider.valueAsNumber });
  });
  const [curves, dark, needsPaint] = [
    byId("curves", HTMLCanvasElement),
    matchMedia("(prefers-color-scheme: dark)"),
    watcher(),
  ];
  // Moving the slider's own handle would have the page laid out and painted anew for each frame of a cine.
  const [cursor, hasOtherCanvas] = [make("i", { id: "phase-cursor" }), watcher()];
  slider.after(cursor);
  room.onPaint(() => {
    const { canvas, place, preview, playing } = room;
    if (hasOtherCanvas(canvas)) Object.assign(slider, { max: canvas.phases, hidden: canvas.phases === 1 });
    if (!playing) slider.valueAsNumber = place.phase;
    cursor.hidden = !playing;
    if (playing) cursor.style.translate = `${xAt(place.phase, canvas.phases, curves.clientWidth) - INSET}px`;
    if (needsPaint(canvas, preview, dark.matches, curves.clientWidth, curves.clientHeight)) paintCurves(room, curves);
  });
  new ResizeObserver(() => room.update()).observe(curves);
  dark.addEventListener("change", () => room.update());
  playWhenAsked(room, frames);
}

/** The room is painted only when the phase changes. @param {Room} room @param {Frames} frames */
function playWhenAsked(room, frames) {
  let from = 1;
  const play = player((ms) => {
    const place = { ...room.place, phase: phaseAt(room.canvas, ms, from) };
    if (room.playing && place.phase !== room.place.phase && frames.has(room.canvas, place)) room.update({ place });
  });
  room.onUpdate(() => {
    if (!room.playing) from = room.place.phase;
    play(room.playing);
  });
}

/** @param {Room} room @param {HTMLCanvasElement} element */
function paintCurves(room, element) {
  const [context, { phases, key_phases: keyPhases }] = [freshContext(element), room.canvas];
  const [width, height] = [element.clientWidth, element.clientHeight];
  // A canvas with no curves of its own shows those of the one that crosses it, which may have more phases or fewer.
  const [own, crossed] = [room.canvas, room.canvas.crossings].map(
    (each) => (each && room.overlayOf(each)?.curves) ?? [],
  );
  const curves = own.length > 0 ? own : crossed;
  element.classList.toggle("bare", curves.length === 0);
  if (phases === 1) return;
  const xOf = (/** @type {number} */ phase, of = phases) => xAt(phase, of, width);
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
