// The words over the large image.

import { labelOf } from "./annotations.js";
import { fill, make, part, say, withSwatch } from "./dom.js";
import { toolHint } from "./pointer.js";
import { openProposals } from "./proposals.js";
import { isReadInMotion } from "./tabs.js";

/** @import { Room } from "./room.js" */

/** @param {Room} room */
export function showCaptions(room) {
  room.onPaint(() => {
    say(part("place"), placeInWords(room));
    fill(part("areas"), sizes(room));
    const here = room.preview.problems.find((each) => room.isShowing(each));
    say(part("fault-text"), here?.text ?? "");
    part("fault").hidden = !here;
    say(part("remark"), room.remark || hint(room));
  });
}

/** @param {Room} room */
function placeInWords({ canvas, place, scene, playing, keyPhase }) {
  const name = keyPhase?.name && !playing ? `${keyPhase.name}, ` : "";
  const moment = `${name}${canvas.has_clip ? "frame" : "phase"} ${place.phase} of ${canvas.phases}`;
  const parts = [
    (canvas !== scene.canvases[0] || canvas.slices === 1 || canvas.title !== canvas.name) && canvas.title,
    canvas.slices > 1 && `Slice ${place.slice} of ${canvas.slices}`,
    canvas.phases > 1 && (playing && !canvas.has_clip ? "playing" : moment),
  ];
  return parts.filter(Boolean).join(" · ");
}

/** Where any phase can be drawn on, those of all phases, so that they can be compared. @param {Room} room */
function sizes(room) {
  const { canvas, place, playing } = room;
  const onSlice = room.overlayOf(canvas)?.sizes.filter(({ slice }) => slice === place.slice) ?? [];
  const shown = onSlice.filter(({ phase }) => !canvas.only_key_phases || (phase === place.phase && !playing));
  return shown.map(({ key, label, name, text, aside, counts }) => {
    const size = counts ? make("b", { id: key }, text) : make("span", { className: "was" }, text);
    const line = make("li", {}, `${name} `, size, make("span", { className: "was" }, aside && ` ${aside}`));
    return withSwatch(line, labelOf(canvas, label)?.colour);
  });
}

/** @param {Room} room */
function hint(room) {
  const { canvas, label, tool } = room;
  if (!room.hasScene)
    return room.isMeasured ? "These are the contours from before your last choice." : "The networks are contouring…";
  if (room.playing && canvas.phases > 1)
    return isReadInMotion(canvas) && !room.isLocked ? "Space stops it, and so does a press on it." : "";
  if (tool === "caliper") return toolHint(room);
  if (room.showsTracking && canvas.tracked_for)
    return "Press Space. Each dot should keep to its own piece of the wall.";
  if (canvas.has_clip && !room.keyPhase) return "This frame is compressed. Press E for the key frame, which is exact.";
  if (!room.isOnDrawnPhase)
    return `This phase is not measured. Press E for ${canvas.key_phases.map(({ name }) => name).join(" or ") || "one that is"}.`;
  if (!room.showsOutlines) return "The contours are hidden.";
  if (room.isLocked || canvas.read_only) return "";
  const fault = !label.readers_own && room.overlayOf(canvas)?.fault;
  if (fault) return `${fault} ${label.hints.fault}`;
  const proposal = openProposals(room, canvas).find((each) => room.isShowing(each));
  if (proposal && !room.firstClick && (tool !== "click" || label.name === proposal.label))
    return `The dashed ${labelOf(canvas, proposal.label)?.words} does not count yet. Press J to accept it, and then mend it if need be.`;
  return toolHint(room);
}
