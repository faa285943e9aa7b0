// Mends a group with the node's help: by clicks that say "this is" or "this is not", and by taking it in or out.

import { drawnBy, holds, isAt, isOn, withDrawing } from "./annotations.js";
import { asRefusal } from "./api.js";
import { knownBefore, takenIn, takenOut } from "./groups.js";

/** @import { Spot } from "./annotations.js" */
/** @import { Outcome } from "./asking.js" */
/** @import { Room } from "./room.js" */
/** @import { Annotation, Answer, Canvas, Changes, Click, Group, Step } from "./types.js" */
/** @typedef {{ phase: number, slice: number }} Frame */

/** The node takes no more. */
const MOST_CLICKS = 20;
/** The clicks that led to each answer. An undo brings an earlier answer back, and so its clicks. @type {WeakMap<Annotation, Click[]>} */
const clicksBehind = new WeakMap();

/** @param {Canvas} canvas @param {Frame} frame @param {Group} group @returns {Spot} */
const spotOf = ({ part, digest }, { phase, slice }, { labels }) => ({ part, digest, phase, slice, labels });

/** @param {Canvas} canvas @param {string} title */
export const groupOf = (canvas, title) => /** @type {Group} */ (canvas.groups.find((each) => each.title === title));

/** The one that clicks would mend. @param {Room} room */
export const clickedGroup = ({ canvas, label }) =>
  canvas.groups.find(({ labels, mend_key: key }) => key && labels.includes(label.name));

/** @param {Room} room @param {Changes} changes @param {Canvas} canvas @param {Frame} frame @param {Group} group @param {Click[]} clicks @returns {Promise<Outcome>} */
async function answered(room, changes, canvas, { phase, slice }, { title }, clicks) {
  const gesture = { part: canvas.part, digest: canvas.digest, phase, slice, group: title, clicks };
  /** @type {Answer} */
  const { annotations, words } = await room.api.json("/gesture", "POST", { changes, gesture });
  /** @type {(draft: Changes, each: Annotation) => Changes} */
  const withOne = (draft, each) => withDrawing(draft, room.derived(canvas), each, { [each.label]: each.paths ?? null });
  return { edit: (draft) => annotations.reduce(withOne, draft), remark: words };
}

/** On the frame that is showing. @param {Room} room @param {Group} group @param {Click} click */
export function mendByClick(room, group, click) {
  const { canvas, place } = room;
  const spot = spotOf(canvas, place, group);
  room.asking.add({
    spots: [spot],
    click,
    async work(changes) {
      const earlier = drawnBy(changes, spot).map((each) => clicksBehind.get(each));
      const clicks = [...((earlier.every(Boolean) && earlier[0]) || []), click].slice(-MOST_CLICKS);
      const { edit, remark } = await answered(room, changes, canvas, place, group, clicks);
      const remembering = (/** @type {Changes} */ draft) => {
        const edited = edit(draft);
        for (const each of drawnBy(edited, spot)) clicksBehind.set(each, clicks);
        return edited;
      };
      return { edit: remembering, remark: room.isShowing(place) ? remark : `On slice ${place.slice}: ${remark}` };
    },
  });
}

/** @param {Room} room @param {Canvas} canvas @param {Frame} frame @param {Group} group */
const takingIn = (room, canvas, frame, group) =>
  room.asking.pending.find(
    ({ spots: [spot], click }) =>
      !click && isOn(spot, canvas) && isAt(spot, frame) && spot.labels[0] === group.labels[0],
  );

/** Or is on its way in. @param {Room} room @param {Canvas} canvas @param {Frame} frame @param {Group} group */
export const isIn = (room, canvas, frame, group) =>
  holds(room.drawingAt(canvas, frame), group.labels) || takingIn(room, canvas, frame, group) !== undefined;

/** @param {Room} room @param {Canvas} canvas @param {Frame} frame @param {Group} group */
export function takeInOrOut(room, canvas, frame, group) {
  const [asked, { phase, slice }] = [takingIn(room, canvas, frame, group), frame];
  if (asked) return room.asking.drop(asked, `The ${group.title} stays out.`);
  takeSteps(room, canvas, [{ phase, slice, group: group.title, take_in: !isIn(room, canvas, frame, group) }]);
}

/** All are one step of undo. @param {Room} room @param {Canvas} canvas @param {Step[]} steps @param {string} [remark] */
export function takeSteps(room, canvas, steps, remark) {
  const due = steps.filter((step) => step.take_in !== isIn(room, canvas, step, groupOf(canvas, step.group)));
  /** @type {(outcomes: Outcome[]) => Outcome} */
  const joined = (outcomes) => ({
    edit: (changes) => outcomes.reduce((draft, { edit }) => edit(draft), changes),
    remark: remark ?? outcomes.map((each) => each.remark).join(" "),
  });
  if (!due.some((step) => needsNode(canvas, step))) {
    const whole = joined(due.map((step) => withoutNode(room.changes, canvas, step)));
    return room.change(whole.edit(room.changes), whole.remark);
  }
  room.asking.add({
    spots: due.map((step) => spotOf(canvas, step, groupOf(canvas, step.group))),
    async work(changes) {
      /** @type {Outcome[]} */ const outcomes = [];
      for (const step of due) outcomes.push(await taken(room, joined(outcomes).edit(changes), canvas, step));
      return joined(outcomes);
    },
  });
}

/** @param {Canvas} canvas @param {Step} step */
function needsNode(canvas, step) {
  const { labels, mend_key: key } = groupOf(canvas, step.group);
  return step.take_in && key !== "" && !knownBefore({}, canvas, step, labels);
}

/** Where the node has no answer, the page's own start is better than none. @param {Room} room @param {Changes} changes @param {Canvas} canvas @param {Step} step */
async function taken(room, changes, canvas, step) {
  try {
    if (needsNode(canvas, step)) return await answered(room, changes, canvas, step, groupOf(canvas, step.group), []);
  } catch (error) {
    asRefusal(error);
  }
  return withoutNode(changes, canvas, step);
}

/** @param {Changes} changes @param {Canvas} canvas @param {Step} step @returns {Outcome} */
function withoutNode(changes, canvas, step) {
  const { title, labels } = groupOf(canvas, step.group);
  if (!step.take_in)
    return {
      edit: (draft) => takenOut(draft, canvas, step, labels),
      remark: `Took the ${title} out of ${canvas.slices > 1 ? `slice ${step.slice}` : "this image"}.`,
    };
  const edit = (/** @type {Changes} */ draft) => takenIn(draft, canvas, step, labels)?.changes ?? draft;
  return { edit, remark: startedFrom(title, takenIn(changes, canvas, step, labels)?.from) };
}

/** @param {string} title @param {string | undefined} from */
export const startedFrom = (title, from) =>
  from ? `Took the ${title} in, ${from}.` : `No other slice has the ${title}. Draw it.`;
