// Knows whether the reader could see the preview of the present draft when they began to press a key or a button.

/** @import { Room } from "./room.js" */
/** @import { Preview } from "./types.js" */

export class Shown {
  /** @type {Preview | null} */ #preview = null;
  #since = 0;
  /** When the click began. A double click begins with its first press. */ #pressedAt = 0;
  /** When the key that is down went down, however often it has repeated. @type {number | null} */ #keyDownAt = null;

  /** @param {Room} room */
  constructor(room) {
    this.room = room;
    room.onPaint(() => {
      const preview = room.isMeasured ? room.preview : null;
      // By then, every other painter has had its turn.
      queueMicrotask(() => {
        if (preview !== this.#preview) [this.#preview, this.#since] = [preview, performance.now()];
      });
    });
    // A press takes the focus from a field, and the node may answer that change before the button comes up again.
    addEventListener(
      "mousedown",
      ({ detail, timeStamp }) => {
        if (detail <= 1) this.#pressedAt = timeStamp;
      },
      true,
    );
    addEventListener(
      "keydown",
      ({ repeat, timeStamp }) => {
        if (!repeat) this.#keyDownAt = timeStamp;
      },
      true,
    );
    // Space clicks a button only after it has come up.
    addEventListener(
      "keyup",
      () => {
        const released = this.#keyDownAt;
        setTimeout(() => {
          if (this.#keyDownAt === released) this.#keyDownAt = null;
        });
      },
      true,
    );
  }

  /** Something has come on the screen that no press so far can have been meant for. */
  renew() {
    this.#since = performance.now();
  }

  /** @param {UIEvent} event A click, or a key going down. */
  wasBefore(event) {
    const { room } = this;
    const began = event.type === "click" && event.detail > 0 ? this.#pressedAt : (this.#keyDownAt ?? event.timeStamp);
    const isSettled = room.isMeasured && !room.uncommitted;
    return isSettled && this.#preview === room.preview && this.#since <= began;
  }
}
