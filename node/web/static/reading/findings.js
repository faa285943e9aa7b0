// The preview: its numbers, what there is to look at, and the words that a signature would cover.

import { fill, make, part, watcher } from "./dom.js";
import { canvasesFor, leadTo } from "./guide.js";
import { goToNamed } from "./measuring.js";

/** @import { Room } from "./room.js" */
/** @import { LiveNumber, Preview, Remark } from "./types.js" */

/** @param {Room} room */
export function showFindings(room) {
  const hasChanged = watcher();
  room.onPaint(() => {
    if (!hasChanged(room.preview, room.isMeasured, room.isLocked)) return;
    for (const id of ["numbers", "further", "words"]) part(id).ariaBusy = String(!room.isMeasured);
    showNumbers(room.preview);
    fill(
      part("further"),
      room.preview.further_numbers.map((number) => furtherNumber(room, number)),
    );
    showRemarks(room);
    fill(part("words"), wordsOf(room.preview));
  });
}

/** @param {Preview} preview */
function showNumbers({ numbers, incomplete, uncontoured }) {
  const table = part("numbers");
  table.classList.toggle(
    "indexed",
    numbers.some((each) => each.indexed),
  );
  table.classList.toggle(
    "margins",
    numbers.some((each) => each.margin),
  );
  part("incomplete").hidden = !incomplete;
  if (!uncontoured) return fill(part("number-rows"), numbers.map(rowOf));
  for (const cell of table.querySelectorAll("td:is(.now, .flag, .index, .margin)"))
    cell.textContent = cell.matches(".now") ? "–" : "";
}

/** @param {LiveNumber} number */
function rowOf({ key, name, text, moved, automatic, margin, indexed, verdict, is_chief, starts_group }) {
  const flag =
    verdict && verdict !== "normal"
      ? [make("abbr", { title: `${verdict} for the reference range` }, verdict === "low" ? "↓" : "↑")]
      : [];
  return make(
    "tr",
    { className: [moved && "moved", is_chief && "chief", starts_group && "ruled"].filter(Boolean).join(" ") },
    make("th", { scope: "row" }, name),
    make("td", { id: key, className: "now" }, text ?? "–"),
    make("td", { className: "flag" }, ...flag),
    make("td", { className: "faint" }, automatic ?? "–"),
    make("td", { className: "index" }, indexed ?? ""),
    make("td", { className: "margin faint" }, margin ?? ""),
  );
}

/** What a reader has to draw is a link to where that is done. @param {Room} room @param {LiveNumber} number */
function furtherNumber(room, { key, name, text, indexed, drawn_as: drawn }) {
  const shown = make("dd", { id: key, title: indexed ?? "" }, text ?? "–");
  const isOffered = text || !(room.isLocked || room.preview.problems.length > 0);
  if (drawn && isOffered && canvasesFor(room, ...drawn).length > 0) {
    const ariaLabel = text ? `${name} ${text}` : `Draw for ${name}`;
    const onclick = () => leadTo(room, ...drawn);
    shown.replaceChildren(make("button", { className: "plain", ariaLabel, onclick }, text ?? "Draw"));
  }
  return make("div", {}, make("dt", {}, name), shown);
}

/** @param {Room} room */
function showRemarks(room) {
  const { problems, cautions, reasons } = room.preview;
  /** @type {(remark: Remark, tone: string) => HTMLElement} */
  const link = (remark, tone) => {
    const onclick = (/** @type {MouseEvent} */ event) => {
      event.preventDefault();
      goToNamed(room, remark);
    };
    const href = `#${[remark.digest, remark.phase, remark.slice].join("-")}`;
    return make("li", { className: `banner ${tone}` }, make("a", { href, onclick }, remark.text));
  };
  const elsewhere = problems.filter(({ field }) => !room.scene.fields.some(({ title, row }) => title && row === field));
  fill(part("remarks"), [
    ...elsewhere.map((each) => link(each, "bad")),
    ...[...cautions, ...reasons].map((each) => link(each, "warn")),
  ]);
}

/**
 * A draft that cannot be sent has no report. The starting text is the narrative, less the call for review that a
 * signature answers.
 * @param {Preview} preview
 */
function wordsOf(preview) {
  const { report, earlier_study: comparison, changes, conclusion: narrative } = preview;
  if (!report) return passage("Changes", changes.length > 0 ? [`You ${changes.join("; ")}.`] : []);
  const corrections = report.corrections ?? [];
  const inTables = [...preview.numbers, ...preview.further_numbers].map(({ key }) => key);
  const sections = (report.sections ?? []).flatMap(({ title, numbers = [], findings = [], comment }) => {
    const quoted = numbers
      .filter(({ key }) => !inTables.includes(key))
      .map(({ key, name, text }) => make("span", {}, `${name} `, make("b", { id: key }, text), "."));
    return passage(title, [...quoted, ...findings.map(({ text }) => text), ...(comment ? [comment] : [])]);
  });
  return [
    ...passage("Comparison", comparison ? [comparison] : []),
    ...sections,
    ...passage("Changes", corrections),
    ...passage("Notes", report.notes?.filter((note) => !corrections.includes(note)) ?? []),
    ...passage("Narrative", narrative ? [narrative] : []),
  ];
}

/** @param {string} title @param {(string | HTMLElement)[]} sentences */
function passage(title, sentences) {
  const text = make("p", {}, ...sentences.flatMap((each) => [" ", each]));
  return sentences.length > 0 ? [make("section", { ariaLabel: title }, make("h2", {}, title), text)] : [];
}
