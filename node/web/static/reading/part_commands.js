// The keys and buttons that come from the node's description of each part's canvases.

import { asAutomatic, automaticLabels, holds } from "./annotations.js";
import { titlesOf } from "./drawing_commands.js";
import { enclosing } from "./geometry.js";
import { fromNeighbour, takenIn, takenOut } from "./groups.js";
import { leadTo } from "./guide.js";

/** @import { Command } from "./commands.js" */
/** @import { Start } from "./groups.js" */
/** @import { Room } from "./room.js" */
/** @import { Canvas, Group, KeyPhase, Label } from "./types.js" */

/** A part's commands work while one of its canvases is showing. @param {Room} room @returns {[heading: string, commands: Command[]][]} */
export function partCommands(room) {
  const { canvases } = room.scene;
  return [...new Set(canvases.map(({ part }) => part))].map((part) => {
    const own = canvases.filter((canvas) => canvas.part === part);
    const labels = distinct(
      own.flatMap((canvas) => canvas.labels),
      "name",
    );
    const commands = [
      ...distinct(
        own.flatMap((canvas) => canvas.groups),
        "title",
      ).flatMap((group) => ofGroup(room, group)),
      ...labels.flatMap((label) => choosing(room, part, label, labels)),
      ...labels.flatMap((label) => [...enclosingWith(room, label, labels), ...keeping(room, label)]),
      ...resetting(room, own),
      ...own[0].key_phases.flatMap((keyPhase) => ofKeyPhase(room, keyPhase)),
    ];
    const isOffered = () => room.canvas.part === part;
    return [own[0].heading, commands.map((command) => ({ ...command, isOffered }))];
  });
}

/** @template Item @param {Item[]} items @param {keyof Item} key */
const distinct = (items, key) => [...new Map(items.map((item) => [item[key], item])).values()];

/** @param {Room} room @param {Group} group @returns {Command[]} */
function ofGroup(room, { title, labels: names, key }) {
  const isPossible = () => room.canDraw && names.every((name) => name in room.drawing);
  const isOn = () => holds(room.drawing, names);
  const takeIn = (/** @type {Start} */ start) => {
    const taken = start(room.changes, room.canvas, room.place, names);
    room.choose(names[0]);
    const remark = taken ? `Took the ${title} in, ${taken.from}.` : `No other slice has the ${title}. Draw it.`;
    room.change(taken?.changes ?? room.changes, remark);
  };
  const takeOut = () =>
    room.change(takenOut(room.changes, room.canvas, room.place, names), `Took the ${title} out of this image.`);
  return [
    {
      keys: [key],
      label: `Take the ${title} in or out on this image`,
      run: () => (isOn() ? takeOut() : takeIn(takenIn)),
      button: { slot: "groups", text: `${title} in` },
      isOn,
      isPossible,
    },
    {
      keys: [`Shift+${key}`],
      label: `Copy the ${title} from the next slice`,
      run: () => takeIn(fromNeighbour),
      isPossible,
    },
  ];
}

/** @param {Room} room @param {string} part @param {Label} label @param {Label[]} all @returns {Command[]} */
function choosing(room, part, { name, title, words, help, key, colour, then }, all) {
  if (all.some((other) => other.then === name)) return [];
  return [
    {
      keys: [key],
      label: help || `Choose the ${words}`,
      run: () => leadTo(room, part, name),
      button: { slot: "labels", text: title, colour },
      isOn: () => [name, then].includes(room.label.name),
    },
  ];
}

/** @param {Room} room @param {Label} outer @param {Label[]} all @returns {Command[]} */
function enclosingWith(room, { name, words, encloses }, all) {
  const inner = all.find((label) => label.name === encloses);
  if (!inner) return [];
  const isPossible = () => room.canDraw && holds(room.drawing, [name]) && holds(room.drawing, [inner.name]);
  return [
    {
      keys: ["O"],
      label: `Move the ${words} out to the ${inner.words}`,
      run: () =>
        room.put({ [name]: room.drawing[name].map((ring) => room.drawing[inner.name].reduce(enclosing, ring)) }),
      button: { slot: "fault", text: `Move the ${words} out`, isShown: isPossible },
      isPossible,
    },
  ];
}

/** @param {Room} room @param {Label} label @returns {Command[]} */
function keeping(room, { name, title, words, keepable }) {
  if (!keepable) return [];
  return [
    {
      keys: ["K"],
      label: `Keep this image's ${words} as your own`,
      run() {
        room.choose(name);
        room.put({ [name]: room.drawing[name] }, `This ${words} now counts as yours.`);
      },
      button: { slot: "edits", text: `Keep ${title}` },
      isPossible: () => room.canDraw && holds(room.drawing, [name]),
    },
  ];
}

/** @param {Room} room @param {Canvas[]} canvases @returns {Command[]} */
function resetting(room, canvases) {
  const automatic = canvases.flatMap(automaticLabels);
  if (automatic.length === 0) return [];
  const isWhole = automatic.length === canvases.flatMap(({ labels }) => labels).length;
  const what = isWhole ? "image" : titlesOf(automatic);
  const names = automatic.map(({ name }) => name);
  return [
    {
      keys: ["A"],
      label: `Reset this ${isWhole ? what : `image's ${what}`} to automatic`,
      run: () =>
        room.change(asAutomatic(room.changes, room.canvas, room.place, names), `This ${what} is automatic again.`),
      button: { slot: "edits", text: `Reset ${what}` },
      isPossible: () => room.canDraw,
    },
  ];
}

/** @param {Room} room @param {KeyPhase} keyPhase @returns {Command[]} */
function ofKeyPhase(room, { name, phase, field, key }) {
  if (!field) return [];
  return [
    {
      keys: key ? [key] : [],
      label: `Make this phase ${name}`,
      run: () => room.enter(field, room.place.phase),
      button: { slot: "phases", text: `Make ${name}`, bare: true },
      isPossible: () => !room.isLocked && !room.playing && room.place.phase !== phase,
    },
  ];
}
