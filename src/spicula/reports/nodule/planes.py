"""The nodule outlined in three planes, on the scan's own voxels."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from spicula.reports.nodule.picture import AXIAL, CORONAL, SAGITTAL, Picture
from spicula.segmentation.parts import middle_of

if TYPE_CHECKING:
    from spicula.reports.analysis import Analysis

_SURROUND_MM = 18


def three_planes(analysis: Analysis) -> list[Picture]:
    """They meet in the middle of the measured axial slice, and share one scale."""
    nodule, measured = analysis.nodule, analysis.measurements
    z = nodule.mask.grid.voxel_of(measured.long_axis[0])[0]
    centre = np.array(middle_of(nodule.mask.cropped(np.s_[z : z + 1, :, :])))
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
