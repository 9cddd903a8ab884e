"""Random views of a training nodule: another pose, size, slice thickness, kernel and dose."""

from __future__ import annotations

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from spicula.core.geometry import Array


def pose(rng: np.random.Generator, spacing: float, *, plain: bool) -> tuple[Array, Array]:
    """A matrix from window offsets to image offsets, and a shift of under a voxel.

    Where an outline ends depends on where the slices fell, and interpolating between them hides
    that. So most poses keep the slices, and many keep the voxels.
    """
    matrix = np.diag(rng.choice([-1.0, 1.0], 3))
    if rng.random() < 0.5:
        matrix = matrix[[0, 2, 1]]
    kind = rng.random() if spacing == 1 else 1.0
    if kind < 0.4 or (plain and spacing == 1):
        return matrix, np.zeros(3)
    free = np.array([kind > 0.75, True, True])
    angles = [rng.uniform(-np.pi, np.pi), *rng.normal(0, 0.15 * free[0], 2)]
    stretch = np.diag(spacing * np.exp(free * (rng.normal(0, 0.13) + rng.normal(0, 0.07, 3))))
    turn = Rotation.from_euler("xyz", angles).as_matrix()
    return turn @ stretch @ matrix, free * rng.uniform(-0.5, 0.5, 3)


def view(values: Array, centre: Array, matrix: Array, size: int, edge: str = "reflect") -> Array:
    """The window at `centre`. By default it is mirrored where the image ends, as it is in use."""
    offset = centre - matrix @ np.full(3, size // 2)
    whole = np.array_equal(matrix, np.rint(matrix)) and np.array_equal(offset, np.rint(offset))
    shape, order = (size,) * 3, 0 if whole else 1
    return np.asarray(ndimage.affine_transform(values, matrix, offset, shape, "f4", order, edge))


def rescanned(rng: np.random.Generator, hu: Array) -> Array:
    """The window as another scanner might have given it."""
    if rng.random() < 0.12:
        hu = thick_slices(hu, rng.uniform(2.0, 5.5), rng.random())
    kernel = rng.random()
    if kernel < 0.25:
        blurred = ndimage.gaussian_filter(hu, (0, 0.8, 0.8))
        hu = hu + (hu - blurred) * (rng.uniform(0.3, 1.2) if kernel < 0.15 else -rng.random())
    if rng.random() < 0.25:
        hu = hu + rng.standard_normal(hu.shape, np.float32) * rng.uniform(5, 50)
    return np.asarray(hu * rng.normal(1, 0.02) + rng.normal(0, 15), np.float32)


def thick_slices(hu: Array, thickness: float, phase: float) -> Array:
    """Slabs of `thickness` voxels averaged, then interpolated back to the voxels."""
    z = np.arange(len(hu))
    centres = (np.arange(len(hu) / thickness + 2) - phase) * thickness
    slabs = np.clip(thickness / 2 + 0.5 - np.abs(np.clip(centres, 0, z[-1])[:, None] - z), 0, 1)
    back = np.clip(1 - np.abs(z[:, None] - centres) / thickness, 0, 1)
    mixing = back @ (slabs / slabs.sum(1, keepdims=True))
    return np.tensordot(mixing.astype(np.float32), hu, 1)
