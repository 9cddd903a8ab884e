"""Radiotherapy structure sets, placed by their coordinates alone."""

from __future__ import annotations

from collections import defaultdict
from functools import partial

import numpy as np
from pydicom import Dataset

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.core.scan import Native
from spicula.io.limits import check_voxels
from spicula.io.planes import stacked, unit_normal
from spicula.io.polygons import enclosed, is_pixel_chain, traced
from spicula.io.segments import Segment
from spicula.io.voxels import Voxels, affine_of, applied, spacings

# Exporters round coordinates to as little as 0.1 mm.
_FLAT_MM = 0.11


def structure_segments(structures: Dataset, native: Native) -> list[Segment]:
    """The structures that have closed contours: reference points and empty ones are no choice."""
    names = {roi.ROINumber: roi.get("ROIName") or "" for roi in structures.StructureSetROISequence}
    segments = []
    for roi in structures.ROIContourSequence:
        items = roi.get("ContourSequence") or []
        if closed := [item for item in items if item.ContourGeometricType.startswith("CLOSED")]:
            voxels = partial(_voxels, str(structures.filename), closed, native)
            number = roi.ReferencedROINumber
            segments.append(Segment(int(number), names.get(number, ""), voxels))
    return segments


def _voxels(file: str, items: list[Dataset], native: Native) -> Voxels:
    # A contour that is there twice would otherwise cut itself out as a hole.
    unique = dict.fromkeys(tuple(map(float, item.ContourData)) for item in items)
    points = [np.reshape(numbers, (-1, 3)) for numbers in unique]
    lattice = _drawing_lattice(file, points, native)
    contours = [applied(np.linalg.inv(lattice), one) for one in points]
    every = np.concatenate(contours)[:, 1:]
    first = np.floor(every.min(axis=0))
    shape = tuple((np.ceil(every.max(axis=0)) + 1 - first).astype(int).tolist())
    by_plane = defaultdict(list)
    for contour in contours:
        by_plane[contour[:, 0].mean().round(2)].append(contour[:, 1:] - first)
    check_voxels(file, (len(by_plane), *shape))
    # Programs that trace a mask's pixels, as rt-utils does, mean the outline's own to be inside.
    chains = all(is_pixel_chain(contour[:, 1:]) for contour in contours)
    planes = np.array([_filled(polygons, shape, chains) for polygons in by_plane.values()])
    origins = applied(lattice, [(k, *first) for k in by_plane])
    return stacked(planes, origins, lattice[:3, 1:3].T, native)


def _filled(polygons: list[Array], shape: tuple[int, ...], chains: bool) -> Array:
    if chains:
        polygons = [polygon.round() for polygon in polygons]
    plane = np.logical_xor.reduce([enclosed(polygon, shape) for polygon in polygons])
    for polygon in polygons if chains else ():
        plane |= traced(polygon, shape)
    return plane


def _drawing_lattice(file: str, contours: list[Array], native: Native) -> Array:
    """An affine whose last two axes span the contours' planes: the scan's own if they do."""
    axes = native.affine[:3, :3].T
    choices = [axes[order] for order in ([0, 1, 2], [1, 0, 2], [2, 0, 1])]
    widest = max(contours, key=lambda contour: np.ptp(contour, axis=0).sum())
    principal = np.linalg.svd(widest - widest.mean(axis=0), full_matrices=len(widest) < 3)[2]
    choices.append(principal[::-1] * spacings(native.affine).min())
    for steps in choices:
        normal = unit_normal(steps[1:])
        if all(np.ptp(contour @ normal) < _FLAT_MM for contour in contours):
            return affine_of(native.affine[:3, 3], steps)
    raise InputError(f"The contours in {file} are not in parallel planes. Export a DICOM SEG.")
