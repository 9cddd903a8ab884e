// The three linked views: opening a scan in them, and moving through it.

import { get } from "./api.js";
import { find, input, reasonOf, say } from "./dom.js";
import { PLANES, indexOf, middleOf, snapped } from "./geometry.js";
import { Pane } from "./pane.js";
import { onRedraw, redraw, state } from "./state.js";
import { Volume } from "./volume.js";

/** @import {Point} from "./geometry.js" */

export const panes = PLANES.map((plane) => new Pane(plane));
let latestOpening = 0;

/** The view under the pointer, or else the large one. */
export const activePane = () =>
  panes.find((pane) => pane.pointer) ??
  panes.find((pane) => pane.element.classList.contains("main")) ??
  panes[2];

/** @param {Point} point @param {Pane} [source] is left where it is */
export function moveCursor(point, source) {
  if (!state.volume) return;
  state.cursor = snapped(state.volume.grid, point);
  for (const pane of panes) if (pane !== source) pane.follow();
  redraw();
}

/** @param {Pane} pane @param {number} slices towards the feet, the back or the patient's left */
export function scroll(pane, slices) {
  if (!state.volume) return;
  const { w, name } = pane.plane;
  const step = state.volume.grid.spacing[w] * (name === "axial" ? -slices : slices);
  moveCursor(state.cursor.with(w, state.cursor[w] + step), pane);
}

/** Zoom in on the nodule in hand. @param {Pane} [source] keeps its slice and its zoom */
export function closeUp(source) {
  const { centre, radius } = state.focus ?? { centre: state.cursor, radius: 0 };
  for (const pane of panes.filter((pane) => pane !== source)) {
    const contextMm = pane.element.classList.contains("main") ? 110 : 45;
    pane.closeUp(centre, contextMm + 2 * radius);
  }
  moveCursor(source ? centre.with(source.plane.w, state.cursor[source.plane.w]) : centre, source);
}

export function closeScan() {
  latestOpening++;
  if (state.volume) state.volume.abandoned = true;
  Object.assign(state, { volume: null, contours: [], overlay: null, rulers: [], strokes: [] });
  find("#scan-facts").textContent = "";
  redraw();
}

/**
 * Show a scan, at `state.focus` if there is one. Resolves once the first slice is there; the rest
 * follows in the background.
 * @param {number} number
 */
export async function openScan(number) {
  if (state.volume?.number !== number) {
    closeScan();
    const opening = latestOpening;
    const { grid, facts } = await get(`scans/${number}`);
    const volume = new Volume(number, grid);
    const start = snapped(grid, state.focus?.centre ?? middleOf(grid));
    await volume.fetchNear(indexOf(grid, 2, start[2]), 1);
    if (opening !== latestOpening) return;
    Object.assign(state, { volume, cursor: start });
    find("#scan-facts").textContent = facts;
    for (const pane of panes) pane.fit();
    loadRest(volume).catch((error) => say(reasonOf(error)));
  }
  if (state.focus) closeUp();
  redraw();
}

/** @param {Volume} volume */
async function loadRest(volume) {
  while (!volume.complete && !volume.abandoned) {
    await volume.fetchNear(indexOf(volume.grid, 2, state.cursor[2]));
    redraw();
  }
}

export function drawStatus() {
  const { volume, window, slabMm } = state;
  const pane = activePane();
  let readout = "";
  if (volume) {
    const under = pane.pointer ? pane.toPoint(pane.pointer) : state.cursor;
    const point = volume.brightest(pane.plane, under, slabMm);
    const hu = volume.valueAt(point);
    const place = point.map((mm) => (Math.round(10 * mm) / 10).toFixed(1)).join(", ");
    if (hu !== undefined) readout = `${hu} HU at ${place} mm`;
  }
  find("#readout").textContent = readout;
  find("#window").textContent = `W ${Math.round(window.width)} L ${Math.round(window.level)}`;
  const progress = input("#loading");
  progress.hidden = !volume || volume.complete;
  progress.value = `${volume ? volume.loaded / volume.slices.length : 0}`;
  for (const { plane, element } of panes) {
    const slider = /** @type {HTMLInputElement} */ (find("input", element));
    slider.hidden = !volume;
    if (!volume) continue;
    slider.max = `${volume.grid.size[plane.w] - 1}`;
    slider.value = `${indexOf(volume.grid, plane.w, state.cursor[plane.w])}`;
  }
}

onRedraw(() => {
  for (const pane of panes) pane.draw();
  drawStatus();
});
