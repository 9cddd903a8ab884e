"""Standard features of the Image Biomarker Standardisation Initiative, through flash-radiomics."""

from __future__ import annotations

import math
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np

from spicula.core.errors import missing_extra
from spicula.core.geometry import Array, bounding_box
from spicula.features.context import Context
from spicula.features.declaration import Feature
from spicula.features.distance import ring_numbers, ring_sizes
from spicula.features.ibsi_names import GROUPS, MORPHOLOGY, words
from spicula.features.settings import IBSI_RINGS, Settings

METHOD = (
    "In 3D, for the nodule and for the lung within one and two `ring_width_mm` of it. HU are "
    "rounded to whole numbers, resegmented from `ibsi_min_hu` to `ibsi_max_hu`, and put in bins of "
    "`ibsi_bin_width_hu` from `ibsi_min_hu`, or else in `ibsi_bin_count` bins. The IBSI reference "
    "manual (Zwanenburg et al.) defines each feature, and flash-radiomics computes it. Lengths in "
    "texture matrices are in voxels, and intensities in bins. A region of under 10 voxels is empty."
)
DEPARTURES = [
    "The library lacks the two intensity peaks, Moran's I and Geary's C. The dependence count "
    "percentage, which is always 1, and the features without a reference value are left out.",
    "The library takes the axes of the fitted ellipsoid from the population covariance. They and "
    "the two densities that use them are rescaled to the sample covariance of the reference "
    "values.",
    "The grid and the mask are those of the other families, not of an IBSI configuration.",
]
MIN_VOXELS = 10
REGIONS = {"nodule": "the nodule"} | {f"ring{n}": f"ring {n}" for n in range(1, IBSI_RINGS + 1)}
NAMES = {
    group.name: {name: "_".join([group.name, *words(name)]) for name in group.units}
    for group in GROUPS
}
# The power of the ellipsoid's size in each feature that depends on it.
_AXIS_POWERS = {
    "MajorAxisLength": 1,
    "MinorAxisLength": 1,
    "LeastAxisLength": 1,
    "AreaDensityAEE": -2,
    "VolumeDensityAEE": -3,
}


def declare(settings: Settings) -> list[Feature]:
    return [
        Feature(
            f"{prefix}_{NAMES[group.name][name]}",
            unit,
            f"{group.title}, in {region}: {' '.join(words(name))}",
        )
        for prefix, region in REGIONS.items()
        for group in GROUPS
        for name, unit in group.units.items()
    ]


def compute(context: Context) -> dict[str, float]:
    settings = context.settings
    numbers = ring_numbers(context.distance_mm, settings.ring_width_mm)
    sizes = ring_sizes(
        context.mask.values[context.box], settings.spacing_mm, settings.ring_width_mm, IBSI_RINGS
    )
    values: dict[str, float] = {}
    for number, (prefix, title) in enumerate(REGIONS.items()):
        region = (numbers == number) & context.measured
        if not context.covers(region.sum(), sizes[number], f"{title} of ibsi"):
            continue
        found = region_features(context.image.values, region & context.lung, settings)
        if not found:
            context.warn(f"Under {MIN_VOXELS} voxels of {title} are left for ibsi, so it is empty.")
        elif not all(map(math.isfinite, found.values())):
            context.warn(f"Some ibsi features are not defined for {title}, and are empty.")
        skipped = NAMES[MORPHOLOGY.name].values() if context.cut_off else ()
        values |= {
            f"{prefix}_{name}": value
            for name, value in found.items()
            if math.isfinite(value) and name not in skipped
        }
    return values


def library() -> ModuleType:
    try:
        return import_module("flash_radiomics")
    except ImportError:
        raise missing_extra("ibsi", "The ibsi family") from None


def region_features(image: Array, region: Array, settings: Settings) -> dict[str, float]:
    """Every feature of one region of an image with voxels of `settings.spacing_mm`."""
    if not region.any():
        return {}
    box = bounding_box(region)
    hu, region = np.pad(np.rint(image[box]), 1).astype(float), np.pad(region[box], 1)
    high = math.inf if settings.ibsi_max_hu is None else settings.ibsi_max_hu
    kept = region & (hu >= settings.ibsi_min_hu) & (hu <= high)
    if np.count_nonzero(kept) < MIN_VOXELS:
        return {}
    levels = np.zeros(hu.shape, np.int32)
    levels[kept] = _levels(hu[kept], settings)
    options: dict[str, Any] = {
        "backend": "cpu",
        "num_threads": 1,
        "spacing": (settings.spacing_mm,) * 3,
        "discretized": levels,
        "ng": int(levels.max()),
        "ivhDiscretizationMethod": "none",
        "ivhIntensityRange": (settings.ibsi_min_hu, hu[kept].max() if high == math.inf else high),
        "_gldzm_distance_mask_array": region,
    }
    values: dict[str, float] = {}
    for group in GROUPS:
        mask = (region if group is MORPHOLOGY else kept).view(np.uint8)
        calculator = getattr(library(), group.library_class)(hu * kept, mask, **options)
        for name in group.units:
            calculator.enableFeatureByName(name)
        found = calculator.execute()
        if group is MORPHOLOGY:
            count = np.count_nonzero(region)
            # The library averages over one mask, in which the resegmented voxels count as 0.
            found["IntegratedIntensity"] *= count / np.count_nonzero(kept)
            for name, power in _AXIS_POWERS.items():
                found[name] *= (count / (count - 1)) ** (power / 2)
        values |= {ours: float(found[name]) for name, ours in NAMES[group.name].items()}
    return values


def _levels(hu: Array, settings: Settings) -> Array:
    """IBSI's discretisation, from 1."""
    count = settings.ibsi_bin_count
    if count is None:
        return (hu - settings.ibsi_min_hu) // settings.ibsi_bin_width_hu + 1
    return np.minimum(count * (hu - hu.min()) // max(np.ptp(hu), 1) + 1, count)
