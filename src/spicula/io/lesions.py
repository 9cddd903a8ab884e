"""Telling a mask's lesions from one another, and from stray specks."""

from __future__ import annotations

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Array, Volume

APART_MM = 5.0
SPECK_SHARE = 0.05
# More than this share of a mask is not a slip of the hand, however small each piece is.
_ALL_SPECKS_SHARE = 0.25
_MOST_PIECES = 1000


def split_lesions(name: str, mask: Volume) -> tuple[list[Volume], tuple[str, ...]]:
    """The lesions, largest first and trimmed, and a warning if specks were dropped.

    Pieces within `APART_MM` of each other, from voxel centre to voxel centre, are one lesion.
    """
    from scipy import ndimage

    pieces, count = ndimage.label(mask.values, np.ones((3, 3, 3)))
    if count == 1:
        return [mask], ()
    if count > _MOST_PIECES:
        raise InputError(f"{name} has {count:,} separate pieces. Give a mask of one nodule.")
    surface = mask.values & ~ndimage.binary_erosion(mask.values)
    points = np.argwhere(surface) * mask.grid.spacing_zyx
    groups = _groups(points, pieces[surface], count).astype(np.int16)[pieces]
    sizes = np.bincount(groups[mask.values])
    order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    is_speck = sizes[order] < SPECK_SHARE * sizes.sum()
    if sizes[order[is_speck]].sum() > _ALL_SPECKS_SHARE * sizes.sum():
        is_speck[:] = False
    dropped = sizes[order[is_speck]].sum()
    boxes = ndimage.find_objects(groups)
    lesions = [
        Volume(groups[boxes[group - 1]] == group, mask.grid.cropped(boxes[group - 1]))
        for group in order[~is_speck]
    ]
    if not dropped:
        return lesions, ()
    specks = "a speck" if is_speck.sum() == 1 else f"{is_speck.sum()} specks"
    volume_mm3 = dropped * mask.grid.voxel_mm3
    return lesions, (
        f"Dropped {specks} of {volume_mm3:.3g} mm³ from the mask, "
        f"over {APART_MM:g} mm from the rest.",
    )


def _groups(points_mm: Array, piece_of_point: Array, count: int) -> Array:
    """For each piece, the lowest piece that a chain of near neighbours joins it to."""
    from scipy.spatial import KDTree

    group = np.zeros(count + 1, int)
    for seed in range(1, count + 1):
        joined = np.array([] if group[seed] else [seed], int)
        while joined.size:
            group[joined] = seed
            free = group[piece_of_point] == 0
            tree = KDTree(points_mm[np.isin(piece_of_point, joined)])
            distances = tree.query(points_mm[free], distance_upper_bound=APART_MM + 1e-3)[0]
            joined = np.unique(piece_of_point[free][np.isfinite(distances)])
    return group
