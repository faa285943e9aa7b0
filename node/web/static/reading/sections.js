// The report as a signature would store it. Each section and finding can be left out, and each section commented on.

import { Bullseyes } from "./bullseye.js";
import { fill, make, part, say, watcher } from "./dom.js";
import { decide, markOf, verdictIn } from "./marks.js";
import { commentOn, leftOut, withComment, withTaken } from "./words.js";

/** @import { Room } from "./room.js" */
/** @import { Changes, OfferedSection, Preview } from "./types.js" */

const MOST_CHARACTERS = 2000;
const AWAITING = "It counts once you confirm it.";
const TIED = "It goes with something else that is left out.";

/** @param {Room} room */
export function showSections(room) {
  const [hasChanged, hasOthers, bullseyes] = [watcher(), watcher(), new Bullseyes(room)];
  /** @type {Map<string, Section>} */
  const sections = new Map();
  /** @type {OfferedSection[]} */
  let offered = [];
  room.onPaint(() => {
    if (!hasChanged(room.preview, room.changes, room.isLocked)) return;
    // A draft that cannot be measured has no findings, but its comments must stay in reach.
    offered = room.preview.report
      ? room.preview.offered
      : offered.map((each) => ({ ...each, numbers: [], findings: [] }));
    const shown = offered.map((each) => {
      const section = sections.get(each.key) ?? new Section(room, each);
      sections.set(each.key, section);
      section.show(each, bullseyes.of(each.key));
      return section.element;
    });
    if (hasOthers(...shown)) part("sections").replaceChildren(...shown);
    fill(part("small-print"), smallPrint(room.preview));
  });
  followThePart(room, sections);
  part("reading").addEventListener("scroll", nameWhatIsBelow);
  const sizes = new ResizeObserver(nameWhatIsBelow);
  for (const id of ["reading", "words", "remarks"]) sizes.observe(part(id));
  part("below").onclick = () => part("reading").scrollBy({ top: 0.85 * part("reading").clientHeight });
}

/** Going to another part's images brings its section into view. @param {Room} room @param {Map<string, Section>} sections */
function followThePart(room, sections) {
  /** @type {string | null} */
  let shown = null;
  room.onPaint(() => {
    const [before, now] = [shown, room.canvas.crossings?.part ?? room.canvas.part];
    shown = now;
    // The room opens on its remarks, and a reader who is clicking through them must not lose their place.
    if (before === null || before === now || part("reading").matches(":hover")) return;
    const own = room.preview.report?.sections?.find((each) => each.part === now)?.key ?? now;
    const [column, section] = [part("reading"), sections.get(own)?.element];
    if (now === room.scene.canvases[0].part) column.scrollTop = 0;
    else if (section) column.scrollTop += section.getBoundingClientRect().top - column.getBoundingClientRect().top;
  });
}

/** A signature covers what has to be scrolled to as well. */
function nameWhatIsBelow() {
  const { bottom } = part("reading").getBoundingClientRect();
  const said = part("words").querySelectorAll("section:is(:not(.out), :has(textarea:not([hidden])))");
  const titles = [...said]
    .filter((each) => each.getBoundingClientRect().bottom > bottom + 4)
    .map((each) => each.ariaLabel);
  say(part("below"), titles.length > 0 ? `↓ ${titles.join(", ")}` : "");
}

class Section {
  /** @type {Map<string, Tick>} */ #ticks = new Map();
  #figures = make("div", { className: "figures" });
  #numbers = make("p", {});
  #findings = make("ul", {});
  #hasOtherFindings = watcher();
  #hasOtherFigures = watcher();
  /** What the last keystroke made, so that one undo takes back a whole comment. @type {Changes | null} */
  #typed = null;

