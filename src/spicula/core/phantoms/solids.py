"""Solids given by a signed distance, and the share of each voxel that they fill."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spicula.core.geometry import Array, Box, Grid

Distance = Callable[[Array, Array, Array], Array]
"""Millimetres outside a surface, from x, y and z that broadcast against each other."""


@dataclass(frozen=True, eq=False)
class Tube:
    """A straight tube with round ends, which may taper."""

    start: Array
    end: Array
    start_radius_mm: float
    end_radius_mm: float

    def distance(self, x: Array, y: Array, z: Array) -> Array:
        ax, ay, az = (self.end - self.start).tolist()
        x, y, z = (v - s for v, s in zip((x, y, z), self.start.tolist(), strict=True))
        along = np.clip((x * ax + y * ay + z * az) / (ax * ax + ay * ay + az * az + 1e-9), 0, 1)
        off_axis = np.sqrt((x - along * ax) ** 2 + (y - along * ay) ** 2 + (z - along * az) ** 2)
        return off_axis - self.start_radius_mm - along * (self.end_radius_mm - self.start_radius_mm)

    def box_in(self, grid: Grid) -> Box:
        radius = max(self.start_radius_mm, self.end_radius_mm)
        return grid.box_around([self.start, self.end], radius + 0.5)


def ellipsoid(offsets: Iterable[Array], semi_axes_mm: Iterable[float]) -> Array:
    """Distance outside an ellipse or ellipsoid: exact for a ball, and else near the surface."""
    pairs = list(zip(offsets, semi_axes_mm, strict=True))
    level = np.sqrt(sum((v / a) ** 2 for v, a in pairs) + 1e-12)
    slope = np.sqrt(sum((v / a**2) ** 2 for v, a in pairs) + 1e-12 / min(a for _, a in pairs) ** 2)
    return level * (level - 1) / slope


def ramp(distance_mm: Array, width_mm: float) -> Array:
    """Share of a voxel that lies inside a flat surface at this distance from its centre."""
    return np.clip(0.5 - distance_mm / width_mm, 0, 1)


def coverage(distance: Distance, grid: Grid, step_mm: float) -> Array:
    """Share of each voxel that a solid fills, from samples at most `step_mm` apart."""
    counts = [int(np.ceil(spacing / step_mm)) for spacing in grid.spacing_zyx]
    z, y, x = (
        (first + spacing * ((np.arange(size * n) + 0.5) / n - 0.5)).astype(np.float32)
        for first, spacing, size, n in zip(
            grid.origin[::-1], grid.spacing_zyx, grid.shape, counts, strict=True
        )
    )
    width = max(spacing / n for spacing, n in zip(grid.spacing_zyx, counts, strict=True))
    filled = ramp(distance(x, y[:, None], z[:, None, None]), width)
    return filled.reshape(np.column_stack([grid.shape, counts]).ravel()).mean(axis=(1, 3, 5))


def tube_coverage(tubes: Iterable[Tube], grid: Grid, step_mm: float = 1.0) -> Array:
    """Share of each voxel that the tubes fill together."""
    filled = np.zeros(grid.shape, np.float32)
    low, high = grid.corners()
    for tube in tubes:
        reach = tube.start_radius_mm + tube.end_radius_mm
        if (np.minimum(tube.start, tube.end) - reach > high).any():
            continue
        if (np.maximum(tube.start, tube.end) + reach < low).any():
            continue
        box = tube.box_in(grid)
        if filled[box].size:
            part = coverage(tube.distance, grid.cropped(box), step_mm)
            np.maximum(filled[box], part, out=filled[box])
    return filled


def tubes_along(points: ArrayLike, radius_mm: float) -> list[Tube]:
    """One tube of even width through LPS points."""
    path = np.asarray(points, float)
    return [Tube(a, b, radius_mm, radius_mm) for a, b in itertools.pairwise(path)]
