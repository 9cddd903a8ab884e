"""A whole chest, or a small crop of one, as a scanner would see it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from spicula.core.geometry import Array, Grid, Point, Volume, as_point
from spicula.core.phantoms import anatomy, trees
from spicula.core.phantoms.lesions import Lesion
from spicula.core.phantoms.solids import tube_coverage
from spicula.core.scan import Scan

DEMO_NODULES = (
    Lesion((-88.0, 22.0, -25.0), 9.0, hu=70.0),
    Lesion((72.0, 12.0, 50.0), 16.0, hu=30.0, spicules=26, feeders=3, stretch=(1.1, 0.92, 1.0)),
)
"""A smooth nodule in the right lung and a spiculated one high in the left."""

FIELD_OF_VIEW_MM = (352.0, 272.0, 280.0)
BLUR_SIGMA_MM = 0.45
AIRWAY_WALL_MM = 1.2


@dataclass(frozen=True, eq=False)
class Phantom:
    """`hu` is int16. Each of `masks`, and `lungs`, is boolean on the same grid."""

    hu: Volume
    masks: list[Volume]
    centres: list[Point]
    lungs: Volume

    @property
    def scan(self) -> Scan:
        return Scan.from_volume(self.hu)


def chest(
    *,
    spacing_zyx: tuple[float, ...] = (2.0, 1.0, 1.0),
    nodules: Sequence[Lesion] = DEMO_NODULES,
    seed: int = 0,
    noise_hu: float = 20.0,
    vessels: bool = True,
) -> Phantom:
    """A chest centred on the LPS origin. The lungs span z = -130 to 125 and |x| < 136 mm."""
    grid = _grid((0.0, 0.0, 0.0), FIELD_OF_VIEW_MM, spacing_zyx)
    return _scanned(grid, nodules, seed, noise_hu, vessels)


def lung_crop(
    diameter_mm: float = 10.0,
    *,
    hu: float = 40.0,
    spicules: int = 0,
    feeders: int = 0,
    stretch: Point = (1.0, 1.0, 1.0),
    pleural: bool = False,
    spacing_zyx: tuple[float, ...] = (1.0, 1.0, 1.0),
    size_mm: float = 50.0,
    offset_mm: Point = (0.0, 0.0, 0.0),
    seed: int = 0,
    noise_hu: float = 20.0,
    vessels: bool = True,
) -> Phantom:
    """A cube of the right lung around one nodule, which lies `offset_mm` from the middle voxel.

    A pleural nodule is pressed against the chest wall, with a quarter of its diameter cut off.
    """
    middle = (-136 + diameter_mm / 4, 0.0, -30.0) if pleural else (-92.0, 22.0, -25.0)
    lesion = Lesion(
        as_point(np.add(middle, offset_mm)), diameter_mm, hu, spicules, feeders, stretch
    )
    return _scanned(_grid(middle, (size_mm,) * 3, spacing_zyx), [lesion], seed, noise_hu, vessels)


def _grid(middle: Point, size_mm: Point, spacing_zyx: tuple[float, ...]) -> Grid:
    shape = np.round(np.divide(size_mm[::-1], spacing_zyx)).astype(int)
    origin = as_point(middle - (shape // 2 * spacing_zyx)[::-1])
    return Grid(origin, tuple(map(float, spacing_zyx)), tuple(shape.tolist()))


def _scanned(
    grid: Grid, lesions: Sequence[Lesion], seed: int, noise_hu: float, vessels: bool
) -> Phantom:
    hu, lung = anatomy.body(grid)
    if vessels:
        lumina = trees.airways(lesions)
        walls = [
            replace(
                tube,
                start_radius_mm=tube.start_radius_mm + AIRWAY_WALL_MM,
                end_radius_mm=tube.end_radius_mm + AIRWAY_WALL_MM,
            )
            for tube in lumina
        ]
        blood = tube_coverage([*trees.vessels(lesions), *walls], grid)
        hu += blood * lung * (anatomy.BLOOD_HU - hu)
        hu += tube_coverage(lumina, grid) * (anatomy.AIR_HU - hu)
    masks = []
    for lesion in lesions:
        filled = lesion.coverage(grid)
        box = grid.box_around(filled.grid.corners())
        share = filled.values * lung[box]
        hu[box] += share * (lesion.hu - hu[box])
        masks.append(Volume(_fullest(share), filled.grid).placed_on(grid))
    in_plane = (0, BLUR_SIGMA_MM / grid.spacing_zyx[1], BLUR_SIGMA_MM / grid.spacing_zyx[2])
    hu = ndimage.gaussian_filter(hu, in_plane, truncate=3)
    hu += noise_hu * np.random.default_rng(seed).standard_normal(grid.shape, np.float32)
    image = Volume(np.rint(hu).astype(np.int16), grid)
    return Phantom(image, masks, [lesion.centre for lesion in lesions], Volume(lung >= 0.5, grid))


def _fullest(share: Array) -> Array:
    """Voxels that are at least half full, or the fullest where slices are too thick for that."""
    return (share > 0) & (share >= min(0.5, share.max(initial=0)))
