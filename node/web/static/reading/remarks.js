// What there is to look at, each a link to its image, and the mends that the node offers with them.

import { fill, make, part, watcher } from "./dom.js";
import { goToNamed } from "./measuring.js";
import { takeSteps } from "./mending.js";

/** @import { Command } from "./commands.js" */
/** @import { Place, Room } from "./room.js" */
/** @import { Field, Remark } from "./types.js" */

const KEY = "O";

/** @param {Room} room */
const mayMend = (room) => !room.isLocked && room.isMeasured && room.hasScene;

/** That of the image on show, or else the first. One that sets a field is never on the key. @param {Room} room */
function onTheKey(room) {
  const { problems, cautions, reasons } = room.preview;
  // A fault may have a mend of its own on that key, and comes first.
  if (problems.length > 0) return undefined;
  const offers = [...cautions, ...reasons].filter(({ mend }) => mend && Object.keys(mend.sets).length === 0);
  return offers.find((each) => !room.showsEnds && room.isShowing(each)) ?? offers.at(0);
}

/** It shows the image, so that nothing is mended unseen. @param {Room} room @param {Remark | undefined} remark */
function takeMend(room, remark) {
  const [mend, canvas] = [remark?.mend, remark && room.canvasOf(remark)];
  if (!mend || !canvas || !mayMend(room)) return;
  if (mend.steps.length === 0) return room.enterAll(mend.sets);
  const places = mend.steps.map(({ phase, slice }) => ({ part: canvas.part, digest: canvas.digest, phase, slice }));
  if (!places.every((each) => room.isAmongEnds(each))) goToNamed(room, { ...remark, ...places[0] });
  takeSteps(room, canvas, mend.steps, `${mend.words}: done.`);
}

/** @param {Room} room @returns {Command} */
export const mendCommand = (room) => ({
  keys: [KEY],
  label: "Make the mend that a remark offers",
  run: () => takeMend(room, onTheKey(room)),
  isOffered: () => onTheKey(room) !== undefined,
  anywhere: true,
  once: true,
});

/** @param {Room} room */
export function showRemarks(room) {
  const hasChanged = watcher();
  /** @type {string[]} */ let remarked = [];
  room.onPaint(() => {
    if (!hasChanged(room.preview, room.isLocked, onTheKey(room))) return;
    const { problems, cautions, reasons } = room.preview;
    const elsewhere = problems.filter(({ field }) => !room.scene.fields.some((each) => isBeside(each, field)));
    fill(part("remarks"), [
      ...elsewhere.map((each) => rowOf(room, each, "bad")),
      ...[...cautions, ...reasons].map((each) => rowOf(room, each, "warn")),
    ]);
    // Remarks are at the top of the report, and a new one must not come unseen.
    const texts = [...problems, ...cautions, ...reasons].map(({ text }) => text);
    if (texts.some((text) => !remarked.includes(text))) part("reading").scrollTop = 0;
    remarked = texts;
  });
}

/** A field in the report shows its own problems. One that lies under an image may be out of sight. @param {Field} field @param {string | null | undefined} named */
const isBeside = ({ title, row, part }, named) => Boolean(title) && !part && row === named;

/** @param {Room} room @param {Remark} remark @param {string} tone */
function rowOf(room, remark, tone) {
  const goThere = (/** @type {MouseEvent} */ event) => {
    event.preventDefault();
    goToNamed(room, remark);
  };
  const href = `#${[remark.digest, remark.phase, remark.slice, remark.label].join("-")}`;
  const row = make("li", { className: `banner ${tone}` }, make("a", { href, onclick: goThere }, remark.text));
  if (!remark.mend || room.isLocked) return row;
  const key = remark === onTheKey(room) ? [make("kbd", { ariaHidden: "true" }, KEY)] : [];
  // Another remark's button may be under the pointer by the second half of a double click.
  const onclick = (/** @type {MouseEvent} */ { detail }) => detail <= 1 && takeMend(room, remark);
  row.append(make("button", { className: "mend", onclick }, remark.mend.words, ...key));
  return row;
}

/** Of the remarks that pass the test, the gravest kind: its class, its sign and its words. @param {Room} room @param {(remark: Remark) => boolean} test */
export function gravest({ preview: { problems, undecided, reasons, cautions } }, test) {
  const kinds = [
    { remarks: problems, tone: "bad", sign: "✕", words: "wrong" },
    { remarks: undecided, tone: "warn", sign: "?", words: "undecided" },
    { remarks: [...reasons, ...cautions], tone: "warn", sign: "!", words: "in doubt" },
  ];
  return kinds.find(({ remarks }) => remarks.some(test)) ?? { tone: "", sign: "", words: "" };
}

/** @param {Room} room @param {Place} place */
export function gravestAt(room, place) {
  const canvas = room.canvasOf(place);
  return gravest(
    room,
    (each) =>
      room.canvasOf(each) === canvas &&
      (each.slice ?? (each.part && canvas?.slices === 1 ? 1 : 0)) === place.slice &&
      (canvas?.key_phases.length === 1 || (each.phase ?? place.phase) === place.phase),
  );
}
