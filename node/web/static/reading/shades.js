// From a frame's 16-bit numbers to colours, and to the values that they stand for.

/** @import { Canvas, ColourScale } from "./types.js" */
/** @typedef {{ black: number, white: number }} Window As shares of a slice's own window, or of a colour scale. */
/** @typedef {Pick<Canvas, "extent" | "scale" | "windows">} Shaded */
/** @typedef {{ palette: Uint32Array, ends: [number, number], blank: number }} Shading The last two are in the pixels' own numbers. */

const MOST = 65535;
const OPAQUE = 0xff000000;
/** Odd, so that zero has a colour of its own on a signed scale. */
const LEVELS = 513;
/** As shares of the window: an image that is darker than the first hides its companion, and one over the second dims it no more. */
const VEIL = [0.08, 0.3];

/** An entry is a pixel of an ImageData, which is little-endian wherever a browser runs. */
const GREYS = Uint32Array.from({ length: 256 }, (_, level) => OPAQUE | (level * 0x010101));
/** @type {WeakMap<ColourScale, Uint32Array>} */
const palettes = new WeakMap();

/** @param {ColourScale} scale */
function paletteOf(scale) {
  const stops = scale.stops.map((stop) => [1, 3, 5].map((at) => Number.parseInt(stop.slice(at, at + 2), 16)));
  return Uint32Array.from({ length: LEVELS }, (_, level) => {
    const place = (level / (LEVELS - 1)) * (stops.length - 1);
    const [before, after, share] = [stops[Math.floor(place)], stops[Math.ceil(place)], place % 1];
    const [red, green, blue] = before.map((value, channel) => Math.round(value + share * (after[channel] - value)));
    return OPAQUE | (blue << 16) | (green << 8) | red;
  });
}

/** The values at the ends of a scale. Zero stays in the middle of a signed one, whose colours say the direction. @param {ColourScale} scale @param {Window} window @returns {[number, number]} */
export function rangeOf({ low, high }, { black, white }) {
  if (low === -high) return [low * (white - black), high * (white - black)];
  return [low + black * (high - low), low + white * (high - low)];
}

/** @param {Shaded} canvas @param {number} value */
const inBits = ({ extent: [least, most] }, value) => ((value - least) * MOST) / Math.max(most - least, 1e-6);

/** @param {Shaded} canvas */
const blankOf = (canvas) =>
  typeof canvas.scale?.blank === "number" ? Math.round(inBits(canvas, canvas.scale.blank)) : -1;

/** Null where nothing was measured. @param {Shaded} canvas @param {number} bits */
export function valueFrom(canvas, bits) {
  const [least, most] = canvas.extent;
  return bits === blankOf(canvas) ? null : least + (bits * (most - least)) / MOST;
}

/** @param {[number, number]} own A frame's own black and white. @param {Window} window @returns {Shading} */
export function inGrey([darkest, brightest], { black, white }) {
  const span = Math.max(brightest - darkest, 1);
  return { palette: GREYS, ends: [darkest + black * span, darkest + white * span], blank: -1 };
}

/** @param {Shaded} canvas @param {number} slice @param {Window} window @returns {Shading} */
export function shadingOf(canvas, slice, window) {
  const { scale } = canvas;
  if (!scale) return inGrey(canvas.windows[slice - 1], window);
  const palette = palettes.get(scale) ?? paletteOf(scale);
  palettes.set(scale, palette);
  const [low, high] = rangeOf(scale, window);
  return { palette, ends: [inBits(canvas, low), inBits(canvas, high)], blank: blankOf(canvas) };
}

/** @param {Uint32Array} colours It is filled. @param {Uint16Array | Uint8Array} pixels @param {Shading} shading */
export function shade(colours, pixels, { palette, ends: [low, high], blank }) {
  const last = palette.length - 1;
  const gain = last / (high - low);
  for (let index = 0; index < pixels.length; index++) {
    const level = ((pixels[index] - low) * gain + 0.5) | 0;
    colours[index] = pixels[index] === blank ? OPAQUE : palette[Math.min(Math.max(level, 0), last)];
  }
}

/** Lets the black behind show through where another image is dark. @param {Uint8ClampedArray} rgba @param {Uint16Array} pixels The other's. @param {[number, number]} own Its black and white. */
export function dim(rgba, pixels, [darkest, brightest]) {
  const [hidden, whole] = VEIL.map((share) => darkest + share * Math.max(brightest - darkest, 1));
  const gain = 255 / (whole - hidden);
  for (let index = 0; index < pixels.length; index++) rgba[4 * index + 3] = (pixels[index] - hidden) * gain;
}
