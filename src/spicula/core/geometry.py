"""Voxel grids aligned with the patient, and arrays that carry theirs.

Points are LPS millimetres in the order x, y, z. Everything that belongs to an array (indices,
shapes, spacings) is in the array's order z, y, x, and each index grows with its LPS coordinate.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Point = tuple[float, float, float]
Box = tuple[slice, ...]
Array = NDArray[Any]

# Headers round positions, so a sample this near a voxel's centre is taken to be on it.
_ON_VOXEL = 1e-3


@dataclass(frozen=True)
class Grid:
    """Voxel centres in patient space. `origin` is the LPS point of voxel [0, 0, 0]."""

    origin: Point
    spacing_zyx: tuple[float, ...]
    shape: tuple[int, ...]

    @classmethod
    def around(cls, centre: ArrayLike, spacing_mm: float, size: int) -> Grid:
        """An isotropic cube of `size` voxels a side whose voxel `size // 2` lies on `centre`."""
        origin = as_point(np.asarray(centre) - spacing_mm * (size // 2))
        return cls(origin, (spacing_mm,) * 3, (size,) * 3)

    @property
    def voxel_mm3(self) -> float:
        return float(np.prod(self.spacing_zyx))

    def index_of(self, points: ArrayLike) -> Array:
        """Fractional [z, y, x] indices of LPS points, along the last axis."""
        return (np.asarray(points, float) - self.origin)[..., ::-1] / np.array(self.spacing_zyx)

    def voxel_of(self, point: ArrayLike) -> tuple[int, ...]:
        """Index of the voxel nearest an LPS point, which may lie outside the grid."""
        return tuple(int(i) for i in np.floor(self.index_of(point) + 0.5 + _ON_VOXEL))

    def point_at(self, indices: ArrayLike) -> Array:
        """LPS points of [z, y, x] indices, along the last axis."""
        return (np.asarray(indices, float) * self.spacing_zyx)[..., ::-1] + np.array(self.origin)

    def contains(self, point: ArrayLike) -> bool:
        return all(0 <= i < n for i, n in zip(self.voxel_of(point), self.shape, strict=True))

    def corners(self) -> Array:
        """LPS points of the first and the last voxel."""
        return self.point_at(np.outer((0, 1), np.subtract(self.shape, 1)))

    def box_around(self, points: ArrayLike, margin_mm: float = 0.0) -> Box:
        """The voxels that span `points` and a margin, cut to the grid."""
        indices = self.index_of(np.atleast_2d(points))
        margin = margin_mm / np.array(self.spacing_zyx)
        low = np.clip(np.floor(indices.min(0) - margin + _ON_VOXEL), 0, self.shape)
        high = np.clip(np.ceil(indices.max(0) + margin - _ON_VOXEL) + 1, 0, self.shape)
        return tuple(slice(int(a), int(b)) for a, b in zip(low, high, strict=True))

    def cropped(self, box: Box) -> Grid:
        spans = [range(n)[part] for part, n in zip(box, self.shape, strict=True)]
        origin = as_point(self.point_at([span.start for span in spans]))
        return Grid(origin, self.spacing_zyx, tuple(len(span) for span in spans))

    def indices_in(self, other: Grid) -> list[Array]:
        """For each axis, where this grid's voxels lie in `other`, as fractional indices."""
        first = other.index_of(self.origin)
        steps = np.divide(self.spacing_zyx, other.spacing_zyx)
        return [first[axis] + steps[axis] * np.arange(self.shape[axis]) for axis in range(3)]


@dataclass(frozen=True, eq=False)
class Volume:
    """An array `[z, y, x]` and its grid: HU, a probability, or a mask if boolean."""

    values: Array
    grid: Grid

    def __post_init__(self) -> None:
        if self.values.shape != self.grid.shape:
            raise ValueError(f"array of shape {self.values.shape} on a grid of {self.grid.shape}")

    def cropped(self, box: Box) -> Volume:
        return Volume(self.values[box], self.grid.cropped(box))

    def trimmed(self) -> Volume:
        """Cropped to the box of its non-zero voxels, of which there must be one."""
        return self.cropped(bounding_box(self.values))

    def placed_on(self, grid: Grid) -> Volume:
        """The same voxels on another crop of the same lattice, and zero where there are none."""
        values = np.zeros(grid.shape, self.values.dtype)
        target = grid.box_around(self.grid.corners())
        if values[target].size:
            values[target] = self.values[self.grid.box_around(grid.cropped(target).corners())]
        return Volume(values, grid)

    def resampled(self, grid: Grid, *, outside: float | None = None) -> Volume:
        """Linear interpolation, as float32. Beyond the edge: `outside`, or else a mirror image."""
        values = self.values
        for axis, indices in enumerate(grid.indices_in(self.grid)):
            values = _interpolated(values, axis, indices, outside)
        return Volume(values, grid)


def as_point(values: ArrayLike) -> Point:
    x, y, z = np.asarray(values, float).tolist()
    return x, y, z


def bounding_box(values: Array) -> Box:
    """The smallest box that holds every non-zero element."""
    axes = range(values.ndim)
    used = [np.flatnonzero(values.any(axis=tuple(a for a in axes if a != axis))) for axis in axes]
    return tuple(slice(int(u[0]), int(u[-1]) + 1) for u in used)


def _interpolated(values: Array, axis: int, indices: Array, outside: float | None) -> Array:
    size = values.shape[axis]
    below = np.floor(indices + _ON_VOXEL).astype(int)
    shape = [-1 if a == axis else 1 for a in range(3)]

    def taken(at: Array) -> Array:
        folded = at % (2 * size)
        part = values.take(np.minimum(folded, 2 * size - 1 - folded), axis)
        part = part.astype(np.float32, copy=False)
        if outside is not None:
            part.swapaxes(0, axis)[(at < 0) | (at >= size)] = outside
        return part

    result = taken(below)
    weight = (indices - below).astype(np.float32)
    if weight.max() > _ON_VOXEL:
        # In place: fresh memory costs more than the sums.
        rise = taken(below + 1)
        rise -= result
        rise *= weight.reshape(shape)
        result += rise
    return result
