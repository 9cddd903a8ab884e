"""Quantitative vessel tortuosity (Alilou et al., Scientific Reports 2018)."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from spicula.features.vessels.statistics import declare, summarised
from spicula.features.vessels.tree import VesselTree, grow, searched_region

if TYPE_CHECKING:
    from spicula.features.context import Context

__all__ = ["VesselTree", "compute", "declare", "vessels_of"]


def compute(context: Context) -> dict[str, float]:
    tree = vessels_of(context)
    if not tree.region_mm3:
        context.warn("No lung lies around the nodule, so the vessel features are empty.")
    return summarised(tree)


def vessels_of(context: Context) -> VesselTree:
    """The vessels attached to the nodule, on the context's grid; computed once."""
    return context.cached(_attached)


def _attached(context: Context) -> VesselTree:
    reach_mm = context.settings.vessel_reach_mm
    box = context.grid.box_around(context.grid.cropped(context.box).corners(), reach_mm + 3)
    image, lung, measured = context.image.cropped(box), context.lung[box], context.measured[box]
    nodule, near = context.mask.values[box], context.distance_mm[box] <= reach_mm
    sought = near & lung
    if any(sought.take([0, -1], axis).any() for axis in range(3)) or np.any(sought & ~measured):
        context.warn(
            f"The image ends within {reach_mm:g} mm of the nodule, "
            "so the vessel features describe only the vessels inside it."
        )
    region, threshold_hu = searched_region(
        image, lung, near & measured & ~nodule, context.settings.vessel_tolerance_hu
    )
    tree = grow(image, nodule, region, threshold_hu)
    return VesselTree(tree.mask.placed_on(context.grid), tree.curves, tree.region_mm3)
