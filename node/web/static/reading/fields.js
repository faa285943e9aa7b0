// What a reader chooses or types, as the node describes it.

import { labelOf } from "./annotations.js";
import { fill, make, part, say, watcher, withSwatch } from "./dom.js";

/** @import { Room } from "./room.js" */
/** @import { Field } from "./types.js" */

/** @type {Record<string, object>} */
const INPUTS = { number: { type: "number", step: "any" }, switch: { type: "checkbox" } };
/** Those of every form on the page. @type {Set<Control>} */
const allControls = new Set();

/** Those of the whole report. @param {Room} room */
export function showFields(room) {
  const [form, hasChanged] = [new Form(room, part("fields")), watcher()];
  part("fields").classList.add("fields");
  room.onPaint(() => {
    if (hasChanged(room.scene, room.preview, room.changes, room.isLocked))
      form.show(room.scene.fields.filter((field) => !field.part));
  });
}

/** What a switch puts into the draft. Null is automatic. @param {Field} field @param {boolean} isOn */
export function switched({ on, automatic }, isOn) {
  if (isOn === (automatic === on)) return null;
  return isOn ? on : false;
}

export class Form {
  /** @type {Map<string, Control>} */ #controls = new Map();
  /** @type {Map<string, HTMLElement>} */ #problems = new Map();
  #hasOtherFields = watcher();

  /** @param {Room} room @param {HTMLElement} element */
  constructor(room, element) {
    this.room = room;
    this.element = element;
    for (const kind of ["input", "change", "focusout"]) element.addEventListener(kind, () => this.#noteUncommitted());
  }

  #noteUncommitted() {
    const uncommitted = [...allControls].find((each) => each.isUncommitted)?.field.title ?? "";
    if (uncommitted !== this.room.uncommitted) this.room.update({ uncommitted });
  }

  /** @param {Field[]} all */
  show(all) {
    const fields = all.filter(({ title }) => title);
    if (this.#hasOtherFields(...fields.flatMap(({ key, row }) => [key, row]))) this.#layOut(fields);
    for (const field of fields) this.#controls.get(field.key)?.show(field);
    for (const [row, problem] of this.#problems)
      say(problem, this.room.preview.problems.find(({ field }) => field === row)?.text ?? "");
  }

  /** The controls outlive a new list of fields, which may come while the reader is typing. @param {Field[]} fields */
  #layOut(fields) {
    const [{ room }, before] = [this, this.#controls];
    const controls = fields.map((field) => before.get(field.key) ?? new Control(room, field));
    this.#controls = new Map(controls.map((each) => [each.field.key, each]));
    for (const each of before.values()) allControls.delete(each);
    for (const each of controls) allControls.add(each);
    this.#problems = new Map(
      fields.map(({ row }) => [row, make("p", { id: `${row}-problem`, className: "problem", role: "alert" })]),
    );
    const rows = [...this.#problems].flatMap(([row, problem]) => {
      const own = controls.filter((_, index) => fields[index].row === row);
      const label = fields.find((field) => field.row === row && field.label)?.label ?? null;
      const line = withSwatch(make("div", {}, ...own.map((each) => each.label)), labelOf(room.canvas, label)?.colour);
      return [line, ...own.map(({ note }) => note), problem];
    });
    const focused = controls.find(({ element }) => element === document.activeElement);
    if (focused) focused.keepFocusDuring(() => this.element.replaceChildren(...rows));
    else this.element.replaceChildren(...rows);
    this.#noteUncommitted();
  }
}

class Control {
  note = make("p", { className: "faint" });
  #title = make("span", {});
  /** What the reader has typed is not in the draft yet, so nothing may be written over it. */
  isUncommitted = false;

  /** @param {Room} room @param {Field} field */
  constructor(room, field) {
    this.room = room;
    this.field = field;
    const { key, kind } = field;
    this.element = document.createElement(kind === "choice" ? "select" : "input");
    Object.assign(this.element, { id: key }, INPUTS[kind]);
    this.label = make("label", {}, ...(kind === "switch" ? [this.element, this.#title] : [this.#title, this.element]));
    this.element.addEventListener("input", () => {
      this.isUncommitted = true;
    });
    // A value that was typed and then put back as it was gives no "change".
    for (const kind of ["change", "blur"]) this.element.addEventListener(kind, () => this.#commit());
  }

  /** Half a number must not enter the draft because its field was moved. @param {() => void} move */
  keepFocusDuring(move) {
    const { isUncommitted } = this;
    this.isUncommitted = false;
    move();
    this.element.focus();
    this.isUncommitted = isUncommitted;
  }

  get #entered() {
    const { field, element } = this;
    if (element instanceof HTMLInputElement && field.kind === "switch") return switched(field, element.checked);
    const chosen = field.options.find(({ value }) => String(value) === element.value)?.value;
    return element.value === "" ? null : (chosen ?? Number(element.value));
  }

  #commit() {
    const { room, field, element } = this;
    // A browser gives what it cannot read as empty, which would silently mean the recorded value.
    if (!this.isUncommitted || element.validity.badInput) return;
    this.isUncommitted = false;
    room.enter(field.key, this.#entered);
  }

  /** @param {Field} field */
  show(field) {
    const { room, element } = this;
    this.field = field;
    const value = room.chosenFor(field.key);
    if (element instanceof HTMLSelectElement) {
      const options = field.options.map(({ value, text }) =>
        make("option", { value: String(value), hidden: text === field.blank }, text),
      );
      fill(element, [make("option", { value: "" }, field.blank), ...options]);
    } else if (field.kind === "switch") element.checked = (value ?? field.automatic) === field.on;
    else element.placeholder = typeof field.automatic === "number" ? placeholderFor(field.automatic) : field.blank;
    if (!this.isUncommitted && field.kind !== "switch") element.value = String(value ?? "");
    element.disabled = room.isLocked || field.locked !== "";
    this.label.title = field.help;
    say(this.#title, field.title);
    say(this.note, field.locked);
  }
}

/** @param {number} value */
const placeholderFor = (value) => (Math.abs(value) < 10 ? String(Number(value.toPrecision(2))) : value.toFixed(0));
