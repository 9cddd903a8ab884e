"""Nodules drawn from formulas of x, y and z in millimetres."""

import numpy as np
import pytest

from spicula.core.geometry import Grid, Volume
from spicula.core.nodule import Nodule
from spicula.core.scan import Scan
from spicula.features import catalogue
from spicula.features.context import Context
from spicula.features.settings import Settings


@pytest.fixture(scope="session")
def ball():
    return lambda radius_mm: lambda x, y, z: x**2 + y**2 + z**2 <= radius_mm**2


@pytest.fixture(scope="session")
def context_of():
    """Without `hu`, the nodule is 30 HU in lung of −850 HU. A voxel lies at `offset_mm`."""

    def build(
        inside, hu=None, *, spacing_zyx=(1, 1, 1), half_size_mm=24, offset_mm=(0, 0, 0), **settings
    ):
        half = np.ceil(np.divide(half_size_mm, spacing_zyx))
        origin = tuple(offset_mm - (half * spacing_zyx)[::-1])
        grid = Grid(origin, spacing_zyx, tuple(int(2 * n + 1) for n in half))
        points = grid.point_at(np.moveaxis(np.indices(grid.shape), 0, -1))
        x, y, z = np.moveaxis(points, -1, 0)
        mask = inside(x, y, z)
        scan = Scan.from_volume(Volume(hu(x, y, z) if hu else np.where(mask, 30, -850), grid))
        chosen = Settings(**settings)
        margin_mm = catalogue.margin_mm(catalogue.DEFAULT_FAMILIES, chosen)
        return Context(Nodule.from_scan(scan, Volume(mask, grid), margin_mm), chosen)

    return build


@pytest.fixture(scope="session")
def features():
    """One family's values, by their names without its prefix."""

    def extract(context, family):
        row = catalogue.extract(context, [family])
        return {column.partition(".")[2]: value for column, value in row.items()}

    return extract
