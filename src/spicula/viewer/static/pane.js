// One plane of the scan: its camera and its picture.

import { find, freshContext } from "./dom.js";
import { clamp, indexOf, middleOf, positionOf } from "./geometry.js";
import { drawLabels, drawMarks } from "./marks.js";
import { redraw, state } from "./state.js";

/** @import {Plane, Point} from "./geometry.js" */
/** @import {Volume} from "./volume.js" */

const MAX_PIXELS_PER_MM = 60;

export class Pane {
  /** @param {Plane} plane */
  constructor(plane) {
    this.plane = plane;
    this.element = find(`#${plane.name}`);
    this.canvas = /** @type {HTMLCanvasElement} */ (find("canvas", this.element));
    /** Width and height in CSS pixels. */
    this.size = [1, 1];
    new ResizeObserver(() => {
      this.size = [this.canvas.clientWidth, this.canvas.clientHeight];
      redraw();
    }).observe(this.canvas);
    /** The point in the middle of the pane; its depth is unused. @type {Point} */
    this.centre = [0, 0, 0];
    /** Millimetres across the pane's shorter side; null to fit the whole scan.
     * @type {number | null} */
    this.fieldMm = null;
    /** Where the pointer is over the canvas. @type {number[] | null} */
    this.pointer = null;
    this.picture = document.createElement("canvas");
    /** What `values` and `picture` were last made from. */
    this.made = { volume: /** @type {Volume | null} */ (null), slab: "", window: {} };
    this.values = new Int16Array();
  }

  /** Screen pixels a millimetre, the same in both directions. */
  get scale() {
    if (this.fieldMm) return Math.min(...this.size) / this.fieldMm;
    if (!state.volume) return 1;
    const { size, spacing } = state.volume.grid;
    const axes = [this.plane.u, this.plane.v];
    return Math.min(...axes.map((axis, k) => this.size[k] / (size[axis] * spacing[axis])));
  }

  /** @param {Point} point */
  toScreen(point) {
    const { u, v, down } = this.plane;
    const { size, scale, centre } = this;
    return [
      size[0] / 2 + (point[u] - centre[u]) * scale,
      size[1] / 2 + (point[v] - centre[v]) * scale * down,
    ];
  }

  /** The point of the current slice under a place on the canvas. @param {number[]} place */
  toPoint([x, y]) {
    const { u, v, down } = this.plane;
    const { size, scale, centre } = this;
    return state.cursor
      .with(u, centre[u] + (x - size[0] / 2) / scale)
      .with(v, centre[v] + ((y - size[1] / 2) / scale) * down);
  }

  fit() {
    this.fieldMm = null;
    if (state.volume) this.centre = middleOf(state.volume.grid);
  }

  /** Centre on a point, closer than the whole scan or else not at all.
   * @param {Point} point @param {number} fieldMm */
  closeUp(point, fieldMm) {
    this.fit();
    if (Math.min(...this.size) / fieldMm <= this.scale) return;
    this.centre = point;
    this.fieldMm = fieldMm;
  }

  /** Move the picture so that a point lies under a place. @param {Point} point @param {number[]} place */
  pin(point, place) {
    const there = this.toPoint(place);
    this.centre = this.centre.map((mm, axis) => mm + point[axis] - there[axis]);
  }

  /** @param {number} factor @param {number[]} [place] stays where it is; by default the crosshair */
  zoom(factor, place = this.toScreen(state.cursor)) {
    const point = this.toPoint(place);
    this.fieldMm = Math.min(...this.size) / clamp(this.scale * factor, 0.2, MAX_PIXELS_PER_MM);
    this.pin(point, place);
  }

  /** Pan, if need be, to bring the crosshair back into view. */
  follow() {
    const outside = this.toScreen(state.cursor).some((at, k) => at < 0 || at > this.size[k]);
    if (outside) this.centre = state.cursor;
  }

  draw() {
    const context = freshContext(this.canvas, this.size);
    const { volume } = state;
    find(".slice", this.element).textContent = volume ? this.caption(volume) : "";
    if (!volume) return;
    const { u, v, down } = this.plane;
    const { grid } = volume;
    const [x, y] = this.toScreen([0, 0, 0]);
    this.paint(volume);
    context.save();
    context.transform(this.scale, 0, 0, this.scale * down, x, y);
    context.drawImage(
      this.picture,
      positionOf(grid, u, -0.5),
      positionOf(grid, v, -0.5),
      grid.size[u] * grid.spacing[u],
      grid.size[v] * grid.spacing[v],
    );
    if (!state.bare) drawMarks(context, this, grid);
    context.restore();
    drawLabels(context, this, grid);
  }

  /** @param {Volume} volume */
  caption(volume) {
    const { grid } = volume;
    const { w } = this.plane;
    const [first, last] = volume.span(this.plane, state.cursor[w], state.slabMm);
    const slab = `,\nMIP ${((last - first + 1) * grid.spacing[w]).toFixed(0)} mm`;
    const index = indexOf(grid, w, state.cursor[w]);
    const counted = this.plane.name === "axial" ? grid.size[w] - index : index + 1; // from the head
    return `${counted} / ${grid.size[w]}${last > first ? slab : ""}`;
  }

  /** Bring the grey picture up to date, redoing only what has changed. @param {Volume} volume */
  paint(volume) {
    const { u, v, w } = this.plane;
    const [first, last] = volume.span(this.plane, state.cursor[w], state.slabMm);
    const slab = `${first} ${last} ${volume.loaded}`;
    const moved = volume !== this.made.volume || slab !== this.made.slab;
    if (!moved && state.window === this.made.window) return;
    if (moved) this.values = volume.project(this.plane, first, last);
    this.made = { volume, slab, window: state.window };

    const image = new ImageData(volume.grid.size[u], volume.grid.size[v]);
    const { data } = image;
    const { values } = this;
    const black = state.window.level - state.window.width / 2;
    const gain = 255 / state.window.width;
    for (let i = 0, k = 0; i < values.length; i++, k += 4) {
      data[k] = data[k + 1] = data[k + 2] = (values[i] - black) * gain;
      data[k + 3] = 255;
    }
    this.picture.width = image.width;
    this.picture.height = image.height;
    this.picture.getContext("2d")?.putImageData(image, 0, 0);
  }
}
