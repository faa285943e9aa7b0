// Says what has become of the result while its page is open.

import { asRefusal } from "./api.js";
import { carriedOver } from "./choices.js";
import { fill, make, part } from "./dom.js";
import { takenOver } from "./taking_over.js";

/** @import { DraftContent, Room } from "./room.js" */
/** @import { Changes } from "./types.js" */
/** @import { Signing } from "./signing.js" */

export class Notices {
  #refusal = "";

  /** @param {Room} room @param {Signing} signing */
  constructor(room, signing) {
    this.room = room;
    this.signing = signing;
    let wasDone = false;
    room.onPaint(() => {
      fill(part("notices"), [...this.#ofTheNode(), ...this.#ofTheResult(), ...this.#ofDrafts()]);
      part("room").classList.toggle("stale", room.isStale);
      const isDone = room.sentAs !== null && room.isSent && !room.sending;
      part("finish").classList.toggle("done", isDone);
      // By then the button has been enabled.
      if (isDone && !wasDone) queueMicrotask(() => part("next").focus());
      wasDone = isDone;
    });
  }

  #ofTheNode() {
    const { trouble } = this.room;
    if (!trouble) return [];
    if (trouble.status === 404)
      return [notice("bad", "This study has been deleted from the node.", link("/read", "Go to the worklist"))];
    const again = link(location.pathname, trouble.status === 401 ? "Log in again" : "Reload the page");
    if (trouble.status === 401) return [notice("bad", "Your login has ended. This tab keeps your draft.", again)];
    if (trouble.status === 403) return [notice("bad", "Your login has changed. This tab keeps your draft.", again)];
    return [notice("bad", `${trouble.message} This tab keeps your draft, and keeps trying.`)];
  }

  #ofTheResult() {
    const { state, isSent } = this.room;
    const { replaced_by: successor, sent } = state;
    if (this.room.isStale) return [this.#ofStaleTab()];
    if (sent && isSent) {
      const signer = successor?.signed_by ? `signed by ${successor.signed_by}` : "unsigned";
      const text = successor
        ? `Version ${successor.version} has been issued, ${signer}.`
        : sent.done
          ? sent.reason
          : "Sent. The node is writing the new version.";
      const { written, changes } = this.room;
      const hasWords = successor && !successor.signed_by && (written || changes.comments || changes.left_out);
      const words = hasWords ? [link(`/read/${successor.job}`, "Your words are kept as your draft of it")] : [];
      const report = link(`/jobs/${sent.job}`, "See the report and its delivery");
      return [notice(successor ? "good" : "busy", text, ...words, report)];
    }
    return [
      sent && notice("bad", `What you sent did not go through. ${sent.reason} Your draft is still here.`),
      state.marked_wrong_by && notice("bad", `${state.marked_wrong_by} marked this result as wrong.`),
      this.#ofAmendment(),
      state.busy && notice("busy", `The node is working on this study. ${state.busy}`),
      this.#ofSignature(),
      !this.room.mayEdit && notice("", "Your account can look, but not edit or sign."),
    ].filter((each) => each instanceof HTMLElement);
  }

  /** It names no signature, since the numbers under it are not those that were signed. */
  #ofStaleTab() {
    const { state, draft, isSent } = this.room;
    const { replaced_by: successor, sent } = state;
    if (!successor) {
      const text = `You have sent this study already, and what you see here may differ. ${sent?.done ? sent.reason : ""}`;
      return notice("warn", text, link(`/jobs/${sent?.job}`, "See what became of it"));
    }
    const kept = Object.keys(draft).length > 0 && !isSent ? " You can take your draft over to it." : "";
    const text = `Version ${successor.version} has replaced this result, so what you see here is out of date.${kept}`;
    return notice("warn", text, link(`/read/${successor.job}`, "Open it"));
  }

