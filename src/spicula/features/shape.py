"""The 24 shape features of Alilou et al., Medical Physics 2017."""

from __future__ import annotations

import numpy as np
from skimage.measure import marching_cubes

from spicula.core.geometry import Array
from spicula.features.context import Context
from spicula.features.contours import smooth_field
from spicula.features.declaration import Feature
from spicula.features.sections import MEASURES, measure_sections
from spicula.features.settings import Settings

METHOD = (
    "Ten measures are taken of each axial slice of the mask. Contours and the surface mesh lie "
    "between voxel centres, where the mask, smoothed by 0.8 voxel, is one half. A contour's "
    "lengths are scaled so that it encloses the area of its pixels. A cavity takes area and adds "
    "no perimeter. Smoothing rounds sharp edges: a 20 mm cube has a sphericity of 0.62, not π/6."
)
DEPARTURES = [
    "The equivalent diameter is 2·√(A/π); the paper's formula gives the radius.",
    "Elongation is the minor over the major axis, as the paper's text says. Its formula repeats "
    "that of convexity.",
    "Perimeters and areas of the surface come from sub-voxel contours, so that a disc and a ball "
    "come out near 1.",
]


def declare(settings: Settings) -> list[Feature]:
    return [
        Feature("width", "mm", "Side of the bounding box from right to left"),
        Feature("height", "mm", "Side of the bounding box from front to back"),
        Feature("depth", "mm", "Side of the bounding box from foot to head"),
        *(
            Feature(f"{m.name}_{suffix}", m.unit, f"{word} over axial slices: {m.meaning}")
            for m in MEASURES
            for suffix, word in (("mean", "Mean"), ("sd", "SD"))
        ),
        Feature("sphericity", "", "36πV²/A³ of a smooth surface mesh, which is 1 for a ball"),
    ]


def compute(context: Context) -> dict[str, float]:
    if context.cut_off:
        return {}
    mask, spacing_mm = context.mask.values[context.box], context.settings.spacing_mm
    depth, height, width = np.multiply(mask.shape, spacing_mm)
    values = {"width": width, "height": height, "depth": depth, "sphericity": sphericity(mask)}
    for name, per_slice in measure_sections(mask, spacing_mm).items():
        values[f"{name}_mean"] = per_slice.mean()
        if len(per_slice) > 1:
            values[f"{name}_sd"] = per_slice.std()
        else:
            context.warn("The nodule lies in one slice, so shape has no SD over slices.")
    return values


def sphericity(mask: Array) -> float:
    """36πV²/A³, with volume and area from one mesh, so that it cannot exceed 1."""
    vertices, faces, _, _ = marching_cubes(smooth_field(np.pad(mask, 1), across_slices=True), 0)
    a, b, c = vertices.astype(float)[faces.T]
    normals = np.cross(b - a, c - a)
    area = np.linalg.norm(normals, axis=1).sum() / 2
    volume = np.vdot(a, normals) / 6
    return float(36 * np.pi * volume**2 / area**3)
