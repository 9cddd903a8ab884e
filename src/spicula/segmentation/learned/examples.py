"""Training windows: clicks on a nodule, beside it, and on lung, vessels and chest wall."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from spicula.core.geometry import Array, bounding_box
from spicula.segmentation.learned import augment
from spicula.segmentation.learned.window import SIZE, spacing_for

MISS_SHARE = 1 / 8
MISS_DISTANCE_MM = 6.0
_KEPT_CLICKS = 400


@dataclass(frozen=True, eq=False)
class Example:
    """One nodule at 1 mm, with the voxels at which it may be clicked and missed."""

    hu: Array
    target: Array
    side_mm: float
    centre: Array
    hits: Array
    near: Array
    misses: tuple[Array, ...]
    weight: float

    @classmethod
    def build(cls, hu: Array, mask: Array, agreement: Array, others: Array) -> Example:
        """`agreement` is the share of readers who took each voxel; `others` are other nodules."""
        distance = ndimage.distance_transform_edt(~mask)
        clear = ndimage.distance_transform_edt(~(mask | others)) if others.any() else distance
        clear = clear >= MISS_DISTANCE_MM
        tissue = hu > -500
        wall = ndimage.minimum_filter(tissue, 5)
        hits = np.argwhere(mask)
        ground_glass = np.median(hu[mask]) < -500
        pleural = (wall & (distance > 1) & (distance < 4)).any()
        places = (clear & ~tissue, clear & wall, clear & tissue & ~wall)
        return cls(
            hu=hu.astype(np.int16),
            target=((mask + agreement) * 127.5).round().astype(np.uint8),
            side_mm=max(part.stop - part.start for part in bounding_box(mask)),
            centre=hits[np.linalg.norm(hits - hits.mean(0), axis=1).argmin()],
            hits=_some(mask),
            near=_some((distance > 0) & (distance <= 2.5)),
            misses=tuple(_some(place) for place in places if place.any()),
            weight=1 + 0.7 * ground_glass + 0.4 * pleural,
        )


def batch(
    examples: Sequence[Example], rng: np.random.Generator, size: int, plain: int
) -> tuple[Array, Array]:
    """HU windows and their targets, `[size, 1, z, y, x]`. A miss has an empty target.

    The last `plain` of them show the nodule as it was scanned, only mirrored.
    """
    weights = np.array([example.weight for example in examples])
    chosen = rng.choice(len(examples), size, p=weights / weights.sum())
    misses = round(size * MISS_SHARE)
    pairs = [
        _window(examples[i], rng, miss=n < misses, plain=n >= size - plain)
        for n, i in enumerate(chosen)
    ]
    return np.stack([hu for hu, _ in pairs])[:, None], np.stack([t for _, t in pairs])[:, None]


def _window(
    example: Example, rng: np.random.Generator, *, miss: bool, plain: bool
) -> tuple[Array, Array]:
    miss = miss and bool(example.misses)
    spacing = 1.0 if miss or rng.random() < 0.15 else spacing_for(example.side_mm)
    matrix, shift = augment.pose(rng, spacing, plain=plain)
    if miss:
        click = rng.choice(example.misses[rng.integers(len(example.misses))])
    else:
        kind = rng.random()
        central = example.centre + np.rint(rng.normal(0, 0.4, 3))
        click = central if kind < 0.65 else rng.choice(example.hits if kind < 0.9 else example.near)
    click = click + shift
    box = [slice(None)] * 3
    if not miss and rng.random() < 0.2:
        # Misses lie near the edge of a small image. So must some hits, or the edge gives them away.
        axis = rng.integers(3)
        box[axis] = slice(int(click[axis] + example.side_mm / 2 + rng.uniform(2, 10)))
    hu = augment.view(example.hu[tuple(box)], click, matrix, SIZE)
    hu = hu if plain else augment.rescanned(rng, hu)
    if miss:
        return hu, np.zeros_like(hu)
    return hu, augment.view(example.target, click, matrix, SIZE, "constant") / 255


def _some(voxels: Array) -> Array:
    """Indices of a fixed random few of the true voxels."""
    flat = np.random.default_rng(0).permutation(np.flatnonzero(voxels))[:_KEPT_CLICKS]
    return np.stack(np.unravel_index(flat, voxels.shape), 1)
