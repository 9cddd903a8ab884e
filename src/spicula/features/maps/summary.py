"""From maps to features: statistics of each map over a region."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from spicula.core.geometry import Array, Box
from spicula.features.context import Context
from spicula.features.declaration import Feature
from spicula.features.maps.window import MapSet, Window

STATISTICS = {
    "mean": "Mean μ",
    "median": "Median",
    "sd": "Standard deviation, σ = √(mean of (v − μ)²)",
    "skewness": "Skewness, mean of (v − μ)³ / σ³",
    "kurtosis": "Excess kurtosis, mean of (v − μ)⁴ / σ⁴ − 3",
}
_WITHOUT_UNIT = ("skewness", "kurtosis")
# A spread this small is the rounding of float32, and has no shape.
_FLAT = 1e-6


@dataclass(frozen=True)
class Texture:
    """A family's maps, and the statistics that it takes of each."""

    sets: Sequence[MapSet]
    statistics: Sequence[str]

    @cached_property
    def maps(self) -> list[Feature]:
        return [declared for map_set in self.sets for declared in map_set.maps]

    @cached_property
    def names(self) -> list[str]:
        return [f"{m.name}_{statistic}" for m in self.maps for statistic in self.statistics]

    def declare(self, prefix: str, region: str) -> list[Feature]:
        return [
            Feature(
                f"{prefix}{m.name}_{statistic}",
                "" if statistic in _WITHOUT_UNIT else m.unit,
                f"{STATISTICS[statistic].split(',')[0]} in {region} of {m.name}: {m.meaning}",
            )
            for m in self.maps
            for statistic in self.statistics
        ]

    def mapped(self, context: Context, box: Box) -> Array:
        """Every map of a box of `context.grid` that is one slice thick, as [map, y, x]."""
        spacing_mm = context.settings.spacing_mm
        margin = max(map_set.radius(spacing_mm) for map_set in self.sets)
        window = Window(context.slice_around(box, margin), margin, spacing_mm)
        return np.concatenate([map_set.compute(window) for map_set in self.sets])

    def summarised(self, values: Array, context: Context, region: str) -> list[float]:
        """The statistics of [map, pixel] values in the order of `names`, warning of empty ones."""
        found = statistics_of(values)
        table = np.stack([found[statistic] for statistic in self.statistics], axis=1)
        unsampled = np.isnan(found["mean"])
        if unsampled.any():
            context.warn("Gabor wavelengths of two voxels or less are empty: lower spacing_mm.")
        if values.shape[1] == 1:
            context.warn(f"One pixel of {region} has no SD, skewness or kurtosis.")
        elif np.isnan(table[~unsampled]).any():
            context.warn(f"Some maps are constant in {region}, and have no skewness or kurtosis.")
        return table.ravel().tolist()


def statistics_of(values: Array) -> dict[str, Array]:
    """Each of `STATISTICS` for each row, and NaN where it is not defined."""
    count = values.shape[1]
    ordered = np.sort(values, axis=1).astype(float)
    mean = ordered.mean(axis=1)
    median = (ordered[:, (count - 1) // 2] + ordered[:, count // 2]) / 2
    ordered -= mean[:, None]
    squares = ordered * ordered
    sd = np.sqrt(squares.mean(axis=1))
    scale = np.where(sd > _FLAT * np.maximum(np.abs(mean), 1), sd, np.nan)
    return {
        "mean": mean,
        "median": median,
        "sd": sd if count > 1 else scale,
        "skewness": np.vecdot(squares, ordered) / (count * scale**3),
        "kurtosis": np.vecdot(squares, squares) / (count * scale**4) - 3,
    }
