"""The nodule's size, which every model has to beat."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import pandas as pd

from spicula.core.geometry import Array
from spicula.studies.cells import as_numbers


def _of_volume(volume_mm3: Array) -> Array:
    return np.cbrt(6 * volume_mm3 / np.pi)


_SPHERE = "the diameter of a sphere of the nodule's volume"
# Best first: the columns, the diameter in mm that they give, and what to call it.
_SOURCES: list[tuple[tuple[str, ...], Callable[..., Array], str]] = [
    (("volume_mm3",), _of_volume, _SPHERE),
    (("original_shape_voxelvolume",), _of_volume, _SPHERE),
    (("original_shape_meshvolume",), _of_volume, _SPHERE),
    (("diameter_mm",), np.asarray, "the table's diameter_mm"),
    (("long_axis_mm",), np.asarray, "the long axis"),
    (
        ("shape.area_mean", "shape.depth"),
        lambda area_mm2, depth_mm: _of_volume(area_mm2 * depth_mm),
        _SPHERE,
    ),
    (("histogram.diameter",), np.asarray, "the diameter on the largest slice"),
    (("perinodular.shape_equivalent_diameter",), np.asarray, "the diameter on the largest slice"),
]


def diameters(table: pd.DataFrame) -> tuple[Array | None, str]:
    """Each row's diameter in mm and how it was found, from the best source that has every row."""
    spelling = {column.lower(): column for column in table.columns}
    for names, diameter, meaning in _SOURCES:
        columns = [as_numbers(table[spelling[name]]) for name in names if name in spelling]
        usable = [c for c in columns if c is not None and (np.isfinite(c) & (c > 0)).all()]
        if len(usable) == len(names):
            return diameter(*usable), meaning
    return None, ""
