"""The nodule with its vessels and their centrelines, as shaded surfaces."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from spicula.core.geometry import Array, Grid, Volume, as_point
from spicula.features.context import Context
from spicula.features.contours import blurred
from spicula.features.vessels import vessels_of
from spicula.reports.nodule.picture import AXIAL, CORONAL, SAGITTAL, SIDE, Picture, png_uri

NODULE_RGB = (240, 205, 130)
VESSEL_RGB = (226, 80, 80)
# A centreline shows through its own vessel's wall, but not through what lies in front of that.
SEE_THROUGH_MM = 3.5
# Any closer, and a lone nodule is a picture of its voxels.
LEAST_FIELD_MM = 30.0
_VIEWS = {"From the front": CORONAL, "From the left": SAGITTAL, "From below": AXIAL}
_PIXELS_A_SIDE = 200
_LIGHT = np.array([-0.35, -0.45, -0.82], np.float32)


@dataclass(frozen=True, eq=False)
class Body:
    """`field` is positive inside a smooth surface around a mask."""

    field: Volume
    rgb: tuple[int, int, int]


def bodies_of(context: Context) -> list[Body]:
    """The nodule, then the vessels if any are attached."""
    masks = [(context.mask, NODULE_RGB), (vessels_of(context).mask, VESSEL_RGB)]
    return [Body(_smooth(mask.trimmed()), rgb) for mask, rgb in masks if mask.values.any()]


def corners_of(bodies: list[Body]) -> Array:
    """The lowest and the highest LPS corner of the box that holds them all."""
    corners = np.concatenate([body.field.grid.corners() for body in bodies])
    return np.array([corners.min(0), corners.max(0)])


def solid_views(context: Context) -> list[Picture]:
    bodies = bodies_of(context)
    corners = corners_of(bodies)
    centre = corners.mean(0)
    side_mm = max(1.15 * np.ptp(corners, axis=0).max(), LEAST_FIELD_MM)
    pictures = [Picture(plane, centre, side_mm, caption) for caption, plane in _VIEWS.items()]
    for picture in pictures:
        depth_mm = _draw_surfaces(picture, bodies)
        if branches := vessels_of(context).branches:
            picture.add_lines(_seen(picture, branches, depth_mm), "centreline")
    return pictures


def _smooth(mask: Volume) -> Volume:
    """Smoothing that loses no vessel one voxel wide, and leaves it round."""
    grid = mask.grid
    wider = Grid(
        as_point(grid.point_at((-2, -2, -2))), grid.spacing_zyx, tuple(n + 4 for n in grid.shape)
    )
    inside = np.pad(mask.values, 2)
    field = blurred(inside, 0.8)
    field = np.where(inside, np.maximum(field, 0.62), field) - 0.45
    return Volume(field.astype(np.float32), wider)


def _draw_surfaces(picture: Picture, bodies: list[Body]) -> Array:
    """Shade the nearest surface at each pixel, and give its distance behind the centre."""
    nearest = np.full((_PIXELS_A_SIDE,) * 2, np.inf, np.float32)
    rgba = np.zeros((*nearest.shape, 4), np.uint8)
    for body in bodies:
        rows, columns, depth_mm, normals = _hits(picture, body.field)
        front = depth_mm < nearest[rows, columns]
        at = rows[front], columns[front]
        nearest[at] = depth_mm[front]
        brightness = 0.3 + 0.7 * np.maximum(normals[front] @ _LIGHT, 0)
        rgba[at] = np.column_stack([np.outer(brightness, body.rgb), np.full(front.sum(), 255)])
    picture.images.append((png_uri(rgba), [0, 0, SIDE, SIDE], "solid"))
    return nearest


def _hits(picture: Picture, field: Volume) -> tuple[Array, Array, Array, Array]:
    """The pixels whose rays meet a surface: row, column, depth and the surface's unit normal."""
    step_mm = field.grid.spacing_zyx[0]
    directions = picture.plane.axes[[1, 0, 2]]
    axes = np.abs(directions).argmax(1)
    values = field.values.transpose(2 - axes)
    values = np.flip(values, tuple(np.flatnonzero(directions.sum(1) < 0)))
    first_mm = ((field.grid.corners() - picture.centre) @ directions.T).min(0)

    # Only rays that pass a positive voxel can hit; each is sampled at every voxel along it.
    pixels_mm = ((np.arange(_PIXELS_A_SIDE) + 0.5) / _PIXELS_A_SIDE - 0.5) * picture.side_mm
    y, x = ((pixels_mm - first_mm[:2, None]) / step_mm).astype(np.float32)
    xs, ys = np.meshgrid(x, y)
    shadow = cv2.remap(values.max(2), xs, ys, cv2.INTER_LINEAR, borderValue=-1)
    rows, columns = np.nonzero(shadow > 0)
    top, left = y[rows].astype(int), x[columns].astype(int)
    down, across = (y[rows] % 1)[:, None], (x[columns] % 1)[:, None]

    def blend(volume: Array, *depth: Array) -> Array:
        upper = volume[top, left, *depth] * (1 - across) + volume[top, left + 1, *depth] * across
        lower = volume[top + 1, left, *depth] * (1 - across)
        lower += volume[top + 1, left + 1, *depth] * across
        return upper * (1 - down) + lower * down

    rays = blend(np.ascontiguousarray(values))
    inside = (rays > 0).argmax(1)
    before, after = (rays[np.arange(len(rays)), inside + k] for k in (-1, 0))
    hit = after > 0
    past = (before / np.minimum(before - after, -1e-6))[:, None]
    slope = np.stack([np.gradient(values, axis=axis) for axis in (1, 0, 2)], -1)
    normals = -blend(slope, inside - 1) * (1 - past) - blend(slope, inside) * past
    normals /= np.linalg.norm(normals, axis=1, keepdims=True) + 1e-9
    depth_mm = first_mm[2] + (inside - 1 + past[:, 0]) * step_mm
    return rows[hit], columns[hit], depth_mm[hit], normals[hit]


def _seen(picture: Picture, lines: list[Array], depth_mm: Array) -> list[Array]:
    """The stretches of the centrelines that nothing hides."""
    points = np.concatenate(lines)
    pixels = (picture.place(points) * _PIXELS_A_SIDE / SIDE).astype(int)
    columns, rows = pixels.clip(0, _PIXELS_A_SIDE - 1).T
    behind_mm = (points - picture.centre) @ picture.plane.axes[2] - depth_mm[rows, columns]
    numbers = np.repeat(np.arange(1, len(lines) + 1), [len(line) for line in lines])
    numbers[behind_mm > SEE_THROUGH_MM] = 0
    cuts = [0, *(np.flatnonzero(np.diff(numbers)) + 1), len(points)]
    return [points[start:stop] for start, stop in pairwise(cuts) if numbers[start]]
