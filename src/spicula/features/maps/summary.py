"""From maps to features: statistics of each map over a region."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from spicula.core.geometry import Array, Box
from spicula.core.kernels import kernel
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


@dataclass(frozen=True, eq=False)
class Texture:
    """A family's maps, and the statistics that it takes of each."""

    sets: Sequence[MapSet]
    statistics: Sequence[str]

    @cached_property
    def maps(self) -> list[Feature]:
        return [declared for map_set in self.sets for declared in map_set.maps]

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

    def mapped(self, context: Context, box: Box) -> Iterator[Array]:
        """Each set's maps of a box of `context.grid` that is one slice thick, as [map, y, x]."""
        spacing_mm = context.settings.spacing_mm
        margin = max(map_set.radius(spacing_mm) for map_set in self.sets)
        window = Window(context.slice_around(box, margin), margin, spacing_mm)
        return (map_set.compute(window) for map_set in self.sets)

    def measured(
        self, context: Context, box: Box, labels: Array, regions: Mapping[str, str]
    ) -> dict[str, float]:
        """The features of labels 1, 2 and so on in a box. `regions` holds the prefix and the title
        of each; those without pixels are left out."""
        pixels = [np.flatnonzero(labels == n) for n in range(1, len(regions) + 1)]
        samples = [np.empty((len(self.maps), len(at)), np.float32) for at in pixels]
        first = 0
        for maps in self.mapped(context, box):
            for at, sample in zip(pixels, samples, strict=True):
                sample[first : first + len(maps)] = maps.reshape(len(maps), -1).take(at, axis=1)
            first += len(maps)
        values: dict[str, float] = {}
        for sample, (prefix, title) in zip(samples, regions.items(), strict=True):
            if sample.size:
                names = _names(self, prefix)
                values.update(zip(names, self._summarised(sample, context, title), strict=True))
        return values

    def _summarised(self, values: Array, context: Context, region: str) -> list[float]:
        """The statistics of [map, pixel] values in the declared order, warning of empty ones."""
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


@cache
def _names(texture: Texture, prefix: str) -> list[str]:
    return [feature.name for feature in texture.declare(prefix, "")]


def statistics_of(values: Array) -> dict[str, Array]:
    """Each of `STATISTICS` for each row of float32 values, and NaN where it is not defined."""
    table = np.full((len(STATISTICS), len(values)), np.nan)
    _describe(np.sort(values, axis=1), table)
    return dict(zip(STATISTICS, table, strict=True))


@kernel(fastmath={"reassoc", "contract"}, error_model="numpy")
def _describe(ordered: Array, table: Array) -> None:
    count = ordered.shape[1]
    for row in range(len(ordered)):
        mean = second = third = fourth = 0.0
        for i in range(count):
            mean += ordered[row, i]
        mean /= count
        for i in range(count):
            deviation = ordered[row, i] - mean
            square = deviation * deviation
            second += square
            third += square * deviation
            fourth += square * square
        sd = np.sqrt(second / count)
        table[0, row] = mean
        table[1, row] = (np.float64(ordered[row, (count - 1) // 2]) + ordered[row, count // 2]) / 2
        if count > 1:
            table[2, row] = sd
        if sd > _FLAT * max(abs(mean), 1.0):
            table[3, row] = third / (second * sd)
            table[4, row] = count * fourth / (second * second) - 3
