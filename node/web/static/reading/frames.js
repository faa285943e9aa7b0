// Fetches pixels as they are needed, and turns them into pictures under the current window.

import { asRefusal, pause } from "./api.js";

/** @import { Room } from "./room.js" */
/** @import { Canvas } from "./types.js" */
/** @typedef {{ phase: number, slice: number }} Frame */

const RETRY_MS = 2000;

export class Frames {
  /** @type {Map<string, { pixels: Uint16Array, picture?: HTMLCanvasElement, window?: object }>} */
  #frames = new Map();
  /** @type {Set<string>} */ #asked = new Set();

  /** @param {Room} room */
  constructor(room) {
    this.room = room;
    room.onUpdate(() => {
      for (const canvas of room.scene.canvases) {
        for (const { phase } of canvas.key_phases.toReversed()) this.#fetch(canvas, "phase", phase);
      }
      const { canvas, place, playing, keyPhase } = room;
      if (playing || !keyPhase || canvas.slices === 1) this.#fetch(canvas, "slice", place.slice);
    });
  }

  /** @param {Canvas} canvas @param {"phase" | "slice"} axis @param {number} number */
  async #fetch({ source, rows, columns }, axis, number) {
    const query = String(new URLSearchParams({ source, [axis]: String(number) }));
    if (this.#asked.has(query)) return;
    this.#asked.add(query);
    try {
      const pixels = new Uint16Array(await this.room.api.bytes(`/pixels?${query}`));
      const size = rows * columns;
      for (let index = 0; index * size < pixels.length; index++) {
        const frame = axis === "phase" ? { phase: number, slice: index + 1 } : { phase: index + 1, slice: number };
        this.#frames.set(keyOf(source, frame), { pixels: pixels.subarray(index * size, (index + 1) * size) });
      }
    } catch (error) {
      this.room.update({ trouble: asRefusal(error) });
      await pause(RETRY_MS);
      this.#asked.delete(query);
    }
    this.room.update();
  }

  /** @param {Canvas} canvas @param {Frame} frame */
  has(canvas, frame) {
    return this.#frames.has(keyOf(canvas.source, frame));
  }

  /** Null until its pixels have come. @param {Canvas} canvas @param {Frame} at */
  pictureAt(canvas, at) {
    const [{ window }, frame] = [this.room, this.#frames.get(keyOf(canvas.source, at))];
    if (!frame) return null;
    frame.picture ??= Object.assign(document.createElement("canvas"), { width: canvas.columns, height: canvas.rows });
    if (frame.window !== window) {
      const grey = new ImageData(canvas.columns, canvas.rows);
      const [darkest, brightest] = canvas.windows[at.slice - 1];
      const span = Math.max(brightest - darkest, 1);
      const [black, gain] = [darkest + window.black * span, 255 / ((window.white - window.black) * span)];
      const [{ data }, { pixels }] = [grey, frame];
      for (let index = 0; index < pixels.length; index++) {
        data[4 * index] = data[4 * index + 1] = data[4 * index + 2] = (pixels[index] - black) * gain;
        data[4 * index + 3] = 255;
      }
      frame.picture.getContext("2d")?.putImageData(grey, 0, 0);
      frame.window = window;
    }
    return frame.picture;
  }
}

/** @param {string} source @param {Frame} frame */
const keyOf = (source, { phase, slice }) => `${phase}/${slice}/${source}`;
