"""The ten measures of a nodule's axial sections."""

from __future__ import annotations

import cv2
import numpy as np

from spicula.core.geometry import Array
from spicula.features.contours import level_lines, signed_area, smooth_field
from spicula.features.declaration import Feature

MEASURES = [
    Feature("area", "mm²", "area A, by counting pixels"),
    Feature("perimeter", "mm", "length P of the smooth outer contour"),
    Feature("equivalent_diameter", "mm", "diameter of the circle of equal area, 2·√(A/π)"),
    Feature("eccentricity", "", "√(1 − b²/a²) of the ellipse with equal second moments"),
    Feature("extent", "", "area over the area of the bounding box"),
    Feature("compactness", "", "4πA/P², which is 1 for a circle"),
    Feature("radial_distance", "mm", "mean distance from the centroid to the contour"),
    Feature("roughness", "", "perimeter over the perimeter of the convex hull"),
    Feature("elongation", "", "minor over major axis, b/a, which is 1 for a circle"),
    Feature("convexity", "", "area over the area of the convex hull"),
]


def measure_sections(mask: Array, spacing_mm: float) -> dict[str, Array]:
    """Each of `MEASURES`, for each slice of a 3D mask that is not empty."""
    padded = np.pad(mask, ((0, 0), (1, 1), (1, 1)))
    lines: dict[int, list[Array]] = {}
    for z, line in level_lines(smooth_field(padded, across_slices=False), 0):
        lines.setdefault(z, []).append(line)
    rows = [_measured(padded[z], lines[z], spacing_mm) for z in sorted(lines)]
    return {measure.name: np.array([row[measure.name] for row in rows]) for measure in MEASURES}


def _measured(section: Array, lines: list[Array], spacing_mm: float) -> dict[str, float]:
    pixels = section.view(np.uint8)
    moments = cv2.moments(pixels, binaryImage=True)
    count = moments["m00"]
    centroid = np.array([moments["m10"], moments["m01"]]) / count
    # A pixel is a square, whose own variance of 1/12 gives even a single one two axes.
    middle = (moments["mu20"] + moments["mu02"]) / (2 * count) + 1 / 12
    spread = np.hypot((moments["mu20"] - moments["mu02"]) / 2, moments["mu11"]) / count
    squared_ratio = (middle - spread) / (middle + spread)

    areas = [signed_area(line) for line in lines]
    outer = [line for line, area in zip(lines, areas, strict=True) if area > 0]
    starts = np.concatenate([line[:-1] for line in outer])
    ends = np.concatenate([line[1:] for line in outer])
    lengths = np.hypot(*(ends - starts).T)
    radii = np.hypot(*((starts + ends) / 2 - centroid).T)
    hull = cv2.convexHull(starts.astype(np.float32))
    perimeter, enclosed = lengths.sum(), sum(areas)
    # Smoothing shrinks a small contour: this scale gives it the area of its pixels again.
    scale_mm = spacing_mm * np.sqrt(count / enclosed)
    _, _, width, height = cv2.boundingRect(pixels)
    return {
        "area": count * spacing_mm**2,
        "perimeter": perimeter * scale_mm,
        "equivalent_diameter": 2 * np.sqrt(count / np.pi) * spacing_mm,
        "eccentricity": np.sqrt(1 - squared_ratio),
        "extent": count / (width * height),
        "compactness": 4 * np.pi * enclosed / perimeter**2,
        "radial_distance": radii @ lengths / perimeter * scale_mm,
        "roughness": perimeter / cv2.arcLength(hull, closed=True),
        "elongation": np.sqrt(squared_ratio),
        "convexity": enclosed / cv2.contourArea(hull),
    }
