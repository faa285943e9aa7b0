// Fetches pixels when they are first asked for, and turns each frame into a picture once for each window.

import { asRefusal, pause } from "./api.js";
import { decoded, jpegsIn } from "./clips.js";
import { dim, inGrey, shade, shadingOf, valueFrom } from "./shades.js";
import { Windows } from "./windows.js";

/** @import { Still } from "./clips.js" */
/** @import { Room } from "./room.js" */
/** @import { Shading } from "./shades.js" */
/** @import { Canvas, Point } from "./types.js" */
/** @typedef {{ phase: number, slice: number }} Frame */

const RETRY_MS = 2000;

export class Frames {
  /** @type {Map<string, { pixels: Uint16Array, picture?: HTMLCanvasElement, madeFor?: unknown[] }>} */
  #frames = new Map();
  /** @type {Set<string>} */ #asked = new Set();
  /** @type {{ source: string, stills: Still[] } | null} */ #clip = null;
  #clipPicture = document.createElement("canvas");

  /** @param {Room} room */
  constructor(room) {
    this.room = room;
    this.windows = new Windows(room);
    room.onUpdate(() => {
      const { canvas, place, playing } = room;
      if (canvas.has_clip) this.#fetchClip(canvas);
      this.has(canvas, place);
      if (playing || canvas.slices === 1) this.wantLoop(canvas, place.slice);
    });
  }

  /** @param {Canvas} canvas */
  async fetchKeyPhases(canvas) {
    await Promise.all(canvas.key_phases.map(({ phase }) => this.#fetch(canvas, "phase", phase)));
  }

  /** Asks for every phase of a slice. @param {Canvas} canvas @param {number} slice */
  wantLoop(canvas, slice) {
    if (canvas.phases > 1 && !canvas.has_clip) this.#fetch(canvas, "slice", slice);
  }

  /** A key phase is looked through slice by slice, and any other is stepped or played through. @param {Canvas} canvas @param {Frame} frame */
  #want(canvas, { phase, slice }) {
    const isStill = [...canvas.key_phases, ...canvas.proposed].some((each) => each.phase === phase);
    if (isStill) this.#fetch(canvas, "phase", phase);
    else this.wantLoop(canvas, slice);
  }

  /** @param {Canvas} canvas @param {"phase" | "slice"} axis @param {number} number */
  async #fetch({ source, rows, columns, has_clip: isAlone }, axis, number) {
    const asked = `${axis}/${number}/${source}`;
    if (this.#asked.has(asked)) return;
    this.#asked.add(asked);
    try {
      const query = new URLSearchParams({ source, [axis]: String(isAlone ? 1 : number) });
      const pixels = new Uint16Array(await this.room.api.bytes(`/pixels?${query}`));
      const size = rows * columns;
      for (let index = 0; index * size < pixels.length; index++) {
        const frame = axis === "phase" ? { phase: number, slice: index + 1 } : { phase: index + 1, slice: number };
        const key = keyOf(source, frame);
        if (!this.#frames.has(key))
          this.#frames.set(key, { pixels: pixels.subarray(index * size, (index + 1) * size) });
      }
    } catch (error) {
      await this.#putUpWith(error);
      this.#asked.delete(asked);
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

  /** @param {Canvas} canvas @param {Frame} at */
  #frameAt(canvas, at) {
    const frame = this.#frames.get(keyOf(canvas.source, at));
    if (!frame) this.#want(canvas, at);
    return frame;
  }

  /** If not, it is asked for, and the room is updated when it comes. @param {Canvas} canvas @param {Frame} frame */
  has(canvas, frame) {
    return (this.#stillAt(canvas, frame) ?? this.#frameAt(canvas, frame)) !== undefined;
  }

  /**
   * Null until its pixels have come.
   * @param {Canvas} canvas @param {Frame} at @param {{ canvas: Canvas, at: Frame }} [veil] It is dimmed where that image is dark.
   */
  pictureAt(canvas, at, veil) {
    const [window, still] = [this.windows.of(canvas), this.#stillAt(canvas, at)];
    if (still) return painted(this.#clipPicture, still.grey, still, inGrey([0, 255], window));
    const [frame, under] = [this.#frameAt(canvas, at), veil && this.#frameAt(veil.canvas, veil.at)];
    if (!frame || (veil && !under)) return null;
    const madeFor = [window, under, canvas.scale?.low, canvas.scale?.high];
    frame.picture ??= document.createElement("canvas");
    if (madeFor.some((each, index) => each !== frame.madeFor?.[index])) {
      const finish = (/** @type {Uint8ClampedArray} */ rgba) =>
        veil && under && dim(rgba, under.pixels, veil.canvas.windows[veil.at.slice - 1]);
      painted(frame.picture, frame.pixels, canvas, shadingOf(canvas, at.slice, window), finish);
    }
    frame.madeFor = madeFor;
    return frame.picture;
  }

  /** That of the pixel which holds the point, if it has one. @param {Canvas} canvas @param {Frame} at @param {Point} point */
  valueAt(canvas, at, [x, y]) {
    const [row, column] = [Math.floor(y / canvas.pixel_mm[0]), Math.floor(x / canvas.pixel_mm[1])];
    const bits = this.#frameAt(canvas, at)?.pixels[row * canvas.columns + column];
    return bits === undefined || column < 0 || column >= canvas.columns ? null : valueFrom(canvas, bits);
  }
}

/**
 * @param {HTMLCanvasElement} picture @param {Uint16Array | Uint8Array} pixels @param {{ columns: number, rows: number }} size
 * @param {Shading} shading @param {(rgba: Uint8ClampedArray) => void} [finish]
 */
export function painted(picture, pixels, { columns, rows }, shading, finish) {
  const image = new ImageData(columns, rows);
  shade(new Uint32Array(image.data.buffer), pixels, shading);
  finish?.(image.data);
  if (picture.width !== columns || picture.height !== rows) Object.assign(picture, { width: columns, height: rows });
  picture.getContext("2d")?.putImageData(image, 0, 0);
  return picture;
}

/** @param {string} source @param {Frame} frame */
const keyOf = (source, { phase, slice }) => `${phase}/${slice}/${source}`;
