// Steps back and forth through the draft's changes.

import { labelOf } from "./annotations.js";
import { EMPTY_HAND } from "./room.js";

/** @import { Command } from "./commands.js" */
/** @import { Named, Place, Room } from "./room.js" */

/** @param {Room} room @returns {Command[]} */
export function undoing(room) {
  return [
    {
      keys: ["Ctrl+Z"],
      label: "Undo",
      run: () => undo(room),
      button: { slot: "history", text: "Undo", bare: true },
      isPossible: () => !room.isLocked && room.past.length + room.asking.pending.length > 0,
      anywhere: true,
    },
    {
      keys: ["Ctrl+Y", "Ctrl+Shift+Z"],
      label: "Redo",
      run: () => redo(room),
      button: { slot: "history", text: "Redo", bare: true },
      isPossible: () => !room.isLocked && room.future.length > 0,
      anywhere: true,
    },
  ];
}

/** A click that has not been answered yet is the last thing that the reader did. @param {Room} room */
export function undo(room) {
  const [asked, changes] = [room.asking.pending.at(-1), room.past.at(-1)];
  if (asked) return room.asking.drop(asked, "Undone.");
  if (!changes) return;
  const to = { changes, past: room.past.slice(0, -1), future: [...room.future, room.changes] };
  travel(room, to, room.madeAt.get(room.changes), "Undone.");
}

/** @param {Room} room */
function redo(room) {
  const changes = room.future.at(-1);
  if (!changes) return;
  const to = { changes, past: [...room.past, room.changes], future: room.future.slice(0, -1) };
  travel(room, to, room.madeAt.get(changes), "Redone.");
}

/**
 * Goes to the frame that changes, or to where a part's choice was made, so that nothing is undone unseen.
 * @param {Room} room @param {Pick<Room, "changes" | "past" | "future">} to @param {Place | undefined} madeAt @param {string} remark
 */
function travel(room, to, madeAt, remark) {
  const [now, then] = [room.changes, to.changes].map(({ annotations = [] }) => annotations);
  const differing = [...then, ...now].filter((each) => !(now.includes(each) && then.includes(each)));
  const visible = differing.filter((each) => room.canvasOf(each));
  const isSeen = (/** @type {Named} */ each) => (room.showsEnds ? room.isAmongEnds(each) : room.isShowing(each));
  const first = visible.find(isSeen) ?? visible[0];
  if (first && !isSeen(first)) room.goTo(first);
  if (!first && madeAt && differIn(room.changes, to.changes, `${madeAt.part}.`)) room.goTo(madeAt);
  // A click that is undone is the next to be made.
  if (first?.part === room.canvas.part && labelOf(room.canvas, first.label)?.shape !== "ring") room.choose(first.label);
  room.update({ ...to, ...EMPTY_HAND, remark });
}

/** @param {Record<string, unknown>} a @param {Record<string, unknown>} b @param {string} start Of the keys that count. */
const differIn = (a, b, start) => Object.keys({ ...a, ...b }).some((key) => key.startsWith(start) && a[key] !== b[key]);
