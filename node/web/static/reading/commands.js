// Everything that a key or a button can do. The toolbars and the list of keys are made from this.

import { caliperCommands } from "./caliper.js";
import { copyCommand } from "./copying.js";
import { byId } from "./dom.js";
import { DIRECTIONS, drawing, mending, toolCommand, undoing } from "./drawing_commands.js";
import { finishing, wording } from "./finishing.js";
import { markCommands } from "./marks.js";
import { partCommands } from "./part_commands.js";
import { proposalCommands } from "./proposals.js";
import { EMPTY_HAND } from "./room.js";
import { trackingCommands } from "./tracking.js";
import { zoom } from "./viewer.js";

/** @import { Earlier } from "./earlier.js" */
/** @import { Room } from "./room.js" */
/** @import { Signing } from "./signing.js" */
/** @import { Canvas } from "./types.js" */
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
 */

/** @param {Room} room @param {Viewer} viewer @param {Signing} signing @param {Earlier} earlier @returns {[heading: string, commands: Command[]][]} */
export function allCommands(room, viewer, signing, earlier) {
  const isDrawnOn = room.scene.canvases.some((canvas) => !canvas.read_only);
  /** @type {[string, Command[]][]} */
  const headed = [
    ["Look", [...moving(room), ...looking(room), ...caliperCommands(room)]],
    ["Judge", [...markCommands(room), ...proposalCommands(room), ...trackingCommands(room)]],
    isDrawnOn ? ["Draw", [...drawing(room, viewer), ...mending(room)]] : ["Undo", undoing(room)],
    ...(isDrawnOn ? partCommands(room) : []),
    ["Report", [...wording(room, signing), ...earlier.commands]],
    ["Finish", [...finishing(room, signing), copyCommand(room, signing)]],
  ];
  return headed.filter(([, commands]) => commands.length > 0);
}

/** Keeps to the key phase of the same name. @param {Room} room @param {Canvas} canvas */
function goToCanvas(room, { part, digest, key_phases: keyPhases, first_phase: first }) {
  room.goTo({ part, digest, phase: keyPhases.find(({ name }) => name === room.keyPhase?.name)?.phase ?? first });
}

/** @param {Room} room @returns {Command[]} */
function moving(room) {
  const { canvases } = room.scene;
  const [first] = canvases;
  let playedFrom = 1;
  const stopAt = (/** @type {number} */ phase) => {
    room.playing = false;
    room.goTo({ phase });
  };
  const stepCanvas = (/** @type {number} */ step) =>
    goToCanvas(room, canvases[(canvases.indexOf(room.canvas) + step + canvases.length) % canvases.length]);
  const stepSlice = (/** @type {number} */ step) =>
    room.canvas.slices > 1 ? room.goTo({ slice: room.place.slice + step }) : stepCanvas(step);
  const nextKeyPhase = () => {
    const { canvas, keyPhase } = room;
    const all = canvas.key_phases;
    stopAt(keyPhase ? all[(all.indexOf(keyPhase) + 1) % all.length].phase : canvas.first_phase);
  };
  const play = () => {
    if (room.playing) return stopAt(playedFrom);
    playedFrom = room.place.phase;
    room.update({ playing: true, ...EMPTY_HAND });
  };
  const names = first.key_phases.map(({ name }) => name).filter(Boolean);
  const isAway = () => room.canvas !== first;
  /** @type {Command[]} */
  const betweenCanvases = [
    {
      keys: ["B"],
      label: `Go back to the ${first.title.toLowerCase()}`,
      run: () => goToCanvas(room, first),
      button: { slot: "canvases", text: first.name },
      isOffered: isAway,
    },
    {
      keys: ["V"],
      label: "Go to the next view",
      run: () => stepCanvas(1),
      button: { slot: "canvases", text: "Next view", isShown: isAway },
    },
    {
      keys: ["P"],
      label: "Hide or show the panel of views",
      run: () => room.update({ showsPanel: !room.showsPanel }),
      isOn: () => room.showsPanel,
    },
  ];
  return [
    {
      keys: ["↑", "↓"],
      label: `Step through the ${room.hasStack ? "slices" : first.heading.toLowerCase()}`,
      run: (key) => stepSlice(DIRECTIONS[key][1]),
    },
    { keys: ["←", "→"], label: "Step through the phases", run: (key) => stopAt(room.place.phase + DIRECTIONS[key][0]) },
    {
      keys: ["Space"],
      label: "Play the cine, or stop and go back",
      run: play,
      button: { slot: "cycle", text: "Play" },
      isOn: () => room.playing,
    },
    {
      keys: ["E"],
      label: names.length > 1 ? `Go between ${names.join(" and ")}` : "Go to the measured phase",
      run: nextKeyPhase,
      button: {
        slot: "cycle",
        text: first.has_clip ? "Key frame" : names.join(" / "),
        isShown: () => room.canvas.has_clip || (names.length > 1 && room.canvas.key_phases.length > 1),
      },
    },
    ...(canvases.length > 1 && room.hasStack ? betweenCanvases : []),
  ];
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
    },
    {
      keys: ["?"],
      label: "Show these keys",
      run: () => byId("keys", HTMLDialogElement).showModal(),
      button: { slot: "help", text: "Keys" },
    },
  ];
}
