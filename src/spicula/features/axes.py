"""The long and short axes of a mask, as a radiologist sets callipers on an axial slice."""

from __future__ import annotations

import cv2
import numpy as np

from spicula.core.geometry import Array, Point, Volume, as_point
from spicula.features.contours import level_lines, smooth_field

Segment = tuple[Point, Point]


def length_mm(segment: Segment) -> float:
    return float(np.linalg.norm(np.subtract(*segment)))


def axial_axes(mask: Volume) -> tuple[Segment, Segment]:
    """The longest diameter on any slice, and the longest one at right angles to it there."""
    mask = mask.trimmed()
    field = smooth_field(np.pad(mask.values, ((0, 0), (3, 3), (3, 3))), across_slices=False)
    outlines: dict[int, list[Array]] = {}
    for z, line in level_lines(field, 0):
        outlines.setdefault(z, []).append((line - 3) * mask.grid.spacing_zyx[:0:-1])
    hulls = {
        z: cv2.convexHull(np.concatenate(lines).astype(np.float32))[:, 0].astype(float)
        for z, lines in outlines.items()
    }
    longest = {z: _longest_chord(hull) for z, hull in hulls.items()}
    z = max(longest, key=lambda z: float(np.linalg.norm(np.diff(longest[z], axis=0))))
    corner = mask.grid.point_at((z, 0, 0))

    def placed(chord: Array) -> Segment:
        return as_point(corner + np.append(chord[0], 0)), as_point(corner + np.append(chord[1], 0))

    return placed(longest[z]), placed(_longest_across(hulls[z], longest[z]))


def _longest_chord(hull: Array) -> Array:
    distances = np.linalg.norm(hull[:, None] - hull, axis=2)
    return hull[list(np.unravel_index(distances.argmax(), distances.shape))]


def _longest_across(hull: Array, chord: Array) -> Array:
    """A convex outline is widest at one of its corners, so only those are tried."""
    along = (chord[1] - chord[0]) / np.linalg.norm(chord[1] - chord[0])
    frame = np.array([along, (-along[1], along[0])])
    u, v = frame @ (hull - chord[0]).T
    order = np.argsort(u)
    u, v = u[order], v[order]
    upper, lower = (np.interp(u, u[side], v[side]) for side in (v > -1e-6, v < 1e-6))
    widest = np.argmax(upper - lower)
    return chord[0] + np.array([(u[widest], lower[widest]), (u[widest], upper[widest])]) @ frame
