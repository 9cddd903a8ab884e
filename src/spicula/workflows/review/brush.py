"""Painting on a mask, one slice at a time."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Grid, Point, Volume
from spicula.io.lesions import APART_MM, split_lesions


@dataclass(frozen=True)
class Stroke:
    """A round brush dragged through LPS `points` that share their coordinate number `normal`."""

    points: list[Point]
    normal: int
    radius_mm: float

    def mask_on(self, grid: Grid) -> Volume:
        """The voxels that it covers in its slice; however small the brush, those at its points."""
        points = np.array([point for point in self.points if grid.contains(point)])
        if not points.size:
            raise InputError("That stroke is outside the scan.")
        axis = 2 - self.normal
        box = list(grid.box_around(points, self.radius_mm))
        index = grid.voxel_of(points[0])[axis]
        box[axis] = slice(index, index + 1)
        patch = grid.cropped(tuple(box))
        points[:, self.normal] = patch.origin[self.normal]
        centres = patch.point_at(np.moveaxis(np.indices(patch.shape), 0, -1))
        covered = np.zeros(patch.shape, bool)
        for start, end in pairwise([points[0], *points]):
            along = end - start
            share = np.clip((centres - start) @ along / (along @ along or 1), 0, 1)
            away_mm = np.linalg.norm(centres - start - share[..., None] * along, axis=-1)
            covered |= away_mm <= self.radius_mm
            covered[patch.voxel_of(end)] = True
        return Volume(covered, patch).trimmed()


def painted(mask: Volume, marks: Volume, grid: Grid) -> Volume | None:
    """None where the marks lie so far from the mask that reading it would part them again."""
    (low, high), (first, last) = mask.grid.corners(), marks.grid.corners()
    if np.maximum(first - high, low - last).max() > APART_MM:
        return None
    both = grid.cropped(grid.box_around([*mask.grid.corners(), *marks.grid.corners()]))
    union = Volume(mask.placed_on(both).values | marks.placed_on(both).values, both)
    lesions, dropped = split_lesions("The outline", union)
    return None if dropped or len(lesions) > 1 else lesions[0]


def erased(mask: Volume, marks: Volume) -> Volume:
    """A part that the eraser leaves far from the rest goes too."""
    left = mask.values & ~marks.placed_on(mask.grid).values
    if not left.any():
        raise InputError("That would erase the whole outline. Reject or delete the nodule instead.")
    return split_lesions("The outline", Volume(left, mask.grid))[0][0].trimmed()
