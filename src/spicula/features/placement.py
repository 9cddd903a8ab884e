"""Signs that a mask marks no lung nodule, as when it was drawn on another scan."""

from __future__ import annotations

import numpy as np

from spicula.core.nodule import Nodule

_CHECK = "Check that it was drawn on this scan, and that it marks a nodule."
ON_PLAIN_LUNG = f"The mask is no denser than the lung around it. {_CHECK}"
FAINT = f"The mask is barely denser than the lung around it. {_CHECK}"
OUTSIDE_LUNG = f"The mask has no lung around it. {_CHECK}"
_AROUND_MM = 6.0
_LUNG_BELOW_HU = -500
# The least of 803 nodules of LIDC, ground glass included, are 18% and 115 HU.
_LEAST_LUNG_SHARE = 0.02
_NO_CONTRAST_HU, _FAINT_CONTRAST_HU = 30, 90


def misplacement(nodule: Nodule) -> str | None:
    """One of the messages above, or none."""
    box = nodule.image.grid.box_around(nodule.mask.trimmed().grid.corners(), _AROUND_MM)
    hu, mask = nodule.image.values[box], nodule.mask.values[box]
    around = hu[~mask & nodule.measured[box]]
    lung = around[around < _LUNG_BELOW_HU]
    if not around.size:
        return None
    if lung.size < _LEAST_LUNG_SHARE * around.size:
        return OUTSIDE_LUNG
    # Upper quartiles, so that the air in a cavity does not hide its wall.
    contrast_hu = np.percentile(hu[mask], 75) - np.percentile(lung, 75)
    if contrast_hu < _NO_CONTRAST_HU:
        return ON_PLAIN_LUNG
    return FAINT if contrast_hu < _FAINT_CONTRAST_HU else None
