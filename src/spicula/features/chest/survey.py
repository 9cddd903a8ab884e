"""Both lungs of a whole scan at low resolution, found once for all of its nodules."""

from __future__ import annotations

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import numpy as np
from scipy import ndimage

from spicula.core.geometry import Array, Grid, Volume
from spicula.core.scan import AIR_HU, Scan
from spicula.segmentation.lungs import VESSEL_RADIUS_MM, aerated_lung
from spicula.segmentation.morphology import closed, dilated, eroded

SPACING_MM = 2.5
EMPHYSEMA_BELOW_HU = -950.0
NARROWEST_CHEST_MM = 150.0
SMALLEST_LUNG_MM3 = 200_000.0
# The image may shave a lung, by a section up to this share of its largest.
LARGEST_CUT = 0.2
# Erosions that are tried in turn to part the lungs, where they meet in front of the heart.
_PARTING_MM = (3.0, 6.0, 9.0)


@dataclass(frozen=True, eq=False)
class Survey:
    """Boolean lungs, each trimmed to its box."""

    right: Volume
    left: Volume
    emphysema_share: float

    @property
    def midline_mm(self) -> float:
        """LPS x midway between the lungs' outer walls, which the heart does not displace."""
        return float(self.right.grid.corners()[0, 0] + self.left.grid.corners()[1, 0]) / 2


_surveys: WeakKeyDictionary[Scan, Survey | None] = WeakKeyDictionary()


def survey_of(scan: Scan) -> Survey | None:
    """None unless the scan holds two whole lungs."""
    if scan not in _surveys:
        _surveys[scan] = _surveyed(scan)
    return _surveys[scan]


def _surveyed(scan: Scan) -> Survey | None:
    if np.ptp(scan.grid.corners()[:, 0]) < NARROWEST_CHEST_MM:
        return None
    # Every n-th voxel, not their mean: averaging would lower the share of emphysema.
    strides = [max(int(SPACING_MM / spacing + 0.25), 1) for spacing in scan.grid.spacing_zyx]
    hu = np.maximum(scan.read(tuple(slice(None, None, n) for n in strides)), AIR_HU)
    spacing = tuple(np.multiply(strides, scan.grid.spacing_zyx).tolist())
    grid = Grid(scan.grid.origin, spacing, hu.shape)
    sides = _parted(aerated_lung(Volume(hu, grid))[0], grid)
    if not sides or any(map(_is_cut, sides)):
        return None
    right, left = (closed(side, VESSEL_RADIUS_MM, spacing) for side in sides)
    emphysema = (sides[0] | sides[1]) & (hu < EMPHYSEMA_BELOW_HU)
    share = np.count_nonzero(emphysema) / np.count_nonzero(right | left)
    return Survey(Volume(right, grid).trimmed(), Volume(left, grid).trimmed(), share)


def _parted(air: Array, grid: Grid) -> list[Array]:
    """The right and the left lung, grown back through the air from its two largest cores."""
    for radius_mm in _PARTING_MM:
        labels, _ = ndimage.label(eroded(air, radius_mm, grid.spacing_zyx))
        sizes = np.bincount(labels[labels > 0], minlength=3)
        largest = np.argsort(sizes)[-2:]
        if sizes[largest[0]] < 0.15 * sizes[largest[1]] or not sizes[largest[0]]:
            continue
        sides = sorted((labels == label for label in largest), key=lambda s: s.nonzero()[2].mean())
        free = air & ~sides[0] & ~sides[1]
        for _ in range(30):
            for side in sides:
                side |= dilated(side, 1, (1, 1, 1)) & free
                free &= ~side
        if all(side.sum() * grid.voxel_mm3 >= SMALLEST_LUNG_MM3 for side in sides):
            return sides
    return []


def _is_cut(lung: Array) -> bool:
    sections = (lung.sum(axis=others) for others in ((1, 2), (0, 2), (0, 1)))
    return any(areas[[0, -1]].max() > LARGEST_CUT * areas.max() for areas in sections)
