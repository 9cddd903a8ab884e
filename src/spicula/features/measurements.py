"""What a radiologist would measure and note of a nodule."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from spicula.core.geometry import Array, Volume
from spicula.core.nodule import Nodule
from spicula.features.axes import Segment, axial_axes, length_mm
from spicula.features.lattice import Lattice
from spicula.segmentation.lungs import lung_mask
from spicula.segmentation.morphology import dilated, opened
from spicula.segmentation.parts import part_with_most

# Densities are read at 1 mm and lightly smoothed, so that a sharp kernel's noise is no calcium.
_ISOTROPIC = (1.0, 1.0, 1.0)
_SMOOTHING_MM = 0.6
_SURROUND_MM = 12.0
# Set against LIDC's readers, without the test fold.
CALCIUM_HU = 250
SOLID_PART_HU = -300
# Weights of `solid_signs`, and the sum from which a nodule is solid; from training/nodule_type.py.
SOLID_WEIGHTS_HU = (1, 124, -178)
SOLID_FROM_HU = -428
# A mass against the wall has next to no margin, and blur hardly dims a large nodule.
_LEAST_SLOPE_HU_PER_MM = 40
_BLURRED_UP_TO_MM = 20
_WALL_HU = -200
_LEAST_CONTACT_MM3 = 4


@dataclass(frozen=True)
class Measurements:
    """`type` is solid, part solid or ground glass. The axes are pairs of LPS points."""

    volume_mm3: float
    long_axis_mm: float
    short_axis_mm: float
    mean_axis_mm: float
    mean_hu: float
    type: str
    solid_long_axis_mm: float
    calcified: bool
    pleural_contact: bool
    long_axis: Segment
    short_axis: Segment

    @property
    def diameter_mm(self) -> float:
        """Of the ball with the nodule's volume."""
        return float(np.cbrt(6 * self.volume_mm3 / np.pi))

    def rows(self) -> list[tuple[str, str]]:
        """Labels and values as a report words them."""
        solid = f"{self.solid_long_axis_mm:.1f} mm" if self.solid_long_axis_mm else "none"
        return [
            ("Long axis", f"{self.long_axis_mm:.1f} mm"),
            ("Short axis", f"{self.short_axis_mm:.1f} mm"),
            ("Mean of axes", f"{self.mean_axis_mm:.1f} mm"),
            ("Volume", f"{self.volume_mm3:,.0f} mm³"),
            ("Mean density", f"{self.mean_hu:.0f} HU"),
            ("Type", self.type),
            ("Solid part", solid),
            ("Calcification", "yes" if self.calcified else "no"),
            ("Contact with the pleura", "yes" if self.pleural_contact else "no"),
        ]


def measure(nodule: Nodule) -> Measurements:
    """Sizes and the mean density come from the scan's own voxels."""
    long_axis, short_axis = axial_axes(nodule.mask)
    long_mm, short_mm = length_mm(long_axis), length_mm(short_axis)
    image, hu, mask = isotropic(nodule)
    kind, solid_mm = "solid", long_mm
    if np.dot(solid_signs(hu, mask), SOLID_WEIGHTS_HU) < SOLID_FROM_HU:
        # Opening takes away the small vessels that cross ground glass.
        solid = opened(mask & (hu > SOLID_PART_HU), 1.0, _ISOTROPIC)
        kind, solid_mm = "ground glass", 0.0
        if solid.any():
            kind = "part solid"
            largest = Volume(part_with_most(solid, solid), image.grid)
            solid_mm = min(long_mm, length_mm(axial_axes(largest)[0]))
    return Measurements(
        volume_mm3=float(nodule.mask.values.sum() * nodule.mask.grid.voxel_mm3),
        long_axis_mm=long_mm,
        short_axis_mm=short_mm,
        mean_axis_mm=(long_mm + short_mm) / 2,
        mean_hu=float(nodule.image.values[nodule.mask.values].mean(dtype=float)),
        type=kind,
        solid_long_axis_mm=solid_mm,
        calcified=bool(np.percentile(hu[mask], 98) > CALCIUM_HU),
        pleural_contact=_touches_pleura(image, mask),
        long_axis=long_axis,
        short_axis=short_axis,
    )


def isotropic(nodule: Nodule) -> tuple[Volume, Array, Array]:
    """At 1 mm: the image, its lightly smoothed HU, and the mask."""
    lattice = Lattice(nodule.mask, 1.0)
    grid = lattice.grid_around_mask(_SURROUND_MM)
    hu = lattice.sampled(nodule.image.values, grid)
    smooth = [cv2.GaussianBlur(s, (5, 5), _SMOOTHING_MM, borderType=cv2.BORDER_REFLECT) for s in hu]
    return Volume(hu, grid), np.stack(smooth), lattice.mask_on(grid)


def solid_signs(hu: Array, mask: Array) -> tuple[float, float, float]:
    """Median HU, and the logarithms of the margin's slope and of the diameter.

    Blur makes a small solid nodule faint, but not fuzzy.
    """
    rim = mask & dilated(~mask, 1.0, _ISOTROPIC)
    slope = np.hypot(*np.gradient(hu, axis=(1, 2)))[rim if rim.any() else mask]
    return (
        float(np.median(hu[mask])),
        np.log(max(np.median(slope), _LEAST_SLOPE_HU_PER_MM) / 100),
        np.log(min(np.cbrt(6 * mask.sum() / np.pi), _BLURRED_UP_TO_MM) / 10),
    )


def _touches_pleura(image: Volume, mask: Array) -> bool:
    """Whether tissue outside the lung, too thick for a vessel, comes within 2 mm."""
    beyond = ~lung_mask(image, mask) & (image.values > _WALL_HU)
    wall = opened(beyond, 3.0, _ISOTROPIC)
    return bool((wall & dilated(mask, 2.0, _ISOTROPIC)).sum() >= _LEAST_CONTACT_MM3)
