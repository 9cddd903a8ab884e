"""Laws' 25 texture filters."""

from __future__ import annotations

from itertools import product

import cv2
import numpy as np

from spicula.core.geometry import Array
from spicula.features.declaration import Feature
from spicula.features.maps.window import MapSet, Window, inner

_WORDS = {"l5": "level", "e5": "edge", "s5": "spot", "w5": "wave", "r5": "ripple"}
_KERNELS = np.array(
    [[1, 4, 6, 4, 1], [-1, -2, 0, 2, 1], [-1, 0, 2, 0, -1], [-1, 2, 0, -2, 1], [1, -4, 6, -4, 1]],
    np.float32,
)
_REVERSED = np.ascontiguousarray(_KERNELS[:, ::-1])  # convolution, not correlation


def laws(image: Array) -> Array:
    """The 25 convolutions, x kernel first, of the pixels that lie 2 or more from the edge."""
    height, width = image.shape[0] - 4, image.shape[1] - 4
    across = _REVERSED @ np.stack([image[:, i : i + width] for i in range(5)]).reshape(5, -1)
    shifted = np.stack([across[:, i * width : (i + height) * width] for i in range(5)], axis=1)
    return (_REVERSED @ shifted).reshape(25, height, width)


def _of_laplacian(window: Window) -> Array:
    laplacian = cv2.Laplacian(window.padded(3), -1, ksize=1, scale=window.spacing_mm**-2)
    return laws(inner(laplacian, 1))


def _declared(prefix: str, unit: str) -> list[Feature]:
    return [
        Feature(f"{prefix}_{x}{y}", unit, f"{_WORDS[x].capitalize()} along x, {_WORDS[y]} along y")
        for x, y in product(_WORDS, repeat=2)
    ]


LAWS = MapSet(
    "Convolution with the outer product of two of L5 = [1 4 6 4 1], E5 = [−1 −2 0 2 1], "
    "S5 = [−1 0 2 0 −1], W5 = [−1 2 0 −2 1] and R5 = [1 −4 6 −4 1]. The response keeps its sign.",
    _declared("laws", "HU"),
    lambda window: laws(window.padded(2)),
    lambda spacing_mm: 2,
)
LAPLACIAN_LAWS = MapSet(
    "Laws' filters, applied to the five-point Laplacian of the slice.",
    _declared("laplacian_laws", "HU/mm²"),
    _of_laplacian,
    lambda spacing_mm: 3,
)
