// The preview's numbers, and what there is to look at.

import { fill, make, part, watcher } from "./dom.js";
import { canvasesFor, leadTo } from "./guide.js";

/** @import { Room } from "./room.js" */
/** @import { LiveNumber, Preview } from "./types.js" */

/** @param {Room} room */
export function showFindings(room) {
  const hasChanged = watcher();
  room.onPaint(() => {
    if (!hasChanged(room.preview, room.isMeasured, room.isLocked)) return;
    for (const id of ["numbers", "further", "words"]) part(id).ariaBusy = String(!room.isMeasured);
    showNumbers(room.preview);
    fill(
      part("further"),
      room.preview.further_numbers.map((number) => marked(furtherNumber(room, number), number, room.preview.report)),
    );
  });
}

/** @param {Preview} preview */
function showNumbers({ numbers, incomplete, uncontoured, report }) {
  const table = part("numbers");
  for (const column of /** @type {const} */ (["earlier", "indexed", "margin"]))
    table.classList.toggle(
      `has-${column}`,
      numbers.some((each) => each[column]),
    );
  part("incomplete").hidden = !incomplete;
  const rows = numbers.map((number) => marked(rowOf(number), number, report));
  if (!uncontoured) return fill(part("number-rows"), rows);
  for (const cell of table.querySelectorAll("td:is(.now, .flag, .earlier, .index, .margin)"))
    cell.textContent = cell.matches(".now") ? "–" : "";
}

/** Strikes out a number that a signature would leave out. @param {HTMLElement} row @param {LiveNumber} number @param {Preview["report"]} report */
function marked(row, { key, text }, report) {
  if (text && report?.measurements && !(key in report.measurements)) {
    row.classList.add("out");
    row.title = "It is left out of the report.";
  }
  return row;
}

/** @param {LiveNumber} number */
function rowOf(number) {
  const { key, name, text, moved, automatic, margin, indexed, verdict, earlier, changed, is_chief, starts_group } =
    number;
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
    make(
      "td",
      { className: "earlier" },
      changed ? make("mark", { title: "It has changed" }, earlier ?? "") : (earlier ?? ""),
    ),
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
