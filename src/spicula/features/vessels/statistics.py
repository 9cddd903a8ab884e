"""The 35 numbers that describe a vessel tree."""

from __future__ import annotations

from itertools import pairwise, product

import numpy as np

from spicula.core.geometry import Array
from spicula.features.declaration import Feature
from spicula.features.settings import Settings
from spicula.features.vessels.tree import VesselTree

# Lower edges; the last bin is open. Most branches are nearly straight, so tortuosity's bins widen.
CURVATURE_EDGES_PER_MM = (0, 0.03, 0.06, 0.09, 0.12, 0.15, 0.2, 0.25, 0.3, 0.4)
TORTUOSITY_EDGES = (0, 0.005, 0.01, 0.02, 0.03, 0.05, 0.075, 0.1, 0.15, 0.25)

_STATISTICS = {"mean": "Mean", "sd": "SD", "max": "Maximum"}


def declare(settings: Settings) -> list[Feature]:
    entries = [
        (f"tortuosity_{name}", "", f"{words} over branches of 1 − chord/length")
        for name, words in _STATISTICS.items()
    ]
    entries += [
        (
            f"curvature_{along}_{across}",
            "1/mm",
            f"{_STATISTICS[across]} over branches of each branch's {along} curvature, "
            "the inverse radius of the circle that fits the centreline at a point",
        )
        for along, across in product(_STATISTICS, repeat=2)
    ]
    entries += [
        ("branch_count", "", "Branches from fork to fork; 0 if no vessel is attached"),
        ("volume", "mm³", "Volume of the attached vessels, without the nodule"),
        (
            "volume_share",
            "",
            f"Vessel volume over the lung's within {settings.vessel_reach_mm:g} mm of the nodule",
        ),
    ]
    for name, items, edges in (
        ("curvature", "centreline points", CURVATURE_EDGES_PER_MM),
        ("tortuosity", "branches", TORTUOSITY_EDGES),
    ):
        spans = [f"{a} to {b}" for a, b in pairwise(edges)]
        entries += [
            (f"{name}_bin_{k}", "", f"Share of {items} with a {name} of {span}")
            for k, span in enumerate([*spans, f"{edges[-1]} or more"], start=1)
        ]
    return [Feature(*entry, empty_is_finding=entry[0] != "branch_count") for entry in entries]


def summarised(tree: VesselTree) -> dict[str, float]:
    """Only the count where no vessel is attached, and nothing where there was no lung to search."""
    if tree.curves is None:
        return {"branch_count": 0} if tree.region_mm3 else {}
    tortuosity, curvature = tree.curves.tortuosities(), tree.curves.curvature_per_mm
    volume_mm3 = np.count_nonzero(tree.mask.values) * tree.mask.grid.voxel_mm3
    values = {
        "branch_count": len(tortuosity),
        "volume": volume_mm3,
        "volume_share": volume_mm3 / tree.region_mm3,
    }
    per_branch = {"tortuosity": tortuosity}
    for along, each in _by_group(curvature, tree.curves.starts).items():
        per_branch[f"curvature_{along}"] = each
    for name, each in per_branch.items():
        values |= {f"{name}_{key}": one[0] for key, one in _by_group(each, np.array([0])).items()}
    for name, each, edges in (
        ("curvature", curvature, CURVATURE_EDGES_PER_MM),
        ("tortuosity", tortuosity, TORTUOSITY_EDGES),
    ):
        counts = np.bincount(np.digitize(each, edges[1:]), minlength=len(edges))
        values |= {f"{name}_bin_{k}": n / len(each) for k, n in enumerate(counts, start=1)}
    return values


def _by_group(values: Array, starts: Array) -> dict[str, Array]:
    counts = np.diff(starts, append=len(values))
    means = np.add.reduceat(values, starts) / counts
    variances = np.add.reduceat((values - np.repeat(means, counts)) ** 2, starts) / counts
    return {"mean": means, "sd": np.sqrt(variances), "max": np.maximum.reduceat(values, starts)}
