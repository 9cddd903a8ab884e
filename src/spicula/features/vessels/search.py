"""Where vessels are looked for, and what counts as one."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spicula.core.geometry import Array, Volume
from spicula.features.context import Context
from spicula.segmentation.morphology import dilated

# The wall's blurred surface, and folds of pleura, are as bright as vessels.
WALL_CLEARANCE_MM = 2.5
# With fewer standard deviations than this from lung to vessel, noise joins up into false vessels.
LOWEST_CONTRAST_TO_NOISE = 3.5
DENOISING_SIGMA_MM = 0.8


@dataclass(frozen=True, eq=False)
class Search:
    """`region` is the lung in reach and clear of the wall; `cut_off` if the image ends in it."""

    image: Volume
    region: Array
    threshold_hu: float
    cut_off: bool
    denoised: bool = False

    @classmethod
    def around(cls, context: Context, lung: Array) -> Search:
        """Around the context's mask, in a `lung` that lies on the context's grid."""
        reach_mm, corners = (
            context.settings.vessel_reach_mm,
            context.grid.cropped(context.box).corners(),
        )
        box = context.grid.box_around(corners, reach_mm + WALL_CLEARANCE_MM)
        image, lung, measured = context.image.cropped(box), lung[box], context.measured[box]
        region = lung & (context.distance_mm[box] <= reach_mm)
        at_edge = any(region.take([0, -1], axis).any() for axis in range(3))
        cut_off = at_edge or bool(np.any(region & ~measured))
        region &= measured
        nearby = image.values[region & ~context.mask.values[box]]
        if not nearby.size:
            return cls(image, np.zeros_like(region), 0.0, cut_off)
        # The darker half of the lung holds no vessels, so its spread is the noise.
        one_sd_below, median = np.percentile(nearby, [16, 50]).tolist()
        noisy = -median / 2 < LOWEST_CONTRAST_TO_NOISE * (median - one_sd_below)
        if noisy:
            from scipy import ndimage

            sigma = DENOISING_SIGMA_MM / context.settings.spacing_mm
            image = Volume(ndimage.gaussian_filter(image.values, sigma), image.grid)
        threshold_hu = median / 2 + context.settings.vessel_tolerance_hu
        wall = ~lung & (image.values > threshold_hu)
        region &= ~dilated(wall, WALL_CLEARANCE_MM, image.grid.spacing_zyx)
        return cls(image, region, threshold_hu, cut_off, noisy)
