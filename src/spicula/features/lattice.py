"""The isotropic lattice of one nodule, and resampling onto it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from spicula.core.geometry import Array, Grid, Volume, as_point, bounding_box
from spicula.features.contours import blurred


class Lattice:
    """Points `spacing_mm` apart, one of them on the scan's voxel nearest the nodule's centroid.

    So the points follow the nodule, whatever the crop, and are the scan's own voxels if it has
    that spacing. Positions are reckoned from that voxel, where the rounding of a file's origin
    cannot reach them.
    """

    def __init__(self, mask: Volume, spacing_mm: float) -> None:
        box = bounding_box(mask.values)
        self._mask = mask.values[box]
        self._first = np.array([part.start for part in box])
        self._anchor = self._first + np.floor(np.argwhere(self._mask).mean(0) + 0.5)
        self._native = mask.grid
        self._step = np.array(mask.grid.spacing_zyx)
        self.spacing_mm = spacing_mm

    def grid_around_mask(self, margin_mm: float) -> Grid:
        """The points within `margin_mm` of the mask's box that lie in a voxel of the image."""
        margin = margin_mm / self._step
        low = np.maximum(self._first - margin, 0) - 0.5
        high = np.minimum(self._first + self._mask.shape + margin, self._native.shape) - 0.5
        ends = (np.array([low, high]) - self._anchor) * self._step / self.spacing_mm
        first, last = np.ceil(ends[0] - 1e-3), np.floor(ends[1] + 1e-3)
        origin = self._native.point_at(self._anchor) + first[::-1] * self.spacing_mm
        shape = tuple(int(n) for n in last - first + 1)
        return Grid(as_point(origin), (self.spacing_mm,) * 3, shape)

    def sampled(self, values: Array, grid: Grid) -> Array:
        """An array on the nodule's crop, linearly interpolated; mirrored beyond the image."""
        box = self._native.box_around(grid.corners(), self._step.max())
        # A part that is cut by the image's end may be mirrored further than it is long.
        box = tuple(
            slice(0, size) if part.start == 0 or part.stop == size else part
            for part, size in zip(box, values.shape, strict=True)
        )
        part = self._from_anchor(values[box], np.array([part.start for part in box]))
        return part.resampled(self._relative(grid)).values

    def mask_on(self, grid: Grid) -> Array:
        """The mask, linearly interpolated and cut at the level that keeps its volume.

        A cut at one half would shrink or swell it by up to a fifth of a thick slice at each end.
        """
        box = grid.box_around(self.grid_around_mask(self._step.max()).corners())
        near = self._relative(grid.cropped(box))
        share = self._from_anchor(self._mask, self._first).resampled(near, outside=0).values
        # Among equal shares, the voxels deeper in the nodule come first.
        rank = np.round(share.astype(float), 3) + 1e-4 * np.round(blurred(share, 1.0), 3)
        count = max(1, round(self._mask.sum() * self._native.voxel_mm3 / grid.voxel_mm3))
        candidates = np.flatnonzero(rank)
        chosen = candidates[np.argsort(-rank.ravel()[candidates], kind="stable")[:count]]
        mask = np.zeros(grid.shape, bool)
        mask[box].flat[chosen] = True
        if not chosen.size:  # scattered specks, each of them between the points
            mask[grid.voxel_of(self._native.point_at(self._anchor))] = True
        return mask

    def _from_anchor(self, values: Array, first: Array) -> Volume:
        origin = as_point(((first - self._anchor) * self._step)[::-1])
        return Volume(values, Grid(origin, self._native.spacing_zyx, values.shape))

    def _relative(self, grid: Grid) -> Grid:
        steps = (grid.origin - self._native.point_at(self._anchor)) / self.spacing_mm
        return replace(grid, origin=as_point(np.round(steps) * self.spacing_mm))


def widened(grid: Grid, voxels: tuple[int, ...]) -> Grid:
    """The grid with more voxels at both ends of each axis."""
    shape = tuple(size + 2 * more for size, more in zip(grid.shape, voxels, strict=True))
    return Grid(as_point(grid.point_at(np.negative(voxels))), grid.spacing_zyx, shape)
