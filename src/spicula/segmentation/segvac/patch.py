"""The scan around a click on a grid of 1 mm, and the way back to the scan's own voxels."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from spicula.core.geometry import Array, Grid, Point, Volume, as_point
from spicula.core.scan import Scan
from spicula.segmentation.outline import NoNodule
from spicula.segmentation.parts import part_nearest

ONE_MM = (1.0, 1.0, 1.0)
REACH_MM = 45.0


@dataclass(frozen=True, eq=False)
class Patch:
    """`image` is placed relative to `anchor`, the centre of the clicked voxel.

    So the result depends neither on the crop nor on how a file rounds its origin.
    """

    image: Volume
    anchor: Point
    native: Grid

    @classmethod
    def around(cls, scan: Scan, click: Point) -> Patch:
        anchor = as_point(scan.grid.point_at(scan.grid.voxel_of(click)))
        hu, _ = scan.region(anchor, REACH_MM)
        relative = _relative(hu.grid, anchor)
        half_voxel = np.array(relative.spacing_zyx[::-1]) / 2
        low, high = np.trunc(relative.corners() + np.outer([-1, 1], half_voxel))
        grid = Grid(as_point(low), ONE_MM, tuple(int(n) for n in (high - low + 1)[::-1]))
        return cls(Volume(hu.values, relative).resampled(grid), anchor, hu.grid)

    @property
    def click(self) -> Array:
        """Its index in `image`."""
        return np.array(self.image.grid.voxel_of((0, 0, 0)))

    def mask_of(self, share: Volume) -> Volume:
        """The scan's voxels whose centres lie where the share is over a half."""
        relative = _relative(self.native, self.anchor)
        box = relative.box_around(share.grid.corners())
        inside = share.resampled(relative.cropped(box), outside=0).values > 0.5
        if not inside.any():
            raise NoNodule
        return part_nearest(Volume(inside, self.native.cropped(box)), self.anchor).trimmed()


def _relative(grid: Grid, anchor: Point) -> Grid:
    steps = np.array(grid.voxel_of(anchor)) * np.round(grid.spacing_zyx, 5)
    spacing = tuple(np.round(grid.spacing_zyx, 5).tolist())
    return replace(grid, origin=as_point(-steps[::-1]), spacing_zyx=spacing)