  #ofSignature() {
    const { opening, state } = this.room;
    if (!opening.signature || state.marked_wrong_by) return null;
    const { reader, at } = opening.signature;
    return this.signing.isAsSigned
      ? notice("good", `${reader} signed this version on ${new Date(at).toLocaleString()}.`)
      : notice("warn", `What you see is your draft, which differs from ${reader}'s version ${opening.version}.`);
  }

  #ofAmendment() {
    const { opening, isLocked } = this.room;
    if (!opening.amendment) return null;
    const { amends, signed_by: signer, news, dismissed } = opening.amendment;
    const stands = `Version ${amends}, signed by ${signer}, stands until this is signed.`;
    if (dismissed)
      return notice("", `The signed report was kept, and this draft amendment set aside. ${stands} ${news.join(" ")}`);
    const keep = make("button", { onclick: () => this.#keepSigned() }, "Keep the signed report");
    const text = ["This is a draft amendment.", stands, ...news, this.#refusal].join(" ").trim();
    return notice("warn", text, ...(isLocked ? [] : [keep]));
  }

  async #keepSigned() {
    const { room } = this;
    try {
      await room.api.at(`/api/jobs/${room.job}`).json("/dismiss", "POST", {});
      room.opening.amendment = (await room.api.json("")).amendment;
    } catch (error) {
      this.#refusal = `The signed report could not be kept. ${asRefusal(error).message}`;
    }
    room.update();
  }

  #ofDrafts() {
    const { room } = this;
    if (room.overtaken && !room.isSent) {
      const text = "You have changed this draft in another window, so this one has stopped saving.";
      return [notice("bad", text, link(location.pathname, "Load the newer draft"))];
    }
    if (room.isLocked) return [];
    const others = room.state.other_drafts;
    const rivals = `${others.join(" and ")} ${others.length > 1 ? "have drafts" : "has a draft"} of this result too. The first to be sent replaces it.`;
    return [...(others.length > 0 ? [notice("warn", rivals)] : []), ...this.#ofEarlierDraft()];
  }

  #ofEarlierDraft() {
    const { room } = this;
    const earlier = room.opening.earlier_draft;
    if (!earlier) return [];
    const { version, same_images: sameImages } = earlier;
    const content = /** @type {DraftContent | null} */ (earlier.content);
    const changes = carriedOver(content?.changes ?? {}, room.scene);
    const sizeOf = (/** @type {Changes} */ each = {}) => Object.keys(each).length + (each.annotations?.length ?? 0);
    const isWhole = sameImages && sizeOf(changes) === sizeOf(content?.changes);
    /** @type {(label: string, take: boolean) => HTMLElement} */
    const answer = (label, take) => {
      const onclick = () => {
        room.opening.earlier_draft = null;
        if (take) this.#takeOver({ ...content, changes });
        this.signing.saver.answer(version);
        room.update();
        part("image").focus();
      };
      return make("button", { onclick }, label);
    };
    if (!isWhole && Object.keys(changes).length === 0 && !content?.written)
      return [
        notice(
          "warn",
          `Your draft of version ${version} has lapsed, because the images have changed.`,
          answer("Dismiss", false),
        ),
      ];
    const lapsed = isWhole ? "" : " A part of it has lapsed, because its images have changed.";
    const later = room.changes.annotations
      ? " Where you have drawn the same thing again, the later drawing holds."
      : "";
    return [
      notice(
        "warn",
        `You have a draft of version ${version} that was never sent.${lapsed}${later}`,
        answer("Take it over", true),
        answer("Discard it", false),
      ),
    ];
  }

  /** @param {DraftContent} content */
  #takeOver({ changes = {}, written, was_left_out: wasLeftOut }) {
    const { room } = this;
    if (written) this.signing.impression.add(written);
    const joined = takenOver(changes, wasLeftOut, room.changes, room.scene, room.standing);
    room.change(joined, "Your earlier draft is added to what was here.");
  }
}

/** @param {string} tone @param {string} text @param {HTMLElement[]} actions */
const notice = (tone, text, ...actions) =>
  make("p", { className: `banner row ${tone}` }, make("span", {}, text), ...actions);

/** @param {string} href @param {string} text */
const link = (href, text) => make("a", { href }, text);
