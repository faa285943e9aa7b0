// The patient's earlier studies: their numbers over time, and one's contours beside today's.

import { automaticAt } from "./annotations.js";
import { asRefusal } from "./api.js";
import { byId, fill, make, part, say, watcher } from "./dom.js";
import { painted } from "./frames.js";
import { Lens } from "./paint.js";
import { around } from "./room.js";
import { shadingOf } from "./shades.js";

/** @import { Command } from "./commands.js" */
/** @import { Room } from "./room.js" */
/** @import { Canvas, EarlierStudy, Point, Trend } from "./types.js" */

export class Earlier {
  #element = byId("earlier-image", HTMLCanvasElement);
  #picture = document.createElement("canvas");
  #isShown = false;
  /** @type {EarlierStudy | null} */ #study = null;
  /** Every phase of each of its slices, or null while that is on its way. @type {Map<number, Uint16Array | null>} */
  #pixels = new Map();
  /** Two stacks seldom start at the same level, so the reader can shift one. */
  #shift = 0;
  #refusal = "";
  #asked = 0;

  /** @param {Room} room */
  constructor(room) {
    this.room = room;
    const [hasOtherTrend, needsPaint] = [watcher(), watcher()];
    room.onPaint(() => {
      part("earlier").hidden = !this.#isShown;
      part("overview").hidden = this.#isShown;
      if (!this.#isShown) return;
      if (hasOtherTrend(room.preview.trend, this.#study)) fill(part("trend"), this.#trendRows(room.preview.trend));
      const frame = this.#frame;
      say(part("earlier-caption"), this.#refusal || this.#caption);
      const look = [
        room.viewport,
        room.window,
        room.showsOutlines,
        this.#element.clientWidth,
        this.#element.clientHeight,
      ];
      if (needsPaint(this.#study, frame?.phase, frame?.slice, frame && this.#pixelsOf(frame.slice), ...look))
        this.#paint();
    });
  }

  /** @returns {Command[]} */
  get commands() {
    const { room } = this;
    const toggle = () => {
      this.#isShown = !this.#isShown;
      if (this.#isShown && (!this.#study || this.#refusal)) this.#open("");
      room.update();
    };
    /** @type {(key: string, text: string, label: string, step: number) => Command} */
    const shifting = (key, text, label, step) => ({
      keys: [key],
      label: `Show the earlier study's ${label} slice`,
      run: () => {
        const { canvas, slice } = this.#frame ?? {};
        if (canvas && slice && slice + step >= 1 && slice + step <= canvas.slices) this.#shift += step;
        room.update();
      },
      button: { slot: "earlier-slice", text, bare: true, ariaLabel: `The earlier study's ${label} slice` },
      isOffered: () => this.#isShown,
    });
    return [
      {
        keys: ["Q"],
        label: "Show or hide the earlier study and the trend",
        run: toggle,
        button: { slot: "earlier", text: "Trend", className: "plain" },
        isOffered: () => this.#isShown || room.preview.trend !== null,
        isOn: () => this.#isShown,
      },
      shifting("PageUp", "↑", "previous", -1),
      shifting("PageDown", "↓", "next", 1),
    ];
  }

  /** @param {string} query */
  async #open(query) {
    const asked = ++this.#asked;
    [this.#study, this.#refusal] = [null, ""];
    this.room.update();
    try {
      const study = await this.room.api.json(`/earlier${query}`);
      if (asked === this.#asked) [this.#study, this.#pixels, this.#shift] = [study, new Map(), 0];
    } catch (error) {
      this.#refusal = asRefusal(error).message;
    }
    this.room.update();
  }

  /** The one that matches today's: as far from the middle of the stack, and at the same point of the cycle. */
  get #frame() {
    const [canvas, { room }] = [this.#study?.canvas, this];
    if (!canvas) return null;
    const [today] = room.scene.canvases;
    const level = room.sliceOf(today) + Math.round((canvas.slices - today.slices) / 2) + this.#shift;
    const named = room.playing ? undefined : canvas.key_phases.find(({ name }) => name === room.keyPhase?.name);
    const phase = named?.phase ?? Math.floor(((room.place.phase - 1) * canvas.phases) / room.canvas.phases) + 1;
    return { canvas, phase, slice: Math.min(Math.max(level, 1), canvas.slices), name: named?.name };
  }

  get #caption() {
    if (!this.#study) return "Opening…";
    const [{ study_date: date, signature, needs_review: isDoubtful, note }, frame] = [this.#study, this.#frame];
    const standing = signature ? `read by ${signature.reader}` : isDoubtful ? "unsigned, needs review" : "unsigned";
    const place = frame && `Slice ${frame.slice} of ${frame.canvas.slices} · ${frame.name ?? `phase ${frame.phase}`}`;
    return `Earlier: ${date}, ${standing}\n${place ?? note}`;
  }

  /** @param {number} slice */
  #pixelsOf(slice) {
    const [pixels, study] = [this.#pixels, this.#study];
    if (study && !pixels.has(slice)) {
      pixels.set(slice, null);
      const fetched = this.room.api.at(`/api/read/${study.job}`).bytes(`/pixels?slice=${slice}`);
      fetched
        .then((bytes) => pixels.set(slice, new Uint16Array(bytes)))
        .catch((error) => {
          this.#refusal = asRefusal(error).message;
        })
        .finally(() => this.room.update());
    }
    return pixels.get(slice);
  }

  #paint() {
    const [{ room }, frame] = [this, this.#frame];
    const pixels = frame && this.#pixelsOf(frame.slice);
    this.#element.dataset.ready = String(Boolean(pixels));
    if (!frame || !pixels) return this.#element.getContext("2d")?.reset();
    const { canvas, phase, slice } = frame;
    const size = canvas.rows * canvas.columns;
    const own = pixels.subarray((phase - 1) * size, phase * size);
    const picture = painted(this.#picture, own, canvas, shadingOf(canvas, slice, room.window));
    const brush = new Lens(this.#element, this.#viewportOn(canvas)).begin(canvas, picture);
    if (room.showsOutlines && frame.name) brush.annotations(automaticAt(canvas, frame), {}, () => 1.3);
  }

  /** It takes in as many millimetres as the large image does, so that sizes can be compared. @param {Canvas} canvas */
  #viewportOn(canvas) {
    const { room } = this;
    const [then, now] = [canvas, room.canvas].map((each) => around(each, 1).centre);
    const centre = /** @type {Point} */ (then.map((value, axis) => value + room.viewport.centre[axis] - now[axis]));
    return { centre, spanMm: room.viewport.spanMm };
  }

  /** Today comes first, so that it never scrolls out of sight. @param {Trend | null} trend */
  #trendRows(trend) {
    if (!trend) return [];
    const order = [...trend.dates.keys()].reverse();
    const heading = (/** @type {number} */ index) => {
      const job = trend.jobs[index];
      if (!job) return make("th", {}, "Now");
      const standing = trend.rows[0]?.signed[index]
        ? "signed"
        : trend.needs_review[index]
          ? "needs review"
          : "unsigned";
      const own = { className: "plain", ariaPressed: String(job === this.#study?.job) };
      const button = make("button", { ...own, onclick: () => this.#open(`?job=${job}`) }, trend.dates[index]);
      return make("th", {}, button, make("small", {}, standing));
    };
    const rows = trend.rows.map(({ name, unit, values }) =>
      make(
        "tr",
        {},
        make("th", { scope: "row" }, `${name}, ${unit}`),
        ...order.map((index) => make("td", {}, values[index]?.toFixed(1) ?? "–")),
      ),
    );
    return [make("tr", {}, make("td", {}), ...order.map(heading)), ...rows];
  }
}