  /** @param {Room} room @param {OfferedSection} offered */
  constructor(room, offered) {
    this.room = room;
    this.offered = offered;
    const { key, title } = offered;
    this.tick = new Tick("h2", (isIn) => this.#take(key, isIn));
    this.comment = document.createElement("textarea");
    Object.assign(this.comment, { ariaLabel: `Comment on ${title}`, maxLength: MOST_CHARACTERS, rows: 2 });
    this.opener = make("button", { className: "plain", ariaLabel: `Add a comment to ${title}` }, "Comment");
    this.opener.addEventListener("click", (event) => {
      // Or the focus would go back to the image.
      event.stopPropagation();
      this.comment.hidden = false;
      this.comment.focus();
    });
    this.comment.addEventListener("input", () => this.#type());
    this.comment.addEventListener("blur", () => {
      this.#typed = null;
    });
    const body = [this.#figures, this.#numbers, this.#findings, this.comment];
    this.element = make(
      "section",
      { ariaLabel: title },
      make("div", { className: "head" }, this.tick.element, this.opener),
      ...body,
    );
  }

  #type() {
    const { room } = this;
    const changes = withComment(room.changes, room.scene, this.offered.key, this.comment.value);
    if (this.#typed === room.changes) room.update({ changes });
    else room.change(changes);
    this.#typed = room.changes;
  }

  /** @param {string} key @param {boolean} isIn */
  #take(key, isIn) {
    const { room, offered } = this;
    const mark = markOf(room, key);
    if (mark) return decide(room, mark, isIn);
    const name = key === offered.key ? offered.title : "That finding";
    room.change(
      withTaken(room.changes, room.scene, offered, key, isIn),
      `${name} is ${isIn ? "in" : "not in"} the report.`,
    );
  }

  /** The ticks follow the draft at once, and the words follow the node. @param {OfferedSection} offered @param {HTMLElement[]} figures */
  show(offered, figures) {
    this.offered = offered;
    const { room, comment } = this;
    const [out, answered] = [leftOut(room.changes, room.scene), room.preview.report?.left_out ?? []];
    const isUndecided = room.preview.undecided.some(({ part }) => part === offered.part);
    const rows = offered.findings.map(({ key, text, left_out: isOut }) => {
      const tick = this.#ticks.get(key) ?? new Tick("li", (isIn) => this.#take(key, isIn));
      this.#ticks.set(key, tick);
      const mark = markOf(room, key);
      const verdict = mark && verdictIn(room, mark);
      const isTied = !mark && isOut && !answered.includes(key) && !answered.includes(offered.key);
      const isIn = verdict ? verdict === "accepted" : !(isTied || out.includes(key) || out.includes(offered.key));
      tick.show(text, isIn, room.isLocked || isTied, isTied ? (isUndecided ? AWAITING : TIED) : "");
      tick.box.indeterminate = verdict === "undecided" || (isTied && isUndecided && !out.includes(offered.key));
      return tick;
    });
    const signable = room.preview.report?.sections?.find(({ key }) => key === offered.key)?.numbers ?? [];
    // Until the node has answered a section's return, all its numbers are expected back.
    const isSigned = (/** @type {string} */ key) =>
      answered.includes(offered.key) || signable.some((each) => each.key === key);
    const hasNumbers = offered.numbers.some(({ key }) => isSigned(key));
    const counts = hasNumbers || rows.some(({ box }) => box.checked);
    // A reader who will not confirm its findings must be able to leave it out.
    const awaits =
      (isUndecided && offered.numbers.length > 0) || rows.some(({ box }) => box.indeterminate && box.disabled);
    const isIn = !out.includes(offered.key) && (counts || awaits);
    const isEmpty = !hasNumbers && !awaits && rows.every(({ box }) => box.disabled);
    this.tick.show(
      offered.title,
      isIn,
      room.isLocked || (isEmpty && !(rows.length > 0 && out.includes(offered.key))),
      "",
    );
    this.tick.box.indeterminate = isIn && !counts;
    this.element.classList.toggle("out", !isIn);
    if (this.#hasOtherFindings(...rows)) this.#findings.replaceChildren(...rows.map(({ element }) => element));
    if (this.#hasOtherFigures(...figures)) this.#figures.replaceChildren(...figures);
    const inTables = [...room.preview.numbers, ...room.preview.further_numbers].map(({ key }) => key);
    const quoted = offered.numbers.filter(({ key }) => !inTables.includes(key));
    fill(
      this.#numbers,
      quoted.map(({ key, name, text }) => {
        const own = isSigned(key)
          ? {}
          : isUndecided
            ? { className: "awaits", title: AWAITING }
            : { className: "out", title: TIED };
        return make("span", own, `${name} `, make("b", { id: key }, text), ". ");
      }),
    );
    const text = commentOn(room.changes, room.scene, offered.key);
    if (comment.value !== text) comment.value = text;
    Object.assign(comment, { readOnly: room.isLocked, hidden: !text && document.activeElement !== comment });
    this.opener.disabled = room.isLocked;
  }
}

/** Only the box takes a click, so that selecting the words leaves nothing out. */
class Tick {
  box = Object.assign(document.createElement("input"), { type: "checkbox" });
  #words = make("span", {});

  /** @param {string} tag @param {(isIn: boolean) => void} take */
  constructor(tag, take) {
    this.element = document.createElement(tag);
    this.element.append(this.box, this.#words);
    this.box.addEventListener("change", () => take(this.box.checked));
  }

  /** @param {string} text @param {boolean} checked @param {boolean} disabled @param {string} title */
  show(text, checked, disabled, title) {
    say(this.#words, text);
    Object.assign(this.box, { checked, disabled, ariaLabel: `Report: ${text}` });
    this.element.title = title;
  }
}

/** A draft that cannot be sent has no report. @param {Preview} preview */
function smallPrint({ report, changes, offered }) {
  if (!report) return passage("Changes", changes.length > 0 ? [`You ${changes.join("; ")}.`] : []);
  const corrections = report.corrections ?? [];
  return [
    ...passage("Narrative", offered.length === 0 && report.narrative ? [report.narrative] : []),
    ...passage("Limitations", report.limitations ?? []),
    ...passage("Changes", corrections),
    ...passage("Notes", report.notes?.filter((note) => !corrections.includes(note)) ?? []),
  ];
}

/** @param {string} title @param {string[]} sentences */
function passage(title, sentences) {
  const content = [make("h2", {}, `${title}: `), make("p", {}, sentences.join(" "))];
  return sentences.length > 0 ? [make("section", { ariaLabel: title }, ...content)] : [];
}
