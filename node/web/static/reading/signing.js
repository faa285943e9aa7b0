// Sends the result, with or without a signature.

import { asRefusal } from "./api.js";
import { undecidedOnShow } from "./deciding.js";
import { part, say } from "./dom.js";
import { Impression } from "./impression.js";
import { Shown } from "./shown.js";
import { refresh } from "./state.js";

/** @import { Room } from "./room.js" */
/** @import { Saver } from "./saving.js" */

const UNSEEN = "The report did not show your last change yet. Read it, and then try again.";
const CONTRADICTED = "Your words and the report disagree, as it says above. Mend them, or sign again to keep them.";

export class Signing {
  /** @type {{ text: string, changes: object, words: string } | null} */
  #refusal = null;
  /** The contradictions that a press has been refused for. @type {string[]} */
  #pointedOut = [];

  /** @param {Room} room @param {Saver} saver */
  constructor(room, saver) {
    this.room = room;
    this.saver = saver;
    this.shown = new Shown(room);
    this.impression = new Impression(room);
    room.onPaint(() => this.#paint());
  }

  get text() {
    return this.room.impression.text;
  }

  /** What is on the screen is what this version's signature covers. */
  get isAsSigned() {
    const { preview, opening, changes, isMeasured } = this.room;
    const isSame = isMeasured ? preview.changes.length === 0 : Object.keys(changes).length === 0;
    return isSame && Boolean(preview.report?.signature) && this.text === opening.signature?.conclusion;
  }

  /** Why the result cannot be sent as the last preview has it, or nothing. @param {boolean} signed */
  obstacle(signed) {
    const { preview, state, isLocked, isMeasured, hasScene } = this.room;
    const isChanged = preview.changes.length > 0;
    if (isLocked) return "This result cannot be changed.";
    if (!hasScene && !isMeasured) return "The networks are contouring.";
    if (preview.problems.length > 0) return "What is named in red must be mended first.";
    if (!signed) return isChanged ? "" : "Nothing has been changed.";
    if (state.marked_wrong_by && !isChanged)
      return "It is marked as wrong, so it must be corrected before it is signed.";
    const [open, ...more] = [...new Set([...undecidedOnShow(this.room), ...preview.undecided])];
    if (open) return more.length > 0 ? `${open.text} And ${more.length} more.` : open.text;
    if (!this.text.trim())
      return `Write your impression${preview.start ? ", or press U for the suggested start" : ""}.`;
    return this.isAsSigned ? "It is signed. Change it to sign it again." : "";
  }

  /** Sends what is on the screen, or nothing. It never waits for new numbers. @param {boolean} signed @param {UIEvent} event */
  async send(signed, event) {
    const { room } = this;
    if (room.isLocked) return;
    const wasShown = this.shown.wasBefore(event) && !room.isDrawing;
    // Leaving a field commits it, so that the report can follow.
    if (room.uncommitted) part("image").focus();
    const nothing = `Nothing was ${signed ? "signed" : "sent"}.`;
    if (!wasShown && room.uncommitted) return this.refuse(`${nothing} "${room.uncommitted}" must be a number.`);
    // The second half of a double click must not hide why the first was refused.
    if (!wasShown) return this.refuse(this.#standingRefusal || `${nothing} ${UNSEEN}`);
    if (this.obstacle(signed)) return;
    const seen = { changes: room.changes, conclusion: signed ? this.text : null, digest: room.preview.digest };
    this.#refusal = null;
    room.update({ sending: true, playing: false });
    // The draft is all that is left of the reader's work if the job should fail.
    await this.saver.caughtUp();
    const refusal =
      room.trouble?.message ??
      (room.overtaken
        ? "The draft has been changed in another window."
        : (signed && (await this.#objection())) || (await this.#post(seen)));
    if (refusal) this.refuse(`${nothing} ${refusal}`);
    room.update({ sending: false });
    await refresh(room);
  }

  /** It is shown until the draft changes. @param {string} text */
  refuse(text) {
    this.#refusal = { text, changes: this.room.changes, words: this.text };
    this.room.update();
  }

  get #standingRefusal() {
    const [refusal, { changes, isSent }] = [this.#refusal, this.room];
    return refusal?.changes === changes && refusal.words === this.text && !isSent ? refusal.text : "";
  }

  /** A contradiction stops one press, since it may have come too late to be read. The reader has the last word. */
  async #objection() {
    try {
      await this.impression.check();
    } catch (error) {
      return asRefusal(error).message;
    }
    const found = this.impression.contradictions;
    if (found.every((each) => this.#pointedOut.includes(each))) return "";
    this.#pointedOut = found;
    this.shown.renew();
    return CONTRADICTED;
  }

  /** Gives the node's refusal, or nothing. @param {object} seen */
  async #post(seen) {
    const { room } = this;
    try {
      const { job } = await room.api.json("/send", "POST", { ...seen, revision: this.saver.revision });
      room.sentAs = job;
      room.state = { ...room.state, sent: { job, failed: false, done: false, reason: "" } };
      return "";
    } catch (error) {
      const { status, message } = asRefusal(error);
      // The report may have changed under the same draft, as it does when an earlier study arrives.
      if (status === 409) room.previewed = null;
      return message;
    }
  }

  #paint() {
    const { room } = this;
    const obstacle = room.isLocked ? "" : this.obstacle(true);
    say(part("obstacle"), `${this.#standingRefusal} ${obstacle}`.trim());
    part("obstacle").className = this.#standingRefusal || room.preview.problems.length > 0 ? "problem" : "faint";
    // It stays pressable, so that a press can commit a field and be answered.
    part("sign").ariaDisabled = String(
      room.isLocked || (!room.uncommitted && (!room.isMeasured || this.obstacle(true) !== "")),
    );
    say(part("saved"), room.isSent ? "" : room.saveNote);
  }
}
