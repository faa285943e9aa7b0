// The image beside the large one, and what the pointer is over in either.

import { phaseAt, player } from "./clock.js";
import { byId, make, part, say, watcher } from "./dom.js";
import { Legend } from "./legend.js";
import { Lens, pathOf } from "./paint.js";

/** @import { Frame, Frames } from "./frames.js" */
/** @import { Brush } from "./paint.js" */
/** @import { Room } from "./room.js" */
/** @import { Canvas, Companion, Point } from "./types.js" */
/** @typedef {{ companion: Companion, canvas: Canvas, at: Frame, transform: DOMMatrix }} Beside */

/** A drag of this many pixels doubles or halves the window, or shifts it by its width. */
const WINDOW_PIXELS = 200;
const CROSS_PIXELS = [3, 9];

/** @param {Room} room @param {Frames} frames */
export function showCompanion(room, frames) {
  const [image, pane, legend] = [byId("image", HTMLCanvasElement), new Pane(room, frames), new Legend("legend")];
  // Under the stage's captions and buttons.
  image.after(legend.element, pane.element, pane.choices);
  /** The image may be zoomed or changed under a pointer that rests. @type {{ element: HTMLCanvasElement, event: PointerEvent } | null} */
  let over = null;
  for (const element of [image, pane.image]) {
    for (const kind of /** @type {const} */ (["pointermove", "pointerleave"])) {
      element.addEventListener(kind, (event) => {
        over = kind === "pointermove" ? { element, event } : null;
        room.update();
      });
    }
  }
  room.onPaint(() => {
    const { canvas, place } = room;
    const pointer = over && new Lens(over.element, room.viewport).pointOf(over.event);
    legend.show(canvas.scale, room.window, canvas.scale && pointer && frames.valueAt(canvas, place, pointer));
    pane.show(pointer);
  });
}

