// A colour scale beside its image, with the value under the pointer.

import { ticksBetween, written } from "./axes.js";
import { make, say, watcher } from "./dom.js";
import { rangeOf } from "./shades.js";

/** @import { Window } from "./shades.js" */
/** @import { ColourScale } from "./types.js" */

const MOST_TICKS = 6;

export class Legend {
  #value = make("output", { ariaLive: "off" });
  #needle = make("i", {});
  #bar = make("div", {});
  #hasChanged = watcher();

  /** @param {string} id */
  constructor(id) {
    this.element = make("figure", { id, className: "legend", ariaLabel: "Colour scale" }, this.#value, this.#bar);
  }

  /** @param {ColourScale | null} scale @param {Window} window @param {number | null} value */
  show(scale, window, value) {
    this.element.hidden = !scale;
    if (!scale) return;
    const [low, high] = rangeOf(scale, window);
    const placeOf = (/** @type {number} */ each) => `${100 * Math.min(Math.max((each - low) / (high - low), 0), 1)}%`;
    if (this.#hasChanged(scale, window)) {
      const ticks = ticksBetween(low, high, MOST_TICKS).map((tick) => {
        const text = make("span", {}, written(tick));
        text.style.setProperty("--at", placeOf(tick));
        return text;
      });
      this.#bar.style.setProperty("--stops", scale.stops.join());
      this.#bar.replaceChildren(...ticks, this.#needle);
    }
    say(this.#value, value === null ? scale.unit : `${written(value, scale.decimals)} ${scale.unit}`);
    this.#needle.hidden = value === null;
    if (value !== null) this.#needle.style.setProperty("--at", placeOf(value));
  }
}
