"""The readers' XML: outlines and ratings of the nodules of 3 mm and more."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Array, Volume
from spicula.core.scan import Scan
from spicula.io.placement import onto_grid
from spicula.io.planes import slice_origins, stacked
from spicula.io.polygons import enclosed
from spicula.io.voxels import native_of

TRAITS = ("subtlety", "calcification", "margin", "lobulation", "spiculation", "texture")


@dataclass(frozen=True, eq=False)
class Annotation:
    """One reader's view of one nodule. `ratings` holds `TRAITS` and "malignancy"."""

    reader: int
    mask: Volume
    ratings: dict[str, int]


def read_annotations(xml: Path, scan: Scan) -> list[Annotation]:
    """Smaller nodules and non-nodules have a single point and no ratings, and are left out."""
    annotations = []
    try:
        for reader, session in enumerate(ElementTree.parse(xml).iterfind("{*}readingSession")):
            for nodule in session.iterfind("{*}unblindedReadNodule"):
                if not nodule.findtext("{*}characteristics/{*}malignancy", "").strip():
                    continue
                names = (*TRAITS, "malignancy")
                ratings = {
                    name: int(_text(nodule, f"characteristics/{{*}}{name}")) for name in names
                }
                mask = _mask(xml, nodule.findall("{*}roi"), scan)
                if mask.values.any():
                    annotations.append(Annotation(reader, mask.trimmed(), ratings))
    except InputError:
        raise
    except (ElementTree.ParseError, ValueError, IndexError):
        raise InputError(f"{xml} is truncated or damaged. Download it again.") from None
    return annotations


def _text(element: ElementTree.Element, path: str) -> str:
    return element.findtext("{*}" + path, "").strip()


def _mask(xml: Path, rois: list[ElementTree.Element], scan: Scan) -> Volume:
    native = native_of(scan)
    origins = slice_origins(native)
    contours = [_vertices(roi) for roi in rois]
    every = np.concatenate(contours)
    if every.min() < 0 or (every.max(axis=0) >= native.shape[1:]).any():
        raise InputError(f"{xml} has an outline outside the image. Download both again.")
    first, shape = every.min(axis=0), tuple(np.ptp(every, axis=0) + 1)
    inside, removed = np.zeros((2, len(origins), *shape), bool)
    for roi, contour in zip(rois, contours, strict=True):
        z = float(_text(roi, "imageZposition"))
        k = np.abs(origins[:, 2] - z).argmin()
        if abs(origins[k, 2] - z) > scan.grid.spacing_zyx[0] / 2:
            raise InputError(f"{xml} outlines a slice at z = {z:g} that the series lacks.")
        is_hole = _text(roi, "inclusion").upper() == "FALSE"
        (removed if is_hole else inside)[k] |= enclosed(contour - first, shape)
        # Readers drew just outside the nodule: a contour's own pixels are not part of it.
        removed[k, *(contour - first).T] = True
    steps = native.affine[:3, 1:3].T
    return onto_grid(stacked(inside & ~removed, origins + first @ steps, steps, native), scan)


def _vertices(roi: ElementTree.Element) -> Array:
    edges = roi.iterfind("{*}edgeMap")
    return np.array([(int(_text(edge, "yCoord")), int(_text(edge, "xCoord"))) for edge in edges])


def grouped(annotations: list[Annotation]) -> list[list[Annotation]]:
    """Annotations by nodule, from the top of the lungs down, each in the order of the readers.

    The XML does not link them. Two are of one nodule if balls of their volumes would touch; the
    closest are joined first, and never two by the same reader.
    """
    masks = [one.mask for one in annotations]
    centres = [mask.grid.point_at(np.argwhere(mask.values).mean(axis=0)) for mask in masks]
    radii = [equivalent_diameter_mm(mask) / 2 for mask in masks]
    pairs = sorted(
        (np.linalg.norm(centres[a] - centres[b]) / (radii[a] + radii[b]), a, b)
        for a, b in combinations(range(len(masks)), 2)
    )
    group_of: list[tuple[int, ...]] = [(at,) for at in range(len(masks))]
    for separation, a, b in pairs:
        joined = tuple(sorted(group_of[a] + group_of[b]))
        if separation < 1 and len({annotations[at].reader for at in joined}) == len(joined):
            for at in joined:
                group_of[at] = joined
    groups = sorted(dict.fromkeys(group_of), key=lambda group: -centres[group[0]][2])
    return [[annotations[at] for at in group] for group in groups]


def equivalent_diameter_mm(mask: Volume) -> float:
    return float(np.cbrt(6 / np.pi * mask.values.sum() * mask.grid.voxel_mm3))
