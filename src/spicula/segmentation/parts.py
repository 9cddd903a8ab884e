"""Connected parts of a mask."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from spicula.core.geometry import Point, Volume, as_point


def part_nearest(mask: Volume, point: ArrayLike) -> Volume:
    """The connected part that holds an LPS point or comes nearest to it."""
    labels, count = ndimage.label(mask.values, np.ones((3, 3, 3)))
    if count < 2:
        return mask
    voxels = np.argwhere(mask.values)
    nearest = voxels[np.linalg.norm(mask.grid.point_at(voxels) - point, axis=1).argmin()]
    return Volume(labels == labels[tuple(nearest)], mask.grid)


def middle_of(mask: Volume) -> Point:
    """The voxel of the mask nearest its centroid."""
    points = mask.grid.point_at(np.argwhere(mask.values))
    return as_point(points[np.linalg.norm(points - points.mean(0), axis=1).argmin()])
