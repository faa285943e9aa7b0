// Whatever plays follows the clock, so that it keeps the heart's rate on a screen of any speed.

/** @import { Canvas } from "./types.js" */

/** For a cine whose headers give no times. */
const USUAL_BEAT_MS = 1000;

/** @param {Pick<Canvas, "phases" | "frame_interval_ms">} canvas @param {number} ms Since it was at phase `from`. */
export function phaseAt({ phases, frame_interval_ms: interval }, ms, from = 1) {
  const passed = Math.floor(ms / (interval || USUAL_BEAT_MS / phases));
  return ((from - 1 + passed) % phases) + 1;
}

/**
 * Calls it before each of the screen's frames, until it is stopped. A page that plays nothing asks for no frames.
 * @param {(now: number) => void} callback @returns {() => void} Stops it.
 */
function everyFrame(callback) {
  let isRunning = true;
  const tick = (/** @type {number} */ now) => {
    if (!isRunning) return;
    callback(now);
    // Only now, so that a paint which the callback asked for comes before the next tick.
    requestAnimationFrame(tick);
  };
  requestAnimationFrame(tick);
  return () => {
    isRunning = false;
  };
}

/** Gives a switch for `everyFrame`, which may be set as often as need be. @param {(ms: number) => void} callback Gets the time since it was switched on. */
export function player(callback) {
  /** @type {(() => void) | null} */
  let stop = null;
  return (/** @type {boolean} */ isOn) => {
    if (isOn === (stop !== null)) return;
    stop?.();
    /** @type {number | null} */
    let start = null;
    const tick = (/** @type {number} */ now) => {
      start ??= now;
      callback(now - start);
    };
    stop = isOn ? everyFrame(tick) : null;
  };
}
