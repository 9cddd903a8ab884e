"""Masks that were drawn plane by plane, where the planes may be uneven or have gaps."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spicula.core.geometry import Array
from spicula.core.scan import Native
from spicula.io.dicom.spacing import SAME_PLANE_MM, even_lattice, missing_after
from spicula.io.image_files import StoredImage
from spicula.io.limits import check_voxels
from spicula.io.segments import Segment
from spicula.io.voxels import (
    ROUNDED_COSINE,
    ROUNDED_VOXELS,
    Voxels,
    affine_of,
    applied,
    is_sheared,
)

# Outlines further apart than the thickest usual slice are not of neighbouring slices.
_THICKEST_MM = 5.0 + SAME_PLANE_MM


def slice_origins(native: Native) -> Array:
    """The LPS point of the first pixel of each slice that the scan has."""
    return applied(native.affine, np.outer(native.places, (1, 0, 0)))


def unit_normal(steps: Array) -> Array:
    normal = np.cross(steps[1], steps[0])
    return normal / np.linalg.norm(normal)


def stacked(
    planes: Array, origins: Array, steps: Array, native: Native, step_mm: float | None = None
) -> Voxels:
    """Boolean planes as one mask, from their first pixels' LPS points and their two pixel steps.

    Planes between those given are empty. Where the planes lie on the slices of an uneven scan,
    those say which planes there are; otherwise `step_mm` does, or else their own spacing.
    """
    normal = unit_normal(steps)
    heights = origins @ normal
    levels = _levels(heights, normal, native, step_mm)
    start, step, places = even_lattice(levels)
    check_voxels("The mask", (int(places[-1]) + 1, *planes.shape[1:]))
    drawn = np.zeros((len(levels), *planes.shape[1:]), bool)
    for plane, height in zip(planes, heights, strict=True):
        drawn[np.abs(levels - height).argmin()] |= plane
    nearest = np.abs(places - np.arange(int(places[-1]) + 1)[:, None] + 1e-6).argmin(axis=1)
    low, high = heights.argmin(), heights.argmax()
    rise = heights[high] - heights[low]
    travel = (origins[high] - origins[low]) / rise if rise > SAME_PLANE_MM else normal
    affine = affine_of(origins[low] + travel * (start - heights[low]), [travel * step, *steps])
    return Voxels.of(drawn[nearest], affine).trimmed()


def _levels(heights: Array, normal: Array, native: Native, step_mm: float | None) -> Array:
    """Heights of the drawn planes, and of the empty planes beside them."""
    drawn = _distinct(heights)
    scans_mm = np.abs(normal @ native.affine[:3, :3]).max()
    parallel = abs(normal @ unit_normal(native.affine[:3, 1:3].T)) > 1 - ROUNDED_COSINE**2
    if parallel and native.slices is not None:
        slices = np.sort(slice_origins(native) @ normal)
        misses = np.abs(slices - drawn[:, None])
        if misses.min(axis=1).max() < ROUNDED_VOXELS * scans_mm:
            first, last = misses[[0, -1]].argmin(axis=1)
            return slices[max(first - 1, 0) : last + 2]
    rises = np.diff(drawn)
    closest = rises.min(initial=np.inf)
    step = min(step_mm or (closest if closest <= _THICKEST_MM else scans_mm), closest)
    if step_mm:
        breaks = np.flatnonzero(rises > 1.5 * step)
    else:
        skipped = [at for at, _ in missing_after(drawn)] if rises.size else []
        breaks = np.union1d(np.flatnonzero(rises > max(_THICKEST_MM, 1.5 * step)), skipped)
    breaks = breaks.astype(int)
    empty = [drawn[[*breaks, -1]] + step, drawn[[0, *(breaks + 1)]] - step]
    return _distinct(np.concatenate([drawn, *empty]), step / 2)


def _distinct(heights: Array, apart_mm: float = SAME_PLANE_MM) -> Array:
    rising = np.sort(heights)
    return rising[np.diff(rising, prepend=-np.inf) > apart_mm]


def is_slice_for_slice(image: StoredImage, native: Native) -> bool:
    """Whether a mask has the geometry that ITK gives a tilted or uneven series, which is untrue."""
    if native.slices is None and not is_sheared(native.affine):
        return False
    origins = slice_origins(native)
    if image.layers.shape[1:] != (len(origins), *native.shape[1:]):
        return False
    claimed = np.column_stack([native.affine[:3, 1:3], origins[0]])
    if not np.allclose(image.affine[:3, 1:], claimed, atol=0.01):
        return False
    if native.slices is None:
        is_tilted = np.abs(unit_normal(claimed[:, :2].T)).max() < 1 - ROUNDED_COSINE**2
        return bool(is_tilted) and not is_sheared(image.affine)
    return not np.allclose(image.affine, native.affine, atol=1e-3)


def drawn_on_slices(segment: Segment, image: StoredImage, native: Native) -> Segment:
    """The segment with each of its planes moved to where the slice of that number truly is."""

    def voxels() -> Voxels:
        mask = segment.voxels()
        k, j, i = np.round(applied(np.linalg.inv(image.affine), mask.affine[:3, 3])).astype(int)
        steps = native.affine[:3, 1:3].T
        origins = slice_origins(native)[k : k + mask.shape[0]] + np.dot((j, i), steps)
        return stacked(mask.whole(), origins, steps, native)

    return replace(segment, voxels=voxels)
