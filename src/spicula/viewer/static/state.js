// What all views show. Change it, then call `redraw`.

/** @import {Mask, Plane, Point} from "./geometry.js" */
/** @import {Volume} from "./volume.js" */

/** @typedef {{mask: Mask, colour: string, faint?: boolean}} Contour */
/** A picture on one axial slice, whose `box` is x, y, width and height in millimetres; or a mask.
 * @typedef {{image: HTMLImageElement, box: number[], z: number} | Contour} Overlay */
/** @typedef {{plane: Plane, from: Point, to: Point}} Ruler */
/** @typedef {{plane: Plane, points: Point[], radiusMm: number, erase: boolean}} Stroke */

export const WINDOWS = {
  lung: { level: -600, width: 1500 },
  mediastinum: { level: 40, width: 400 },
};

export const state = {
  /** @type {Volume | null} */
  volume: null,
  /** The crosshair, at a voxel's centre. @type {Point} */
  cursor: [0, 0, 0],
  window: WINDOWS.lung,
  /** Thickness of the maximum intensity projection; 0 for single slices. */
  slabMm: 0,
  tool: "crosshair",
  brushRadiusMm: 2,
  /** Hides everything that is drawn over the CT, to see the nodule's edge. */
  bare: false,
  /** The nodule in hand. @type {{centre: Point, radius: number} | null} */
  focus: null,
  /** Whether arrows point at `focus`, for want of an outline. */
  marked: false,
  /** @type {Contour[]} */
  contours: [],
  /** @type {Overlay | null} */
  overlay: null,
  /** @type {Ruler[]} */
  rulers: [],
  /** Strokes being drawn, or not yet confirmed by the server. @type {Stroke[]} */
  strokes: [],
};

export const brushing = () => state.tool === "paint" || state.tool === "erase";

/** @type {(() => void)[]} */
const painters = [];
let scheduled = false;

/** @param {() => void} painter */
export const onRedraw = (painter) => painters.push(painter);

export function redraw() {
  if (scheduled) return;
  scheduled = true;
  requestAnimationFrame(() => {
    scheduled = false;
    for (const painter of painters) painter();
  });
}
