// Accepts or rejects what is undecided on the image that is showing, and goes on to the next such thing.

import { goToNamed } from "./measuring.js";

/** @import { Command } from "./commands.js" */
/** @import { Room } from "./room.js" */
/** @import { Remark } from "./types.js" */

/** @param {Room} room @param {Remark} remark */
const isOnShow = (room, remark) =>
  !room.showsEnds && room.canvasOf(remark) === room.canvas && (remark.slice ?? room.place.slice) === room.place.slice;

/** @param {Room} room */
export const undecidedOnShow = (room) => room.preview.undecided.filter((each) => isOnShow(room, each));

/** The first after the image that is showing, and round again. @param {Room} room @param {Remark[]} remarks */
function nextOf(room, remarks) {
  const { scene, canvas: shown, place } = room;
  const isLater = (/** @type {Remark} */ each) =>
    (scene.canvases.indexOf(room.canvasOf(each) ?? shown) - scene.canvases.indexOf(shown) ||
      (each.slice ?? 0) - place.slice) > 0;
  return remarks.find(isLater) ?? remarks.at(0);
}

/** @param {Room} room @param {() => boolean} isPictured The large image has its pixels. @returns {Command[]} */
export function decidingCommands(room, isPictured) {
  /** @type {(key: string, text: string, verdict: "accept" | "reject") => Command} */
  const deciding = (key, text, verdict) => {
    const meant = () => undecidedOnShow(room).filter((each) => each[verdict]);
    return {
      keys: [key],
      label: `${text} what is undecided on this image, and go to the next`,
      run(_, event) {
        // The second half of a double click was not meant for the next image.
        if (event.detail > 1) return;
        // Nothing is decided that is not on the screen.
        if (!room.showsOutlines) return room.update({ showsOutlines: true, remark: "Look at it, and then decide." });
        const decided = meant();
        const next = nextOf(
          room,
          room.preview.undecided.filter((each) => !decided.includes(each)),
        );
        const done = `${room.canvas.name} is ${verdict === "accept" ? "accepted" : "rejected"}.`;
        room.enterAll(Object.assign({}, ...decided.map((each) => each[verdict])));
        if (next) goToNamed(room, next);
        room.update({ remark: `${done} ${next?.text ?? ""}` });
      },
      button: { slot: "proposals", text },
      isOffered: () => !room.isLocked && meant().length > 0,
      isPossible: () => room.isMeasured && isPictured(),
      once: true,
    };
  };
  const next = () => nextOf(room, room.preview.undecided);
  /** @type {Command} */
  const onwards = {
    keys: ["Shift+J"],
    label: "Go to the next thing that is undecided",
    run: () => goToNamed(room, next() ?? {}),
    button: { slot: "undecided", text: "Go to it", className: "plain" },
    isOffered: () => !room.isLocked && next() !== undefined,
  };
  return [deciding("J", "Accept", "accept"), deciding("X", "Reject", "reject"), onwards];
}
