// Draws one image with its annotations, large or small.

import { byHand, holds } from "./annotations.js";
import { freshContext } from "./dom.js";
import { circle } from "./geometry.js";
import { endsOf } from "./lines.js";

/** @import { Drawing } from "./annotations.js" */
/** @import { Room } from "./room.js" */
/** @import { Canvas, Changes, Label, Point, Tag } from "./types.js" */

/** The opacity of a filled label, which must leave the tissue under it to be judged. */
const TINT = 0.22;
const UNCOUNTED_DASHES = [6, 3];

/** Maps millimetres to an element's CSS pixels. */
export class Lens {
  #isInColour = false;

  /** @param {HTMLCanvasElement} element @param {Room["viewport"]} viewport @param {number} [turn] Clockwise about the centre, in radians. */
  constructor(element, { centre, spanMm }, turn = 0) {
    const { clientWidth: width, clientHeight: height } = element;
    this.element = element;
    this.scale = Math.min(width, height) / spanMm;
    this.left = width / 2 - centre[0] * this.scale;
    this.top = height / 2 - centre[1] * this.scale;
    this.transform = new DOMMatrix()
      .translate(width / 2, height / 2)
      .rotate((180 * turn) / Math.PI)
      .scale(this.scale)
      .translate(-centre[0], -centre[1]);
  }

  /** @param {MouseEvent} event @returns {Point} */
  pointOf(event) {
    const box = this.element.getBoundingClientRect();
    const { x, y } = this.transform
      .inverse()
      .transformPoint({ x: event.clientX - box.left, y: event.clientY - box.top });
    return [x, y];
  }

  /**
   * Clears the element and draws the picture.
   * @param {Canvas} canvas @param {HTMLCanvasElement | null} picture
   * @param {{ moved?: DOMMatrix, isPlaying?: boolean }} [how] `moved` leads from that canvas's millimetres to the lens's.
   */
  begin(canvas, picture, { moved, isPlaying } = {}) {
    // The first call settles that it is opaque, so the browser need not blend it with what lies behind.
    this.element.getContext("2d", { alpha: false });
    freshContext(this.element);
    this.#isInColour = canvas.scale !== null;
    const brush = this.brushOn(canvas, moved);
    // Without a graphics card the finest interpolation costs most of a frame, and in motion nobody sees it.
    brush.context.imageSmoothingQuality = isPlaying ? "low" : "high";
    if (picture)
      brush.context.drawImage(picture, 0, 0, canvas.columns * canvas.pixel_mm[1], canvas.rows * canvas.pixel_mm[0]);
    return brush;
  }

  /** It draws over what is there, and any earlier brush is done with. @param {Canvas} canvas @param {DOMMatrix} [moved] */
  brushOn(canvas, moved) {
    const context = /** @type {CanvasRenderingContext2D} */ (this.element.getContext("2d"));
    context.setTransform(new DOMMatrix().scale(devicePixelRatio).multiply(this.transform).multiply(moved));
    context.lineJoin = "round";
    return new Brush(context, this.scale, canvas, this.#isInColour);
  }
}

/** Takes points in millimetres, and widths in CSS pixels. */
export class Brush {
  /** @param {CanvasRenderingContext2D} context @param {number} scale @param {Canvas} canvas @param {boolean} isOnColour */
  constructor(context, scale, canvas, isOnColour) {
    this.context = context;
    this.scale = scale;
    this.canvas = canvas;
    this.isOnColour = isOnColour;
  }

  /** @param {Path2D} path @param {string} colour @param {number} width @param {number[]} [dashes] */
  stroke(path, colour, width, dashes = []) {
    Object.assign(this.context, { strokeStyle: colour, lineWidth: width / this.scale });
    this.context.setLineDash(dashes.map((length) => length / this.scale));
    this.context.stroke(path);
  }

  /** @param {Point[]} points @param {string} colour @param {number} width */
  dots(points, colour, width) {
    const dots = pathOf(points.map((point) => circle(point, (1.8 * width) / this.scale)));
    this.stroke(dots, "#000", 2);
    this.context.fillStyle = colour;
    this.context.fill(dots);
  }

  /** @param {Point} middle @param {string} text @param {string} colour */
  words([x, y], text, colour, pixels = 14) {
    const { context, scale } = this;
    context.save();
    context.translate(x, y);
    context.scale(1 / scale, 1 / scale);
    context.setLineDash([]);
    Object.assign(context, {
      font: `600 ${pixels}px system-ui, sans-serif`,
      textAlign: "center",
      textBaseline: "middle",
    });
    Object.assign(context, { strokeStyle: "#000", lineWidth: 3, fillStyle: colour });
    context.strokeText(text, 0, 0);
    context.fillText(text, 0, 0);
    context.restore();
  }

