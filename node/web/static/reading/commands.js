// Everything that a key or a button can do. The toolbars and the list of keys are made from this.

import { caliperCommands } from "./caliper.js";
import { copyCommand } from "./copying.js";
import { decidingCommands } from "./deciding.js";
import { byId } from "./dom.js";
import { drawing, resetting, toolCommand } from "./drawing_commands.js";
import { finishing, wording } from "./finishing.js";
import { markCommands } from "./marks.js";
import { partCommands } from "./part_commands.js";
import { proposalCommands } from "./proposals.js";
import { mendCommand } from "./remarks.js";
import { moving } from "./stepping.js";
import { trackingCommands } from "./tracking.js";
import { undoing } from "./undoing.js";
import { zoom } from "./viewer.js";

/** @import { Earlier } from "./earlier.js" */
/** @import { Room } from "./room.js" */
/** @import { Signing } from "./signing.js" */
/** @import { Viewer } from "./viewer.js" */

/**
 * @typedef {object} Button
 * @property {string} slot The `data-slot` of the element that it goes into.
 * @property {string} text
 * @property {boolean} [bare] It does not show its key.
 * @property {string} [colour]
 * @property {() => boolean} [isShown] If it is not shown wherever its keys work.
 * @property {string} [id]
 * @property {string} [className]
 * @property {string} [ariaLabel]
 */

/**
 * @typedef {object} Command
 * @property {string[]} keys
 * @property {string} label
 * @property {(key: string, event: UIEvent) => void} run
 * @property {Button} [button]
 * @property {() => boolean} [isOffered] Otherwise it has no button, and its keys are free for another.
 * @property {() => boolean} [isPossible]
 * @property {() => boolean} [isOn]
 * @property {boolean} [isListed] False keeps it out of the list of keys.
 * @property {boolean} [once] A key that is held down does not repeat it. Nor does it one that has `isOn`.
 * @property {boolean} [anywhere] It needs no large image, so the ends stay up if they are.
 */

/**
 * Those of the canvas that is showing. Of two that are offered on one key, the first has it.
 * @param {Room} room @param {Viewer} viewer @param {Signing} signing @param {Earlier} earlier @param {Command[]} ofEnds
 * @returns {[heading: string, commands: Command[]][]}
 */
export function allCommands(room, viewer, signing, earlier, ofEnds) {
  const { canvas, tab } = room;
  const marking = markCommands(room);
  const deciding = marking.length > 0 ? marking : decidingCommands(room, () => viewer.frames.has(canvas, room.place));
  const tracking = tab.canvases.some(({ tracked_for: name }) => name) ? trackingCommands(room) : [];
  const anywhere = (/** @type {Command[]} */ commands) => commands.map((each) => ({ ...each, anywhere: true }));
  /** @type {[string, Command[]][]} */
  const headed = [
    ["Look", [...ofEnds, ...moving(room), ...looking(room), ...caliperCommands(room)]],
    ["Judge", [...deciding, mendCommand(room), ...proposalCommands(room), ...tracking]],
    canvas.read_only
      ? ["Undo", undoing(room)]
      : ["Draw", [...drawing(room, viewer), ...undoing(room), resetting(room)]],
    ...partCommands(room),
    ["Report", anywhere([...wording(room, signing), ...earlier.commands])],
    ["Finish", anywhere([...finishing(room, signing), copyCommand(room, signing)])],
  ];
  return headed.filter(([, commands]) => commands.length > 0);
}

/** @param {Room} room @returns {Command[]} */
function looking(room) {
  const reset = () => {
    room.fit();
    room.resetWindow();
  };
  const onImage = (/** @type {string} */ text) => ({ slot: "image", text, bare: true });
  return [
    { ...toolCommand(room, "pan", "M", "Move the image"), button: onImage("Pan") },
    { ...toolCommand(room, "window", "W", "Set the window"), button: onImage("Window") },
    { keys: ["-"], label: "Zoom out", run: () => zoom(room, 0.8), button: { ...onImage("−"), ariaLabel: "Zoom out" } },
    {
      keys: ["+", "="],
      label: "Zoom in",
      run: () => zoom(room, 1.25),
      button: { ...onImage("+"), ariaLabel: "Zoom in" },
    },
    { keys: ["0"], label: "Reset zoom and window", run: reset, button: onImage("Fit") },
    {
      keys: ["H"],
      label: "Hide or show the contours",
      run: () => room.update({ showsOutlines: !room.showsOutlines }),
      button: onImage("Hide"),
      isOn: () => !room.showsOutlines,
      anywhere: true,
    },
    {
      keys: ["?"],
      label: "Show these keys",
      run: () => byId("keys", HTMLDialogElement).showModal(),
      button: { slot: "help", text: "Keys" },
      anywhere: true,
    },
  ];
}
