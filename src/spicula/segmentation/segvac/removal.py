"""The paper's rule-based classifier, which removes vessels and keeps nodule-like structures."""

from __future__ import annotations

import numpy as np
from scipy import ndimage
from scipy.spatial import ConvexHull

from spicula.core.geometry import Array
from spicula.segmentation.morphology import opened
from spicula.segmentation.segvac.patch import ONE_MM
from spicula.segmentation.segvac.structure import NEIGHBOURS, Structure

NODULE_SIZES_MM = (5, 30)
HIGHEST_ELONGATION = 2.4
LOWEST_CONVEXITY = 0.6

_CORNERS = np.argwhere(np.ones((2, 2, 2)))


def retained(nodule: Structure) -> Array:
    """The nodule, and the other structures that are of a nodule's size, round and convex."""
    kept = nodule.mask.copy()
    labels, _ = ndimage.label(opened(nodule.bright & ~kept, 1.0, ONE_MM), NEIGHBOURS)
    for label, box in enumerate(ndimage.find_objects(labels), start=1):
        other = labels[box] == label
        if (
            NODULE_SIZES_MM[0] <= max(other.shape) <= NODULE_SIZES_MM[1]
            and elongation(other) <= HIGHEST_ELONGATION
            and convexity(other) >= LOWEST_CONVEXITY
        ):
            kept[box] |= other
    return kept


def elongation(mask: Array) -> float:
    """Major over minor axis."""
    # A voxel is a cube with a variance of its own, not a point.
    variances = np.linalg.eigvalsh(np.cov(np.nonzero(mask), bias=True)) + 1 / 12
    return float(np.sqrt(variances[-1] / variances[0]))


def convexity(mask: Array) -> float:
    """Volume over that of the convex hull."""
    voxels = np.argwhere(mask)
    # Cubes of half the size: the corners of whole ones would swell the hull of a small ball.
    hull = ConvexHull((voxels[:, None] + 0.5 * _CORNERS).reshape(-1, 3))
    return min(len(voxels) / hull.volume, 1.0)
