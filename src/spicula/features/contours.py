"""Sub-voxel outlines, slice by slice."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from contourpy import contour_generator

from spicula.core.geometry import Array

# Wide enough to take the staircase off a ball, narrow enough to leave a box its corners.
_SMOOTHING_VOXELS = 0.8
# A voxel's centre stays this far on its own side of the surface, in units of the mask.
_CLEARANCE = 0.02


def blurred(values: Array, sigma_voxels: float, *, across_slices: bool = True) -> Array:
    """Gaussian smoothing of a small 3D array that is taken to be zero beyond its edges."""
    result = values.astype(float)
    for axis in range(0 if across_slices else 1, 3):
        at = np.arange(values.shape[axis])
        offsets = (at[:, None] - at) / sigma_voxels
        weights = np.exp(-0.5 * offsets**2) / (sigma_voxels * np.sqrt(2 * np.pi))
        result = (result.swapaxes(axis, 2) @ weights).swapaxes(axis, 2)
    return result


def smooth_field(mask: Array, *, across_slices: bool) -> Array:
    """Positive in the mask, negative outside, and zero on a smooth surface between the two.

    Smoothing only slides the surface between voxel centres, so no spike or speck is lost.
    """
    field = blurred(mask, _SMOOTHING_VOXELS, across_slices=across_slices) - 0.5
    return np.where(mask, np.maximum(field, _CLEARANCE), np.minimum(field, -_CLEARANCE))


def level_lines(field: Array, level: float) -> Iterator[tuple[int, Array]]:
    """Each closed line at `level` in each slice: its z, and its points as (x, y) indices.

    The field must be below `level` along every slice's border. The last point repeats the first,
    and `signed_area` is positive for a line around higher values.
    """
    height = field.shape[1]
    tracer = contour_generator(z=field.reshape(-1, field.shape[2]), line_type="Separate")
    lines: Any = tracer.lines(level)
    for line in lines:
        z = int(line[0, 1] // height)
        yield z, line - (0, z * height)


def signed_area(line: Array) -> float:
    return cv2.contourArea(line.astype(np.float32), oriented=True)
