"""What the features were measured on, in patient space: for figures and for other viewers."""

from __future__ import annotations

import numpy as np

from spicula.core.geometry import Array, Volume
from spicula.features.context import Context
from spicula.features.ipris import shells_of
from spicula.features.perinodular import TEXTURE
from spicula.features.rings import rings_of


def slice_image(context: Context) -> Volume:
    """HU of the nodule's largest slice, as far as the rings reach."""
    return context.image.cropped(rings_of(context).box)


def ring_labels(context: Context) -> Volume:
    """On the grid of `slice_image`: 1 for the nodule and n + 1 for ring n, unless it is empty."""
    return Volume(rings_of(context).labels[None], slice_image(context).grid)


def texture_maps(context: Context) -> dict[str, Volume]:
    """The maps of `perinodular` by name, on the grid of `slice_image`."""
    return context.cached(_texture_maps)


def _texture_maps(context: Context) -> dict[str, Volume]:
    grid = slice_image(context).grid
    maps = np.concatenate(list(TEXTURE.mapped(context, rings_of(context).box)))
    pairs = zip(TEXTURE.maps, maps, strict=True)
    return {declared.name: Volume(values[None], grid) for declared, values in pairs}


def ipris_outlines(context: Context) -> list[list[Array]]:
    """For each shell from the outermost, its closed outlines in all slices, as LPS points."""
    shells = shells_of(context)
    return [
        [
            shells.grid.point_at(np.column_stack([np.full(len(line), z), line[:, ::-1]]))
            for z, line in outlines
        ]
        for outlines in shells.outlines
    ]


def saved_volumes(context: Context) -> dict[str, Volume]:
    """The maps, `rings` and `vessels`, each by the stem of the file to write it to."""
    from spicula.features.vessels import vessels_of

    return {"rings": ring_labels(context), "vessels": vessels_of(context).mask} | texture_maps(
        context
    )
