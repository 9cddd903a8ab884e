"""The vessels attached to a nodule: their voxels, and their centrelines cut into branches."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spicula.core.geometry import Array, Volume
from spicula.features.vessels import marching
from spicula.features.vessels.curves import Curves, smoothed
from spicula.features.vessels.search import Search
from spicula.segmentation.morphology import dilated

# A nodule's blurred rim is as bright as a vessel.
RIM_MM = 2.0
SHORTEST_TWIG_MM = 3.0
SHORTEST_BRANCH_MM = 4.0
_BORDER = 2


@dataclass(frozen=True, eq=False)
class VesselTree:
    """`mask` leaves out the nodule. `curves` is None where no vessel is attached."""

    mask: Volume
    curves: Curves | None
    region_mm3: float

    @property
    def branches(self) -> list[Array]:
        """Each branch's centreline, as LPS points from the nodule outward."""
        return [] if self.curves is None else np.split(self.curves.points, self.curves.starts[1:])


def grow(search: Search, source: Array) -> VesselTree:
    """Grow from the boolean `source` through the bright voxels of the searched region."""
    image, region, threshold_hu = search.image, search.region & ~source, search.threshold_hu
    grid, voxel_mm = image.grid, image.grid.spacing_zyx[0]
    contrast = np.pad((image.values - np.float32(threshold_hu)) * region, _BORDER)
    voxels = np.flatnonzero(contrast > 0)
    neighbours = marching.neighbours_of(voxels, contrast.shape)
    touching = np.pad(dilated(source, 1.75, (1, 1, 1)), _BORDER).take(voxels)
    start = np.where(touching, 1.0, np.inf)
    away, _, grown = marching.march(neighbours, start, np.ones(len(voxels)))

    grown.sort()
    voxels, away, start = voxels[grown], away[grown], start[grown]
    indices = np.column_stack(np.unravel_index(voxels, contrast.shape)) - _BORDER
    chains, vessel = _centrelines(contrast, voxels, indices, start, away, voxel_mm)
    mask = np.zeros(grid.shape, bool)
    curves = None
    if chains:
        mask[tuple(indices[vessel].T)] = True
        chained = np.concatenate(chains)
        centres = indices[chained] + _to_middle(image, region, threshold_hu, voxels[chained])
        starts = np.cumsum([0] + [len(chain) for chain in chains[:-1]])
        curves = smoothed(grid.point_at(centres), starts)
    return VesselTree(Volume(mask, grid), curves, np.count_nonzero(region) * grid.voxel_mm3)


def _centrelines(
    contrast: Array, voxels: Array, indices: Array, start: Array, away: Array, voxel_mm: float
) -> tuple[list[Array], Array]:
    """Chains of positions in `voxels`, and which of the voxels are vessel rather than rim."""
    neighbours = marching.neighbours_of(voxels, contrast.shape)
    on_surface = (neighbours[:, marching.STEP_LENGTHS == 1] < 0).any(axis=1)
    # A bright surface voxel is fuller, so its centre lies deeper than a faint one's.
    surface_depth = 0.5 + 0.5 * np.minimum(contrast.take(voxels) / 500, 1)
    depth, _, _ = marching.march(
        neighbours, np.where(on_surface, surface_depth, np.inf), np.ones(len(voxels))
    )
    slowness = depth**-3.0
    _, upstream, _ = marching.march(neighbours, start * slowness, slowness)
    joins, claimed = np.full(len(voxels), -2, np.int64), np.zeros(len(voxels), bool)
    beyond_rim = away * voxel_mm > RIM_MM
    marching.trace(
        np.argsort(-(away + 2 * depth), kind="stable"),
        upstream,
        neighbours,
        np.ascontiguousarray(indices, np.float64),
        1.3 * depth + 1 / voxel_mm,
        beyond_rim * voxel_mm,
        SHORTEST_TWIG_MM,
        joins,
        claimed,
    )
    # Stubs too short to be branches belong to the vessel that they leave.
    while (stubs := ~claimed & beyond_rim & (upstream >= 0) & claimed[upstream]).any():
        claimed |= stubs
    return _cut(joins, indices * voxel_mm), claimed


def _cut(joins: Array, points_mm: Array) -> list[Array]:
    """Chains from fork to fork. Forks nearer each other than a branch's length count as one."""
    on_path = np.flatnonzero(joins > -2)
    children = np.bincount(joins[joins >= 0], minlength=len(joins))
    following, plain = joins.tolist(), (children == 1).tolist()
    step_mm = np.linalg.norm(points_mm - points_mm[np.maximum(joins, 0)], axis=1).tolist()
    chains = []
    for end in on_path[children[on_path] != 1].tolist():
        chain, length_mm = [end], 0.0
        while following[chain[-1]] >= 0 and (len(chain) == 1 or plain[chain[-1]]):
            length_mm += step_mm[chain[-1]]
            chain.append(following[chain[-1]])
        if length_mm >= SHORTEST_BRANCH_MM:
            chains.append(np.array(chain[::-1]))
    return chains


def _to_middle(image: Volume, region: Array, threshold_hu: float, voxels: Array) -> Array:
    """From each voxel to the centre of the brightness around it, in voxels."""
    brightness = np.pad((image.values - np.float32(threshold_hu - 200)) * region, _BORDER)
    steps = np.argwhere(np.ones((2 * _BORDER + 1,) * 3)) - _BORDER
    steps = steps[(steps**2).sum(axis=1) <= 6]
    offsets = steps @ brightness.strides // brightness.itemsize
    weights = np.maximum(brightness.take(voxels[:, None] + offsets), 0)
    return weights @ steps / weights.sum(axis=1, keepdims=True)
