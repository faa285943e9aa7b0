// Edits that the node must work out. They are asked one at a time, each with the answers to those before it.

import { drawnBy } from "./annotations.js";
import { asRefusal } from "./api.js";
import { haveSameFooting } from "./choices.js";

/** @import { Spot } from "./annotations.js" */
/** @import { Room } from "./room.js" */
/** @import { Changes, Click } from "./types.js" */

/**
 * @typedef {object} Outcome
 * @property {(changes: Changes) => Changes} edit It is made to the draft as that is by then.
 * @property {string} remark
 *
 * @typedef {object} Ask
 * @property {Spot[]} spots What it will change. If the reader changes any of that first, it is dropped.
 * @property {(changes: Changes) => Promise<Outcome>} work
 * @property {Click} [click] To show until it is answered.
 */

export class Asking {
  /** @type {Ask[]} */ pending = [];
  #isAtWork = false;
  /** An answer that waits for the hand to let go, since a change would drop its stroke. @type {(() => void) | null} */
  #resume = null;

  /** @param {Room} room */
  constructor(room) {
    this.room = room;
    this.known = room.changes;
    room.onUpdate(() => {
      const [{ changes, scene, isLocked }, { known }] = [room, this];
      if (isLocked) this.pending = [];
      if (changes !== known) {
        const stands = haveSameFooting(known, changes, scene.fields);
        this.pending = this.pending.filter(
          ({ spots }) => stands && spots.every((each) => isAsIn(known, changes, each)),
        );
      }
      this.known = changes;
      if (!room.isDrawing) this.#resume?.();
    });
  }

  /** @param {Ask} ask */
  add(ask) {
    this.pending = [...this.pending, ask];
    this.room.update({ remark: "" });
    if (!this.#isAtWork) this.#work();
  }

  /** @param {Ask} ask @param {string} remark */
  drop(ask, remark) {
    this.pending = this.pending.filter((each) => each !== ask);
    this.room.update({ remark });
  }

  async #work() {
    this.#isAtWork = true;
    for (let ask = this.pending.at(0); ask; ask = this.pending.at(0)) {
      const { edit, remark } = await ask.work(this.room.changes).catch(unchanged);
      while (this.room.isDrawing) await new Promise((resolve) => (this.#resume = () => resolve(null)));
      if (this.pending[0] !== ask) continue;
      this.pending = this.pending.slice(1);
      const changes = edit(this.room.changes);
      // Those that follow are meant for this answer, so it must not count as the reader's own change.
      if (this.room.isNews(changes)) this.known = changes;
      this.room.change(changes, remark);
    }
    this.#isAtWork = false;
  }
}

/** @param {unknown} error @returns {Outcome} */
const unchanged = (error) => ({ edit: (changes) => changes, remark: asRefusal(error).message });

/** @param {Changes} before @param {Changes} after @param {Spot} spot */
function isAsIn(before, after, spot) {
  const [was, is] = [drawnBy(before, spot), drawnBy(after, spot)];
  return was.length === is.length && was.every((each) => is.includes(each));
}
