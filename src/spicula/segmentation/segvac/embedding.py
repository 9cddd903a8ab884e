"""Spectral embedding of a patch's voxels, by the density-weighted Nyström method."""

from __future__ import annotations

import numpy as np

from spicula.core.geometry import Array

EIGENVECTORS = 4
CELLS_PER_AXIS = 3
GREY_LEVELS = 7


def embedded(level: Array, level_width: float, widths_zyx: Array) -> Array:
    """The leading non-constant eigenvectors `[4, z, y, x]`, each scaled by its eigenvalue.

    `level` runs from 0 to 1. Two voxels' affinity is a Gaussian in their difference of level and
    of position, with the given standard deviations. The eigenproblem is solved for the means of
    groups of like voxels, weighted by their sizes, and then extended to every voxel.
    """
    position = np.indices(level.shape, np.float32).reshape(3, -1).T
    cells = (position + 0.5) * CELLS_PER_AXIS // level.shape
    groups = cells @ CELLS_PER_AXIS ** np.arange(3) * GREY_LEVELS
    groups = (groups + np.rint(level.ravel() * (GREY_LEVELS - 1))).astype(int)
    points = np.column_stack([level.ravel() / level_width, position / widths_zyx])
    sizes = np.bincount(groups)
    sums = np.column_stack([np.bincount(groups, column) for column in points.T])
    landmarks, mass = sums[sizes > 0] / sizes[sizes > 0, None], sizes[sizes > 0] / level.size

    affinity = _affinity(landmarks, landmarks).astype(float)
    # Lung far outnumbers nodule, which would push the embedding's edge into the nodule. Dividing
    # by the root of the density (Coifman and Lafon 2006, α = 1/2) tempers that.
    mass = mass / np.sqrt(affinity @ mass)
    scale = np.sqrt(mass / (affinity @ mass))
    vectors = np.linalg.eigh(scale[:, None] * affinity * scale)[1]
    leading = vectors[:, -2 : -2 - EIGENVECTORS : -1]
    # One step of the random walk from each voxel; the last column is its degree.
    columns = np.column_stack([scale[:, None] * leading, mass]).astype(np.float32)
    walked = np.concatenate(
        [_affinity(part, landmarks) @ columns for part in np.array_split(points, len(level))]
    )
    return (walked[:, :-1] / walked[:, -1:]).T.reshape(-1, *level.shape)


def _affinity(a: Array, b: Array) -> Array:
    a = np.column_stack([a, -0.5 * (a**2).sum(axis=1), np.ones(len(a))]).astype(np.float32)
    b = np.column_stack([b, np.ones(len(b)), -0.5 * (b**2).sum(axis=1)]).astype(np.float32)
    return np.exp(np.maximum(a @ b.T, -60))
