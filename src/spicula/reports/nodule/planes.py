"""The nodule outlined in three planes, on the scan's own voxels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from spicula.core.geometry import Array, Volume
from spicula.reports.nodule.picture import AXIAL, CORONAL, SAGITTAL, Picture

if TYPE_CHECKING:
    from spicula.reports.analysis import Analysis

_SURROUND_MM = 18


def three_planes(analysis: Analysis) -> list[Picture]:
    """They meet in the middle of the measured axial slice, and share one scale."""
    nodule, measured = analysis.nodule, analysis.measurements
    centre = nearest_voxel(nodule.mask, np.mean(measured.long_axis, axis=0))
    reach_mm = np.abs(nodule.mask.trimmed().grid.corners() - centre).max()
    pictures = []
    for plane in (AXIAL, CORONAL, SAGITTAL):
        axis = 2 - plane.normal_axis
        caption = f"{plane.name}, {'xyz'[axis]} = {centre[axis]:.1f} mm"
        picture = Picture(plane, centre, 2 * (reach_mm + _SURROUND_MM), caption)
        picture.add_ct(nodule.image)
        picture.add_outline(nodule.mask, "outline")
        pictures.append(picture)
    pictures[0].add_lines([measured.long_axis], "long axis")
    pictures[0].add_lines([measured.short_axis], "short axis")
    return pictures


def nearest_voxel(mask: Volume, point: Array) -> Array:
    """The centre of the mask's voxel nearest a point, on the point's axial slice."""
    z = mask.grid.voxel_of(point)[0]
    voxels = mask.grid.point_at(np.insert(np.argwhere(mask.values[z]), 0, z, axis=1))
    return voxels[np.linalg.norm(voxels - point, axis=1).argmin()]
