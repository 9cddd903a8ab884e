"""The image patches that a model's graph may take, by the name of its input."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from spicula.core.geometry import Array, Grid, as_point
from spicula.features.context import Context
from spicula.features.settings import Settings

CUBE_SIZE = 32
# Axial patches have pixels of 1 mm, whatever the settings. Every crop reaches half this far.
PATCH_MM = 40


def cube(context: Context) -> Array:
    """HU and mask `[1, 2, z, y, x]` around the nodule's centroid, on the context's lattice."""
    near = context.mask.cropped(context.box)
    centre = near.grid.point_at(np.floor(np.argwhere(near.values).mean(0) + 0.5))
    grid = Grid.around(centre, context.settings.spacing_mm, CUBE_SIZE)
    return np.stack([context.image.resampled(grid).values, near.placed_on(grid).values])[None]


def slices(context: Context) -> Array:
    """HU `[slices, y, x]` of each axial millimetre of the nodule, centred on its centroid."""
    return context.cached(_axial)[0]


def slice_shares(context: Context) -> Array:
    """`[1, slices]`: the share of the nodule's volume in each of `slices`."""
    return context.cached(_axial)[1][None]


def largest_slice(context: Context) -> Array:
    """HU `[1, y, x]`: the one of `slices` in which the nodule is largest."""
    return slices(context)[[context.cached(_axial)[2]]]


def _axial(context: Context) -> tuple[Array, Array, int]:
    context = Context(context.nodule, Settings(spacing_mm=1))
    near = context.mask.cropped(context.box)
    _, y, x = np.floor(np.argwhere(near.values).mean(0) + 0.5) - PATCH_MM // 2
    areas = near.values.sum(axis=(1, 2))
    origin = as_point(near.grid.point_at((0, y, x)))
    grid = Grid(origin, near.grid.spacing_zyx, (len(areas), PATCH_MM, PATCH_MM))
    largest = context.largest_slice[0].start - context.box[0].start
    return context.lattice.sampled(context.nodule.image.values, grid), areas / areas.sum(), largest


PATCHES: dict[str, Callable[[Context], Array]] = {
    patch.__name__: patch for patch in (cube, slices, slice_shares, largest_slice)
}
