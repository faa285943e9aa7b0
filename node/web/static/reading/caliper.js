// The caliper: its gesture, its lines on the large image, and the list in which a distance is named.

import { isAt } from "./annotations.js";
import { distancesIn, endsOf, inWords, withDistance, withoutDistance } from "./distances.js";
import { make, part, watcher } from "./dom.js";
import { toolCommand } from "./drawing_commands.js";
import { distance } from "./geometry.js";
import { pathOf } from "./paint.js";

/** @import { Command } from "./commands.js" */
/** @import { Gesture } from "./gestures.js" */
/** @import { Brush } from "./paint.js" */
/** @import { Room } from "./room.js" */
/** @import { Annotation, Caliper, Point } from "./types.js" */

const COLOUR = "#7dffb0";
const GRAB_PIXELS = 9;
const SHORTEST_MM = 1;
/** The node takes 64, and a name may get a number. */
const LONGEST_NAME = 60;

/** @param {Room} room */
const distancesOf = ({ scene, changes }) => (scene.caliper ? distancesIn(scene.caliper, changes) : []);

/** @param {Room} room */
const onShow = (room) =>
  distancesOf(room).filter((each) => each.digest === room.canvas.digest && isAt(each, room.place));

/** @param {Room} room @param {Caliper} caliper @param {Annotation} gone */
const remove = (room, caliper, gone) =>
  room.change(withoutDistance(caliper, room.changes, gone), "Took the distance out.");

/** @param {Room} room @returns {Command[]} */
export function caliperCommands(room) {
  const { caliper } = room.scene;
  if (!caliper?.digests.includes(room.canvas.digest)) return [];
  const name = () => part("distances").querySelector("input:placeholder-shown");
  return [
    {
      ...toolCommand(room, "caliper", "I", "Measure a distance"),
      button: { slot: "image", text: "Caliper", bare: true },
      isPossible: () => !room.isLocked,
    },
    {
      keys: ["Delete", "Backspace"],
      label: "With the caliper, remove this image's last distance",
      run: () => remove(room, caliper, onShow(room).toReversed()[0]),
      isOffered: () => room.tool === "caliper",
      isPossible: () => !room.isLocked && onShow(room).length > 0,
    },
    {
      keys: ["Shift+I"],
      label: "Name a distance, to put it in the report",
      run: () => /** @type {HTMLElement | null} */ (name())?.focus(),
    },
  ];
}

/** A press on an end moves that end. @param {Room} room @param {Point} start @param {number} scale @returns {Gesture | null} */
export function measuring(room, start, scale) {
  const [{ caliper }, { canvas, place }] = [room.scene, room];
  if (!caliper?.digests.includes(canvas.digest) || room.isLocked || room.playing || !room.hasScene) return null;
  const isHeld = (/** @type {Point} */ end) => distance(end, start) * scale < GRAB_PIXELS;
  const before = onShow(room).find((each) => endsOf(each).some(isHeld));
  const [width, height] = [canvas.columns * canvas.pixel_mm[1], canvas.rows * canvas.pixel_mm[0]];
  /** @type {(point: Point) => Point} */
  const inImage = ([x, y]) => [Math.min(Math.max(x, 0), width - 0.01), Math.min(Math.max(y, 0), height - 0.01)];
  const fixed = before ? endsOf(before).toSorted((a, b) => distance(b, start) - distance(a, start))[0] : inImage(start);
  /** @type {[Point, Point]} */
  const ends = [fixed, fixed];
  room.showsOutlines = true;
  return {
    move(point) {
      ends[1] = inImage(point);
    },
    paint: (brush) => paintDistance(brush, ends, ""),
    end() {
      if (distance(...ends) < SHORTEST_MM) return room.update({ remark: "Drag from one end to the other." });
      const made = { part: caliper.part, digest: canvas.digest, phase: place.phase, slice: place.slice };
      const label = before?.label ?? "";
      const remark = label ? "" : "Name it (Shift+I) to put it in the report.";
      room.change(withDistance(caliper, room.changes, { ...made, label, paths: [ends] }, before), remark);
    },
  };
}

/** @param {Brush} brush @param {[Point, Point]} ends @param {string} name */
function paintDistance(brush, ends, name) {
  brush.stroke(pathOf([ends], false), COLOUR, 1.4);
  brush.dots(ends, COLOUR, 1.4);
  const [x, y] = ends[0][1] < ends[1][1] ? ends[0] : ends[1];
  brush.words([x, y - 14 / brush.scale], `${name} ${inWords(ends)}`.trim(), COLOUR);
}

/** @param {Room} room @param {Brush} brush */
export function paintDistances(room, brush) {
  for (const each of onShow(room)) paintDistance(brush, endsOf(each), each.label);
}

/** Lists them all, on whichever image they are. @param {Room} room */
export function showDistances(room) {
  const hasChanged = watcher();
  room.onPaint(() => {
    const [{ caliper }, distances] = [room.scene, distancesOf(room)];
    const isTyping = part("distances").contains(document.activeElement) && document.activeElement?.matches("input");
    if (caliper && !isTyping && hasChanged(room.isLocked, ...distances))
      part("distances").replaceChildren(...distances.map((each) => rowOf(room, caliper, each)));
  });
}

/** @param {Room} room @param {Caliper} caliper @param {Annotation} first */
function rowOf(room, caliper, first) {
  const [length, disabled] = [inWords(endsOf(first)), room.isLocked];
  // The row outlives a new name, while the reader is typing in this one or another.
  let own = first;
  const name = document.createElement("input");
  Object.assign(name, { type: "text", value: own.label, maxLength: LONGEST_NAME, disabled });
  Object.assign(name, { placeholder: "Name, for the report", ariaLabel: `Name of the distance of ${length}` });
  name.addEventListener("input", () => room.update({ uncommitted: "The distance's name" }));
  name.addEventListener("blur", () => {
    room.update({ uncommitted: "" });
    if (name.value === own.label) return;
    room.change(withDistance(caliper, room.changes, { ...own, label: name.value }, own));
    own = room.changes.annotations?.at(-1) ?? own;
  });
  const show = () => {
    room.playing = false;
    room.goTo(own);
  };
  return make(
    "li",
    {},
    name,
    make("button", { title: "Show it", onclick: show }, length),
    make(
      "button",
      { ariaLabel: `Remove the distance of ${length}`, onclick: () => remove(room, caliper, own), disabled },
      "✕",
    ),
  );
}
