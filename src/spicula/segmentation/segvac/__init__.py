"""SEGvAC: spectral embedding and a gradient-vector-flow active contour, from one click.

Alilou et al., Medical Physics 2017. docs/segvac.md lists the steps and our departures.
"""

from __future__ import annotations

from spicula.core.geometry import Point, Volume
from spicula.core.scan import Scan
from spicula.segmentation.segvac import tuning
from spicula.segmentation.segvac.acceptance import nodule_at
from spicula.segmentation.segvac.patch import Patch
from spicula.segmentation.segvac.refinement import refined
from spicula.segmentation.segvac.removal import retained
from spicula.segmentation.segvac.slices import given_ends, spanning, within
from spicula.segmentation.segvac.structure import surroundings


def outline(
    scan: Scan,
    click: Point,
    *,
    embedding: bool = True,
    first_slice: int | None = None,
    last_slice: int | None = None,
) -> Volume:
    """The nodule at an LPS click, as a boolean mask on a crop of the scan's grid.

    Without `embedding` it is the paper's baseline, the same contour on intensity gradients. Slices
    are the file's own, counted from 0. Raises `NoNodule` for a click on plain lung or the wall.
    """
    patch = Patch.around(scan, click)
    ends_mm = [z - patch.anchor[2] for z in given_ends(scan, click, first_slice, last_slice)]
    around = surroundings(patch.image, patch.click, tuning.RULES)
    nodule = nodule_at(around, patch.click, tuning.RULES)
    start = spanning(nodule, around, patch.image.grid, *ends_mm)
    weights = tuning.SEGVAC if embedding else tuning.CONTOUR
    share = refined(patch.image, around, nodule, retained(nodule) | start, start, weights)
    return patch.mask_of(within(share, *ends_mm))
