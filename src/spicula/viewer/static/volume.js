// A scan in the browser's memory. It arrives in batches, outward from the slice being looked at.

import { address, request } from "./api.js";
import { clamp, indexOf, positionOf, voxelOf } from "./geometry.js";

/** @import {Grid, Plane, Point} from "./geometry.js" */

const BATCH_VOXELS = 4e6;
const NOT_LOADED = -32768;

export class Volume {
  /** @param {number} number @param {Grid} grid */
  constructor(number, grid) {
    this.number = number;
    this.grid = grid;
    /** Axial slices in HU. @type {(Int16Array | undefined)[]} */
    this.slices = Array(grid.size[2]).fill(undefined);
    this.loaded = 0;
    this.abandoned = false;
  }

  get complete() {
    return this.loaded === this.slices.length;
  }

  /** Fetch up to `most` missing slices in one run, nearest to slice `wanted`.
   * @param {number} wanted @param {number} [most] */
  async fetchNear(wanted, most) {
    const [width, height] = this.grid.size;
    const area = width * height;
    most ??= Math.ceil(BATCH_VOXELS / area);
    const missing = this.slices.flatMap((slice, z) => (slice ? [] : [z]));
    let start = missing.reduce((a, b) => (Math.abs(b - wanted) < Math.abs(a - wanted) ? b : a));
    let stop = start + 1;
    while (stop - start < most && missing.includes(stop)) stop++;
    while (stop - start < most && missing.includes(start - 1)) start--;
    const url = address(`scans/${this.number}/slices`, { start: `${start}`, stop: `${stop}` });
    const bytes = await (await request(url)).arrayBuffer();
    for (let z = start; z < stop; z++) {
      this.slices[z] = new Int16Array(bytes, 2 * area * (z - start), area);
    }
    this.loaded += stop - start;
  }

  /** Undefined outside the scan and where it has not arrived. @param {Point} point */
  valueAt(point) {
    const [x, y, z] = voxelOf(this.grid, point);
    const [width, height] = this.grid.size;
    const inside = x >= 0 && y >= 0 && x < width && y < height;
    return inside ? this.slices[z]?.[y * width + x] : undefined;
  }

  /** First and last slice of a slab. @param {Plane} plane @param {number} mm @param {number} slabMm */
  span({ w }, mm, slabMm) {
    const index = indexOf(this.grid, w, mm);
    const reach = Math.floor(slabMm / this.grid.spacing[w] / 2);
    return [index - reach, index + reach].map((i) => clamp(i, 0, this.grid.size[w] - 1));
  }

  /** Where in the slab the value shown at a point comes from.
   * @param {Plane} plane @param {Point} point @param {number} slabMm */
  brightest(plane, point, slabMm) {
    const [first, last] = this.span(plane, point[plane.w], slabMm);
    let best = point;
    for (let index = first; index <= last; index++) {
      const other = point.with(plane.w, positionOf(this.grid, plane.w, index));
      if ((this.valueAt(other) ?? NOT_LOADED) > (this.valueAt(best) ?? NOT_LOADED)) best = other;
    }
    return best;
  }

  /** The maximum over slices `first` to `last` of a plane, in rows along its `u` axis.
   * @param {Plane} plane @param {number} first @param {number} last */
  project({ u, v, w }, first, last) {
    const { size } = this.grid;
    const [width, height] = [size[u], size[v]];
    const stride = [1, size[0], 0];
    const step = stride[u];
    const values = new Int16Array(width * height).fill(NOT_LOADED);
    for (let row = 0; row < height; row++) {
      for (let depth = first; depth <= last; depth++) {
        const slice = this.slices[w === 2 ? depth : row];
        if (!slice) continue;
        let from = depth * stride[w] + row * stride[v];
        for (let to = row * width, end = to + width; to < end; to++, from += step) {
          if (slice[from] > values[to]) values[to] = slice[from];
        }
      }
    }
    return values;
  }
}
