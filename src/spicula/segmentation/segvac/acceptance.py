"""Whether a click holds a nodule, or just missed one, or lies on plain lung or the wall.

The limits were chosen on LIDC nodules against random clicks on the lung and wall around them.
"""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from spicula.core.geometry import Array, bounding_box
from spicula.segmentation.morphology import dilated
from spicula.segmentation.outline import NoNodule
from spicula.segmentation.segvac.patch import ONE_MM
from spicula.segmentation.segvac.removal import HIGHEST_ELONGATION, elongation
from spicula.segmentation.segvac.structure import (
    MISSED_BY_MM,
    Structure,
    Surroundings,
    brightest_near,
    structure_at,
)
from spicula.segmentation.segvac.tuning import Rules

LOWEST_SHELL_SHARE_OF_PLAIN_LUNG = 0.4
FARTHEST_MISS_MM = 3.0


def nodule_at(around: Surroundings, click: Array, rules: Rules) -> Structure:
    """The clicked structure, of any size and shape, or else a distinct round one beside it."""
    for reach_mm in (0, MISSED_BY_MM):
        with suppress(NoNodule):
            seed = brightest_near(around, click, reach_mm) if reach_mm else click
            found = structure_at(around, seed, rules)
            if not found.mask[tuple(click)]:
                # From outside, only a corner of it may have been found.
                found = structure_at(around, found.centre, rules)
            if _is_nodule(found, around, click):
                return found
    raise NoNodule


def _is_nodule(found: Structure, around: Surroundings, click: Array) -> bool:
    if found.mask[tuple(click)]:
        return _stands_out(found, around, by_hu=70, attached_volumes=1.6)
    return bool(
        np.linalg.norm(np.argwhere(found.mask) - click, axis=1).min() <= FARTHEST_MISS_MM
        and found.radius_mm > 1.2
        and elongation(found.mask) <= HIGHEST_ELONGATION
        and _stands_out(found, around, by_hu=100, attached_volumes=0.7)
    )


def _stands_out(
    found: Structure, around: Surroundings, *, by_hu: float, attached_volumes: float
) -> bool:
    """Whether it is denser than a shell 1 to 3 mm out, and not a piece of something larger."""
    box = tuple(slice(max(part.start - 3, 0), part.stop + 3) for part in bounding_box(found.mask))
    mask, bright, lung, hu = found.mask[box], found.bright[box], around.lung[box], around.hu[box]
    shell = dilated(mask, 3, ONE_MM) & ~dilated(mask, 1, ONE_MM)
    return bool(
        (shell & lung & ~bright).sum() > LOWEST_SHELL_SHARE_OF_PLAIN_LUNG * shell.sum()
        and (shell & bright).sum() <= attached_volumes * mask.sum()
        and hu[mask].mean() - np.percentile(hu[shell & lung], 75) >= by_hu
    )
