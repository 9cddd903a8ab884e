"""The image patches that a model's graph may take, by the name of its input."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from spicula.core.geometry import Array, Grid
from spicula.features.context import Context

CUBE_SIZE = 32


def cube(context: Context) -> Array:
    """HU and mask `[1, 2, z, y, x]` around the nodule's centroid, on the context's lattice."""
    near = context.mask.cropped(context.box)
    centre = near.grid.point_at(np.floor(np.argwhere(near.values).mean(0) + 0.5))
    grid = Grid.around(centre, context.settings.spacing_mm, CUBE_SIZE)
    return np.stack([context.image.resampled(grid).values, near.placed_on(grid).values])[None]


PATCHES: dict[str, Callable[[Context], Array]] = {"cube": cube}
