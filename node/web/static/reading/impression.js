// The reader's impression, and what in their words the report contradicts.

import { asRefusal } from "./api.js";
import { byId, fill, make, part, say, watcher } from "./dom.js";
import { commentOn, joined, outdated, withStart } from "./words.js";

/** @import { Room } from "./room.js" */
/** @import { Changes, Preview } from "./types.js" */
/** @import { Written } from "./words.js" */

const LULL_MS = 500;

export class Impression {
  #field = byId("conclusion", HTMLTextAreaElement);
  /** What the node last found in the numbers of a text. @type {{ text: string, changes: Changes, found: string[] } | null} */
  #checked = null;
  /** What the reader had written when they discarded the draft. @type {Written | null} */
  #discarded = null;

  /** @param {Room} room */
  constructor(room) {
    this.room = room;
    this.#field.addEventListener("input", () => this.#write({ ...room.impression, text: this.#field.value }));
    part("restore-conclusion").onclick = () => {
      if (this.#discarded) this.add(this.#discarded);
      this.#discarded = null;
    };
    const hasChanged = watcher();
    let timer = 0;
    room.onUpdate(() => {
      if (!hasChanged(room.impression.text, room.preview)) return;
      clearTimeout(timer);
      // Signing asks again, and reports a refusal.
      timer = setTimeout(() => room.isMeasured && !room.isLocked && this.check().catch(asRefusal), LULL_MS);
    });
    room.onPaint(() => this.#paint());
  }

  /** @param {Written} written */
  #write(written) {
    this.room.update({ written: written.text === this.room.standingImpression.text ? null : written });
  }

  focus() {
    this.#field.focus();
    this.#field.setSelectionRange(this.#field.value.length, this.#field.value.length);
  }

  get canStart() {
    const { isLocked, preview, impression } = this.room;
    const isNews = !impression.text.includes(preview.start) || this.#outdated.length > 0;
    return !isLocked && preview.start !== "" && isNews;
  }

  start() {
    if (!this.room.isMeasured) return this.room.update({ remark: "The start waits for the new numbers. Try again." });
    this.#write(withStart(this.room.impression, this.room.preview.start));
  }

  /** It goes after what is there. @param {Written} written */
  add({ text, basis }) {
    const own = this.room.impression;
    this.#write({ text: joined(own.text, text), basis: joined(own.basis, basis) });
  }

  discard() {
    this.#discarded = this.room.written ?? this.#discarded;
    this.room.written = null;
  }

  /** Has the node compare the numbers that are typed with those that are measured. */
  async check() {
    const { room } = this;
    const [{ changes, scene }, { text }] = [room, room.impression];
    if (!/\d/.test(text) || (this.#checked?.text === text && this.#checked.changes === changes)) return;
    /** @type {Preview} */
    const preview = await room.api.json("/preview", "POST", { changes, conclusion: text, known_scene: scene.key });
    if (room.impression.text !== text || room.changes !== changes) return;
    this.#checked = { text, changes, found: preview.contradictions };
    room.update();
  }

  get #outdated() {
    const { impression, preview } = this.room;
    return preview.report ? outdated(impression, preview.start) : [];
  }

  /** Those in comments too. The last that were found stay until the node has looked again. */
  get contradictions() {
    const { impression, preview } = this.room;
    const typed = /\d/.test(impression.text) ? (this.#checked?.found ?? []) : [];
    const old = this.#outdated.join(" ");
    return [...new Set([...typed, ...preview.contradictions]), ...(old ? [`The findings no longer say “${old}”`] : [])];
  }

  #paint() {
    const { impression, isLocked, preview } = this.room;
    if (this.#field.value !== impression.text) this.#field.value = impression.text;
    this.#field.readOnly = isLocked;
    const placeholder = isLocked || !preview.start ? "" : `Write your own, or start from: ${preview.start}`;
    if (this.#field.placeholder !== placeholder) this.#field.placeholder = placeholder;
    part("restore-conclusion").hidden = !this.#discarded || isLocked;
    fill(
      part("contradictions"),
      this.contradictions.map((text) => make("li", { className: "banner warn" }, text)),
    );
    say(part("last-signed"), `${this.#lastSigned} ${this.#lastComments}`.trim());
  }

  /** They may be far down the report, and a signature makes them the signer's. */
  get #lastComments() {
    const { opening, changes, scene, preview } = this.room;
    const kept = preview.offered.filter(
      ({ key }) => scene.comments[key] && commentOn(changes, scene, key).includes(scene.comments[key]),
    );
    const titles = kept.map(({ title }) => title).join(", ");
    return titles && opening.signed ? `The report has ${opening.signed.reader}'s comments on: ${titles}.` : "";
  }

  /** Nobody replaces a signed impression, or signs it again, without being told whose it is. */
  get #lastSigned() {
    const { opening, impression } = this.room;
    if (!opening.signed) return "";
    const { reader, version, conclusion, withdrawn } = opening.signed;
    const whose = `${reader}'s impression of version ${version}`;
    if (withdrawn) return `Withdrawn: ${whose}, “${conclusion}”`;
    if (!impression.text.includes(conclusion)) return `This replaces ${whose}: “${conclusion}”`;
    return opening.signature && impression.text === conclusion ? "" : `This starts from ${whose}.`;
  }
}
