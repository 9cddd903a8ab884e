"""Clicks as other programs give them: voxel indices and 3D Slicer markups."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Point, as_point
from spicula.core.scan import Scan
from spicula.io.paths import existing
from spicula.io.placement import true_grid_affine
from spicula.io.voxels import applied, native_of

# Slicer's older files number the coordinate systems.
_TO_LPS = {"LPS": (1, 1, 1), "1": (1, 1, 1), "RAS": (-1, -1, 1), "0": (-1, -1, 1)}


def point_of_voxel(scan: Scan, ijk: Sequence[float]) -> Point:
    """The LPS point of column i, row j and slice k, counted from 0 as ITK and Slicer do."""
    native = native_of(scan)
    slices = native.places
    size = (*native.shape[:0:-1], len(slices))
    if not all(0 <= index <= n - 1 for index, n in zip(ijk, size, strict=True)):
        raise InputError(
            f"Voxel {','.join(f'{index:g}' for index in ijk)} is outside the image, which has "
            f"{' × '.join(map(str, size))} voxels. Give column, row and slice, counted from 0."
        )
    i, j, k = ijk
    to_grid = np.linalg.inv(true_grid_affine(scan)) @ native.affine
    index = applied(to_grid, (np.interp(k, np.arange(len(slices)), slices), j, i))
    return as_point(scan.grid.point_at(index.round(6)))


def read_markups(path: str | Path) -> list[Point]:
    """The placed points of a `.mrk.json` or `.fcsv` file, in LPS."""
    path = existing(path)
    try:
        text = path.read_text(encoding="utf-8-sig")
        points = _fcsv_points(text) if path.suffix.lower() == ".fcsv" else _json_points(text)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, csv.Error):
        raise InputError(
            f"{path} is not a 3D Slicer point list in RAS or LPS millimetres. "
            "Save the points from Slicer as .mrk.json or .fcsv."
        ) from None
    if not points or not np.isfinite(points).all():
        raise InputError(f"{path} holds no placed point. Place one on the nodule and save again.")
    return points


def _json_points(text: str) -> list[Point]:
    points = []
    for markup in json.loads(text)["markups"]:
        if markup.get("type", "Fiducial") != "Fiducial":
            raise ValueError("the ends of a line or curve are not clicks")
        if markup.get("coordinateUnits", "mm") not in ("mm", ["mm", "UCUM", "millimeter"]):
            raise ValueError("not millimetres")
        signs = _TO_LPS[markup.get("coordinateSystem", "LPS")]
        for point in markup.get("controlPoints", []):
            if point.get("positionStatus", "defined") == "defined":
                points.append(as_point(np.multiply(point["position"], signs)))
    return points


def _fcsv_points(text: str) -> list[Point]:
    stated = re.search(r"(?im)^#\s*CoordinateSystem[ \t=:]*(\w*)", text)
    signs = _TO_LPS[stated[1].upper() if stated else "RAS"]
    rows = csv.reader(line for line in text.splitlines() if line.strip() and line[0] != "#")
    return [as_point(np.multiply(as_point(np.array(row[1:4], float)), signs)) for row in rows]