  /**
   * Earlier rings lie over later ones, and later lines over earlier ones, whose ends they may share.
   * @param {Drawing} drawing @param {Changes} changes @param {(label: Label) => number} widthOf @param {Tag[]} [tags]
   */
  annotations(drawing, changes, widthOf, tags = []) {
    const drawn = this.canvas.labels.filter(({ name }) => drawing[name].length > 0);
    for (const { name, colour } of drawn.filter(({ filled }) => filled)) this.#tint(pathOf(drawing[name]), colour);
    this.outlines(drawing, tags, widthOf);
    for (const label of drawn) {
      const [path] = drawing[label.name];
      if (label.shape === "line") this.#line(label, path, widthOf(label));
      if (label.shape === "point") this.#point(label, path, changes, widthOf(label));
    }
  }

  /** The rings alone, and none of them filled. @param {Drawing} drawing @param {Tag[]} [tags] @param {(label: Label) => number} [widthOf] */
  outlines(drawing, tags = [], widthOf = () => 1.2) {
    for (const label of this.canvas.labels.toReversed()) {
      const counts = tags.find((tag) => tag.label === label.name)?.counts ?? true;
      if (label.shape === "ring" && drawing[label.name].length > 0)
        this.#rings(label, drawing, widthOf(label), counts ? [] : UNCOUNTED_DASHES);
    }
  }

  /** Each text goes over the top of its label. @param {Drawing} drawing @param {Tag[]} tags */
  tags(drawing, tags) {
    for (const { name, colour } of this.canvas.labels) {
      const [text, points] = [tags.find(({ label }) => label === name)?.text, drawing[name].flat()];
      if (!text || points.length === 0) continue;
      const [xs, top] = [points.map(([x]) => x), Math.min(...points.map(([, y]) => y))];
      this.words(
        [(Math.min(...xs) + Math.max(...xs)) / 2, top - 9 / this.scale],
        text,
        this.isOnColour ? "#fff" : colour,
        12,
      );
    }
  }

  /** @param {Path2D} path @param {string} colour */
  #tint(path, colour) {
    Object.assign(this.context, { fillStyle: colour, globalAlpha: TINT });
    this.context.fill(path);
    this.context.globalAlpha = 1;
  }

  /** @param {Label} label @param {Drawing} drawing @param {number} width @param {number[]} dashes */
  #rings({ name, colour, yields_to: stronger }, drawing, width, dashes) {
    const [path, over] = [pathOf(drawing[name]), stronger.find((each) => holds(drawing, [each]))];
    this.context.save();
    if (over) {
      // What lies over the other is not counted, and is drawn faintly to say so.
      this.stroke(path, `${colour}88`, 1, [2, 4]);
      const outside = pathOf(drawing[over]);
      outside.rect(-1e4, -1e4, 2e4, 2e4);
      this.context.clip(outside, "evenodd");
    }
    // A colour scale may hold the label's own colour.
    if (this.isOnColour) this.stroke(path, "#00000090", width + 1.4, dashes);
    this.stroke(path, colour, width, dashes);
    this.context.restore();
  }

  /** @param {Label} label @param {Point[]} line @param {number} width */
  #line({ colour, has_chord: hasChord }, line, width) {
    this.stroke(pathOf([line], false), colour, width);
    if (hasChord) this.stroke(pathOf([endsOf(line)], false), colour, 1, [3, 3]);
    this.dots(endsOf(line), colour, width);
  }

  /** It is joined to the point before or after it, on whichever frame that is. @param {Label} label @param {Point[]} point @param {Changes} changes @param {number} width */
  #point(label, point, changes, width) {
    const partners = [label.then, this.canvas.labels.find(({ then }) => then === label.name)?.name];
    for (const { label: name, paths } of byHand(this.canvas, changes)) {
      if (partners.includes(name))
        this.stroke(pathOf([[...point, ...(paths?.[0] ?? [])]], false), label.colour, 1.5, [3, 3]);
    }
    this.dots(point, label.colour, width);
  }
}

/** @param {Point[][]} paths @param {boolean} [closed] */
export function pathOf(paths, closed = true) {
  const whole = new Path2D();
  for (const path of paths) {
    whole.moveTo(...path[0]);
    for (const point of path) whole.lineTo(...point);
    if (closed) whole.closePath();
  }
  return whole;
}
