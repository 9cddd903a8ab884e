"""Binary morphology with a ball measured in millimetres, on any spacing.

A ball is separable in squared distance, so the cost grows with its radius, not its volume.
"""

from __future__ import annotations

import numpy as np

from spicula.core.geometry import Array

# Squared distances are held in bytes, in which this stands for the squared radius.
_RADIUS_SQUARED = 126


def dilated(mask: Array, radius_mm: float, spacing_zyx: tuple[float, ...]) -> Array:
    padded, inner = _padded(mask, radius_mm, spacing_zyx)
    return _reached(padded, radius_mm, spacing_zyx)[inner]


def eroded(mask: Array, radius_mm: float, spacing_zyx: tuple[float, ...]) -> Array:
    """The image's own edge does not erode."""
    return ~dilated(~mask, radius_mm, spacing_zyx)


def opened(mask: Array, radius_mm: float, spacing_zyx: tuple[float, ...]) -> Array:
    """The parts of the mask in which the ball fits."""
    return dilated(eroded(mask, radius_mm, spacing_zyx), radius_mm, spacing_zyx)


def closed(mask: Array, radius_mm: float, spacing_zyx: tuple[float, ...]) -> Array:
    """The mask and the gaps in which the ball does not fit. Beyond the image is all gap."""
    padded, inner = _padded(mask, radius_mm, spacing_zyx)
    grown = _reached(padded, radius_mm, spacing_zyx)
    return ~_reached(~grown, radius_mm, spacing_zyx)[inner]


def depth_mm(mask: Array, limit_mm: float, spacing_zyx: tuple[float, ...]) -> Array:
    """From each voxel to the nearest one outside the mask, in steps that coarsen with the limit."""
    padded, inner = _padded(~mask, limit_mm, spacing_zyx)
    squared = _squared_distances(padded, limit_mm, spacing_zyx)[inner]
    return np.sqrt(squared * np.float32(limit_mm**2 / _RADIUS_SQUARED))


def _padded(
    mask: Array, radius_mm: float, spacing_zyx: tuple[float, ...]
) -> tuple[Array, tuple[slice, ...]]:
    widths = [int(radius_mm / spacing + 1e-3) for spacing in spacing_zyx]
    padded = np.zeros([n + 2 * w for n, w in zip(mask.shape, widths, strict=True)], bool)
    inner = tuple(slice(w, w + n) for n, w in zip(mask.shape, widths, strict=True))
    padded[inner] = mask
    return padded, inner


def _reached(padded: Array, radius_mm: float, spacing_zyx: tuple[float, ...]) -> Array:
    return _squared_distances(padded, radius_mm, spacing_zyx) <= _RADIUS_SQUARED


def _squared_distances(padded: Array, radius_mm: float, spacing_zyx: tuple[float, ...]) -> Array:
    """Works on the flattened array; the padding keeps a row from reaching the next."""
    squared = (~padded).view(np.uint8).ravel() * np.uint8(_RADIUS_SQUARED + 1)
    moved = np.empty_like(squared)
    for spacing, stride in zip(spacing_zyx, padded.strides, strict=True):
        before = squared.copy()
        for step in range(1, int(radius_mm / spacing + 1e-3) + 1):
            np.add(before, int(_RADIUS_SQUARED * (step * spacing / radius_mm) ** 2), out=moved)
            shift = step * stride
            np.minimum(squared[shift:], moved[:-shift], out=squared[shift:])
            np.minimum(squared[:-shift], moved[shift:], out=squared[:-shift])
    return squared.reshape(padded.shape)
