"""The nodules that a phantom holds."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spicula.core.geometry import Array, Grid, Point, Volume
from spicula.core.phantoms.solids import Tube, coverage, ellipsoid, tube_coverage

# Spicules end this many radii from the centre.
_SPICULE_REACH = 1.75


@dataclass(frozen=True)
class Lesion:
    """A ball at an LPS point, stretched along x, y and z, with spicules and feeding vessels."""

    centre: Point
    diameter_mm: float
    hu: float = 40.0
    spicules: int = 0
    feeders: int = 0
    stretch: Point = (1.0, 1.0, 1.0)

    @property
    def reach_mm(self) -> float:
        """Radius of a ball that holds the whole nodule."""
        return self.diameter_mm / 2 * max(self.stretch) * (_SPICULE_REACH if self.spicules else 1)

    def coverage(self, grid: Grid) -> Volume:
        """Share of each voxel that the nodule fills, on a crop of the grid."""
        crop = grid.cropped(grid.box_around(self.centre, self.reach_mm + 1))
        step_mm = max(0.3, self.diameter_mm / 40)
        body = coverage(self._body_distance, crop, step_mm)
        return Volume(np.maximum(body, tube_coverage(self._spicules(), crop, step_mm)), crop)

    def _body_distance(self, x: Array, y: Array, z: Array) -> Array:
        offsets = [v - c for v, c in zip((x, y, z), self.centre, strict=True)]
        return ellipsoid(offsets, [s * self.diameter_mm / 2 for s in self.stretch])

    def _spicules(self) -> list[Tube]:
        """Cones of uneven length, spread over the surface along a Fibonacci spiral."""
        k = np.arange(self.spicules)
        height = 1 - (2 * k + 1) / max(self.spicules, 1)
        angle, ring = k * np.pi * (3 - np.sqrt(5)), np.sqrt(1 - height**2)
        radius = self.diameter_mm / 2
        rays = np.column_stack([ring * np.cos(angle), ring * np.sin(angle), height])
        rays *= radius * np.array(self.stretch)
        lengths = _SPICULE_REACH - 0.05 - 0.3 * (k * 0.37 % 1)
        return [
            Tube(self.centre + 0.7 * ray, self.centre + length * ray, 0.28 * radius, 0.05 * radius)
            for ray, length in zip(rays, lengths, strict=True)
        ]
