// The motion that the node has followed, on the cine. It is fetched only while it is shown, and again after each edit.

import { isOn } from "./annotations.js";
import { asRefusal } from "./api.js";
import { fill, make, part, watcher } from "./dom.js";
import { GraphFigure } from "./graphs.js";
import { pathOf } from "./paint.js";
import { paintSectors } from "./sectors.js";

/** @import { Command } from "./commands.js" */
/** @import { Brush } from "./paint.js" */
/** @import { Room } from "./room.js" */
/** @import { Canvas, Changes, Tracking } from "./types.js" */

const COLOURS = { counts: "#2fd6a3", leftOut: "#ff8a80" };

/** None of an earlier draft's is ever shown. @param {Room} room */
const trackingOf = ({ showsTracking, tracked, changes }) =>
  showsTracking && tracked?.of === changes ? tracked.tracking : null;

/** @param {Room} room @param {Canvas} canvas @param {number} slice */
export function trackAt(room, canvas, slice) {
  const tracking = trackingOf(room);
  return tracking && isOn(tracking, canvas) ? tracking.tracks.find((each) => each.slice === slice) : undefined;
}

/** @param {Room} room @returns {Command[]} */
export function trackingCommands(room) {
  const canvas = room.scene.canvases.find(({ tracked_for: name }) => name);
  if (!canvas) return [];
  const run = () => room.update({ showsTracking: !room.showsTracking });
  const label = `Show or hide the tracking for ${canvas.tracked_for.toLowerCase()}`;
  const button = { slot: "cycle", text: canvas.tracked_for };
  return [{ keys: ["G"], label, run, button, isOn: () => room.showsTracking }];
}

/** @param {Room} room @param {Brush} brush */
export function paintTrack(room, brush) {
  const track = trackAt(room, room.canvas, room.place.slice);
  const lines = track?.lines[room.place.phase - 1];
  if (!track || !lines) return;
  const colour = track.counts ? COLOURS.counts : COLOURS.leftOut;
  const spokes = lines[0].map((_, index) => lines.map((line) => line[index]));
  brush.stroke(pathOf(spokes, false), colour, 1);
  brush.dots([...lines[0], ...lines[lines.length - 1]], colour, 1.1);
}

/** @param {Room} room */
export function showTracking(room) {
  /** @type {Changes | null} */ let askedFor = null;
  room.onUpdate(async () => {
    const { changes } = room;
    if (!room.showsTracking) askedFor = null;
    if (!room.showsTracking || !room.isMeasured || [askedFor, room.tracked?.of].includes(changes)) return;
    askedFor = changes;
    const tracking = await fetched(room, changes);
    if (room.changes === changes) room.update({ tracked: { of: changes, tracking } });
    else askedFor = null;
  });

  const hasChanged = watcher();
  const words = make("div", {});
  /** @type {(() => void)[]} */ let painters = [];
  room.onPaint(() => {
    part("tracking").hidden = !room.showsTracking;
    if (!room.showsTracking) return;
    const tracking = trackingOf(room);
    if (hasChanged(tracking)) {
      const figures = tracking ? figuresOf(room, tracking) : [];
      painters = figures.map(({ paint }) => paint);
      part("tracking").replaceChildren(...figures.map(({ figure }) => figure), words);
    }
    fill(words, tracking ? wordsOn(room, tracking) : [make("p", {}, "Tracking…")]);
    for (const paint of painters) paint();
  });
}

/** @param {Room} room @param {Changes} changes @returns {Promise<Tracking>} */
async function fetched(room, changes) {
  try {
    return await room.api.json("/tracking", "POST", { changes });
  } catch (error) {
    return {
      part: "",
      digest: "",
      tracks: [],
      graphs: [],
      sectors: [],
      sectors_title: "",
      note: asRefusal(error).message,
    };
  }
}

/** @param {Room} room @param {Tracking} tracking */
function figuresOf(room, { graphs, sectors, sectors_title: title }) {
  const figures = graphs.map((graph) => {
    const drawn = new GraphFigure(room);
    return { figure: drawn.element, paint: () => drawn.show(graph) };
  });
  if (sectors.length === 0) return figures;
  const [sheet, needsPaint] = [make("canvas", {}), watcher()];
  const figure = make("figure", { className: "round" }, make("figcaption", {}, title), sheet);
  figure.title = sectors.map(({ name, text }) => `${name}: ${text}`).join("\n");
  const paint = () => {
    if (needsPaint(sheet.clientWidth, sheet.clientHeight)) paintSectors(sheet, sectors);
  };
  return [...figures, { figure, paint }];
}

/** @param {Room} room @param {Tracking} tracking */
function wordsOn(room, { tracks, note, part, digest }) {
  const here = trackAt(room, room.canvas, room.place.slice);
  const slices = tracks.map(({ slice, counts, text }) => {
    const onclick = () => room.goTo({ part, digest, slice });
    const own = { className: counts ? "" : "out", ariaLabel: text, title: text, onclick };
    return make("button", { ...own, ariaPressed: String(here?.slice === slice) }, String(slice));
  });
  const list = slices.length > 0 ? [make("p", { className: "tools" }, "Slices", ...slices)] : [];
  return [...list, make("p", {}, [here?.text, note].filter(Boolean).join(" "))];
}
