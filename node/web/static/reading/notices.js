// Says what has become of the result while its page is open.

import { asRefusal, pause } from "./api.js";
import { carriedOver } from "./choices.js";
import { fill, make, part } from "./dom.js";

/** @import { DraftContent, Room } from "./room.js" */
/** @import { Saver } from "./saving.js" */

const POLL_MS = { idle: 3000, sending: 500 };

export class Notices {
  /** The next study on the worklist, once this one has been sent. @type {number | null | undefined} */
  #next;
  #refusal = "";

  /** @param {Room} room @param {Saver} saver @param {number} job */
  constructor(room, saver, job) {
    this.room = room;
    this.saver = saver;
    this.job = job;
    room.onPaint(() => {
      const hadLink = document.getElementById("next") !== null;
      fill(part("notices"), [...this.#ofTheNode(), ...this.#ofTheResult(), ...this.#ofDrafts()]);
      if (!hadLink) document.getElementById("next")?.focus();
    });
    document.addEventListener("visibilitychange", () => document.hidden || this.refresh());
    this.#poll();
  }

  async #poll() {
    const { room } = this;
    while (room.trouble?.status !== 404) {
      await pause(room.isSent && !room.state.sent?.done && !room.trouble ? POLL_MS.sending : POLL_MS.idle);
      if (!document.hidden) await this.refresh();
    }
  }

  async refresh() {
    const { room } = this;
    const before = room.state;
    try {
      const state = await room.api.json("/state");
      // An answer that set out before the result was sent says nothing of it.
      if (room.state === before) room.update({ state, trouble: room.trouble?.status === 403 ? room.trouble : null });
      if (room.isSent && this.#next === undefined) await this.#findNext();
    } catch (error) {
      room.update({ trouble: asRefusal(error) });
    }
  }

  async #findNext() {
    /** @type {{ results: { job: number, drafts: string[] }[] }} */
    const { results } = await this.room.api.at("/api/read").json("?limit=20");
    const own = [this.job, this.room.state.sent?.job];
    this.#next = results.find(({ job }) => !own.includes(job))?.job ?? null;
    this.room.update();
  }

  #onwards() {
    const onwards = this.#next ? link(`/read/${this.#next}`, "Next study") : link("/read", "Back to the worklist");
    return this.#next === undefined ? [] : [Object.assign(onwards, { id: "next" })];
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
    const { state, opening, isSent } = this.room;
    const { replaced_by: successor, sent } = state;
    const signer = successor?.signed_by ? `signed by ${successor.signed_by}` : "unsigned";
    if (sent && isSent) {
      const text = successor
        ? `Version ${successor.version} has been issued, ${signer}.`
        : sent.done
          ? sent.reason
          : "Sent. The node is writing the new version.";
      return [
        notice(
          successor ? "good" : "busy",
          text,
          ...this.#onwards(),
          link(`/jobs/${sent.job}`, "See the report and its delivery"),
        ),
      ];
    }
    if (successor) {
      const kept = Object.keys(this.room.draft).length > 0 ? " You can take your draft over to it." : "";
      return [
        notice(
          "warn",
          `Version ${successor.version}, ${signer}, has replaced this result.${kept}`,
          link(`/read/${successor.job}`, "Open it"),
        ),
      ];
    }
    const { signature } = opening;
    return [
      sent && notice("bad", `What you sent did not go through. ${sent.reason} Your draft is still here.`),
      state.marked_wrong_by && notice("bad", `${state.marked_wrong_by} marked this result as wrong.`),
      this.#ofAmendment(),
      state.busy && notice("busy", `The node is working on this study. ${state.busy}`),
      signature &&
        notice("good", `${signature.reader} signed this version on ${new Date(signature.at).toLocaleString()}.`),
      !this.room.mayEdit && notice("", "Your account can look, but not edit or sign."),
    ].filter((each) => each instanceof HTMLElement);
  }

  #ofAmendment() {
    const { opening, isLocked } = this.room;
    if (!opening.amendment) return null;
    const { amends, signed_by: signer, news, dismissed } = opening.amendment;
    const stands = `Version ${amends}, signed by ${signer}, stands until this is signed.`;
    if (dismissed)
      return notice(
        "",
        `The signed report was kept, and this draft amendment set aside. ${stands} ${news.join(" ")}`,
        ...this.#onwards(),
      );
    const keep = make("button", { onclick: () => this.#keepSigned() }, "Keep the signed report");
    const text = ["This is a draft amendment.", stands, ...news, this.#refusal].join(" ").trim();
    return notice("warn", text, ...(isLocked ? [] : [keep]));
  }

  async #keepSigned() {
    const { room } = this;
    try {
      await room.api.at(`/api/jobs/${this.job}`).json("/dismiss", "POST", {});
      room.opening.amendment = (await room.api.json("")).amendment;
      await this.#findNext();
    } catch (error) {
      this.#refusal = `The signed report could not be kept. ${asRefusal(error).message}`;
      room.update();
    }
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
    const isWhole = sameImages && changes.annotations?.length === content?.changes?.annotations?.length;
    /** @type {(label: string, take: boolean) => HTMLElement} */
    const answer = (label, take) => {
      const onclick = () => {
        room.opening.earlier_draft = null;
        if (take) room.written = content?.written ?? null;
        room.change(take ? changes : room.changes);
        this.saver.answer(version);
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
    return [
      notice(
        "warn",
        `You have a draft of version ${version} that was never sent.${isWhole ? "" : " A part of it has lapsed, because its images have changed."}`,
        answer("Take it over", true),
        answer("Discard it", false),
      ),
    ];
  }
}

/** @param {string} tone @param {string} text @param {HTMLElement[]} actions */
const notice = (tone, text, ...actions) =>
  make("p", { className: `banner row ${tone}` }, make("span", {}, text), ...actions);

/** @param {string} href @param {string} text */
const link = (href, text) => make("a", { href }, text);
