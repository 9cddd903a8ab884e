"""The vessels at the nodule's mirror image: the patient's own control."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy import ndimage

from spicula.core.geometry import Volume, as_point
from spicula.core.nodule import Nodule
from spicula.core.scan import Scan
from spicula.features.context import Context
from spicula.features.vessels.search import Search
from spicula.features.vessels.tree import VesselTree, grow
from spicula.segmentation.lungs import lung_mask

# Anything shorter is a speck of noise or of a vessel too thin to follow.
SHORTEST_VESSEL_MM = 10.0


def opposite_vessels(
    context: Context, scan: Scan, midline_mm: float, own_lung: Volume
) -> VesselTree:
    """Grown from the vessel nearest the mirrored centre, within reach of the mirrored mask."""
    mirrored = _mirrored(context.nodule.mask.trimmed(), scan, midline_mm)
    there = Context(
        Nodule.from_scan(scan, mirrored, context.settings.surround_mm), context.settings
    )
    lung = lung_mask(there.image, np.zeros(there.grid.shape, bool))
    search = Search.around(there, lung)
    grid = search.image.grid
    search = replace(
        search, region=search.region & (own_lung.resampled(grid, outside=0).values == 0)
    )

    bright = search.region & (search.image.values > search.threshold_hu)
    labels, _ = ndimage.label(bright, np.ones((3, 3, 3)))
    spans = [[part.stop - part.start for part in box] for box in ndimage.find_objects(labels)]
    lengths_mm = np.linalg.norm(np.reshape(spans, (-1, 3)) * grid.spacing_zyx, axis=1)
    vessels = np.argwhere(np.append(False, lengths_mm >= SHORTEST_VESSEL_MM)[labels])
    source = np.zeros(grid.shape, bool)
    if len(vessels):
        centre = mirrored.grid.point_at(np.argwhere(mirrored.values).mean(axis=0))
        nearest = np.linalg.norm(grid.point_at(vessels) - centre, axis=1).argmin()
        source[tuple(vessels[nearest])] = True
    return grow(search, source)


def _mirrored(mask: Volume, scan: Scan, midline_mm: float) -> Volume:
    """On the scan's own voxels."""
    (_, y, z), (last_x, _, _) = mask.grid.corners()
    origin = scan.grid.point_at(scan.grid.voxel_of((2 * midline_mm - last_x, y, z)))
    return Volume(mask.values[..., ::-1], replace(mask.grid, origin=as_point(origin)))
