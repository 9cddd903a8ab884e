"""Gradients, grey-level statistics and binary patterns of a pixel's nearest neighbours."""

from __future__ import annotations

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from spicula.core.geometry import Array
from spicula.features.declaration import Feature
from spicula.features.maps.window import MapSet, Window

# The eight neighbours as (y, x) in a 3×3 block, turning from +x towards +y in steps of 45°.
_AROUND = ((1, 2), (2, 2), (2, 1), (2, 0), (1, 0), (0, 0), (0, 1), (0, 2))
# Weights of those neighbours for the direction +x. Turning them gives the other directions.
_OPERATORS = {
    "sobel": ("Sobel", (2, 1, 0, -1, -2, -1, 0, 1)),
    "kirsch": ("Kirsch", (5, 5, -3, -3, -3, -3, -3, 5)),
    "central": ("Central difference", (0.5, 0, 0, 0, -0.5, 0, 0, 0)),
}
_WEIGHTS = np.array(
    [np.roll(weights, turn) for _, weights in _OPERATORS.values() for turn in range(4)], np.float32
)


def _neighbours(window: Window) -> Array:
    image, (height, width) = window.padded(1), window.shape
    return np.stack([image[y : y + height, x : x + width] for y, x in _AROUND])


def _gradients(window: Window) -> Array:
    responses = np.tensordot(_WEIGHTS / window.spacing_mm, _neighbours(window), axes=1)
    return np.concatenate([responses, np.hypot(responses[8], responses[10])[None]])


def _grey_levels(window: Window) -> Array:
    blocks = np.sort(sliding_window_view(window.padded(2), (5, 5)).reshape(*window.shape, 25))
    return np.stack(
        [blocks.mean(-1), blocks[..., 12], blocks.std(-1), blocks[..., -1] - blocks[..., 0]]
    )


def _binary_pattern(window: Window) -> Array:
    bits = _neighbours(window) >= window.padded(0)
    changes = (bits != np.roll(bits, 1, axis=0)).sum(axis=0)
    return np.where(changes <= 2, bits.sum(axis=0), 9).astype(np.float32)[None]


GRADIENT = MapSet(
    "Weighted sums of the eight neighbours, divided by the spacing. From the neighbour in the "
    "named direction round the pixel, the weights are 2 1 0 −1 −2 −1 0 1 (Sobel), 5 5 −3 −3 −3 −3 "
    "−3 5 (Kirsch) and ½ 0 0 0 −½ 0 0 0 (central). 0° is the patient's left and 90° the back.",
    [
        *(
            Feature(f"gradient_{name}_{angle}deg", "HU/mm", f"{word} towards {angle}°")
            for name, (word, _) in _OPERATORS.items()
            for angle in (0, 45, 90, 135)
        ),
        Feature("gradient_magnitude", "HU/mm", "Length of the central differences at 0° and 90°"),
    ],
    _gradients,
    lambda spacing_mm: 1,
)
GREY = MapSet(
    "Statistics of the 5×5 pixels around each pixel.",
    [
        Feature("grey_mean", "HU", "Mean"),
        Feature("grey_median", "HU", "Median"),
        Feature("grey_sd", "HU", "Standard deviation"),
        Feature("grey_range", "HU", "Maximum minus minimum"),
    ],
    _grey_levels,
    lambda spacing_mm: 2,
)
BINARY_PATTERN = MapSet(
    "The rotation-invariant uniform local binary pattern of the eight neighbours.",
    [
        Feature(
            "binary_pattern",
            "",
            "How many neighbours are at least as bright, if they form one arc; otherwise 9",
        )
    ],
    _binary_pattern,
    lambda spacing_mm: 1,
)
