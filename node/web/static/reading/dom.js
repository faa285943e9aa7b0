// Text always goes into the page as text, never as markup.

/** @template {HTMLElement} Kind @param {string} id @param {new () => Kind} kind @returns {Kind} */
export function byId(id, kind) {
  const found = document.getElementById(id);
  if (found instanceof kind) return found;
  throw new Error(`The page has no ${kind.name} named ${id}`);
}

/** @param {string} id */
export const part = (id) => byId(id, HTMLElement);

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties @param {(Node | string)[]} children
 */
export function make(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** Leaves alone what has not changed, so that focus and a click in progress survive. @param {HTMLElement} parent @param {HTMLElement[]} children */
export function fill(parent, children) {
  if (parent.innerHTML !== children.map((child) => child.outerHTML).join("")) parent.replaceChildren(...children);
}

/** @param {Element} element @param {string} text */
export function say(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** Gives each a pixel for each of the screen's. @param {HTMLCanvasElement[]} canvases */
export function fitPixels(canvases) {
  const sizes = canvases.map((canvas) => [canvas.clientWidth, canvas.clientHeight]);
  for (const [index, canvas] of canvases.entries()) {
    const [width, height] = sizes[index].map((size) => Math.round(size * devicePixelRatio));
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  }
}

/** A cleared context that is measured in CSS pixels. @param {HTMLCanvasElement} canvas */
export function freshContext(canvas) {
  fitPixels([canvas]);
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.resetTransform();
  context.clearRect(0, 0, canvas.width, canvas.height);
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** Gives a test of whether any of its arguments is another than when it was last asked. */
export function watcher() {
  /** @type {unknown[] | null} */
  let seen = null;
  return (/** @type {unknown[]} */ ...values) => {
    const isSame = seen?.length === values.length && values.every((each, index) => each === seen?.[index]);
    seen = values;
    return !isSame;
  };
}

/** Marks an element with a dot of this colour. @template {HTMLElement} Kind @param {Kind} element @param {string | undefined} colour */
export function withSwatch(element, colour) {
  if (!colour) return element;
  element.classList.add("swatch");
  element.style.setProperty("--swatch", colour);
  return element;
}
