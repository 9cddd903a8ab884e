"""One click to an outline, by any method, or to a message that says what was clicked instead."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Point, Volume
from spicula.core.scan import Scan
from spicula.segmentation.learned import search
from spicula.segmentation.outline import NoNodule, Outline
from spicula.segmentation.parts import part_nearest

METHODS = ("learned", "segvac", "contour")
_TISSUE_HU = -500
_ROOM_AIR_BELOW_HU = -970
# A narrower image is a crop, whose edge says nothing of where the body ends.
_WHOLE_SLICE_MM = 150


def outline_at(
    scan: Scan,
    click: Point,
    *,
    method: str = "learned",
    segmenter: Path | None = None,
    first_slice: int | None = None,
    last_slice: int | None = None,
) -> Outline:
    """`segmenter` replaces the bundled network; the slices bound `segvac` and `contour`."""
    check_method(method, segmenter)
    if method == "learned" and (first_slice, last_slice) != (None, None):
        raise InputError("A first or last slice applies to the methods segvac and contour only.")
    check_inside(scan, click)
    scan.refuse_gaps_near(click)
    if _outside_chest(scan, click):
        raise InputError(f"The click {_typed(click)} is outside the chest. Click on the nodule.")
    try:
        if method == "learned":
            outline = search.outline(scan, click, segmenter or search.BUNDLED)
        else:
            from spicula.segmentation import segvac

            slices = {"first_slice": first_slice, "last_slice": last_slice}
            mask = segvac.outline(scan, click, embedding=method == "segvac", **slices)
            outline = Outline(mask, method)
    except NoNodule:
        scan.refuse_gaps_near(click)  # reading may have found a slice that will not decode
        raise InputError(_nothing_there(scan, click)) from None
    scan.refuse_gaps_near(outline.mask.grid.corners())
    return outline


def check_method(method: str, segmenter: Path | None) -> None:
    if method not in METHODS:
        raise InputError(f"There is no method '{method}'. Choose from {', '.join(METHODS)}.")
    if segmenter and method != "learned":
        raise InputError(f"A segmenter file is for the method learned, not for {method}.")
    if segmenter and not segmenter.is_file():
        raise InputError(f"{segmenter} does not exist. Check the segmenter's path.")


def check_inside(scan: Scan, click: Point) -> None:
    if not (np.isfinite(click).all() and scan.grid.contains(click)):
        spans = zip("xyz", *scan.grid.corners(), strict=True)
        extent = ", ".join(f"{axis} {low:.1f} to {high:.1f}" for axis, low, high in spans)
        raise InputError(
            f"The click {_typed(click)} is outside the image ({extent}). Clicks are LPS "
            "millimetres: from RAS, as 3D Slicer shows them, change the signs of x and y."
        )


def _outside_chest(scan: Scan, click: Point) -> bool:
    """Whether the nearest air is the room's, which reaches the slice's edge and holds no tissue."""
    if min(np.ptp(scan.grid.corners(), axis=0)[:2]) < _WHOLE_SLICE_MM:
        return False
    corners = scan.grid.corners()
    corners[:, 2] = scan.grid.point_at(scan.grid.voxel_of(click))[2]
    hu, _ = scan.region(corners, 0)
    air = hu.values < _TISSUE_HU
    if not air.any():
        return False
    part = part_nearest(Volume(air, hu.grid), click).values[0]
    at_edge = part[[0, -1]].any() or part[:, [0, -1]].any()
    if not (at_edge and np.median(hu.values[0][part]) < _ROOM_AIR_BELOW_HU):
        return False
    # Deep in the chest wall the nearest air may be the room's too.
    pixel = scan.grid.voxel_of(click)[1:]
    return bool(part[tuple(slice(max(i - 4, 0), i + 5) for i in pixel)].any())


def _nothing_there(scan: Scan, click: Point) -> str:
    hu = float(np.median(scan.region(click, 1.0)[0].values))
    if hu < _TISSUE_HU:
        what, advice = "plain lung or air", "if there is a faint one"
    else:
        what = "a vessel, the chest wall or other tissue"
        advice = f"if this is one, or a lesion over {search.LARGEST_MM} mm"
    return (
        f"There is no nodule at the click {_typed(click)}: it is on {what} ({hu:.0f} HU). "
        f"Click inside the nodule or, {advice}, give a mask."
    )


def _typed(click: Point) -> str:
    return ",".join(f"{value:g}" for value in click)
