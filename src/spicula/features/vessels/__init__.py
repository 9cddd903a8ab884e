"""Quantitative vessel tortuosity (Alilou et al., Scientific Reports 2018)."""

from __future__ import annotations

from dataclasses import replace

from spicula.features.context import Context
from spicula.features.vessels.search import Search
from spicula.features.vessels.statistics import declare, summarised
from spicula.features.vessels.tree import VesselTree, grow

__all__ = ["DEPARTURES", "METHOD", "VesselTree", "compute", "declare", "vessels_of"]

METHOD = (
    "Region growing (26 neighbours) starts at the nodule and stays in the lung, within "
    "`vessel_reach_mm` of the nodule and 2.5 mm clear of the chest wall. A voxel joins when it "
    "exceeds the midpoint between that lung's median and 0 HU, plus `vessel_tolerance_hu`. A fast "
    "march from the nodule, with the cube of the depth in the vessel as its speed, is traced back "
    "from the farthest voxels. The paths are cut at their forks, centred between voxels, smoothed "
    "by local parabolas (σ 2 mm) and resampled every millimetre of arc. Branches are at least "
    "4 mm long. Where the image ends within reach, the family measures what is there and warns."
)
DEPARTURES = [
    "The paper gives no formula for its tolerance S, and draws its region by hand. The threshold "
    "and the reach above replace them.",
    "The paper's torsion is chord over length. `tortuosity` is one minus that.",
    "Curvature comes from smoothed centrelines: through three neighbouring voxels, as in the "
    "paper, it would measure the grid.",
    "The paper's bin edges are not published. Ours are fixed, and bins hold shares, not counts.",
    "Where the midpoint lies under 3.5 standard deviations of noise above the lung, the image is "
    "first blurred (σ 0.8 mm), with a warning. Otherwise noise would grow into false vessels.",
    "As in the paper, whatever is bright and attached counts: bronchial walls, spicules and scars "
    "as well as vessels.",
]


def compute(context: Context) -> dict[str, float]:
    tree = vessels_of(context)
    if not tree.region_mm3:
        context.warn("No lung lies around the nodule, so the vessel features are empty.")
    return summarised(tree)


def vessels_of(context: Context) -> VesselTree:
    """The vessels attached to the nodule, on the context's grid; computed once."""
    return context.cached(_attached)


def _attached(context: Context) -> VesselTree:
    search = Search.around(context, context.lung)
    if search.cut_off:
        context.warn(
            f"The image ends within {context.settings.vessel_reach_mm:g} mm of the nodule, "
            "so the vessel features describe only the vessels inside it."
        )
    if search.denoised:
        context.warn(
            "The lung is so noisy or uneven that it was smoothed to follow the vessels: "
            "the thinnest are missed."
        )
    tree = grow(search, context.mask.placed_on(search.image.grid).values)
    return replace(tree, mask=tree.mask.placed_on(context.grid))
