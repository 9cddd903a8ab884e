"""One nodule: a small crop of the scan and the mask within it."""

from __future__ import annotations

from dataclasses import dataclass

from spicula.core.errors import InputError
from spicula.core.geometry import Array, Volume
from spicula.core.scan import Acquisition, Scan


@dataclass(frozen=True, eq=False)
class Nodule:
    """`image` and `mask` share a crop of the scan's grid, which stops where the scan does.

    `measured` is false for padding outside the scanner's field of view.
    """

    image: Volume
    mask: Volume
    measured: Array
    acquisition: Acquisition

    @classmethod
    def from_scan(cls, scan: Scan, mask: Volume, margin_mm: float) -> Nodule:
        """Read the scan within `margin_mm` of a boolean mask that lies on a crop of its grid."""
        if not mask.values.any():
            raise InputError("The mask is empty. Give a mask that marks the nodule, or a click.")
        mask = mask.trimmed()
        image, measured = scan.region(mask.grid.corners(), margin_mm)
        scan.refuse_gaps_near(mask.grid.corners())
        return cls(image, mask.placed_on(image.grid), measured, scan.acquisition)
