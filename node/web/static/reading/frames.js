// Fetches pixels as they are needed, and turns them into pictures under the current window.

import { asRefusal, pause } from "./api.js";
import { decoded, jpegsIn } from "./clips.js";

/** @import { Still } from "./clips.js" */
/** @import { Room } from "./room.js" */
/** @import { Canvas } from "./types.js" */
/** @typedef {{ phase: number, slice: number }} Frame */

const RETRY_MS = 2000;

export class Frames {
  /** @type {Map<string, { pixels: Uint16Array, picture?: HTMLCanvasElement, window?: object }>} */
  #frames = new Map();
  /** @type {Set<string>} */ #asked = new Set();
  /** @type {{ source: string, stills: Still[] } | null} */ #clip = null;
  #clipPicture = document.createElement("canvas");

  /** @param {Room} room */
  constructor(room) {
    this.room = room;
    room.onUpdate(() => {
      for (const canvas of room.scene.canvases) {
        for (const { phase } of [...canvas.key_phases.toReversed(), ...canvas.proposed])
          this.#fetch(canvas, "phase", phase);
      }
      const { canvas, place, playing, keyPhase } = room;
      if (canvas.has_clip) this.#fetchClip(canvas);
      else if (playing || !keyPhase || canvas.slices === 1) this.#fetch(canvas, "slice", place.slice);
    });
  }

  /** @param {Canvas} canvas @param {"phase" | "slice"} axis @param {number} number */
  async #fetch({ source, rows, columns, has_clip: isAlone }, axis, number) {
    const query = String(new URLSearchParams({ source, [axis]: String(isAlone ? 1 : number) }));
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
      await this.#putUpWith(error);
      this.#asked.delete(query);
    }
    this.room.update();
  }

  /** @param {Canvas} canvas */
  async #fetchClip({ source }) {
    if (this.#clip?.source === source) return;
    const clip = { source, stills: /** @type {Still[]} */ ([]) };
    this.#clip = clip;
    try {
      for (const jpeg of jpegsIn(await this.room.api.bytes(`/clip?${new URLSearchParams({ source })}`))) {
        if (this.#clip === clip) clip.stills.push(await decoded(jpeg));
      }
    } catch (error) {
      await this.#putUpWith(error);
      if (this.#clip === clip) this.#clip = null;
    }
    this.room.update();
  }

  /** @param {unknown} error */
  async #putUpWith(error) {
    this.room.update({ trouble: asRefusal(error) });
    await pause(RETRY_MS);
  }

  /** @param {Canvas} canvas @param {Frame} frame */
  #stillAt(canvas, { phase }) {
    const isExact = canvas.key_phases.some((each) => each.phase === phase);
    return this.#clip?.source === canvas.source && !isExact ? this.#clip.stills[phase - 1] : undefined;
  }

  /** @param {Canvas} canvas @param {Frame} frame */
  has(canvas, frame) {
    return this.#frames.has(keyOf(canvas.source, frame)) || this.#stillAt(canvas, frame) !== undefined;
  }

  /** Null until its pixels have come. @param {Canvas} canvas @param {Frame} at */
  pictureAt(canvas, at) {
    const [{ window }, frame] = [this.room, this.#frames.get(keyOf(canvas.source, at))];
    const still = this.#stillAt(canvas, at);
    if (still) return painted(this.#clipPicture, still.grey, still, [0, 255], window);
    if (!frame) return null;
    frame.picture ??= document.createElement("canvas");
    if (frame.window !== window) painted(frame.picture, frame.pixels, canvas, canvas.windows[at.slice - 1], window);
    frame.window = window;
    return frame.picture;
  }
}

/**
 * @param {HTMLCanvasElement} picture @param {Uint16Array | Uint8Array} pixels @param {{ columns: number, rows: number }} size
 * @param {[number, number]} own The frame's own black and white. @param {Room["window"]} window
 */
export function painted(picture, pixels, { columns, rows }, [darkest, brightest], window) {
  const [grey, span] = [new ImageData(columns, rows), Math.max(brightest - darkest, 1)];
  const [{ data }, black, gain] = [grey, darkest + window.black * span, 255 / ((window.white - window.black) * span)];
  for (let index = 0; index < pixels.length; index++) {
    data[4 * index] = data[4 * index + 1] = data[4 * index + 2] = (pixels[index] - black) * gain;
    data[4 * index + 3] = 255;
  }
  Object.assign(picture, { width: columns, height: rows }).getContext("2d")?.putImageData(grey, 0, 0);
  return picture;
}

/** @param {string} source @param {Frame} frame */
const keyOf = (source, { phase, slice }) => `${phase}/${slice}/${source}`;
