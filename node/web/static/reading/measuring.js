// Keeps the preview in step with the changes. One request is out at a time, and the next takes whatever is newest.

import { isOn, labelOf } from "./annotations.js";
import { asRefusal, pause } from "./api.js";

/** @import { Named, Room } from "./room.js" */
/** @import { Preview, Scene } from "./types.js" */

const RETRY_MS = 2000;

/** @param {Room} room */
export function keepMeasured(room) {
  let isAsking = false;
  room.onUpdate(async () => {
    if (isAsking) return;
    isAsking = true;
    while (isDue(room) && room.trouble?.status !== 404) await measure(room);
    isAsking = false;
  });
}

/** An answer that is on its way will change the draft again, and should not wait behind its numbers. @param {Room} room */
const isDue = ({ previewed, changes, asking }) => previewed !== changes && asking.pending.length === 0;

/** Stands in for the preview of a draft that the node would not take. @param {string} text @returns {Preview} */
export const refused = (text) => ({
  digest: "",
  problems: [{ text, part: null, digest: null, phase: null, slice: null, field: null }],
  uncontoured: true,
  ...{ cautions: [], undecided: [], reasons: [], changes: [], numbers: [], further_numbers: [], overlays: [] },
  ...{ scene: null, spelt_out: null, report: null, earlier_study: null, conclusion: null, incomplete: false },
  ...{ offered: [], start: "", contradictions: [], bullseyes: [], trend: null, ends: null },
});

/** @param {Room} room */
async function measure(room) {
  const { changes } = room;
  /** @type {Preview} */
  let preview;
  try {
    preview = await room.api.json("/preview", "POST", { changes, known_scene: room.scene.key });
  } catch (error) {
    const refusal = asRefusal(error);
    if (![400, 409, 413].includes(refusal.status)) {
      room.update({ trouble: refusal });
      return pause(RETRY_MS);
    }
    preview = refused(refusal.message);
  }
  if (preview.scene) showScene(room, preview.scene);
  const previewed = preview.spelt_out ?? changes;
  if (room.changes === changes) room.changes = previewed;
  room.update({
    preview,
    previewed,
    showsEnds: room.showsEnds && preview.ends !== null,
    sceneFor: preview.uncontoured ? room.sceneFor : previewed,
  });
}

/** Goes to what is new in it: other images, or another key phase. @param {Room} room @param {Scene} scene */
function showScene(room, scene) {
  const before = room.scene.canvases;
  room.scene = scene;
  for (const canvas of scene.canvases) {
    const { part, digest } = canvas;
    const known = before.find((each) => isOn(each, canvas))?.key_phases.map(({ phase }) => phase);
    const replaces = before.some((each) => each.part === part && !room.canvasOf(each));
    if (!known && replaces && !canvas.only_beside) return showFirst(room, { part, digest });
    const fresh = canvas.key_phases.find(({ phase, field }) => field && known && !known.includes(phase));
    if (fresh) return room.goTo({ part, digest, phase: fresh.phase });
  }
  if (!room.canvasOf(room.place)) showFirst(room, {});
}

/** What is not named is where the canvas opens. @param {Room} room @param {Named} named */
export function goToNamed(room, named) {
  const canvas = room.canvasOf(named);
  if (!canvas) return goToNamed(room, {});
  const { part, digest, first_phase: phase, first_slice: slice } = canvas;
  room.playing = false;
  room.goTo({ part, digest, phase: named.phase ?? phase, slice: named.slice ?? slice });
  if (named.label && labelOf(canvas, named.label)) room.choose(named.label);
}

/** @param {Room} room @param {Named} named */
export function showFirst(room, named) {
  goToNamed(room, named);
  room.fit();
  room.resetWindow();
}
