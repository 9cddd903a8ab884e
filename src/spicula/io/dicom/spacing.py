"""Slice positions: which are missing, and the even lattice that the others lie on."""

from __future__ import annotations

import numpy as np

from spicula.core.geometry import Array
from spicula.io.voxels import ROUNDED_VOXELS

SAME_PLANE_MM = 0.02
_NEIGHBOURS = 5


def even_lattice(heights_mm: Array) -> tuple[float, float, Array]:
    """First plane and step of a lattice for rising heights, and the place of each height in it.

    Uneven slices get the step of their finer part, which keeps its own planes.
    """
    steps = np.diff(heights_mm)
    fine = np.sort(steps)[len(steps) // 10]
    is_fine = steps < fine * (1 + 2 * ROUNDED_VOXELS)
    step = steps[is_fine].mean()
    places = np.cumsum([0, *np.maximum(np.round(steps / step), 1)])
    fitted = (heights_mm[-1] - heights_mm[0]) / places[-1]
    if np.abs((heights_mm - heights_mm[0]) / fitted - places).max() < ROUNDED_VOXELS:
        return heights_mm[0], fitted, places
    anchor = heights_mm[np.flatnonzero(is_fine)[is_fine.sum() // 2]]
    start = anchor - step * np.floor((anchor - heights_mm[0]) / step + 1e-3)
    places = (heights_mm - start) / step
    return start, step, np.where(np.abs(places - places.round()) < 1e-2, places.round(), places)


def missing_after(heights_mm: Array) -> list[tuple[int, float]]:
    """Slices followed by a step far longer than those on both sides, with the usual step there."""
    steps = np.diff(heights_mm)
    missing = []
    for at in np.flatnonzero(steps > 1.6 * steps.min()).tolist():
        sides = steps[max(at - _NEIGHBOURS, 0) : at], steps[at + 1 : at + 1 + _NEIGHBOURS]
        usual = max(np.sort(side)[(len(side) - 1) // 2] for side in sides if side.size)
        if steps[at] > 1.6 * usual:
            missing.append((at, float(usual)))
    return missing
