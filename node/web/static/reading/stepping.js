// The keys that go from one image to another.

import { DIRECTIONS } from "./drawing_commands.js";
import { EMPTY_HAND } from "./room.js";
import { tabCommands } from "./tab_strip.js";
import { slicesOf, stepped } from "./tabs.js";

/** @import { Command } from "./commands.js" */
/** @import { Room } from "./room.js" */
/** @import { Canvas } from "./types.js" */

/** Keeps to the key phase of the same name. @param {Room} room @param {Canvas} canvas @param {number} [slice] */
function goToCanvas(room, { part, digest, key_phases: keyPhases, first_phase: first }, slice) {
  room.goTo({ part, digest, slice, phase: keyPhases.find(({ name }) => name === room.keyPhase?.name)?.phase ?? first });
}

/** Through the images at the side, or from one in the panel through all the tab's canvases. @param {Room} room @param {number} step */
export function stepSlice(room, step) {
  const { tab, canvas, place } = room;
  const all = slicesOf(tab);
  const here = all.find((each) => each.canvas === canvas && each.slice === place.slice);
  if (!here) return goToCanvas(room, stepped(tab.canvases, canvas, step));
  const next = canvas.slices > 1 ? (all[all.indexOf(here) + step] ?? here) : stepped(all, here, step);
  if (next.canvas === canvas) room.goTo({ slice: next.slice });
  else goToCanvas(room, next.canvas, next.slice);
}

/** @param {Room} room @returns {Command[]} */
export function moving(room) {
  const { canvas, tab } = room;
  let playedFrom = room.keyPhase?.phase ?? canvas.first_phase;
  const stopAt = (/** @type {number} */ phase) => {
    room.playing = false;
    room.goTo({ phase });
  };
  const nextKeyPhase = () =>
    stopAt(room.keyPhase ? stepped(canvas.key_phases, room.keyPhase, 1).phase : canvas.first_phase);
  const play = () => {
    if (room.playing) return stopAt(playedFrom);
    playedFrom = room.place.phase;
    room.update({ playing: true, ...EMPTY_HAND });
  };
  const names = canvas.key_phases.map(({ name }) => name).filter(Boolean);
  /** @type {Command[]} */
  const inTime = [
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
        text: canvas.has_clip ? "Key frame" : names.join(" / "),
        isShown: () => canvas.has_clip || names.length > 1,
      },
    },
  ];
  return [
    {
      keys: ["↑", "↓"],
      label: `Step through the ${tab.side[0].slices > 1 ? "slices" : "images at the side"}`,
      run: (key) => stepSlice(room, DIRECTIONS[key][1]),
    },
    ...(canvas.phases > 1 || canvas.companions.some(({ phase }) => phase !== null) ? inTime : []),
    ...(tab.panel.length > 0 ? aboutThePanel(room) : []),
    ...tabCommands(room),
  ];
}

/** @param {Room} room @returns {Command[]} */
function aboutThePanel(room) {
  const { canvas, tab } = room;
  const [[first], isAway] = [tab.side, () => tab.panel.includes(canvas)];
  return [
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
      run: () => goToCanvas(room, stepped(tab.canvases, canvas, 1)),
      button: { slot: "canvases", text: "Next view", isShown: isAway },
    },
    {
      keys: ["P"],
      label: "Hide or show the panel of views",
      run: () => room.update({ showsPanel: !room.showsPanel }),
      isOn: () => room.showsPanel,
      anywhere: true,
    },
  ];
}
