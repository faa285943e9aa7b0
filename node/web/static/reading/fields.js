// What a reader chooses or types, as the node describes it.

import { choice } from "./choices.js";
import { fill, make, part, say, watcher } from "./dom.js";

/** @import { Room } from "./room.js" */
/** @import { Field } from "./types.js" */

/** @param {Room} room */
export function showFields(room) {
  const [hasOtherFields, hasChanged] = [watcher(), watcher()];
  /** @type {Map<string, Control>} */ let controls = new Map();
  /** @type {Map<string, HTMLElement>} */ let problems = new Map();
  const noteUncommitted = () =>
    room.update({ uncommitted: [...controls.values()].find((each) => each.isUncommitted)?.field.title ?? "" });
  for (const kind of ["input", "change", "focusout"]) part("fields").addEventListener(kind, noteUncommitted);

  room.onPaint(() => {
    if (!hasChanged(room.scene, room.preview, room.changes, room.isLocked)) return;
    const fields = room.scene.fields.filter(({ title }) => title);
    // The controls outlive a new scene, which may come while the reader is typing.
    if (hasOtherFields(...fields.map(({ key }) => key))) {
      controls = new Map(fields.map((field) => [field.key, new Control(room, field)]));
      problems = new Map(
        fields.map(({ row }) => [row, make("p", { id: `${row}-problem`, className: "problem", role: "alert" })]),
      );
      const rows = [...problems].flatMap(([row, problem]) => {
        const own = [...controls.values()].filter(({ field }) => field.row === row);
        return [make("div", {}, ...own.map(({ label }) => label)), ...own.map(({ note }) => note), problem];
      });
      part("fields").replaceChildren(...rows);
    }
    for (const field of fields) controls.get(field.key)?.show(field);
    for (const [row, problem] of problems)
      say(problem, room.preview.problems.find(({ field }) => field === row)?.text ?? "");
  });
}

class Control {
  note = make("p", { className: "faint" });
  /** What the reader has typed is not in the draft yet, so nothing may be written over it. */
  isUncommitted = false;

  /** @param {Room} room @param {Field} field */
  constructor(room, field) {
    this.room = room;
    this.field = field;
    this.element = document.createElement(field.kind === "number" ? "input" : "select");
    Object.assign(this.element, { id: field.key }, field.kind === "number" && { type: "number", step: "any" });
    this.label = make("label", {}, make("span", {}, field.title), this.element);
    this.element.addEventListener("input", () => {
      this.isUncommitted = true;
    });
    // A value that was typed and then put back as it was gives no "change".
    for (const kind of ["change", "blur"]) this.element.addEventListener(kind, () => this.#commit());
  }

  #commit() {
    const { room, field, element } = this;
    // A browser gives what it cannot read as empty, which would silently mean the recorded value.
    if (!this.isUncommitted || element.validity.badInput) return;
    this.isUncommitted = false;
    const chosen = field.options.find(({ value }) => String(value) === element.value)?.value;
    room.enter(field.key, element.value === "" ? null : (chosen ?? Number(element.value)));
  }

  /** @param {Field} field */
  show(field) {
    const { room, element } = this;
    this.field = field;
    const value = String(choice(room.changes, room.scene.fields, room.opening.standing, field.key) ?? "");
    if (element instanceof HTMLInputElement) {
      element.placeholder = typeof field.automatic === "number" ? field.automatic.toFixed(0) : "";
    } else {
      const options = field.options.map(({ value, text }) =>
        make("option", { value: String(value), hidden: text === field.blank }, text),
      );
      fill(element, [make("option", { value: "" }, field.blank), ...options]);
    }
    if (!this.isUncommitted) element.value = value;
    element.disabled = room.isLocked || field.locked !== "";
    say(this.note, field.locked);
  }
}
