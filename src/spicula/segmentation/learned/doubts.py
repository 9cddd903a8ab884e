"""Reasons to check an outline that the network has made."""

from __future__ import annotations

import numpy as np

from spicula.core.geometry import Array, Volume
from spicula.segmentation.lungs import lung_mask
from spicula.segmentation.morphology import dilated
from spicula.segmentation.parts import part_with_most

# Both were chosen without the test fold.
CHECK_BELOW = 0.78
_MOST_ATTACHED_VOLUMES = 1.5
_REACH_VOXELS = 6
_VOXEL = (1, 1, 1)


def doubts(hu: Volume, part: Array, confidence: float) -> tuple[str, ...]:
    """Warnings for the outline `part` of a window."""
    if _attached_volumes(hu, part) > _MOST_ATTACHED_VOLUMES:
        return ("The outline is part of a larger structure, and may be a vessel: check it.",)
    if confidence < CHECK_BELOW:
        return (f"The outline is uncertain (confidence {confidence:.2f}): check it.",)
    return ()


def _attached_volumes(hu: Volume, part: Array) -> float:
    """How much tissue as dense as the part goes on from it into the lung, in its own volumes."""
    level = (np.percentile(hu.values[part], 75) + np.percentile(hu.values, 25)) / 2
    dense = (hu.values > level) & lung_mask(hu, part) | part
    joined = part_with_most(dense & dilated(part, _REACH_VOXELS, _VOXEL), part)
    attached = joined & ~dilated(part, 1, _VOXEL)
    return float(attached.sum() / part.sum())