class Pane {
  image = make("canvas", { id: "companion-image", title: "Drag to set its window. A double click resets it." });
  #legend = new Legend("companion-legend");
  choices = make("div", { id: "companions", role: "group", ariaLabel: "Beside the image" });
  #note = make("p", {});
  element = make("div", { id: "companion" }, this.image, this.#legend.element, this.#note);
  /** By part, the title of the one that the reader chose, or null for none. @type {Map<string, string | null>} */ #chosen =
    new Map();
  /** @type {Point | null} */ #pointer = null;
  /** How long it has played through its own phases. */ #playedMs = 0;
  #hasOtherChoices = watcher();
  #needsPaint = watcher();
  #play = player((ms) => {
    this.#playedMs = ms;
    this.#paint();
  });

  /** @param {Room} room @param {Frames} frames */
  constructor(room, frames) {
    this.room = room;
    this.frames = frames;
    const { image } = this;
    image.addEventListener("pointerdown", (event) => this.#setWindow(event));
    image.addEventListener("dblclick", () => this.#beside && frames.windows.set(this.#beside.canvas));
    image.addEventListener("contextmenu", (event) => event.preventDefault());
    image.addEventListener("wheel", (event) => this.#passOn(event), { passive: false });
    new ResizeObserver(() => room.update()).observe(image);
  }

  get #offered() {
    return this.room.canvas.companions.filter((each) => this.room.canvasOf(each));
  }

  /** @returns {Companion | undefined} */
  get #companion() {
    const [offered, chosen] = [this.#offered, this.#chosen.get(this.room.canvas.part)];
    return chosen === null ? undefined : (offered.find(({ title }) => title === chosen) ?? offered[0]);
  }

  /** Null where it has no slice at this level. @returns {Beside | null} */
  get #beside() {
    const [{ room }, companion] = [this, this.#companion];
    const [canvas, level] = [companion && room.canvasOf(companion), companion?.levels[room.place.slice - 1]];
    if (!companion || !canvas || !level) return null;
    const inStep = Math.floor(((room.place.phase - 1) * canvas.phases) / room.canvas.phases) + 1;
    const phase = companion.phase === null ? inStep : phaseAt(canvas, this.#playedMs, companion.phase);
    return { companion, canvas, at: { phase, slice: level.slice }, transform: new DOMMatrix(level.transform) };
  }

  /** The wheel does what it would at the same place of the large image. @param {WheelEvent} event */
  #passOn(event) {
    event.preventDefault();
    const { deltaX, deltaY, deltaMode, ctrlKey, metaKey, shiftKey, clientX, clientY } = event;
    const apart = this.image.getBoundingClientRect().left - part("image").getBoundingClientRect().left;
    const same = { deltaX, deltaY, deltaMode, ctrlKey, metaKey, shiftKey, clientX: clientX - apart, clientY };
    part("image").dispatchEvent(new WheelEvent("wheel", same));
  }

  /** @param {PointerEvent} press */
  #setWindow(press) {
    const [{ image, frames }, canvas] = [this, this.#beside?.canvas];
    // The large image keeps the keys.
    press.preventDefault();
    part("image").focus();
    if (!canvas) return;
    const { black, white } = frames.windows.of(canvas);
    image.setPointerCapture(press.pointerId);
    image.onpointermove = ({ clientX, clientY }) => {
      const half = ((white - black) / 2) * 2 ** ((clientX - press.clientX) / WINDOW_PIXELS);
      const level = (black + white) / 2 + ((white - black) * (clientY - press.clientY)) / WINDOW_PIXELS;
      frames.windows.set(canvas, { black: level - half, white: level + half });
    };
    image.onlostpointercapture = () => {
      image.onpointermove = null;
    };
  }

  /** @param {Point | null} pointer */
  show(pointer) {
    const [{ room }, companion] = [this, this.#companion];
    this.#pointer = pointer;
    this.element.hidden = !companion;
    part("stage").classList.toggle("paired", companion !== undefined);
    const playsAlone = room.playing && typeof companion?.phase === "number";
    if (!playsAlone) this.#playedMs = 0;
    this.#play(playsAlone);
    if (this.#hasOtherChoices(room.canvas, companion)) this.choices.replaceChildren(...this.#buttons(companion));
    if (companion) this.#paint();
  }

  /** @param {Companion | undefined} shown */
  #buttons(shown) {
    const { room } = this;
    return this.#offered.map(({ title }) => {
      const isShown = title === shown?.title;
      const onclick = () => {
        this.#chosen.set(room.canvas.part, isShown ? null : title);
        room.update();
      };
      const tip = isShown ? "Put it away, for a larger image" : "Show it beside the image";
      return make("button", { ariaPressed: String(isShown), title: tip, onclick }, title);
    });
  }

  #paint() {
    const [{ room, frames, image }, beside, pointer] = [this, this.#beside, this.#pointer];
    say(this.#note, beside ? "" : "It has no image at this level.");
    if (!beside) {
      this.#legend.element.hidden = true;
      if (this.#needsPaint(null)) image.getContext("2d")?.reset();
      return;
    }
    const { companion, canvas, at, transform } = beside;
    if (room.playing) frames.wantLoop(canvas, at.slice);
    const window = frames.windows.of(canvas);
    const own = canvas.scale && pointer && transform.inverse().transformPoint({ x: pointer[0], y: pointer[1] });
    this.#legend.show(canvas.scale, window, own && frames.valueAt(canvas, at, [own.x, own.y]));
    const picture = frames.pictureAt(
      canvas,
      at,
      companion.dimmed ? { canvas: room.canvas, at: room.place } : undefined,
    );
    const look = [window, room.viewport, room.showsOutlines, room.playing, image.clientWidth, image.clientHeight];
    if (!this.#needsPaint(picture, companion, room.place, room.preview, room.drawnChanges, String(pointer), ...look))
      return;

    const lens = new Lens(image, room.viewport);
    const brush = lens.begin(canvas, picture, { moved: transform, isPlaying: room.playing });
    if (picture && room.showsOutlines && companion.outlines === "own") this.#outline(brush, at);
    const large = lens.brushOn(room.canvas);
    if (picture && room.showsOutlines && companion.outlines === "same") this.#outline(large, room.place);
    if (pointer) paintCross(large, pointer);
    // For whoever drives the page from outside.
    Object.assign(image.dataset, { ready: picture !== null, phase: at.phase, slice: at.slice });
  }

  /** @param {Brush} brush @param {Frame} at */
  #outline(brush, at) {
    const [{ room }, { canvas }] = [this, brush];
    // Contours that only some phases have would flash.
    if (room.playing && canvas.only_key_phases) return;
    brush.outlines(room.drawingAt(canvas, at), room.overlayOf(canvas)?.tags);
  }
}

/** It leaves its own pixel clear. @param {Brush} brush @param {Point} point */
function paintCross(brush, [x, y]) {
  const arms = [0, 0.5, 1, 1.5].map((turns) =>
    CROSS_PIXELS.map((pixels) => {
      const [reach, angle] = [pixels / brush.scale, turns * Math.PI];
      return /** @type {Point} */ ([x + reach * Math.cos(angle), y + reach * Math.sin(angle)]);
    }),
  );
  brush.stroke(pathOf(arms, false), "#000", 3);
  brush.stroke(pathOf(arms, false), "#fff", 1);
}
