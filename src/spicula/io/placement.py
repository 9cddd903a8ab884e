"""Moving masks between lattices: voxel for voxel where they coincide, else by interpolation."""

from __future__ import annotations

import numpy as np

from spicula.core.geometry import Array, Box, Grid, Volume
from spicula.core.scan import Native, Scan
from spicula.io.limits import check_voxels
from spicula.io.voxels import (
    ROUNDED_VOXELS,
    Voxels,
    aligned_grid,
    applied,
    corners,
    grid_affine,
    is_sheared,
    native_of,
    shifted,
)


def true_grid_affine(scan: Scan) -> Array:
    """Where the file puts the grid's voxels, before rounding made the grid exactly aligned."""
    native = native_of(scan)
    upright = Voxels(native.affine, native.shape, scan.read).turned()
    return upright.affine if aligned_grid(upright) else grid_affine(scan.grid)


def onto_grid(mask: Voxels, scan: Scan) -> Volume:
    """A boolean mask on the scan's lattice. It may reach beyond the scan."""
    values, start = _moved(mask, true_grid_affine(scan), grid_affine(scan.grid))
    x, y, z = scan.grid.point_at(start).tolist()
    return Volume(values, Grid((x, y, z), scan.grid.spacing_zyx, values.shape))


def onto_native(volume: Volume, scan: Scan, native: Native) -> Voxels:
    """A mask on the scan's lattice as uint8 on all of `native`, built a box at a time."""
    first = np.round(scan.grid.index_of(volume.grid.origin))
    mask = Voxels.of(volume.values, shifted(true_grid_affine(scan), first)).trimmed()
    values, start = _moved(mask, native.affine)

    def read(box: Box) -> Array:
        spans = [range(n)[part] for n, part in zip(native.shape, box, strict=True)]
        result = np.zeros([len(span) for span in spans], np.uint8)
        if any(0 <= k - start[0] < len(values) for k in spans[0]):
            wanted = [np.array(span, int) - s for span, s in zip(spans, start, strict=True)]
            held = [(at >= 0) & (at < n) for at, n in zip(wanted, values.shape, strict=True)]
            source = np.ix_(*(at[inside] for at, inside in zip(wanted, held, strict=True)))
            result[np.ix_(*held)] = values[source]
        return result

    return Voxels(native.affine, native.shape, read)


def file_lattice(scan: Scan) -> Native:
    """The native lattice, unless it is sheared: most programs refuse or misplace such a file."""
    native = native_of(scan)
    return Native(grid_affine(scan.grid), scan.grid.shape) if is_sheared(native.affine) else native


def _moved(mask: Voxels, *lattice: Array) -> tuple[Array, Array]:
    """A boolean array and the index at which it starts. `lattice`: one or more affines of it."""
    mask = mask.turned(lattice[0])
    own = corners(mask.shape)
    matrices = [np.linalg.inv(affine) @ mask.affine for affine in lattice]
    for matrix in matrices:
        start = np.round(matrix[:3, 3])
        same_size = np.abs(matrix[:3, :3] - np.eye(3)).max() < ROUNDED_VOXELS
        if same_size and np.abs(applied(matrix, own) - own - start).max() < ROUNDED_VOXELS:
            return mask.whole().astype(bool, copy=False), start.astype(int)
    return _interpolated(mask.whole(), matrices[0])


def _interpolated(values: Array, to_lattice: Array) -> tuple[Array, Array]:
    from scipy import ndimage

    reached = applied(to_lattice, corners([n + 2 for n in values.shape]) - 1)
    start = np.floor(reached.min(axis=0)).astype(int)
    shape = (np.ceil(reached.max(axis=0)).astype(int) + 1 - start).tolist()
    check_voxels("On the scan's voxels, the mask", shape)
    to_mask = shifted(np.linalg.inv(to_lattice), start)
    linear, nearest = (
        ndimage.affine_transform(
            values.astype(np.float32), to_mask, output_shape=shape, order=n, mode="grid-constant"
        )
        for n in (1, 0)
    )
    # A voxel half inside goes by its nearest neighbour; else every such mask would grow or shrink.
    return linear + 1e-3 * (nearest - 0.5) > 0.5, start
