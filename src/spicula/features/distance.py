"""Exact Euclidean distances on an isotropic grid."""

from __future__ import annotations

import cv2
import numpy as np

from spicula.core.geometry import Array


def distance_to(mask: Array) -> Array:
    """Voxels from each voxel's centre to the nearest one of a 3D mask, as float32.

    OpenCV's transform of the few slices that a nodule touches, then the least over those slices,
    is several times faster than a general 3D transform.
    """
    squared = np.full(mask.shape, np.inf, np.float32)
    heights = np.arange(len(mask), dtype=np.float32)[:, None, None]
    for z in np.flatnonzero(mask.any(axis=(1, 2))).tolist():
        flat = cv2.distanceTransform((~mask[z]).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
        np.minimum(squared, np.rint(flat * flat) + (heights - z) ** 2, out=squared)
    return np.sqrt(squared, out=squared)


def ring_numbers(distance_mm: Array, width_mm: float) -> Array:
    """0 in the nodule, and n where (n − 1) × width < distance ≤ n × width."""
    return np.ceil(distance_mm / width_mm - 1e-5).astype(np.int32)


def ring_sizes(mask: Array, spacing_mm: float, width_mm: float, count: int) -> Array:
    """Voxels of the mask and of each ring if the image had no end. A 2D mask has flat rings."""
    padded = np.pad(mask, int(count * width_mm / spacing_mm) + 1)
    distance_mm = distance_to(padded if mask.ndim == 3 else padded[None]) * spacing_mm
    return np.bincount(ring_numbers(distance_mm, width_mm).ravel())[: count + 1]
