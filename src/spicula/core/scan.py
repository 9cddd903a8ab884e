"""A CT that gives out regions in one orientation, whatever file it came from."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from spicula.core.errors import InputError
from spicula.core.geometry import Array, Box, Grid, Point, Volume

AIR_HU = -1024.0
# Scanners fill the corners outside their field of view with values such as -2000 or -3024.
PADDING_BELOW_HU = -1500.0
PADDING_HU = -3024
# The reach of the rings and vessels that a nodule's score rests on.
BESIDE_MM = 10.0


@dataclass(frozen=True)
class Acquisition:
    """Facts of the scan that identify nobody. `None` where the file does not say."""

    vendor: str | None = None
    kernel: str | None = None
    thickness_mm: float | None = None


@dataclass(frozen=True, eq=False)
class Native:
    """The voxels as the file orders them. `affine` takes a `[k, j, i, 1]` index to LPS.

    Where a series has missing or uneven slices, `slices` holds the `k` of each one that it has.
    """

    affine: Array
    shape: tuple[int, ...]
    slices: Array | None = None

    @property
    def places(self) -> Array:
        """The `k` of each slice that the file has."""
        return np.arange(self.shape[0]) if self.slices is None else self.slices


@dataclass(frozen=True)
class Gap:
    """Slices that the scan lacks: those from `low_mm` to `high_mm` along the unit `normal`.

    `source` is the file or folder at fault. Warnings leave it out, as they end up in reports.
    """

    normal: Point
    low_mm: float
    high_mm: float
    cause: str
    source: str

    def distance_mm(self, points: ArrayLike) -> float:
        """From the box that `points` span."""
        spanned = np.atleast_2d(points)
        corners = list(product(*zip(spanned.min(0), spanned.max(0), strict=True)))
        heights = np.dot(corners, self.normal)
        return float(max(self.low_mm - heights.max(), heights.min() - self.high_mm, 0))


@dataclass(frozen=True, eq=False)
class Scan:
    """HU values on the scan's own voxels. `read` decodes only the box that it is asked for.

    `read` fills `gaps` from their neighbours, and adds to them when a slice will not decode.
    `position` is "supine", "prone", or the side lain on, "left" or "right", if the file says.
    `patient_key` is equal for scans of one patient. Like `frame_of_reference` and `sources`
    (which gives the bytes of each DICOM file), it must never be written out.
    """

    grid: Grid
    read: Callable[[Box], Array]
    acquisition: Acquisition = Acquisition()
    notes: tuple[str, ...] = ()
    native: Native | None = None
    gaps: list[Gap] = field(default_factory=list)
    position: str | None = None
    patient_key: str | None = field(default=None, repr=False)
    frame_of_reference: str | None = field(default=None, repr=False)
    sources: tuple[Callable[[], bytes], ...] = field(default=(), repr=False)

    @classmethod
    def from_volume(cls, hu: Volume) -> Scan:
        return cls(hu.grid, hu.values.__getitem__)

    @property
    def thickness_mm(self) -> float:
        """Slice thickness as acquired or, where unknown, the distance between slices."""
        return self.acquisition.thickness_mm or self.grid.spacing_zyx[0]

    @property
    def warnings(self) -> tuple[str, ...]:
        """What the user should know about the file. Ask after reading, which can find gaps."""
        filled = (f"{gap.cause}; neighbouring slices fill the gap." for gap in self.gaps)
        return (*self.notes, *filled)

    def refuse_gaps_near(self, points: ArrayLike) -> None:
        """Refuse to measure between LPS `points` if a slice there or beside them is lacking."""
        if self.sources:
            # Only decoding shows whether a compressed slice is sound.
            self.read(self.grid.box_around(points, BESIDE_MM))
        for gap in self.gaps:
            if gap.distance_mm(points) <= BESIDE_MM:
                raise InputError(
                    f"{gap.source}: {gap.cause}, through or beside the nodule. "
                    "Export or copy the series again."
                )

    def region(self, points: ArrayLike, margin_mm: float) -> tuple[Volume, Array]:
        """HU (float32, no lower than air) around LPS points, and which voxels are not padding."""
        box = self.grid.box_around(points, margin_mm)
        raw = self.read(box)
        hu = np.maximum(raw, AIR_HU, dtype=np.float32)
        return Volume(hu, self.grid.cropped(box)), raw >= PADDING_BELOW_HU
