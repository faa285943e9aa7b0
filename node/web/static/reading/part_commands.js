// The keys and buttons that come from the node's description of each part's canvases.

import { asAutomatic, holds, labelOf } from "./annotations.js";
import { titlesOf } from "./drawing_commands.js";
import { enclosing } from "./geometry.js";
import { fromNeighbour } from "./groups.js";
import { leadTo } from "./guide.js";
import { clickedGroup, isIn, startedFrom, takeInOrOut } from "./mending.js";
import { firstFree } from "./spares.js";

/** @import { Command } from "./commands.js" */
/** @import { Room } from "./room.js" */
/** @import { Adder, Group, KeyPhase, Label } from "./types.js" */

/** A part's commands work while one of its canvases is showing. @param {Room} room @returns {[heading: string, commands: Command[]][]} */
export function partCommands(room) {
  const canvases = room.tab.canvases.filter(({ read_only: isOnlyShown }) => !isOnlyShown);
  return [...new Set(canvases.map(({ part }) => part))].map((part) => {
    const own = canvases.filter((canvas) => canvas.part === part);
    const here = own.includes(room.canvas) ? room.canvas : own[0];
    // Choosing a label that has a phase of its own leads to a canvas that has it.
    const elsewhere = own.flatMap((canvas) => canvas.labels).filter(({ phase }) => phase !== null);
    const labels = distinct([...here.labels, ...elsewhere.filter(({ name }) => !labelOf(here, name))], "name");
    const commands = [
      ...here.groups.flatMap((group) => ofGroup(room, group)),
      ...labels.flatMap((label) => choosing(room, part, label, labels)),
      ...here.adders.map((adder) => adding(room, adder)),
      ...labels.flatMap((label) => [...enclosingWith(room, label, labels), ...keeping(room, label)]),
      ...resetting(room, labels),
      ...here.key_phases.flatMap((keyPhase) => ofKeyPhase(room, keyPhase)),
    ];
    const isOffered = (/** @type {Command} */ command) => () => room.canvas === here && command.isOffered?.() !== false;
    return [here.heading, commands.map((command) => ({ ...command, isOffered: isOffered(command) }))];
  });
}

/** @template Item @param {Item[]} items @param {keyof Item} key */
const distinct = (items, key) => [...new Map(items.map((item) => [item[key], item])).values()];

/** @param {Room} room @param {Group} group @returns {Command[]} */
function ofGroup(room, group) {
  const { title, labels: names, key, mend_key: mendKey } = group;
  const isPossible = () => room.canDraw;
  const isOn = () => isIn(room, room.canvas, room.place, group);
  const copy = () => {
    const taken = fromNeighbour(room.changes, room.canvas, room.place, names);
    room.choose(names[0]);
    room.change(taken?.changes ?? room.changes, startedFrom(title, taken?.from));
  };
  /** @type {Command} */
  const mending = {
    keys: [mendKey],
    label: `Mend the ${title} with clicks`,
    run() {
      room.choose(names[0]);
      room.update({ tool: "mend", remark: "" });
    },
    button: { slot: "mends", text: `Mend ${title}` },
    isOn: () => room.tool === "mend" && clickedGroup(room) === group,
    isPossible: () => !room.isLocked,
  };
  return [
    {
      keys: [key],
      label: `Take the ${title} in or out on this image`,
      run() {
        if (!isOn()) room.choose(names[0]);
        takeInOrOut(room, room.canvas, room.place, group);
      },
      button: { slot: "groups", text: `${title} in` },
      isOn,
      isPossible,
    },
    { keys: [`Shift+${key}`], label: `Copy the ${title} from the next slice`, run: copy, isPossible },
    ...(mendKey ? [mending] : []),
  ];
}

/** @param {Room} room @param {Adder} adder @returns {Command} */
function adding(room, adder) {
  const isOn = () => room.tool === "add" && room.adder?.title === adder.title;
  return {
    keys: [adder.key],
    label: adder.title,
    run() {
      if (room.playing) room.goTo({ phase: room.canvas.first_phase }, { playing: false });
      room.update({ tool: isOn() ? "drag" : "add", adder, remark: "" });
    },
    button: { slot: "mends", text: adder.title },
    isOn,
    isPossible: () => !room.isLocked && firstFree(room.derived(room.canvas), room.changes, adder) !== undefined,
  };
}

/** @param {Room} room @param {string} part @param {Label} label @param {Label[]} all @returns {Command[]} */
function choosing(room, part, label, all) {
  const { name, title, words, help, key, colour, then, seed } = label;
  if (all.some((other) => other.then === name || other.seed === name)) return [];
  return [
    {
      keys: key ? [key] : [],
      label: help || `Choose ${/\d$/.test(words) ? "" : "the "}${words}`,
      isListed: !label.spare,
      run: () => leadTo(room, part, name),
      button: { slot: "labels", text: title, colour },
      isOffered: () => room.hasButton(label),
      isOn: () => [name, then, seed].includes(room.label.name),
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

/** @param {Room} room @param {Label[]} labels @returns {Command[]} */
function resetting(room, labels) {
  const seeds = labels.map(({ seed }) => seed);
  // A ring that grows from a seed goes back to what the node makes of that.
  const automatic = labels.filter(({ name, seed, readers_own: isOwn }) => (!isOwn || seed) && !seeds.includes(name));
  if (automatic.length === 0) return [];
  const isWhole = labels.every((label) => automatic.includes(label) || label.spare || seeds.includes(label.name));
  const what = isWhole ? "image" : titlesOf(automatic);
  const names = automatic.map(({ name }) => name);
  return [
    {
      keys: ["A"],
      label: `Reset this ${isWhole ? what : `image's ${what}`} to automatic`,
      run() {
        const reset = asAutomatic(room.changes, room.canvas, room.place, names);
        room.change(reset, room.isNews(reset) ? `This ${what} is automatic again.` : "Nothing here is drawn by hand.");
      },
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
