"""The 29 features of "Benign-Malignant Lung Nodule Classification with Geometric and Appearance
Histogram Features"."""

from __future__ import annotations

import math
from itertools import pairwise

import numpy as np

from spicula.core.geometry import Array
from spicula.features.context import Context
from spicula.features.declaration import Feature
from spicula.features.lattice import widened
from spicula.features.sections import measure_sections
from spicula.features.settings import Settings

METHOD = (
    "On the axial slice where the nodule is largest. The histograms cover the nodule's box and 5% "
    "of its size on each side; a pixel that is partly in this region counts by its part. Gradients "
    "are central differences, and 0° is the patient's left."
)
DEPARTURES = [
    "The paper treats each slice as a case. Here a nodule has one row, from its largest slice.",
    "Grey bins span a fixed −1000 to 400 HU, and the end bins take what lies beyond. The paper "
    "rescales its images to 256 values.",
    "The paper defines diameter and aspect ratio only in a figure. Here they are the longer side "
    "of the box, and its width over its height.",
]
MARGIN_SHARE = 0.05
GREY_EDGES_HU = np.linspace(-1000, 400, 17)
ORIENTATION_EDGES_DEG = np.linspace(0, 180, 10)

_GREY = [
    Feature(f"grey_{n:02}", "", f"Share of pixels from {low:g} to {high:g} HU")
    for n, (low, high) in enumerate(pairwise(GREY_EDGES_HU), start=1)
]
_ORIENTATION = [
    Feature(f"orientation_{n}", "", f"Share of gradient magnitude from {low:g}° to {high:g}°")
    for n, (low, high) in enumerate(pairwise(ORIENTATION_EDGES_DEG), start=1)
]


def declare(settings: Settings) -> list[Feature]:
    return [
        Feature("diameter", "mm", "Longer side of the bounding box"),
        Feature("aspect_ratio", "", "Width of the bounding box over its height"),
        Feature("area", "mm²", "Area, by counting pixels"),
        Feature("perimeter", "mm", "Length of the smooth outer contour"),
        *_GREY,
        *_ORIENTATION,
    ]


def compute(context: Context) -> dict[str, float]:
    return _geometry(context) | _histograms(context)


def _geometry(context: Context) -> dict[str, float]:
    if context.cut_off:
        return {}
    section, spacing_mm = context.mask.values[context.largest_slice], context.settings.spacing_mm
    _, height, width = section.shape
    measures = measure_sections(section, spacing_mm)
    return {
        "diameter": max(height, width) * spacing_mm,
        "aspect_ratio": width / height,
        "area": measures["area"][0],
        "perimeter": measures["perimeter"][0],
    }


def _histograms(context: Context) -> dict[str, float]:
    box = context.largest_slice
    _, height, width = context.mask.values[box].shape
    margin = math.ceil(MARGIN_SHARE * max(height, width))
    whole = np.outer(_parts(height, margin), _parts(width, margin))
    region = widened(context.grid.cropped(box), (0, margin, margin))
    weights = whole * context.measured_on(region)[0]
    if not context.covers(weights.sum(), whole.sum(), "the box of the histograms"):
        return {}

    hu = context.slice_around(box, margin + 1).astype(float)
    values = _shares(_GREY, hu[1:-1, 1:-1], GREY_EDGES_HU, weights)
    dx, dy = hu[1:-1, 2:] - hu[1:-1, :-2], hu[2:, 1:-1] - hu[:-2, 1:-1]
    weights = weights * np.hypot(dx, dy)
    if not weights.any():
        context.warn("The image is flat around the nodule, so gradients have no orientation.")
        return values
    angles = np.degrees(np.arctan2(dy, dx)) % 180
    return values | _shares(_ORIENTATION, angles, ORIENTATION_EDGES_DEG, weights)


def _parts(size: int, margin: int) -> Array:
    """How much of each pixel along a side of the box, and `margin` beyond it, is in the region."""
    beyond = np.clip(MARGIN_SHARE * size - np.arange(margin), 0, 1)
    return np.concatenate([beyond[::-1], np.ones(size), beyond])


def _shares(bins: list[Feature], values: Array, edges: Array, weights: Array) -> dict[str, float]:
    totals = np.bincount(np.digitize(values, edges[1:-1]).ravel(), weights.ravel(), len(bins))
    return {b.name: share for b, share in zip(bins, totals / totals.sum(), strict=True)}
