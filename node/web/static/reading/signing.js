// The conclusion, and sending the result with or without a signature.

import { asRefusal, pause } from "./api.js";
import { broughtUpTo } from "./conclusion.js";
import { byId, part, say } from "./dom.js";
import { Shown } from "./shown.js";

/** @import { Room } from "./room.js" */
/** @import { Saver } from "./saving.js" */
/** @import { Viewer } from "./viewer.js" */

const UNSEEN = "The report did not show your last change yet. Read it, and then try again.";

export class Signing {
  #field = byId("conclusion", HTMLTextAreaElement);
  /** The last starting text that the node gave. Impossible contours get none. */
  #fresh = "";
  /** What the reader last wrote, in case they threw it away by mistake. @type {Room["written"]} */
  #lastWritten = null;
  /** @type {{ text: string, of: object } | null} */
  #refusal = null;

  /** @param {Room} room @param {Viewer} viewer @param {Saver} saver @param {() => Promise<void>} refresh Asks the node what has become of the result. */
  constructor(room, viewer, saver, refresh) {
    this.room = room;
    this.viewer = viewer;
    this.saver = saver;
    this.refresh = refresh;
    this.shown = new Shown(room);
    const { signature, amendment } = room.opening;
    /** An addendum starts from what was signed. So does an amendment, whose findings that was not written against. */
    this.signed = signature
      ? { text: signature.conclusion, basis: room.scene.conclusion }
      : amendment && { text: amendment.conclusion, basis: "" };
    this.#field.addEventListener("input", () => {
      const [text, basis] = [this.#field.value, this.#written?.basis ?? this.#fresh];
      this.#lastWritten = null;
      room.update({ written: text === this.#fresh && !this.signed ? null : { text, basis } });
    });
    part("keep-conclusion").onclick = () => room.update({ written: { text: this.text, basis: this.#fresh } });
    part("restart-conclusion").onclick = () =>
      room.update({ written: this.signed && { text: this.#fresh, basis: this.#fresh } });
    part("restore-conclusion").onclick = () => room.update({ written: this.#lastWritten });
    room.onUpdate(() => {
      if (room.written && room.written.text !== room.written.basis) this.#lastWritten = room.written;
      this.#fresh = room.preview.conclusion ?? this.#fresh;
    });
    room.onPaint(() => this.#paint());
  }

  get #written() {
    const written = this.room.written ?? this.signed;
    return written && this.#fresh ? broughtUpTo(written, this.#fresh) : written;
  }

  get text() {
    return this.#written?.text ?? this.#fresh;
  }

  get #isOutdated() {
    return this.#written !== null && this.#fresh !== "" && this.#written.basis !== this.#fresh;
  }

  /** Why the result cannot be sent as the last preview has it, or nothing. @param {boolean} signed */
  obstacle(signed) {
    const { preview, state, opening, isLocked, isMeasured, hasScene } = this.room;
    const isChanged = preview.changes.length > 0;
    if (isLocked) return "This result cannot be changed.";
    if (!hasScene && !isMeasured) return "The networks are contouring.";
    if (preview.problems.length > 0) return "What is named in red must be mended first.";
    if (!signed) return isChanged ? "" : "Nothing has been changed.";
    if (state.marked_wrong_by && !isChanged)
      return "It is marked as wrong, so it must be corrected before it is signed.";
    if (preview.undecided.length > 0) return preview.undecided[0].text;
    if (!this.text.trim()) return "Write a conclusion.";
    if (this.#isOutdated) return "Check your conclusion against the new findings.";
    return !isChanged && this.text === opening.signature?.conclusion ? "It is signed. Change it to sign it again." : "";
  }

  /** Sends what is on the screen, or nothing. It never waits for a preview. @param {boolean} signed @param {UIEvent} event */
  async send(signed, event) {
    const { room } = this;
    if (room.isLocked) return;
    const wasShown = this.shown.wasBefore(event) && !this.viewer.isDrawing;
    // Leaving a field commits it, so that the report can follow.
    if (room.uncommitted) part("image").focus();
    if (!wasShown) return this.#refuse(signed, room.uncommitted ? `"${room.uncommitted}" must be a number.` : UNSEEN);
    if (this.obstacle(signed)) return;
    const seen = { changes: room.changes, conclusion: signed ? this.text : null, digest: room.preview.digest };
    this.#refusal = null;
    room.update({ sending: true, playing: false });
    // The draft is all that is left of the reader's work if the job should fail.
    while (!this.saver.isIdle && !room.trouble) await pause(20);
    const refusal =
      room.trouble?.message ??
      (room.overtaken ? "The draft has been changed in another window." : await this.#post(seen));
    if (refusal) this.#refuse(signed, refusal);
    room.update({ sending: false });
    await this.refresh();
  }

  /** @param {boolean} signed @param {string} reason */
  #refuse(signed, reason) {
    this.#refusal = { text: `Nothing was ${signed ? "signed" : "sent"}. ${reason}`, of: this.room.changes };
    this.room.update();
  }

  /** Gives the node's refusal, or nothing. @param {object} seen */
  async #post(seen) {
    const { room } = this;
    try {
      const { job } = await room.api.json("/send", "POST", { ...seen, revision: this.saver.revision });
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
    if (this.#field.value !== this.text) this.#field.value = this.text;
    this.#field.readOnly = room.isLocked;
    part("outdated").hidden = !this.#isOutdated || room.isLocked;
    part("restart-conclusion").hidden = this.text === this.#fresh || room.isLocked;
    part("restore-conclusion").hidden = this.text !== this.#fresh || !this.#lastWritten || room.isLocked;
    const refusal = this.#refusal?.of === room.changes && !room.isSent ? this.#refusal.text : "";
    say(part("obstacle"), (room.isLocked ? "" : this.obstacle(true)) || refusal);
    // It stays pressable, so that a press can commit a field and be answered.
    part("sign").ariaDisabled = String(
      room.isLocked || (!room.uncommitted && (!room.isMeasured || this.obstacle(true) !== "")),
    );
    say(part("saved"), room.isSent ? "" : room.saveNote);
  }
}
