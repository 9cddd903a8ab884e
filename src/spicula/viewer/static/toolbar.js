// Buttons and keys. A button's `data-key` is its shortcut, and works only while it can be pressed.

import { find, findAll, input, say } from "./dom.js";
import { WINDOWS, onRedraw, redraw, state } from "./state.js";
import { activePane, closeUp, panes, scroll } from "./views.js";

const ZOOM_STEP = 1.25;
/** @type {Record<string, number>} */
const SCROLL_KEYS = { ArrowUp: -1, ArrowDown: 1, PageUp: -10, PageDown: 10 };

/** @param {string} tool */
export function chooseTool(tool) {
  state.tool = tool;
  state.bare = false;
  redraw();
}

/** @param {string} selector @param {(button: HTMLElement) => unknown} action */
export function onPress(selector, action) {
  for (const button of findAll(selector)) {
    button.addEventListener("click", () => {
      action(button);
      redraw();
    });
  }
}

export function startToolbar() {
  const slab = input("#slab");
  const brush = input("#brush-size");
  const help = /** @type {HTMLDialogElement} */ (find("#help"));

  onPress("[data-tool]", (button) => chooseTool(button.dataset.tool ?? ""));
  onPress("#lung", () => (state.window = WINDOWS.lung));
  onPress("#mediastinum", () => (state.window = WINDOWS.mediastinum));
  onPress("#mip", () => (state.slabMm = state.slabMm ? 0 : Number(slab.value)));
  onPress("#zoom-in", () => activePane().zoom(ZOOM_STEP));
  onPress("#zoom-out", () => activePane().zoom(1 / ZOOM_STEP));
  onPress("#fit", () => panes.forEach((pane) => pane.fit()));
  onPress("#close-up", () => closeUp());
  onPress("#bare", () => (state.bare = !state.bare));
  onPress("#show-help", () => help.showModal());
  onPress("#notice", () => say(""));
  onPress(".enlarge", (button) => {
    for (const view of findAll(".view")) view.classList.toggle("main", view.contains(button));
  });
  slab.addEventListener("change", () => {
    state.slabMm = Number(slab.value);
    slab.blur();
    redraw();
  });
  brush.addEventListener("input", () => {
    state.brushRadiusMm = brush.valueAsNumber / 2;
    redraw();
  });
  brush.addEventListener("change", () => brush.blur());

  document.addEventListener("keydown", (event) => {
    const typing = /** @type {HTMLElement} */ (event.target).matches("input, select");
    if (typing || help.open || event.altKey) return;
    const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
    const chord = event.ctrlKey || event.metaKey ? `Ctrl+${key}` : key;
    if (chord in SCROLL_KEYS) {
      scroll(activePane(), SCROLL_KEYS[chord]);
    } else if (chord === "[" || chord === "]") {
      brush.stepUp(chord === "]" ? 1 : -1);
      brush.dispatchEvent(new Event("input"));
    } else if (chord === "Escape") {
      say("");
      findAll("[data-tool]")
        .find((button) => button.offsetParent)
        ?.click();
    } else {
      const button = findAll("[data-key]").find(
        (button) => button.offsetParent && button.dataset.key?.split(" ").includes(chord),
      );
      if (!button) return;
      // A key held down must not pass verdict on cases that nobody has seen.
      if (!event.repeat) button.click();
    }
    event.preventDefault();
  });

  onRedraw(() => {
    /** @param {HTMLElement} button @param {boolean} on */
    const light = (button, on) => button.setAttribute("aria-pressed", `${on}`);
    for (const button of findAll("[data-tool]")) light(button, button.dataset.tool === state.tool);
    light(find("#lung"), state.window === WINDOWS.lung);
    light(find("#mediastinum"), state.window === WINDOWS.mediastinum);
    light(find("#mip"), state.slabMm > 0);
    light(find("#bare"), state.bare);
    document.body.dataset.using = state.tool;
    find("#hint").textContent = find(`[data-tool=${state.tool}]`).dataset.hint ?? "";
    find("#brush-mm").textContent = `${2 * state.brushRadiusMm} mm`;
  });
}
