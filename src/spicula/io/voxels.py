"""Voxels in any orientation, and their way onto a grid that is aligned with the patient."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import permutations, product

import numpy as np
from numpy.typing import ArrayLike

from spicula.core.geometry import Array, Box, Grid, as_point, bounding_box
from spicula.core.scan import AIR_HU, PADDING_BELOW_HU, PADDING_HU, Native, Scan

# Direction cosines this small (0.11°) are rounding in a header, not a tilt.
ROUNDED_COSINE = 2e-3
# The share of a voxel by which a position in a header may miss its place.
ROUNDED_VOXELS = 0.1
_PATIENT_AXES = np.eye(4)[[2, 1, 0, 3]]


@dataclass(frozen=True, eq=False)
class Voxels:
    """An array that is read on demand. `affine` takes a `[k, j, i, 1]` index to LPS."""

    affine: Array
    shape: tuple[int, ...]
    read: Callable[[Box], Array]

    @classmethod
    def of(cls, values: Array, affine: Array) -> Voxels:
        return cls(affine, values.shape, values.__getitem__)

    def whole(self) -> Array:
        return self.read((slice(None),) * 3)

    def trimmed(self) -> Voxels:
        """Cropped to the box of its non-zero voxels; to one voxel if there is none."""
        values = self.whole()
        # Most planes of a mask are empty, and one pass over the others settles the box.
        used = np.flatnonzero(values.any(axis=(1, 2)))
        if not used.size:
            return Voxels.of(values[:1, :1, :1], self.affine)
        slab = values[used[0] : used[-1] + 1]
        rows, columns = bounding_box(np.asarray(slab.any(axis=0)))
        start = (used[0], rows.start, columns.start)
        return Voxels.of(slab[:, rows, columns].copy(), shifted(self.affine, start))

    def turned(self, like: Array = _PATIENT_AXES) -> Voxels:
        """Permuted and flipped so that each axis runs most nearly as that of an affine does."""
        cosines = directions(like).T @ directions(self.affine)
        nearness = np.abs(cosines).tolist()
        order = max(permutations(range(3)), key=lambda o: sum(nearness[a][o[a]] for a in range(3)))
        signs = [1 if cosines[axis, old] > 0 else -1 for axis, old in enumerate(order)]
        shape = tuple(self.shape[old] for old in order)
        to_old = np.diag([0.0, 0, 0, 1])
        for axis, old in enumerate(order):
            to_old[old, axis] = signs[axis]
            to_old[old, 3] = shape[axis] - 1 if signs[axis] < 0 else 0

        def read(box: Box) -> Array:
            spans = [range(n)[::s][part][::s] for n, s, part in zip(shape, signs, box, strict=True)]
            parts = [slice(s.start, s.stop, s.step) if s else slice(0) for s in spans]
            values = self.read(tuple(parts[order.index(old)] for old in range(3)))
            return np.ascontiguousarray(values.transpose(order)[*(np.s_[::s] for s in signs)])

        return Voxels(self.affine @ to_old, shape, read)


def affine_of(origin: ArrayLike, steps: ArrayLike) -> Array:
    """From the LPS point of the first voxel and the LPS step along each axis of the array."""
    affine = np.eye(4)
    affine[:3, :3], affine[:3, 3] = np.transpose(steps), origin
    return affine


def grid_affine(grid: Grid) -> Array:
    return affine_of(grid.origin, np.diag(grid.spacing_zyx)[:, ::-1])


def applied(affine: Array, indices: ArrayLike) -> Array:
    return np.asarray(indices, float) @ affine[:3, :3].T + affine[:3, 3]


def shifted(affine: Array, start: ArrayLike) -> Array:
    """The affine of a crop that begins at index `start`."""
    return affine_of(applied(affine, start), affine[:3, :3].T)


def spacings(affine: Array) -> Array:
    return np.sqrt((affine[:3, :3] ** 2).sum(axis=0))


def directions(affine: Array) -> Array:
    return affine[:3, :3] / spacings(affine)


def corners(shape: Sequence[int]) -> Array:
    return np.array(list(product(*((0, n - 1) for n in shape))))


def is_sheared(affine: Array) -> bool:
    axes = directions(affine)
    return bool(np.abs(axes.T @ axes - np.eye(3)).max() > 2 * ROUNDED_COSINE)


def native_of(scan: Scan) -> Native:
    return scan.native or Native(grid_affine(scan.grid), scan.grid.shape)


def aligned_grid(upright: Voxels) -> Grid | None:
    """The grid of turned voxels, unless they are oblique."""
    if np.abs(directions(upright.affine) - _PATIENT_AXES[:3, :3]).max() > ROUNDED_COSINE:
        return None
    steps = np.diag(upright.affine[2::-1, :3])
    return _rounded_grid(upright.affine[:3, 3], steps, upright.shape)


def on_patient_grid(hu: Voxels) -> tuple[Grid, Callable[[Box], Array]]:
    """A CT's grid and its reader: of the same voxels if possible, else interpolated linearly."""
    upright = hu.turned()
    if grid := aligned_grid(upright):
        return grid, upright.read
    to_index = np.linalg.inv(upright.affine)
    # Along each patient axis, the length that crosses one voxel of the file.
    steps_xyz = 1 / spacings(to_index)
    points = applied(upright.affine, corners(upright.shape))
    shape_xyz = np.round(np.ptp(points, axis=0) / steps_xyz).astype(int) + 1
    origin = points.mean(axis=0) - steps_xyz * (shape_xyz - 1) / 2
    grid = _rounded_grid(origin, steps_xyz[::-1], tuple(shape_xyz[::-1].tolist()))
    return grid, lambda box: _interpolated(upright, to_index @ grid_affine(grid), grid.shape, box)


def _rounded_grid(origin: Array, spacing_zyx: Array, shape: tuple[int, ...]) -> Grid:
    """Rounded as the least precise format would, so that all copies of a scan share one grid."""
    spacing = tuple(float(str(np.float32(step))) for step in spacing_zyx)
    return Grid(as_point(origin.round(3) + 0.0), spacing, shape)


def _interpolated(hu: Voxels, to_index: Array, shape: tuple[int, ...], box: Box) -> Array:
    from scipy import ndimage

    spans = [range(n)[part] for n, part in zip(shape, box, strict=True)]
    result = np.full([len(span) for span in spans], PADDING_HU, np.float32)
    matrix = to_index @ affine_of([s.start for s in spans], np.diag([s.step for s in spans]))
    reached = applied(matrix, corners(result.shape))
    low = np.clip(np.floor(reached.min(0)), 0, hu.shape).astype(int)
    high = np.clip(np.ceil(reached.max(0)) + 1, 0, hu.shape).astype(int)
    if not result.size or (high <= low).any():
        return result
    raw = hu.read(tuple(map(slice, low, high)))
    matrix[:3, 3] -= low
    # Padding must not bleed into the voxels beside it, so it is carried over on its own.
    real = np.maximum(raw, AIR_HU, dtype=np.float32)
    ndimage.affine_transform(real, matrix, output=result, order=1, mode="nearest")
    measured = ndimage.affine_transform(
        raw >= PADDING_BELOW_HU, matrix, output_shape=result.shape, order=0, mode="grid-constant"
    )
    result[~measured] = PADDING_HU
    return result
