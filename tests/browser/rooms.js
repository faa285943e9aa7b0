// A real room, without a page.

import { Room } from "../../node/web/static/reading/room.js";

globalThis.requestAnimationFrame = () => {};

export const annotation = ({ part, digest }, slice, label, paths, phase = 1) => ({
  part,
  digest,
  phase,
  slice,
  label,
  paths,
});

export const canvasWith = (digest, labels, more = {}) => ({
  ...{ part: digest, digest, name: digest, phases: 3, slices: 1, first_phase: 1, first_slice: 1, copies_from: 1 },
  ...{ focus: { x: [0, 100], y: [0, 100] }, key_phases: [{ phase: 1 }], groups: [], companions: [] },
  ...{ automatic: [], mended: [], guesses: [], labels: labels.map((label) => ({ shape: "ring", ...label })) },
  ...more,
});

export function roomWith(canvases, api = {}) {
  const opening = { standing: {}, state: { replaced_by: null, sent: null } };
  return new Room(api, 1, true, opening, {}, { overlays: [], undecided: [], ends: null }, { canvases, fields: [] });
}
