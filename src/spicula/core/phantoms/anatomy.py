"""The body of the phantom: wall, bones, heart and lungs, centred on the LPS origin."""

from __future__ import annotations

import numpy as np

from spicula.core.geometry import Array, Grid
from spicula.core.phantoms.solids import ellipsoid, ramp

AIR_HU = -1000.0
LUNG_HU = -850.0
FAT_HU = -100.0
TISSUE_HU = 40.0
BLOOD_HU = 55.0
MARROW_HU = 220.0
BONE_HU = 650.0

RIB_PITCH_MM = 26.0


def cage_distance(x: Array, y: Array, z: Array) -> Array:
    """Distance outside the rib cage: a barrel that closes in a dome over each lung."""
    dome = np.maximum(z + 20, 0)
    drift = 28 * (np.minimum(dome, 160) / 145) ** 2
    half = ellipsoid((np.abs(x) - 58 + drift / 2, y - drift / 3, dome), (78, 88, 145))
    return np.where(np.abs(x) < 58 - drift / 2, ellipsoid((y - drift / 3, dome), (88, 145)), half)


def heart_distance(x: Array, y: Array, z: Array) -> Array:
    return ellipsoid((x - 16 + 0.2 * (z + 45), y + 30 + 0.25 * (x - 16), z + 45), (54, 44, 58))


def lung_distance(x: Array, y: Array, z: Array) -> Array:
    """Distance outside the lungs. The right diaphragm stands higher, as the liver lifts it."""
    mediastinum = np.abs(x) - 9 - 11 * np.exp(-(((y - 5) / 50) ** 2))
    spine = ellipsoid((x, y - 64), (25, 34))
    aorta = np.hypot(x - 22, y - 38) - 14
    dome = -72 - 6 * np.tanh(x / 20) - ((np.abs(x) - 55) / 12) ** 2 - ((y + 15) / 15) ** 2
    outside = cage_distance(x, y, z)
    for solid in (mediastinum, spine, aorta, heart_distance(x, y, z), 0.8 * (z - dome)):
        # A smooth maximum, because pleura has no sharp corners.
        outside = np.maximum(outside, -solid) + np.maximum(8 - np.abs(outside + solid), 0) ** 2 / 32
    return outside


def body(grid: Grid) -> tuple[Array, Array]:
    """HU of everything but vessels, airways and nodules; and each voxel's share of lung."""
    z, y, x = (
        (first + spacing * np.arange(size)).astype(np.float32)
        for first, spacing, size in zip(
            grid.origin[::-1], grid.spacing_zyx, grid.shape, strict=True
        )
    )
    hu, lung = np.empty((2, *grid.shape), np.float32)
    slab = max(1, 100_000 // (len(x) * len(y)))
    for k in range(0, len(z), slab):
        part = slice(k, k + slab)
        hu[part], lung[part] = _slab(x, y[:, None], z[part, None, None], grid.spacing_zyx[2])
    return hu, lung


def _slab(x: Array, y: Array, z: Array, pixel_mm: float) -> tuple[Array, Array]:
    skin = (((x / 168) ** 2) ** 1.4 + (((y - 5) / 122) ** 2) ** 1.4) ** (1 / 2.8) * 140 - 140
    cage = cage_distance(x, y, z)
    rib_phase = (z - 0.35 * y) % RIB_PITCH_MM - RIB_PITCH_MM / 2
    ribs = np.maximum(ellipsoid((cage - 6.5, rib_phase), (3.5, 6)), 22 - np.abs(x))
    disc = 2.5 - np.abs(z % RIB_PITCH_MM - RIB_PITCH_MM / 2)
    vertebra = np.maximum(ellipsoid((x, y - 60), (17, 15)), disc)
    arch = np.minimum(np.abs(np.hypot(x, y - 84) - 10) - 2.5, ellipsoid((x, y - 102), (3, 10)))
    sternum = np.maximum(ellipsoid((x, cage - 7), (14, 5)), y)
    bone = np.minimum(np.minimum(ribs, vertebra), np.minimum(arch, sternum))
    lung = lung_distance(x, y, z)
    hu = np.full(lung.shape, AIR_HU, np.float32)
    for distance, value in (
        (skin, TISSUE_HU),
        (skin + 2, FAT_HU),
        (np.maximum(skin + 12, cage - 26), TISSUE_HU),
        (np.maximum(np.maximum(cage, np.abs(x) - 24), -70 - z), FAT_HU),
        (heart_distance(x, y, z), BLOOD_HU),
        (np.hypot(x - 22, y - 38) - 12, BLOOD_HU),
        (np.hypot(x + 2, y + 32) - 14, BLOOD_HU),
        (ellipsoid((x, y - 60), (17, 15)), TISSUE_HU),
        (bone, BONE_HU),
        (bone + 1.8, MARROW_HU),
        (lung, LUNG_HU),
    ):
        hu += ramp(distance, pixel_mm) * (value - hu)
    return hu, ramp(lung, pixel_mm)
