// Points are LPS millimetres. Unlike the Python arrays, every triple here is in the order x, y, z.

/** @typedef {number[]} Point */
/** @typedef {{origin: Point, spacing: number[], size: number[]}} Grid */
/** @typedef {{grid: Grid, voxels: Uint8Array}} Mask */
/** @typedef {{grid: Grid, voxels: string}} EncodedMask */

/**
 * Axis `u` runs to the right, `v` down the screen (or up, where `down` is -1) and `w` into it.
 * `letters` name the left, right, top and bottom of the picture, as radiologists hang it.
 * @typedef {{name: string, u: number, v: number, w: number, down: number, letters: string,
 *   colour: string}} Plane
 */

/** Indexed by the axis that each is perpendicular to. @type {Plane[]} */
export const PLANES = [
  { name: "sagittal", u: 1, v: 2, w: 0, down: -1, letters: "APSI", colour: "#e9b949" },
  { name: "coronal", u: 0, v: 2, w: 1, down: -1, letters: "RLSI", colour: "#6fcf84" },
  { name: "axial", u: 0, v: 1, w: 2, down: 1, letters: "RLAP", colour: "#f2827f" },
];

/** Index of the nearest voxel, which may lie outside the grid.
 * @param {Grid} grid @param {number} axis @param {number} mm */
export const indexOf = (grid, axis, mm) =>
  Math.round((mm - grid.origin[axis]) / grid.spacing[axis]);

/** @param {Grid} grid @param {number} axis @param {number} index */
export const positionOf = (grid, axis, index) => grid.origin[axis] + index * grid.spacing[axis];

/** @param {number} value @param {number} low @param {number} high */
export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** @param {Grid} grid @param {Point} point */
export const voxelOf = (grid, point) => point.map((mm, axis) => indexOf(grid, axis, mm));

/** @param {Grid} grid @param {Point} point */
export const contains = (grid, point) =>
  voxelOf(grid, point).every((index, axis) => index >= 0 && index < grid.size[axis]);

/** The centre of the grid's voxel nearest a point. @param {Grid} grid @param {Point} point */
export const snapped = (grid, point) =>
  voxelOf(grid, point).map((i, axis) => positionOf(grid, axis, clamp(i, 0, grid.size[axis] - 1)));

/** @param {Grid} grid */
export const middleOf = (grid) => grid.size.map((n, axis) => positionOf(grid, axis, (n - 1) / 2));

/** @param {Point} a @param {Point} b */
export const distance = (a, b) => Math.hypot(...a.map((mm, axis) => mm - b[axis]));

/** @param {EncodedMask} mask @returns {Mask} */
export const decodeMask = ({ grid, voxels }) => ({
  grid,
  voxels: Uint8Array.from(atob(voxels), (character) => character.charCodeAt(0)),
});

/** @param {Mask} mask @param {number[]} voxel */
function isSet({ grid: { size }, voxels }, [x, y, z]) {
  const inside = x >= 0 && y >= 0 && z >= 0 && x < size[0] && y < size[1] && z < size[2];
  return inside && voxels[(z * size[1] + y) * size[0] + x] > 0;
}

/**
 * A mask's edge in one slice, by marching squares, in the plane's millimetres.
 * @param {Mask} mask @param {Plane} plane @param {number} depthMm
 */
export function contour(mask, { u, v, w }, depthMm) {
  const { grid } = mask;
  const path = new Path2D();
  const voxel = [0, 0, 0];
  voxel[w] = indexOf(grid, w, depthMm);
  if (voxel[w] < 0 || voxel[w] >= grid.size[w]) return path;
  for (let j = -1; j < grid.size[v]; j++) {
    for (let i = -1; i < grid.size[u]; i++) {
      const corners = [
        [i, j],
        [i + 1, j],
        [i + 1, j + 1],
        [i, j + 1],
      ];
      const inside = corners.map(([a, b]) => {
        voxel[u] = a;
        voxel[v] = b;
        return isSet(mask, voxel);
      });
      let crossings = 0;
      corners.forEach(([a, b], k) => {
        const next = (k + 1) % 4;
        if (inside[k] === inside[next]) return;
        const x = positionOf(grid, u, (a + corners[next][0]) / 2);
        const y = positionOf(grid, v, (b + corners[next][1]) / 2);
        if (crossings++ % 2) path.lineTo(x, y);
        else path.moveTo(x, y);
      });
    }
  }
  return path;
}
