"""A CT that gives out regions in one orientation, whatever file it came from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from spicula.core.geometry import Array, Box, Grid, Volume

AIR_HU = -1024.0
# Scanners fill the corners outside their field of view with values such as -2000 or -3024.
PADDING_BELOW_HU = -1500.0


@dataclass(frozen=True)
class Acquisition:
    """Facts of the scan that identify nobody. `None` where the file does not say."""

    vendor: str | None = None
    kernel: str | None = None
    thickness_mm: float | None = None


@dataclass(frozen=True, eq=False)
class Scan:
    """HU values on the scan's own voxels. `read` decodes only the box that it is asked for."""

    grid: Grid
    read: Callable[[Box], Array]
    acquisition: Acquisition = Acquisition()
    warnings: tuple[str, ...] = ()

    @classmethod
    def from_volume(cls, hu: Volume) -> Scan:
        return cls(hu.grid, hu.values.__getitem__)

    @property
    def thickness_mm(self) -> float:
        """Slice thickness as acquired or, where unknown, the distance between slices."""
        return self.acquisition.thickness_mm or self.grid.spacing_zyx[0]

    def region(self, points: ArrayLike, margin_mm: float) -> tuple[Volume, Array]:
        """HU (float32, no lower than air) around LPS points, and which voxels are not padding."""
        box = self.grid.box_around(points, margin_mm)
        raw = self.read(box)
        hu = np.maximum(raw, AIR_HU, dtype=np.float32)
        return Volume(hu, self.grid.cropped(box)), raw >= PADDING_BELOW_HU
