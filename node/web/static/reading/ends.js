// The frames at which each group ends, with their neighbours. They play, and a click takes a group in or out.

import { isAt, labelOf } from "./annotations.js";
import { phaseAt, player } from "./clock.js";
import { make, part, say, watcher } from "./dom.js";
import { groupOf, isIn, takeInOrOut } from "./mending.js";
import { Lens } from "./paint.js";
import { gravestAt } from "./remarks.js";
import { around } from "./room.js";

/** @import { Drawing } from "./annotations.js" */
/** @import { Command } from "./commands.js" */
/** @import { Frames } from "./frames.js" */
/** @import { Room } from "./room.js" */
/** @import { Canvas, Group, Switch } from "./types.js" */

/** After each beat, every tile rests this long on its own phase, where its outlines belong. */
const REST_MS = 1000;
const MARGIN_MM = 8;

export class EndsBoard {
  #plays = !matchMedia("(prefers-reduced-motion: reduce)").matches;
  /** @type {Tile[]} */ #tiles = [];
  /** By heading. None goes while the board is up. @type {Map<string, Set<number>>} */
  #slices = new Map();
  #columns = "";

  /** @param {Room} room @param {Frames} frames */
  constructor(room, frames) {
    this.room = room;
    this.frames = frames;
    const [needsLayout, play] = [watcher(), player((ms) => this.#paint(ms))];
    room.onPaint(() => {
      const { ends } = room;
      const canvas = ends && room.showsEnds && room.canvasOf(ends);
      part("desk").classList.toggle("ends", Boolean(canvas));
      play(Boolean(canvas));
      // What the panel proposes can be accepted from here too.
      const [offers, home] = [part("offers"), part(canvas ? "ends-bar" : "corner")];
      if (offers.parentElement !== home) home.append(offers);
      if (!canvas) return this.#slices.clear();
      for (const { end, slice } of ends.switches)
        this.#slices.set(end, (this.#slices.get(end) ?? new Set()).add(slice));
      const columns = [...this.#slices].map(([end, slices]) => ({ end, slices: [...slices].sort((a, b) => a - b) }));
      // A further column would put another switch under the pointer, and a second click must take the first back.
      if (!part("ends").querySelector("figure > div:hover")) this.#columns = JSON.stringify(columns);
      if (needsLayout(canvas, this.#columns)) this.#layOut(canvas, columns);
      say(part("ends-legend"), room.remark || ends.legend);
      for (const tile of this.#tiles) tile.describe(ends.switches);
    });
  }

  /** @returns {Command[]} */
  get commands() {
    const { room } = this;
    if (!room.ends) return [];
    const play = () => {
      this.#plays = !this.#plays;
      room.update();
    };
    return [
      {
        keys: ["Shift+E"],
        label: `Show or leave the ${room.ends.title.toLowerCase()}`,
        run: () => (room.showsEnds ? room.goTo({}) : room.showEnds()),
        anywhere: true,
        once: true,
      },
      {
        keys: ["Space"],
        label: "Play or stop all tiles",
        isListed: false,
        run: play,
        button: { slot: "ends", text: "Play" },
        isOffered: () => room.showsEnds,
        isOn: () => this.#plays,
        anywhere: true,
      },
    ];
  }

  /** @param {Canvas} canvas @param {{ end: string, slices: number[] }[]} blocks */
  #layOut(canvas, blocks) {
    const { room } = this;
    const made = blocks.map(({ end, slices }) => {
      const frames = canvas.key_phases.flatMap(({ phase, name }) => slices.map((slice) => ({ phase, slice, name })));
      const viewport = viewportFor(
        canvas,
        frames.map((frame) => room.drawingAt(canvas, frame)),
      );
      return { end, slices, tiles: frames.map((frame) => new Tile(room, canvas, frame, viewport)) };
    });
    this.#tiles = made.flatMap(({ tiles }) => tiles);
    const sections = made.map(({ end, tiles, slices }) => {
      const grid = make("div", {}, ...tiles.map(({ figure }) => figure));
      grid.style.setProperty("--columns", String(slices.length));
      return make("section", { ariaLabel: end }, make("h2", {}, end), grid);
    });
    part("ends-blocks").replaceChildren(...sections);
  }

  /** @param {number} ms Since the board came up. */
  #paint(ms) {
    const [{ frames }, tiles] = [this, this.#tiles];
    if (tiles.length === 0) return;
    const { canvas } = tiles[0];
    // One loop at a time, and only after the stills, so that a slow network shows the most telling pixels first.
    const mayPlay = this.#plays && tiles.every(({ place }) => frames.has(canvas, place));
    const lacking = mayPlay ? tiles.findIndex((tile) => !tile.hasLoop(frames)) : 0;
    const beatMs = canvas.phases * (canvas.frame_interval_ms ?? 0) || REST_MS;
    const intoBeat = Math.max((ms % (REST_MS + beatMs)) - REST_MS, 0);
    for (const [index, tile] of tiles.entries()) tile.paint(frames, lacking < 0 || index < lacking ? intoBeat : 0);
  }
}

/** Close on all that is drawn, since one end is far smaller than the other. @param {Canvas} canvas @param {Drawing[]} drawings */
function viewportFor(canvas, drawings) {
  const points = drawings.flatMap((drawing) => Object.values(drawing).flat(2));
  if (points.length === 0) return around(canvas, 1.15);
  const [x, y] = [0, 1].map((axis) => {
    const along = points.map((point) => point[axis]);
    return /** @type {[number, number]} */ ([Math.min(...along) - MARGIN_MM, Math.max(...along) + MARGIN_MM]);
  });
  return around({ focus: { x, y } }, 1);
}

class Tile {
  element = make("canvas", {});
  #needsPaint = watcher();
  #hasLoop = false;
  /** @type {Drawing} */ #drawing = {};

  /** @param {Room} room @param {Canvas} canvas @param {{ phase: number, slice: number, name: string }} frame @param {Room["viewport"]} viewport */
  constructor(room, canvas, { phase, slice, name }, viewport) {
    this.viewport = viewport;
    this.room = room;
    this.canvas = canvas;
    this.place = { part: canvas.part, digest: canvas.digest, phase, slice };
    const [caption, onclick] = [`${name} ${slice}`, () => room.goTo(this.place)];
    const opener = make(
      "button",
      { ariaLabel: `Open ${caption}`, title: "Open it, to draw on it", onclick },
      this.element,
    );
    this.switches = canvas.groups.map((group) => this.#switchFor(group, caption));
    const buttons = this.switches.map(({ button }) => button);
    this.figure = make(
      "figure",
      {},
      opener,
      make("span", {}, caption),
      make("div", { onpointerleave: () => room.update() }, ...buttons),
    );
    // The panel then shows where its slice lies.
    this.figure.onpointerenter = () =>
      room.showsEnds && room.goTo(this.place, { showsEnds: true, remark: room.remark });
  }

  /** @param {Group} group @param {string} caption */
  #switchFor(group, caption) {
    const { room, canvas, place } = this;
    const effect = make("b", {});
    const onclick = (/** @type {MouseEvent} */ { detail }) => detail <= 1 && takeInOrOut(room, canvas, place, group);
    const button = make("button", { ariaLabel: `${group.title} on ${caption}`, onclick }, `${group.title} `, effect);
    button.style.setProperty("--swatch", labelOf(canvas, group.labels[0])?.colour ?? "");
    return { title: group.title, button, effect };
  }

  /** @param {Switch[]} all */
  describe(all) {
    const { room, canvas, place } = this;
    this.#drawing = room.drawingAt(canvas, place);
    for (const { title, button, effect } of this.switches) {
      const own = all.find((each) => each.group === title && isAt(each, place));
      // A switch that has been offered stays, so that a second click takes the first back.
      if (own) button.dataset.offered = "";
      button.className = own?.stands_out ? "stands-out" : "";
      button.ariaPressed = String(isIn(room, canvas, place, groupOf(canvas, title)));
      button.ariaBusy = String(!room.isMeasured);
      Object.assign(button, { title: own?.title ?? "", disabled: room.isLocked || !room.hasScene });
      say(effect, own?.text ?? "");
    }
    this.figure.className = gravestAt(room, place).tone;
  }

  /** If not, it is asked for. @param {Frames} frames */
  hasLoop(frames) {
    const { canvas, place } = this;
    this.#hasLoop ||= Array.from({ length: canvas.phases }).every((_, index) =>
      frames.has(canvas, { ...place, phase: index + 1 }),
    );
    return this.#hasLoop;
  }

  /** @param {Frames} frames @param {number} ms Since it left its own phase. */
  paint(frames, ms) {
    const [{ room, canvas, place, element }, drawing] = [this, this.#drawing];
    const frame = { ...place, phase: phaseAt(canvas, ms, place.phase) };
    const look = [
      frames.has(canvas, frame),
      element.clientWidth,
      element.clientHeight,
      room.window,
      room.showsOutlines,
    ];
    if (!this.#needsPaint(frame.phase, ...look, ...Object.values(drawing))) return;
    const isPlaying = frame.phase !== place.phase;
    const brush = new Lens(element, this.viewport).begin(canvas, frames.pictureAt(canvas, frame), { isPlaying });
    brush.context.globalAlpha = isPlaying ? 0.35 : 1;
    if (room.showsOutlines) brush.annotations(drawing, room.drawnChanges, () => 1.2);
    brush.context.globalAlpha = 1;
  }
}
