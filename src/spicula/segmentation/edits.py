"""Correcting a mask by further clicks."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from spicula.core.errors import InputError
from spicula.core.geometry import Array, Grid, Point, Volume
from spicula.core.scan import Scan
from spicula.segmentation.click import check_inside
from spicula.segmentation.lungs import lung_mask
from spicula.segmentation.parts import part_nearest

_FARTHEST_MM = 20.0
_LEAST_RADIUS_MM = 3.0
_LEAST_CONTRAST_HU = 80
_SOFT_TISSUE_HU = 50


def add_part(scan: Scan, mask: Volume, click: Point) -> Volume:
    """Add the tissue around `click` that joins the mask and is about as dense as at the click."""
    check_inside(scan, click)
    gap_mm = float(_distances(mask.grid, click)[mask.values].min())
    apart = InputError(
        "That part does not join the outline. Click nearer to it, or outline it as another nodule."
    )
    if gap_mm > _FARTHEST_MM:
        raise apart
    hu, _ = scan.region([*mask.grid.corners(), click], _FARTHEST_MM)
    old, voxel = mask.placed_on(hu.grid).values, hu.grid.voxel_of(click)
    if old[voxel]:
        return mask
    smooth = ndimage.gaussian_filter(hu.values, 0.6 / np.array(hu.grid.spacing_zyx))
    lung_hu = np.percentile(smooth, 15)
    if smooth[voxel] < lung_hu + _LEAST_CONTRAST_HU:
        raise InputError("There is only lung at that click. Click on the part to add.")
    part = smooth >= (lung_hu + min(smooth[voxel], _SOFT_TISSUE_HU)) / 2
    part &= _distances(hu.grid, click) <= max(_LEAST_RADIUS_MM, 1.6 * gap_mm)
    lung = lung_mask(hu, old)
    if lung[voxel]:
        part &= lung
    joined = part_nearest(Volume(part | old, hu.grid), click).values
    if not (joined & old).any():
        raise apart
    return Volume(joined | old, hu.grid).trimmed()


def remove_part(scan: Scan, mask: Volume, click: Point) -> Volume:
    """Cut off the part at `click`, at the neck between it and the nodule's core.

    The cut is the plane in which the largest balls inside the mask, at the click and at the core,
    would meet.
    """
    check_inside(scan, click)
    grid, padded = mask.grid, np.pad(mask.values, 1)
    depth = ndimage.distance_transform_edt(padded, grid.spacing_zyx)[1:-1, 1:-1, 1:-1]
    from_click = np.where(mask.values, _distances(grid, click), np.inf)
    if from_click.min() > max(grid.spacing_zyx):
        raise InputError("That click is outside the outline. Click on the part to remove.")
    voxel, core = (np.unravel_index(i, grid.shape) for i in (from_click.argmin(), depth.argmax()))
    from_core = _distances(grid, grid.point_at(core))
    if from_core[voxel] < depth[core] / 2:
        raise InputError("That click is on the nodule's core. Click on the part to remove.")
    beyond = from_click**2 - depth[voxel] ** 2 < from_core**2 - depth[core] ** 2
    beyond[voxel], beyond[core] = True, False
    part = part_nearest(Volume(beyond & mask.values, grid), click).values
    return part_nearest(Volume(mask.values & ~part, grid), grid.point_at(core)).trimmed()


def _distances(grid: Grid, point: Point | Array) -> Array:
    """Each voxel's distance from an LPS point."""
    axes = zip(
        np.ogrid[tuple(map(slice, grid.shape))], grid.index_of(point), grid.spacing_zyx, strict=True
    )
    return np.sqrt(sum(((index - at) * spacing) ** 2 for index, at, spacing in axes))
