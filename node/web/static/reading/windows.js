// Images of one kind share a window. One that was set on a cine must not shift the colours of a map.

/** @import { Room } from "./room.js" */
/** @import { Window } from "./shades.js" */
/** @import { Canvas } from "./types.js" */

/** @type {Window} */
const UNCHANGED = { black: 0, white: 1 };

/** @param {Canvas} canvas */
const kindOf = ({ part, crossings, scale }) =>
  scale ? [part, scale.low, scale.high, scale.unit].join() : (crossings?.part ?? part);

/** `room.window` is always that of the canvas on show. */
export class Windows {
  /** @type {Map<string, Window>} */ #others = new Map();

  /** @param {Room} room */
  constructor(room) {
    this.room = room;
    let shown = kindOf(room.canvas);
    room.onUpdate(() => {
      const kind = kindOf(room.canvas);
      if (kind === shown) return;
      this.#others.set(shown, room.window);
      [shown, room.window] = [kind, this.#others.get(kind) ?? UNCHANGED];
    });
  }

  /** @param {Canvas} canvas */
  of(canvas) {
    const kind = kindOf(canvas);
    return kind === kindOf(this.room.canvas) ? this.room.window : (this.#others.get(kind) ?? UNCHANGED);
  }

  /** @param {Canvas} canvas @param {Window} [window] */
  set(canvas, window = UNCHANGED) {
    this.#others.set(kindOf(canvas), window);
    this.room.update(kindOf(canvas) === kindOf(this.room.canvas) ? { window } : {});
  }
}
