"""The structure under a click, cut free of the chest wall and of vessels.

Everything here works on a grid of 1 mm, so that a voxel is a millimetre.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from spicula.core.geometry import Array, Box, Volume
from spicula.segmentation.lungs import aerated_lung
from spicula.segmentation.morphology import closed, depth_mm, dilated
from spicula.segmentation.outline import NoNodule
from spicula.segmentation.segvac.patch import ONE_MM
from spicula.segmentation.segvac.tuning import Rules

NEIGHBOURS = np.ones((3, 3, 3), bool)
BACKGROUND_REACH_MM = 20
MISSED_BY_MM = 3.5
LARGEST_BALL_MM = 30.0
# The limit at which `depth_mm` is exact on this grid, and that for the few larger nodules.
_DEPTH_LIMITS_MM = (126**0.5, 22.0)


@dataclass(frozen=True, eq=False)
class Surroundings:
    """Smoothed HU, the lung with its pleural nodules, and the density of plain lung."""

    hu: Array
    lung: Array
    lung_hu: float


@dataclass(frozen=True, eq=False)
class Structure:
    """`mask` is the clicked part of `bright`: all that is `rim_hu` denser than the lung."""

    mask: Array
    bright: Array
    centre: Array
    radius_mm: float
    rim_hu: float


def surroundings(image: Volume, click: Array, rules: Rules) -> Surroundings:
    hu = ndimage.gaussian_filter(image.values, rules.blur_mm)
    box, _ = _around(click, BACKGROUND_REACH_MM, hu.shape)
    air, _ = aerated_lung(image)
    if not air[box].any():
        raise NoNodule
    # The thicker the tissue at the click, the wider the dent in the pleura that must be bridged.
    ball_mm = rules.pleural_ball_mm
    with suppress(NoNodule):
        ball_mm += rules.pleural_ball_per_radius * _thickest(~air, hu, click, MISSED_BY_MM)[1]
    lung = closed(air, min(ball_mm, LARGEST_BALL_MM), ONE_MM)
    return Surroundings(hu, lung, float(np.median(hu[box][air[box]])))


def brightest_near(around: Surroundings, click: Array, reach_mm: float) -> Array:
    """The densest voxel of the lung within reach."""
    box, distance = _around(click, reach_mm, around.hu.shape)
    allowed = around.lung[box] & (distance <= reach_mm)
    if not allowed.any():
        raise NoNodule
    return _best(np.where(allowed, around.hu[box], -np.inf), box)


def structure_at(around: Surroundings, click: Array, rules: Rules) -> Structure:
    """Threshold between lung and nodule, then open with a ball nearly as thick as the nodule."""
    hu, lung_hu = around.hu, around.lung_hu

    peak_hu = hu[tuple(brightest_near(around, click, 1.5))]
    rim_hu = min(rules.first_level * float(peak_hu - lung_hu), rules.highest_rim_hu)
    centre, radius, _ = _thickest(around.lung & (hu > lung_hu + rim_hu), hu, click, rules.slack_mm)
    box, distance = _around(centre, radius, hu.shape)
    core_hu = np.percentile(hu[box][distance < max(radius - 1, 1.1)], rules.core_percentile)
    contrast_hu = float(core_hu - lung_hu)
    level = rules.level / (1 + rules.level_fall_per_mm * radius)
    rim_hu = min(level * contrast_hu, rules.highest_rim_hu)
    bright = around.lung & (hu > lung_hu + rim_hu)
    centre, radius, depth = _thickest(bright, hu, click, rules.slack_mm)

    erosion = rules.erosion_per_radius * radius
    regrowth = rules.regrowth_mm + rules.regrowth_per_radius * radius
    reach = rules.reach_per_radius * radius + rules.reach_mm
    box, distance = _around(centre, reach + regrowth, hu.shape)
    # What is thicker than the nodule, such as a large vessel beside it, is something else.
    cores = (depth[box] >= erosion) & (depth[box] <= radius + 0.5) & (distance <= reach - erosion)
    labels, _ = ndimage.label(cores, NEIGHBOURS)
    core = labels == labels.flat[distance.argmin()]
    mask = np.zeros(hu.shape, bool)
    mask[box] = dilated(core, erosion + regrowth, ONE_MM) & bright[box]
    return Structure(mask, bright, centre, radius, rim_hu)


def _thickest(
    bright: Array, hu: Array, click: Array, slack_mm: float
) -> tuple[Array, float, Array]:
    """Centre and radius of the largest bright ball that holds the click, and all depths."""
    for limit_mm in _DEPTH_LIMITS_MM:
        depth = depth_mm(bright, limit_mm, ONE_MM)
        box, distance = _around(click, limit_mm + slack_mm, hu.shape)
        holds = bright[box] & (distance <= depth[box] + slack_mm)
        if not holds.any():
            raise NoNodule
        # Of equal balls, the one that is nearer and brighter.
        centre = _best(np.where(holds, depth[box] - 0.01 * distance + 1e-4 * hu[box], -1), box)
        radius = float(depth[tuple(centre)])
        if radius < limit_mm:
            break
    return centre, radius, depth


def _around(centre: Array, reach: float, shape: tuple[int, ...]) -> tuple[Box, Array]:
    """The box within reach of a voxel, and each of its voxels' distance from that one."""
    box = tuple(
        slice(max(c - int(reach), 0), min(c + int(reach) + 1, n))
        for c, n in zip(centre, shape, strict=True)
    )
    z, y, x = (np.float32(axis - c) ** 2 for axis, c in zip(np.ogrid[box], centre, strict=True))
    return box, np.sqrt(z + y + x)


def _best(score: Array, box: Box) -> Array:
    return np.add(np.unravel_index(score.argmax(), score.shape), [part.start for part in box])
