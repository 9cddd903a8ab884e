"""A first and a last slice that the user gives, as in the paper."""

from __future__ import annotations

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Array, Grid, Point, Volume
from spicula.core.scan import Scan
from spicula.io.clicks import point_of_voxel
from spicula.io.voxels import native_of
from spicula.segmentation.segvac.structure import Structure, Surroundings


def given_ends(scan: Scan, click: Point, first: int | None, last: int | None) -> list[float]:
    """LPS z of the lowest and the highest face of those slices; infinite where not given."""
    if first is None and last is None:
        return [-np.inf, np.inf]
    x_step, y_step, z_step = native_of(scan).affine[:3, 0]
    if abs(z_step) < np.hypot(x_step, y_step):
        raise InputError("The scan's slices are not axial. Leave out the first and the last slice.")
    upward = np.sign(z_step)
    half_mm = scan.grid.spacing_zyx[0] / 2
    faces = [
        side * upward * np.inf
        if k is None
        else point_of_voxel(scan, (0, 0, k))[2] + side * upward * half_mm
        for side, k in ((-1, first), (1, last))
    ]
    low, high = faces[:: int(upward)]
    if not low < scan.grid.point_at(scan.grid.voxel_of(click))[2] < high:
        raise InputError(
            "The click does not lie from the first slice to the last. Slices are counted from 0, "
            "as in --voxel; give the lower number first."
        )
    return [low, high]


def spanning(
    nodule: Structure, around: Surroundings, grid: Grid, low_mm: float, high_mm: float
) -> Array:
    """The nodule's mask, carried on to each given end for as long as anything is to be seen."""
    mask = nodule.mask.copy()
    z = grid.origin[2] + np.arange(len(mask))
    used = np.flatnonzero(mask.any(axis=(1, 2)))
    for end, step, face in ((used[0], -1, low_mm), (used[-1], 1, high_mm)):
        k = end + step
        while np.isfinite(face) and 0 <= k < len(mask) and low_mm < z[k] < high_mm:
            faint = around.hu[k] > around.lung_hu + nodule.rim_hu / 2
            mask[k] = mask[k - step] & faint & around.lung[k]
            k += step
    return mask


def within(share: Volume, low_mm: float, high_mm: float) -> Volume:
    z = share.grid.origin[2] + np.arange(len(share.values))
    return Volume(share.values * ((low_mm < z) & (z < high_mm))[:, None, None], share.grid)
