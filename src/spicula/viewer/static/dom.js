// Finding and making elements. Text only ever enters the page as text nodes.

/** @param {string} selector @param {ParentNode} [within] */
export function find(selector, within = document) {
  const element = within.querySelector(selector);
  if (!element) throw new Error(`The page has no ${selector}.`);
  return /** @type {HTMLElement} */ (element);
}

/** @param {string} selector */
export const findAll = (selector) =>
  /** @type {HTMLElement[]} */ ([...document.querySelectorAll(selector)]);

/** @param {string} selector */
export const input = (selector) => /** @type {HTMLInputElement} */ (find(selector));

/** @param {string} tag @param {string} className @param {...(Node | string)} children */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** Clear a canvas, give it a pixel for each of the screen's, and draw on it in CSS pixels.
 * @param {HTMLCanvasElement} canvas @param {number[]} size in CSS pixels */
export function freshContext(canvas, size) {
  [canvas.width, canvas.height] = size.map((side) => Math.round(side * devicePixelRatio));
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** @param {unknown} error */
export const reasonOf = (error) => (error instanceof Error ? error.message : String(error));

/** Show a message over the views until the next step; an empty one clears it.
 * @param {string} message @param {"problem" | "news"} [kind] */
export function say(message, kind = "problem") {
  const notice = find("#notice");
  notice.textContent = message;
  notice.className = kind;
  notice.hidden = !message;
}
