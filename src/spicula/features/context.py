"""What several families need of one nodule, each computed once and only when asked for."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Array, Box, Grid, Volume, bounding_box
from spicula.core.nodule import Nodule
from spicula.core.scan import Scan
from spicula.features.distance import distance_to
from spicula.features.lattice import Lattice, widened
from spicula.features.settings import Settings

# A region with less than this share inside the image gives no numbers.
MIN_INSIDE = 0.8
# Bounds time and memory. A 100 mm mass at 0.5 mm takes 35 million.
MAX_VOXELS = 40_000_000

T = TypeVar("T")


class Context:
    """One nodule on its isotropic grid. Only the `chest` family needs the whole `scan`."""

    def __init__(self, nodule: Nodule, settings: Settings, scan: Scan | None = None) -> None:
        self.nodule = nodule
        self.settings = settings
        self.scan = scan
        self.warnings: list[str] = []
        self._results: dict[Callable[[Context], Any], Any] = {}

    def warn(self, text: str) -> None:
        if text not in self.warnings:
            self.warnings.append(text)

    def cached(self, function: Callable[[Context], T]) -> T:
        """`function(self)`, computed once: how a family shares its work with the pictures."""
        if function not in self._results:
            self._results[function] = function(self)
        return self._results[function]

    @cached_property
    def lattice(self) -> Lattice:
        return Lattice(self.nodule.mask, self.settings.spacing_mm)

    @cached_property
    def grid(self) -> Grid:
        """Isotropic, `settings.surround_mm` around the nodule or as far as the image goes."""
        grid = self.lattice.grid_around_mask(self.settings.surround_mm)
        if math.prod(grid.shape) > MAX_VOXELS:
            raise InputError(
                f"The mask and its surroundings take {math.prod(grid.shape) / 1e6:.0f} million "
                f"voxels of {self.settings.spacing_mm:g} mm, and the limit is "
                f"{MAX_VOXELS / 1e6:.0f} million. Check that the mask marks one nodule, or raise "
                "spacing_mm."
            )
        return grid

    @cached_property
    def image(self) -> Volume:
        """HU, as float32."""
        return Volume(self.lattice.sampled(self.nodule.image.values, self.grid), self.grid)

    @cached_property
    def mask(self) -> Volume:
        return Volume(self.lattice.mask_on(self.grid), self.grid)

    @cached_property
    def box(self) -> Box:
        """The nodule's bounding box in `grid`."""
        return bounding_box(self.mask.values)

    @cached_property
    def largest_slice(self) -> Box:
        """The nodule's box in the axial slice where its area is largest.

        Of equal slices it is the one nearest the centroid, and of two such the lower.
        """
        areas = np.count_nonzero(self.mask.values[self.box], axis=(1, 2))
        tied = np.flatnonzero(areas == areas.max())
        centre = np.arange(len(areas)) @ areas / areas.sum()
        z = self.box[0].start + int(tied[np.abs(tied - centre).argmin()])
        return (slice(z, z + 1), *bounding_box(self.mask.values[z]))

    @cached_property
    def nodule_pixels(self) -> Array:
        """The nodule in `largest_slice` without padding; nothing if too much is padding."""
        mask = self.mask.values[self.largest_slice][0]
        pixels = mask & self.measured_on(self.grid.cropped(self.largest_slice))[0]
        return pixels & self.covers(pixels.sum(), mask.sum(), "the nodule's largest slice")

    def slice_around(self, box: Box, margin: int) -> Array:
        """HU of a box one slice thick and `margin` pixels around it, mirrored beyond the image."""
        grid = widened(self.grid.cropped(box), (0, margin, margin))
        return self.lattice.sampled(self.nodule.image.values, grid)[0]

    def covers(self, inside: float, size: float, region: str) -> bool:
        """Whether enough of a region's `size` lies `inside` the image. If not, it warns."""
        enough = inside >= MIN_INSIDE * size
        if not enough:
            self.warn(f"Under {MIN_INSIDE:.0%} of {region} is inside the image, so it is empty.")
        return enough

    @cached_property
    def measured(self) -> Array:
        """False where the image holds padding in place of the patient."""
        return self.measured_on(self.grid)

    def measured_on(self, grid: Grid) -> Array:
        """`measured` on any part of the lattice, and false beyond the image."""
        first = np.rint(self.grid.index_of(grid.origin)).astype(int).tolist()
        inside = tuple(
            slice(max(-start, 0), size - start)
            for start, size in zip(first, self.grid.shape, strict=True)
        )
        measured = np.zeros(grid.shape, bool)
        native = self.nodule.measured
        if native[self.nodule.image.grid.box_around(grid.corners())].all():
            measured[inside] = True
        else:
            measured[inside] = self.lattice.sampled(native, grid)[inside] > 0.99
        return measured

    @cached_property
    def lung(self) -> Array:
        """The lung, with the nodule and without the chest wall."""
        from spicula.segmentation.lungs import lung_mask

        return lung_mask(self.image, self.mask.values)

    @cached_property
    def distance_mm(self) -> Array:
        """From each voxel's centre to that of the nearest voxel of the nodule; 0 within it."""
        return distance_to(self.mask.values) * np.float32(self.settings.spacing_mm)

    @cached_property
    def cut_off(self) -> bool:
        """Whether so much of the nodule's surface is the image's end that its shape is unknown."""
        mask = np.pad(self.mask.values[self.box], 1)
        measured = self.measured_on(widened(self.grid.cropped(self.box), (1, 1, 1)))
        # For each voxel outside the nodule, how many of its faces the nodule touches.
        touched = np.zeros(mask.shape, np.uint8)
        for axis in range(3):
            counts, marks = touched.swapaxes(0, axis), mask.swapaxes(0, axis)
            counts[1:] += marks[:-1]
            counts[:-1] += marks[1:]
        touched[mask] = 0
        faces, seen = touched.sum(), touched[measured].sum()
        cut_off = seen < MIN_INSIDE * faces
        if cut_off:
            self.warn(
                f"The image ends at {1 - seen / faces:.0%} of the nodule's surface, "
                "so its shape features are empty."
            )
        elif seen < faces:
            self.warn("The nodule touches the end of the image and may be larger than outlined.")
        return bool(cut_off)
