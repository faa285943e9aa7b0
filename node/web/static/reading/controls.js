// Binds the commands to their keys, makes their buttons, and lists the keys.

import { byId, make, part, watcher, withSwatch } from "./dom.js";

/** @import { Command } from "./commands.js" */
/** @import { Room } from "./room.js" */

/** @type {Record<string, string>} */
const KEY_NAMES = { " ": "Space", ArrowLeft: "←", ArrowRight: "→", ArrowUp: "↑", ArrowDown: "↓" };
/** Keys that a focused button, link, list or slider has a use of its own for. */
const OWN_KEYS = { "button, a, summary, [type=checkbox]": ["Space"], select: ["Space", "↑", "↓", "←", "→"] };

/** @param {Room} room @param {() => [heading: string, commands: Command[]][]} commandsOfCanvas */
export function bindControls(room, commandsOfCanvas) {
  const hasChanged = watcher();
  /** @type {Command[]} */ let commands = [];
  /** @type {[HTMLButtonElement, Command][]} */ let buttons = [];
  room.onUpdate(() => {
    if (!hasChanged(room.scene, room.canvas, room.ends !== null)) return;
    const headed = commandsOfCanvas();
    commands = headed.flatMap(([, own]) => own);
    buttons = makeButtons(room, commands);
    listKeys(headed);
  });
  room.onPaint(() => {
    for (const [button, command] of buttons) {
      button.hidden = !isOffered(command) || command.button?.isShown?.() === false;
      button.disabled = command.isPossible?.() === false;
      if (command.isOn) button.ariaPressed = String(command.isOn());
    }
  });
  addEventListener("keydown", (event) => pressKey(room, event, commands));
  returnFocusToImage();
  ignoreStraySecondClicks();
}

/** The first half of a double click may bring another control under the pointer, such as Delete in place of a tile. */
function ignoreStraySecondClicks() {
  /** @type {string | null | undefined} */ let first;
  const onClick = (/** @type {MouseEvent} */ event) => {
    const control = event.target instanceof Element ? event.target.closest("button") : null;
    const name = control?.ariaLabel ?? control?.textContent;
    if (event.detail <= 1) first = name;
    else if (control && name !== first) event.stopPropagation();
  };
  addEventListener("click", onClick, true);
}

/** After a click the keys must work on the image again. A click from the keyboard has no count, and keeps its focus. */
function returnFocusToImage() {
  let byPointer = false;
  for (const kind of ["pointerdown", "keydown"]) {
    document.addEventListener(kind, () => {
      byPointer = kind === "pointerdown";
    });
  }
  document.addEventListener("click", ({ detail, target }) => {
    if (detail > 0 && target instanceof Element && target.closest("button, a") && !target.closest("dialog"))
      part("image").focus();
  });
  document.addEventListener(
    "change",
    ({ target }) =>
      byPointer && /** @type {Element} */ (target).matches("select, [type=checkbox]") && part("image").focus(),
  );
}

/** Fills the page's slots. @param {Room} room @param {Command[]} commands @returns {[HTMLButtonElement, Command][]} */
function makeButtons(room, commands) {
  for (const slot of document.querySelectorAll("[data-slot]")) slot.replaceChildren();
  return commands.flatMap((command) => {
    if (!command.button) return [];
    const [{ slot, text, bare, colour, isShown: _, ...properties }, [key]] = [command.button, command.keys];
    const title = key ? `${command.label} (${key})` : command.label;
    const button = make("button", { title, onclick: (event) => run(room, command, key, event), ...properties }, text);
    if (key && !bare) button.append(make("kbd", { ariaHidden: "true" }, key.replace("Shift+", "⇧")));
    document.querySelector(`[data-slot=${slot}]`)?.append(withSwatch(button, colour));
    return [[button, command]];
  });
}

/** @param {Command} command */
const isOffered = (command) => command.isOffered?.() !== false;

/** An edit of the image that the ends have covered only uncovers it. @param {Room} room @param {Command} command @param {string} key @param {UIEvent} event */
function run(room, command, key, event) {
  const isPossible = command.isPossible?.() !== false;
  if (room.showsEnds && !command.anywhere) room.update({ showsEnds: false, remark: "" });
  if (isPossible) command.run(key, event);
}

/** Shift is not named with a sign or a digit, since many keyboards need it to type them. @param {KeyboardEvent} event */
function nameOf(event) {
  const key = KEY_NAMES[event.key] ?? (event.key.length === 1 ? event.key.toUpperCase() : event.key);
  const control = (event.ctrlKey || event.metaKey) && !event.altKey ? "Ctrl+" : "";
  const isWord = /^[A-Z←→↑↓]/.test(key);
  return `${control}${event.altKey && isWord ? "Alt+" : ""}${event.shiftKey && isWord ? "Shift+" : ""}${key}`;
}

/** @param {Room} room @param {KeyboardEvent} event @param {Command[]} commands */
function pressKey(room, event, commands) {
  if (!event.key || byId("keys", HTMLDialogElement).open) return;
  const [key, target] = [nameOf(event), /** @type {Element} */ (event.target)];
  if (target.matches("textarea, input:is([type=number], [type=text])") && key !== "Ctrl+Enter") {
    if (key === "Escape" || (key === "Enter" && target.matches("input"))) part("image").focus();
    return;
  }
  if (Object.entries(OWN_KEYS).some(([kinds, keys]) => target.matches(kinds) && keys.includes(key))) return;
  const command = commands.find((each) => each.keys.includes(key) && isOffered(each));
  if (!command) return;
  event.preventDefault();
  // A key that is held a moment too long must not take something out and in again.
  if (!(event.repeat && (command.isOn || command.once))) run(room, command, key, event);
}

/** @param {[heading: string, commands: Command[]][]} headed */
function listKeys(headed) {
  /** @type {(command: Command) => HTMLElement[]} */
  const entry = ({ keys, label }) => {
    // "Shift+←, Shift+→" reads better as "Shift+← →".
    const shown = keys.map((key, index) => (index > 0 && /^Shift\+[→↑↓]/.test(key) ? key.slice(-1) : key));
    return keys.length > 0 ? [make("dt", {}, ...shown.map((key) => make("kbd", {}, key))), make("dd", {}, label)] : [];
  };
  const sections = headed.map(([heading, commands]) =>
    make(
      "section",
      {},
      make("h2", {}, heading),
      make("dl", {}, ...commands.filter((each) => each.isListed !== false).flatMap(entry)),
    ),
  );
  part("key-list").replaceChildren(...sections, part("pointer-keys"));
}
