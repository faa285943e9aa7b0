// Keeps asking the node what has become of the result. That also tells colleagues that the study is open.

import { asRefusal, pause } from "./api.js";

/** @import { Room } from "./room.js" */

const POLL_MS = { idle: 3000, sending: 500 };

/** @param {Room} room */
export async function keepInformed(room) {
  document.addEventListener("visibilitychange", () => document.hidden || refresh(room));
  while (room.trouble?.status !== 404) {
    await pause(room.isSent && !room.state.sent?.done && !room.trouble ? POLL_MS.sending : POLL_MS.idle);
    if (!document.hidden) await refresh(room);
  }
}

/** @param {Room} room */
export async function refresh(room) {
  const before = room.state;
  try {
    const state = await room.api.json("/state");
    // An answer that set out before the result was sent says nothing of it.
    if (room.state === before) room.update({ state, trouble: room.trouble?.status === 403 ? room.trouble : null });
  } catch (error) {
    room.update({ trouble: asRefusal(error) });
  }
}
