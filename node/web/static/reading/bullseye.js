// Rings of segments, each of which a click or a key sets to the next state. One with no states is only shown.

import { make, say } from "./dom.js";
import { leftOut, withValue } from "./words.js";

/** @import { Choices } from "./choices.js" */
/** @import { Room } from "./room.js" */
/** @import { Bullseye, BullseyeSegment } from "./types.js" */
/** @typedef {Record<string, string>} Scores By a segment's key. */

const RADIUS = 60;
const MARGIN = 11;
/** @type {Record<string, number>} */
const MOVES = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 };

/** Each is made once, so that the focus survives a new preview. */
export class Bullseyes {
  /** @type {Map<string, Figure>} */ #figures = new Map();

  /** @param {Room} room */
  constructor(room) {
    this.room = room;
  }

  /** With those of other sections that are to be seen beside them. @param {string} section */
  of(section) {
    const { bullseyes } = this.room.preview;
    const own = bullseyes.filter((each) => each.section === section);
    const withGuests = own.flatMap((each) => [each, ...bullseyes.filter(({ key }) => key === each.beside)]);
    return [...new Set(withGuests)].map((bullseye) => {
      const key = [section, bullseye.key, bullseye.segments.length].join();
      const figure = this.#figures.get(key) ?? new Figure(this.room, bullseye);
      this.#figures.set(key, figure);
      return figure.show(bullseye);
    });
  }
}

class Figure {
  /** @param {Room} room @param {Bullseye} bullseye */
  constructor(room, bullseye) {
    this.room = room;
    this.bullseye = bullseye;
    const { segments, sides, states, title } = bullseye;
    // The middle is a disc, or else a hole of the same size.
    const width = RADIUS / (Math.max(...segments.map((each) => each.ring + (isDisc(each) ? 0 : 1))) + 0.7);
    this.cells = segments.map((segment, index) => {
      const cell = cellOf(segment, width);
      cell.group.role = states.length > 0 ? "button" : "img";
      if (states.length === 0) return cell;
      cell.group.tabIndex = index === 0 ? 0 : -1;
      cell.group.onclick = ({ shiftKey }) => this.#step(index, shiftKey ? -1 : 1);
      // The image keeps the keys.
      cell.group.onmousedown = (event) => event.preventDefault();
      cell.group.onkeydown = (event) => this.#press(index, event);
      return cell;
    });
    const names = sides.map((name, index) => {
      const [x, y] = polar(RADIUS + MARGIN / 2, 90 * (index + 1));
      return drawn(
        "text",
        { class: "side", transform: `translate(${x} ${y}) rotate(${[0, -90, 0, 90][index]})` },
        name,
      );
    });
    const reach = RADIUS + MARGIN;
    const picture = drawn("svg", { viewBox: [-reach, -reach, 2 * reach, 2 * reach].join(" ") });
    picture.append(...this.cells.map(({ group }) => group), ...names);
    const legend = states.map(({ name, colour, mark }) => {
      const initial = make("b", {}, mark || name[0]);
      initial.style.background = colour;
      return make("span", {}, initial, mark ? ` ${name}` : name.slice(1));
    });
    this.element = make(
      "figure",
      { className: states.length > 0 ? "bullseye" : "bullseye measured", ariaLabel: title },
      make("h3", {}, title),
      picture,
      make("figcaption", {}, ...legend),
    );
  }

