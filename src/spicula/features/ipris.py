"""Intra-perinodular textural transition (Ipris), Alilou et al. 2017."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spicula.core.geometry import Array, Grid
from spicula.features.context import Context
from spicula.features.contours import level_lines
from spicula.features.declaration import Feature
from spicula.features.distance import distance_to
from spicula.features.lattice import widened
from spicula.features.settings import Settings

METHOD = (
    "Shell 1 is the nodule's surface; shells 2 and 3 lie at one and two thirds of its greatest "
    "depth, as sub-voxel level sets of the 3D distance to the surface. At each point of a shell's "
    "outline in each axial slice, R = 10 samples are interpolated along the normal, one voxel "
    "apart: f₁ to f₅ inward and b₁ to b₅ outward, from half a voxel on. M is the magnitude of the "
    "gradient in the slice, by central differences. Points whose samples leave the image are left "
    "out, and a shell that keeps under 80% of its points is empty."
)
DEPARTURES = [
    "Shells are level sets, not erosions, which would leave nothing of most nodules. Samples may "
    "cross the nodule, and no value is empty because the nodule is small.",
    "The normal is perpendicular to the chord through the two neighbouring points. The paper's "
    "Eq. 1 is not a slope.",
    "The intensity difference follows Eq. 2; the paper refers to Eq. 4.",
    "The entropy has the minus sign that Eq. 4 lacks, and its magnitudes are scaled to sum to 1.",
]
SHELLS = 3
SAMPLES = 10
_OFFSETS = np.arange(SAMPLES) - (SAMPLES - 1) / 2  # voxels along the outward normal
# One voxel for the outline, and two to interpolate the gradient at the last sample.
_MARGIN = SAMPLES // 2 + 3

_MEASURES = [
    Feature("intensity_difference", "HU", "dI = ¼ Σ (f_q − b_q) / 2q of HU, q = 1…4"),
    Feature("gradient_difference", "HU/mm", "dG = ¼ Σ (f_q − b_q) / 2q of M, q = 1…4"),
    Feature("sharpness", "HU/mm", "aG = mean of M over the ten samples"),
    Feature("entropy", "bit", "ε = −Σ m log₂ m, with m = M / ΣM"),
]
_STATISTICS = {"mean": "mean", "sd": "std", "min": "min", "max": "max"}  # to the array's method


@dataclass(frozen=True)
class Shells:
    """For each shell, its closed outlines as a slice's z and (x, y) indices of `grid`."""

    grid: Grid
    outlines: list[list[tuple[int, Array]]]


def declare(settings: Settings) -> list[Feature]:
    return [
        Feature(f"shell{n}_{m.name}_{name}", m.unit, f"{m.meaning}; {name} over shell {n}")
        for n in range(1, SHELLS + 1)
        for m in _MEASURES
        for name in _STATISTICS
    ]


def compute(context: Context) -> dict[str, float]:
    shells = shells_of(context)
    hu = context.lattice.sampled(context.nodule.image.values, shells.grid)
    magnitude = np.hypot(*np.gradient(hu, context.settings.spacing_mm, axis=(1, 2)))
    images = np.stack([hu, magnitude, context.measured_on(shells.grid)])
    values = {}
    for n, outlines in enumerate(shells.outlines, start=1):
        intensities, magnitudes, measured = _profiles(images, outlines)
        inside = measured.min(axis=1) > 0.999
        if not context.covers(inside.sum(), len(inside), f"Ipris shell {n}"):
            continue
        for measure, per_point in zip(
            _MEASURES, transitions(intensities[inside], magnitudes[inside]), strict=True
        ):
            if not per_point.size:
                context.warn(f"The image is flat around Ipris shell {n}, so it has no entropy.")
                continue
            for name, method in _STATISTICS.items():
                values[f"shell{n}_{measure.name}_{name}"] = getattr(per_point, method)()
    return values


def transitions(intensities: Array, magnitudes: Array) -> list[Array]:
    """dI, dG, aG and ε of [point, sample] profiles that run outward. A flat one has no ε."""
    half = SAMPLES // 2
    q = np.arange(1, half)
    weights = np.zeros(SAMPLES)
    weights[half - q] = 1 / (2 * q * len(q))
    weights -= weights[::-1]
    totals = magnitudes.sum(axis=1)
    shares = magnitudes[totals > 0] / totals[totals > 0, None]
    entropy = -(shares * np.log2(np.maximum(shares, 1e-300))).sum(axis=1)
    return [intensities @ weights, magnitudes @ weights, totals / SAMPLES, entropy]


def shells_of(context: Context) -> Shells:
    return context.cached(_shells)


def _shells(context: Context) -> Shells:
    mask = np.pad(context.mask.values[context.box], 1)
    # The surface lies half a voxel beyond the last centre. Outlines are drawn between neighbours in
    # a slice, so of the outside only the first voxel matters.
    depth = distance_to(~mask)[1:-1].astype(float) - 0.5
    # A level exactly on a voxel's depth would give an outline repeated points, and no normal there.
    levels = depth.max() * np.arange(SHELLS) / SHELLS + 1e-6
    outlines = [
        [(z, line + (_MARGIN - 1)) for z, line in level_lines(depth, level)] for level in levels
    ]
    return Shells(widened(context.grid.cropped(context.box), (0, _MARGIN, _MARGIN)), outlines)


def _profiles(images: Array, outlines: list[tuple[int, Array]]) -> Array:
    """Bilinear samples of [image, z, y, x] along each point's normal, as [image, point, sample]."""
    points = np.concatenate([line[:-1] for _, line in outlines])
    chords = np.concatenate([line[1:] for _, line in outlines]) - np.concatenate(
        [part for _, line in outlines for part in (line[-2:-1], line[:-2])]
    )
    normals = chords[:, ::-1] * (1, -1) / np.hypot(*chords.T)[:, None]
    x, y = points.T[..., None] + normals.T[..., None] * _OFFSETS
    z = np.repeat([z for z, _ in outlines], [len(line) - 1 for _, line in outlines])

    _, _, height, width = images.shape
    column, row = x.astype(int), y.astype(int)
    corner = (z[:, None] * height + row) * width + column
    flat = images.reshape(len(images), -1)
    a, b, c, d = (flat.take(corner + step, axis=1) for step in (0, 1, width, width + 1))
    upper, lower = a + (b - a) * (x - column), c + (d - c) * (x - column)
    return upper + (lower - upper) * (y - row)
