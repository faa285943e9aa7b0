// The tabs over the thumbnails. Each says whether anything in it waits for the reader.

import { fill, make, part, watcher } from "./dom.js";
import { gravest } from "./remarks.js";
import { stepped } from "./tabs.js";

/** @import { Command } from "./commands.js" */
/** @import { Room } from "./room.js" */
/** @import { Tab } from "./tabs.js" */
/** @import { Remark } from "./types.js" */

/** @param {Room} room */
export function showTabs(room) {
  const hasChanged = watcher();
  room.onPaint(() => {
    const { tabs, ends, showsEnds } = room;
    if (!hasChanged(room.tab, room.preview, showsEnds)) return;
    const ofEnds = ends ? [button(ends.title, "Shift+E", showsEnds, () => room.showEnds())] : [];
    const all = [...ofEnds, ...tabs.map((tab) => buttonOf(room, tab))];
    fill(part("tabs"), all.length > 1 ? all : []);
  });
}

/** @param {string} name @param {string} keys @param {boolean} isCurrent @param {() => void} onclick */
const button = (name, keys, isCurrent, onclick) =>
  make("button", { ariaLabel: name, ariaPressed: String(isCurrent), title: `${name} (${keys})`, onclick }, name);

/** @param {Room} room @param {Tab} tab */
function buttonOf(room, tab) {
  const [first] = tab.side;
  const made = button(first.heading, ", and .", tab === room.tab && !room.showsEnds, () => room.openTab(first));
  const isItsOwn = (/** @type {Remark} */ each) =>
    Boolean(each.part || each.slice) && tab.canvases.some((own) => own === room.canvasOf(each));
  const { tone, sign, words } = gravest(room, isItsOwn);
  if (sign) made.append(make("i", { className: tone, title: `Something here is ${words}` }, sign));
  return made;
}

/** @param {Room} room @returns {Command[]} */
export function tabCommands(room) {
  if (room.tabs.length === 1) return [];
  const run = (/** @type {string} */ key) => room.openTab(stepped(room.tabs, room.tab, key === "," ? -1 : 1).side[0]);
  return [{ keys: [",", "."], label: "Go to the part before, or the next", run }];
}