  /** @returns {Scores} */
  get #standing() {
    return /** @type {Scores} */ (this.room.opening.standing[this.bullseye.choice] ?? this.bullseye.standing);
  }

  /** @returns {Scores} */
  get #scores() {
    const own = /** @type {Choices} */ (this.room.changes)[this.bullseye.choice];
    return own === undefined ? this.#standing : /** @type {Scores} */ (own ?? {});
  }

  /** @param {number} index @param {KeyboardEvent} event */
  #press(index, event) {
    const { key, shiftKey } = event;
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (key in MOVES) this.cells.at((index + MOVES[key]) % this.cells.length)?.group.focus();
    else if (key === " " || key === "Enter") this.#step(index, shiftKey ? -1 : 1);
    else if (key === "Backspace" || key === "Delete") this.#set(index, this.bullseye.segments[index].proposed);
    else if (key === "Escape") document.getElementById("image")?.focus();
    else return;
    event.preventDefault();
    event.stopPropagation();
  }

  /** @param {number} index @param {number} step */
  #step(index, step) {
    const { key, proposed } = this.bullseye.segments[index];
    const values = [...(proposed ? [] : [null]), ...this.bullseye.states.map(({ value }) => value)];
    this.#set(index, values.at((values.indexOf(this.#scores[key] ?? proposed) + step) % values.length) ?? null);
  }

  /** @param {number} index @param {string | null} value */
  #set(index, value) {
    const { room, bullseye } = this;
    if (room.isLocked) return;
    const { key, name, proposed } = bullseye.segments[index];
    const { [key]: _, ...others } = this.#scores;
    const scores = value && value !== proposed ? { ...others, [key]: value } : others;
    const words = wordsFor(bullseye, value) ?? "not scored";
    room.change(withValue(room.changes, bullseye.choice, scores, this.#standing), `${name}: ${words}.`);
  }

  /** @param {Bullseye} bullseye */
  show(bullseye) {
    this.bullseye = bullseye;
    const [scores, out] = [this.#scores, leftOut(this.room.changes, this.room.scene)];
    for (const [index, segment] of bullseye.segments.entries()) {
      const { group, shape, letter, tip } = this.cells[index];
      const { colour, text, words } =
        bullseye.states.length > 0 ? asScored(bullseye, segment, scores) : asMeasured(segment);
      const whole = [`${segment.key}. ${segment.name}: ${words}`, segment.detail].filter(Boolean).join(". ");
      shape.setAttribute("fill", colour || "#fff");
      letter.setAttribute("fill", isDark(colour) ? "#fff" : "#000");
      group.classList.toggle("unscored", !colour);
      group.classList.toggle("chosen", segment.key in scores);
      group.ariaLabel = whole;
      say(tip, whole);
      say(letter, text);
    }
    this.element.title = bullseye.note;
    this.element.classList.toggle("out", out.includes(bullseye.key) || out.includes(bullseye.section));
    return this.element;
  }
}

/** @param {Bullseye} bullseye @param {string | null} value */
const wordsFor = ({ states }, value) => states.find((each) => each.value === value)?.name.toLowerCase();

/** @param {Bullseye} bullseye @param {BullseyeSegment} segment @param {Scores} scores */
function asScored(bullseye, { key, proposed }, scores) {
  const [value, isChosen] = [scores[key] ?? proposed, key in scores];
  const state = bullseye.states.find((each) => each.value === value);
  const instead = isChosen ? `, proposed ${wordsFor(bullseye, proposed) ?? "nothing"}` : "";
  // A mark may be a digit, and must not be taken for a segment's number.
  const hasMarks = bullseye.states.some(({ mark }) => mark);
  const initial = state && (isChosen || state !== bullseye.states[0]) ? state.name[0] : key;
  return {
    colour: state?.colour ?? "",
    text: hasMarks ? (state?.mark ?? "") : initial,
    words: `${wordsFor(bullseye, value) ?? "not scored"}${instead}`,
  };
}

/** @param {BullseyeSegment} segment */
const asMeasured = ({ colour, text }) => ({ colour, text, words: text || "not measured" });

/** White is easier to read on it than black. @param {string} colour Written #rrggbb. */
function isDark(colour) {
  const [red, green, blue] = [1, 3, 5].map((at) => Number.parseInt(colour.slice(at, at + 2), 16));
  return 0.3 * red + 0.59 * green + 0.11 * blue < 120;
}

/** @param {BullseyeSegment} segment */
const isDisc = ({ from_degrees: from, to_degrees: to }) => to - from >= 360;

/** @param {BullseyeSegment} segment @param {number} width Of a ring. */
function cellOf(segment, width) {
  const { ring, from_degrees: from, to_degrees: to } = segment;
  const outer = RADIUS - ring * width;
  const inner = outer - width;
  const path = `M${polar(outer, from)} A${outer},${outer} 0 0 0 ${polar(outer, to)} L${polar(inner, to)} A${inner},${inner} 0 0 1 ${polar(inner, from)}Z`;
  const shape = isDisc(segment) ? drawn("circle", { r: outer }) : drawn("path", { d: path });
  const [x, y] = polar(isDisc(segment) ? 0 : outer - width / 2, (from + to) / 2);
  const [letter, tip, group] = [drawn("text", { x, y }), drawn("title", {}), drawn("g", {})];
  group.append(tip, shape, letter);
  return { group, shape, letter, tip };
}

/** @param {number} radius @param {number} degrees Anticlockwise from the right. */
function polar(radius, degrees) {
  const angle = (degrees * Math.PI) / 180;
  return [radius * Math.cos(angle), -radius * Math.sin(angle)];
}

/** @template {keyof SVGElementTagNameMap} Tag @param {Tag} tag @param {Record<string, string | number>} attributes */
function drawn(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, String(value));
  element.textContent = text;
  return element;
}
