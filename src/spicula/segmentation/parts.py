"""Connected parts of a mask."""

from __future__ import annotations

from itertools import product

import cv2
import numpy as np
from numpy.typing import ArrayLike

from spicula.core.geometry import Array, Point, Volume, as_point


def labelled(mask: Array, *, corners: bool = False) -> tuple[Array, int]:
    """A number from 1 for each part, and their count. Parts join at faces, or at `corners` too.

    As `scipy.ndimage.label`, whose import would be a seventh of the time of `analyze`.
    """
    # With an empty border, the slices make one picture for OpenCV, and no shift wraps around.
    padded = np.pad(mask, ((0, 1), (1, 1), (1, 1)))
    _, height, width = padded.shape
    sheet = padded.reshape(-1, width).view(np.uint8)
    count, picture = cv2.connectedComponents(sheet, connectivity=8 if corners else 4)
    sections: Array = picture.ravel()
    links = []
    for down, across in product((-1, 0, 1) if corners else (0,), repeat=2):
        shift = (height + down) * width + across
        lower, upper = sections[:-shift], sections[shift:]
        touch = (lower > 0) & (upper > 0)
        begins = np.flatnonzero(touch[1:] > touch[:-1]) + 1
        links.append(np.stack([lower[begins], upper[begins]]))
    ends, root = np.concatenate(links, axis=1), np.arange(count)
    while (root[ends[0]] != root[ends[1]]).any():
        np.minimum.at(root, root[ends].max(0), root[ends].min(0))
        while (root != root[root]).any():
            root = root[root]
    roots, numbers = np.unique(root, return_inverse=True)
    labels = numbers.astype(np.int32).take(sections).reshape(padded.shape)
    return labels[:-1, 1:-1, 1:-1], len(roots) - 1


def part_nearest(mask: Volume, point: ArrayLike) -> Volume:
    """The connected part that holds an LPS point or comes nearest to it."""
    labels, count = labelled(mask.values, corners=True)
    if count < 2:
        return mask
    voxels = np.argwhere(mask.values)
    nearest = voxels[np.linalg.norm(mask.grid.point_at(voxels) - point, axis=1).argmin()]
    return Volume(labels == labels[tuple(nearest)], mask.grid)


def part_with_most(mask: Array, of: Array) -> Array:
    """The part of `mask`, joined at faces, that holds most of the voxels `of`, which lie in it."""
    labels, _ = labelled(mask)
    return np.asarray(labels == np.bincount(labels[of]).argmax())


def middle_of(mask: Volume) -> Point:
    """The voxel of the mask nearest its centroid."""
    points = mask.grid.point_at(np.argwhere(mask.values))
    return as_point(points[np.linalg.norm(points - points.mean(0), axis=1).argmin()])
