"""Another plausible outline and image of a nodule, for cohorts without repeat scans."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from spicula.core.errors import InputError
from spicula.core.geometry import Array, Volume
from spicula.core.nodule import Nodule
from spicula.core.scan import AIR_HU

# Set so that two perturbed outlines overlap as two of LIDC's radiologists do (docs/stability.md).
OUTLINE_MM = 0.55
NOISE_HU = 20.0
MAX_OUTLINE_MM = 5.0
MAX_NOISE_HU = 500.0
# The surface moves by at most this many standard deviations.
LIMIT_SD = 3
_SMOOTHNESS_MM = 2.0


@dataclass(frozen=True)
class Perturbation:
    """Standard deviations of the surface's displacement and of the noise added to each voxel."""

    outline_mm: float = OUTLINE_MM
    noise_hu: float = NOISE_HU

    def __post_init__(self) -> None:
        if not (0 <= self.outline_mm <= MAX_OUTLINE_MM and 0 <= self.noise_hu <= MAX_NOISE_HU):
            raise InputError(
                f"The outline can move by 0 to {MAX_OUTLINE_MM:g} mm, and the noise can be 0 to "
                f"{MAX_NOISE_HU:g} HU. Give values within these."
            )
        if not self.outline_mm and not self.noise_hu:
            raise InputError("Nothing would be perturbed. Give outline_mm or noise_hu above 0.")

    def __call__(self, nodule: Nodule, rng: np.random.Generator) -> Nodule:
        mask = self.outline(nodule.mask, rng)
        noise = self.noise_hu * rng.standard_normal(nodule.image.grid.shape, np.float32)
        hu = np.maximum(nodule.image.values + noise * nodule.measured, AIR_HU, dtype=np.float32)
        return replace(nodule, image=Volume(hu, nodule.image.grid), mask=mask)

    def outline(self, mask: Volume, rng: np.random.Generator) -> Volume:
        """Half the variance grows or shrinks the whole mask, and half varies along its surface."""
        if not self.outline_mm:
            return mask
        spacing, limit_mm = mask.grid.spacing_zyx, LIMIT_SD * self.outline_mm
        corners = mask.trimmed().grid.corners()
        near = mask.cropped(mask.grid.box_around(corners, limit_mm + max(spacing)))
        depth_mm = _depth_mm(near.values, spacing)
        shift = (rng.standard_normal() + _smooth_field(near.grid.shape, spacing, rng)) / math.sqrt(
            2
        )
        moved = depth_mm + np.clip(self.outline_mm * shift, -limit_mm, limit_mm) > 0
        # However small the nodule, a reader would still mark its core, and nothing apart from it.
        moved |= depth_mm >= depth_mm.max() / 2
        moved = ndimage.binary_propagation(moved & near.values, mask=moved)
        return Volume(moved, near.grid).placed_on(mask.grid)


def _depth_mm(mask: Array, spacing_zyx: tuple[float, ...]) -> Array:
    """Below the surface, which runs midway between voxels; negative outside."""
    padded = np.pad(mask, 1)
    depth_mm = _to_surface_mm(padded, spacing_zyx) - _to_surface_mm(~padded, spacing_zyx)
    return depth_mm[1:-1, 1:-1, 1:-1]


def _to_surface_mm(mask: Array, spacing_zyx: tuple[float, ...]) -> Array:
    """To the nearest voxel outside, less half a voxel in that direction, as slices may be thick."""
    distance_mm, nearest = ndimage.distance_transform_edt(mask, spacing_zyx, return_indices=True)
    voxels = np.linalg.norm(nearest - np.indices(mask.shape), axis=0)
    return distance_mm * (1 - 0.5 / np.maximum(voxels, 1))


def _smooth_field(
    shape: tuple[int, ...], spacing_zyx: tuple[float, ...], rng: np.random.Generator
) -> Array:
    """Gaussian, with a variance of 1 at every voxel."""
    field = rng.standard_normal(shape)
    for axis, (size, spacing) in enumerate(zip(shape, spacing_zyx, strict=True)):
        apart_mm = np.subtract.outer(np.arange(size), np.arange(size)) * spacing
        weights = np.exp(-0.5 * (apart_mm / _SMOOTHNESS_MM) ** 2)
        weights /= np.linalg.norm(weights, axis=0)
        field = np.moveaxis(np.tensordot(field, weights, (axis, 0)), -1, axis)
    return field
