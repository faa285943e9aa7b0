// The keys and buttons with which a reader words the report, signs it, and moves on.

import { asRefusal, pause } from "./api.js";
import { refresh } from "./state.js";

/** @import { Command } from "./commands.js" */
/** @import { Room } from "./room.js" */
/** @import { Signing } from "./signing.js" */

const MARK = "Mark this result as wrong? Wherever it was sent, a notice will withdraw it.";

/** @param {string} selector */
function focusOn(selector) {
  const found = document.querySelector(selector);
  if (found instanceof HTMLElement || found instanceof SVGElement) found.focus();
}

/** @param {Room} room @param {Signing} signing @returns {Command[]} */
export function wording(room, { impression }) {
  return [
    {
      keys: ["U"],
      label: "Put the suggested start in the impression",
      run: () => impression.start(),
      button: { slot: "start", text: "Use the suggested start", className: "plain" },
      isPossible: () => impression.canStart,
    },
    { keys: ["T"], label: "Type in the impression; Escape leaves it", run: () => impression.focus() },
    {
      keys: ["Shift+T"],
      label: "Go to the sections; Tab moves on, and Space takes one in or out",
      run: () => focusOn("#sections input:enabled"),
    },
    {
      keys: ["Shift+W"],
      label: "Go to the bullseye; arrows move, Space scores, and Delete takes a score back",
      run: () => focusOn(".bullseye [role=button]"),
      isPossible: () => room.preview.bullseyes.length > 0,
    },
  ];
}

/** @param {Room} room @param {Signing} signing @returns {Command[]} */
export function finishing(room, signing) {
  const discard = () => {
    signing.impression.discard();
    room.asking.pending = [];
    room.change({}, "Your draft is discarded.");
  };
  /** @param {() => Promise<void>} action */
  const asking = (action) => () => action().catch((error) => signing.refuse(asRefusal(error).message));
  const goOn = async () => {
    while (room.asking.pending.length > 0) await pause(20);
    await signing.saver.caughtUp();
    const { job } = await room.api.at("/api/read").json(`/next?after=${room.job}`);
    location.assign(job ? `/read/${job}` : "/read");
  };
  const markWrong = async () => {
    if (!confirm(MARK)) return;
    await room.api.at(`/api/jobs/${room.job}`).json("/mark-wrong", "POST", {});
    await refresh(room);
  };
  return [
    {
      keys: ["Ctrl+Enter"],
      label: "Sign and send",
      run: (_, event) => signing.send(true, event),
      button: { slot: "sign", text: "Sign and send", id: "sign", className: "primary" },
    },
    {
      keys: ["Shift+N"],
      label: "Go to the next study that no colleague has open",
      run: asking(goOn),
      button: { slot: "sign", text: "Next study", id: "next", bare: true },
      isPossible: () => !room.sending,
    },
    {
      keys: [],
      label: "Discard the draft",
      run: discard,
      button: { slot: "draft", text: "Discard the draft", className: "plain" },
      isPossible: () => !room.isLocked && Object.keys(room.draft).length > 0,
    },
    {
      keys: [],
      label: "Send the changes without signing. Your words stay your draft",
      run: (_, event) => signing.send(false, event),
      button: { slot: "draft", text: "Send without signing", className: "plain" },
      isPossible: () => !signing.obstacle(false),
    },
    {
      keys: [],
      label: "Mark this result as wrong, and withdraw it",
      run: asking(markWrong),
      button: { slot: "draft", text: "Mark as wrong", className: "plain" },
      isPossible: () => !room.isLocked && !room.state.marked_wrong_by,
    },
  ];
}
