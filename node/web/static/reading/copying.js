// Puts the report that is on the screen on the clipboard, as plain text and with tables.

import { Refusal } from "./api.js";
import { part, say } from "./dom.js";

/** @import { Command } from "./commands.js" */
/** @import { Room } from "./room.js" */
/** @import { Signing } from "./signing.js" */

const SAID_MS = 8000;
let forgetting = 0;

/** @param {Room} room @param {Signing} signing @returns {Command} */
export function copyCommand(room, signing) {
  return {
    keys: ["Y"],
    label: "Copy the report",
    run: () => copy(room, signing.text),
    button: { slot: "sign", text: "Copy", id: "copy" },
  };
}

/** The clipboard may still hold another patient's report, so a failure is always told. @param {Room} room @param {string} conclusion */
async function copy(room, conclusion) {
  if (!room.isMeasured) return tell("Nothing was copied. The report is still being worked out.");
  const asked = room.api.json("/text", "POST", { changes: room.changes, conclusion, digest: room.preview.digest });
  /** @param {string} key @param {string} type */
  const form = async (key, type) => [type, new Blob([(await asked)[key]], { type })];
  try {
    const forms = await Promise.all([form("text", "text/plain"), form("html", "text/html")]);
    await navigator.clipboard.write([new ClipboardItem(Object.fromEntries(forms))]);
    tell("Copied.");
  } catch (error) {
    tell(`Nothing was copied. ${error instanceof Refusal ? error.message : "The browser did not allow it."}`);
  }
}

/** @param {string} words */
function tell(words) {
  say(part("copied"), words);
  clearTimeout(forgetting);
  forgetting = setTimeout(() => say(part("copied"), ""), SAID_MS);
}
