// Saves the draft on the node. Until that has worked, the browser's tab keeps it, through a reload or a new login.

import { asRefusal, pause } from "./api.js";
import { watcher } from "./dom.js";

/** @import { Room } from "./room.js" */
/** @import { SavedDraft } from "./types.js" */

const SETTLE_MS = 250;
const RETRY_MS = 2000;

/** The tab's own copy, unless another window has saved since. @param {string} key @param {SavedDraft | null} saved */
export function unsavedDraft(key, saved) {
  /** @type {SavedDraft | null} */
  const unsaved = JSON.parse(sessionStorage.getItem(key) ?? "null");
  const follows = unsaved && (!saved || unsaved.revision === saved.revision || unsaved.page === saved.page);
  return follows ? unsaved : null;
}

export class Saver {
  /** @type {Promise<void> | null} */ #saving = null;
  /** @type {number | null} */ #answered = null;

  /** @param {Room} room @param {string} key */
  constructor(room, key) {
    this.room = room;
    this.key = key;
    this.revision = room.opening.draft?.revision ?? 0;
    this.saved = JSON.stringify(room.opening.draft?.content ?? {});
    // After a reload this goes on as the same page, since that one's last save may still be on its way.
    this.page = unsavedDraft(key, room.opening.draft)?.page ?? crypto.getRandomValues(new Uint32Array(3)).join("-");
    sessionStorage.removeItem(key);
    const hasChanged = watcher();
    room.onUpdate(() => {
      const last = room.state.last_save;
      if (last && last.revision > this.revision && last.page !== this.page) room.overtaken = true;
      if (hasChanged(room.changes, room.written)) this.#start();
    });
    addEventListener("beforeunload", (event) => {
      if (room.trouble?.isPassing && this.#isDue) event.preventDefault();
    });
    // A reader may close the tab straight after an edit.
    addEventListener("pagehide", () => {
      if (this.#isDue) room.api.parting("/draft", "PUT", this.#draft);
    });
  }

  get #isDue() {
    const { room } = this;
    const isWanted = room.mayEdit && !room.overtaken && !room.isSent && room.trouble?.status !== 404;
    return isWanted && (this.#answered !== null || JSON.stringify(room.draft) !== this.saved);
  }

  /** @returns {SavedDraft & { answered: number | null }} */
  get #draft() {
    return { content: this.room.draft, revision: this.revision, page: this.page, answered: this.#answered };
  }

  /** Tells the node that the draft of this version is taken over or discarded. @param {number} version */
  answer(version) {
    this.#answered = version;
    this.#start();
  }

  /** Waits until the node has the draft, or cannot be given it. */
  async caughtUp() {
    while (this.#saving && !this.room.trouble) await pause(20);
  }

  #start() {
    if (!this.#isDue) return;
    sessionStorage.setItem(this.key, JSON.stringify(this.#draft));
    this.#saving ??= this.#saveUntilCurrent();
  }

  async #saveUntilCurrent() {
    this.room.saveNote = "Saving…";
    do {
      const { changes } = this.room;
      await pause(SETTLE_MS);
      // Saving waits for a lull in the drawing, so that it does not hold the numbers up.
      if (changes === this.room.changes && this.#isDue) await this.#save();
    } while (this.#isDue);
    sessionStorage.removeItem(this.key);
    this.#saving = null;
    const isEmpty = Object.keys(this.room.draft).length === 0;
    this.room.update({ saveNote: this.room.overtaken ? "Not saved" : isEmpty ? "" : "Draft saved" });
  }

  async #save() {
    const draft = this.#draft;
    try {
      this.revision = (await this.room.api.json("/draft", "PUT", draft)).revision;
      this.saved = JSON.stringify(draft.content);
      if (this.#answered === draft.answered) this.#answered = null;
    } catch (error) {
      const refusal = asRefusal(error);
      if (refusal.status === 409) return this.room.update({ overtaken: true });
      this.room.update({ trouble: refusal, saveNote: "Not yet saved" });
      await pause(RETRY_MS);
    }
  }
}
