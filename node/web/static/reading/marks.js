// What the node points out on a canvas's key phase, and the reader's verdict on each mark that is a finding.

import { fill, make, part } from "./dom.js";
import { pathOf } from "./paint.js";
import { verdictOn, withVerdict } from "./verdicts.js";
import { leftOut } from "./words.js";

/** @import { Command } from "./commands.js" */
/** @import { Brush } from "./paint.js" */
/** @import { Room } from "./room.js" */
/** @import { Canvas, Mark } from "./types.js" */
/** @import { Lists } from "./verdicts.js" */

const SIGNS = { accepted: "✓", rejected: "✕", undecided: "?" };

/** @param {Canvas} canvas */
const findingsOn = (canvas) => canvas.marks.filter(({ finding }) => finding);

/** As this draft has them, or else as they stand. @param {Room} room @returns {Lists} */
function listsOf({ changes, opening, scene }) {
  const [own, standing] = /** @type {Partial<Lists>[]} */ ([changes, opening.standing]);
  return {
    accepted: own.accepted ?? standing.accepted ?? [],
    left_out: leftOut(changes, scene),
  };
}

/** A sign for each finding. @param {Room} room @param {Canvas} canvas */
export const signsFor = (room, canvas) =>
  findingsOn(canvas)
    .map((mark) => SIGNS[verdictIn(room, mark)])
    .join("");

/** @param {Room} room @param {Canvas} canvas */
const undecidedOn = (room, canvas) => findingsOn(canvas).find((mark) => verdictIn(room, mark) === "undecided");

/** The one that the keys decide. @param {Room} room */
const inQuestion = (room) => undecidedOn(room, room.canvas);

/** @param {Room} room @param {Canvas} canvas */
function showKeyPhase(room, { part, digest, first_phase: phase }) {
  room.playing = false;
  room.goTo({ part, digest, phase });
}

/** The mark that a finding stands for, if any. @param {Room} room @param {string} finding */
export const markOf = (room, finding) =>
  room.scene.canvases.flatMap(findingsOn).find((mark) => mark.finding === finding);

/** @param {Room} room @param {Mark} mark */
export const verdictIn = (room, mark) => verdictOn(mark, listsOf(room));

/** It shows the mark, so that none is decided unseen. @param {Room} room @param {Mark} mark @param {boolean} accept */
export function decide(room, mark, accept) {
  const isItsOwn = (/** @type {Canvas} */ canvas) => canvas.marks.some(({ finding }) => finding === mark.finding);
  showKeyPhase(room, room.scene.canvases.find(isItsOwn) ?? room.canvas);
  const remark = `${mark.text} is ${accept ? "in" : "not in"} the report.`;
  room.change({ ...room.changes, ...withVerdict(mark, listsOf(room), accept) }, remark);
}

/** @param {Room} room @returns {Command[]} */
export function markCommands(room) {
  const { canvases } = room.scene;
  if (canvases.flatMap(findingsOn).length === 0) return [];
  /** @type {(key: string, verb: string, accept: boolean) => Command} */
  const verdict = (key, verb, accept) => ({
    keys: [key],
    label: `${verb} the candidate in question`,
    run(_, event) {
      const mark = inQuestion(room);
      // A key that is held down must not decide the next one too.
      if (mark && !(event instanceof KeyboardEvent && event.repeat)) decide(room, mark, accept);
    },
    isPossible: () => !room.isLocked,
  });
  const next = () => {
    const here = canvases.indexOf(room.canvas) + 1;
    return [...canvases.slice(here), ...canvases.slice(0, here)].find((canvas) => undecidedOn(room, canvas));
  };
  return [
    verdict("J", "Accept", true),
    verdict("X", "Reject", false),
    {
      keys: ["N"],
      label: "Go to the next candidate that is undecided",
      run: () => showKeyPhase(room, next() ?? room.canvas),
      button: { slot: "canvases", text: "Next candidate" },
      isPossible: () => next() !== undefined,
    },
  ];
}

/** @param {Room} room @param {Brush} brush @param {boolean} isLarge */
export function paintMarks(room, brush, isLarge) {
  for (const mark of isLarge ? brush.canvas.marks : findingsOn(brush.canvas)) {
    const verdict = mark.finding ? verdictIn(room, mark) : null;
    const colour = verdict === "rejected" ? "#a0a0a0" : mark.colour;
    const width = !verdict ? 0.7 : mark === inQuestion(room) ? 2.5 : 1.5;
    brush.stroke(pathOf([mark.outline]), colour, width, verdict && verdict !== "accepted" ? [5, 4] : []);
    if (!isLarge) continue;
    const top = Math.min(...mark.outline.map(([, y]) => y));
    if (verdict) brush.words([mark.at[0], top - 12 / brush.scale], `${mark.text} ${SIGNS[verdict]}`, colour);
    else brush.words(mark.at, mark.text, colour);
  }
}

/** Lists the findings of the canvas that is showing. @param {Room} room */
export function showMarks(room) {
  /** @param {Mark} mark */
  const row = (mark) => {
    const [verdict, isAsked] = [verdictIn(room, mark), mark === inQuestion(room)];
    /** @type {(text: string, key: string, accept: boolean) => HTMLElement} */
    const button = (text, key, accept) => {
      const ariaPressed = String(verdict === (accept ? "accepted" : "rejected"));
      const own = { ariaLabel: `${text} ${mark.text}`, ariaPressed, disabled: room.isLocked };
      const shortcut = isAsked ? [make("kbd", { ariaHidden: "true" }, key)] : [];
      return make("button", { ...own, onclick: () => decide(room, mark, accept) }, text, ...shortcut);
    };
    const buttons = make("div", {}, button("Accept", "J", true), button("Reject", "X", false));
    return make(
      "li",
      { id: `verdict-${mark.finding}`, className: `tools ${verdict}` },
      make("span", {}, mark.sentence),
      buttons,
    );
  };
  room.onPaint(() => fill(part("marks"), findingsOn(room.canvas).map(row)));
}
