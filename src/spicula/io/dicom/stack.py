"""A series as a scan: its slices in order, on an even lattice, decoded when they are asked for."""

from __future__ import annotations

import hashlib
from bisect import bisect_right
from functools import lru_cache
from pathlib import Path
from threading import Lock

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Array, Box, as_point
from spicula.core.scan import Acquisition, Gap, Native, Scan
from spicula.io.dicom.pixels import frame_shape, is_direct
from spicula.io.dicom.series import Series, acquisition_of, heights_mm, normal_of
from spicula.io.dicom.slices import READ_ERRORS, Slice
from spicula.io.dicom.spacing import SAME_PLANE_MM, even_lattice, missing_after
from spicula.io.hounsfield import check_hounsfield
from spicula.io.limits import check_voxels
from spicula.io.voxels import (
    Voxels,
    affine_of,
    aligned_grid,
    on_patient_grid,
)

_CACHED_VOXELS = 2**27  # 512 slices of 512 × 512: 256 MB
_POSITIONS = {"S": "supine", "P": "prone", "DL": "left", "DR": "right"}
_SHARED_PLANES = 0.1
_HOUNSFIELD_TYPES = ("", "HU", "US", "HU_MOD", "HOUNSFIELD UNITS")  # US: unspecified


def stacked_scan(path: Path, series: Series) -> Scan:
    slices = _in_order(path, series.slices)
    header = slices[0].header
    if (unit := header.text("RescaleType").upper()) not in _HOUNSFIELD_TYPES:
        raise InputError(f"{path} is in {unit}, not Hounsfield units. Give the conventional CT.")
    native = _native(path, slices)
    if not any(one.spans for one in slices):
        raise InputError(f"{path} is truncated: its pixels are missing. Export or copy it again.")
    planes = _Planes(path, slices, native)
    hu = Voxels(native.affine, native.shape, planes.read)
    check_hounsfield(path, hu)
    patient = header.text("PatientID")
    return Scan(
        *on_patient_grid(hu),
        acquisition=_acquisition(slices),
        notes=_notes(series, slices, hu),
        native=native,
        gaps=planes.gaps,
        position=_POSITIONS.get(header.text("PatientPosition")[2:]),
        patient_key=hashlib.sha256(patient.encode()).hexdigest() if patient else None,
        frame_of_reference=header.text("FrameOfReferenceUID") or None,
        sources=tuple({id(one.file): one.file.read_bytes for one in slices}.values()),
    )


def _in_order(path: Path, slices: list[Slice]) -> list[Slice]:
    """Sorted along their normal, each plane once."""
    heights = heights_mm(slices)
    order = np.argsort(heights, kind="stable")
    kept: list[Slice] = []
    clashes = []
    for at, step in zip(order.tolist(), np.diff(heights[order], prepend=-np.inf), strict=True):
        if step > SAME_PLANE_MM:
            kept.append(slices[at])
            continue
        pair = sorted((kept[-1], slices[at]), key=acquisition_of)
        readable = [(one, hu) for one in pair if (hu := _picture(one)) is not None]
        kept[-1] = readable[0][0] if readable else pair[0]
        if len(readable) == 2 and not np.array_equal(readable[0][1], readable[1][1]):
            clashes.append(pair)
    # Two steps of the table may share the plane at which they meet.
    few = len(clashes) <= _SHARED_PLANES * len(kept)
    for first, second in clashes:
        if not few or acquisition_of(first) == acquisition_of(second):
            raise InputError(
                f"{path} mixes several acquisitions in one series: {first.file.name} and "
                f"{second.file.name} are different slices at one position. Put each acquisition "
                "in a folder of its own."
            )
    if len(kept) < 2:
        raise InputError(f"{path} holds a single slice. Give the whole series.")
    return kept


def _picture(one: Slice) -> Array | None:
    try:
        return one.hounsfield(one.stored())
    except READ_ERRORS:
        return None


def _native(path: Path, slices: list[Slice]) -> Native:
    first, heights = slices[0], heights_mm(slices)
    positions = np.array([one.position for one in slices])
    # With a tilted gantry the table does not move along the slices' normal.
    travel = (positions[-1] - positions[0]) / (heights[-1] - heights[0])
    astray = positions - positions[0] - np.outer(heights - heights[0], travel)
    if np.abs(astray).max() > min(first.spacing_mm) / 2:
        raise InputError(
            f"The slices of {path} are shifted against each other, so they form no one volume. "
            "Give a single reconstruction."
        )
    start_mm, step_mm, places = even_lattice(heights)
    down, across = np.array(first.orientation[3:]), np.array(first.orientation[:3])
    steps = travel * step_mm, down * first.spacing_mm[0], across * first.spacing_mm[1]
    affine = affine_of(positions[0] + travel * (start_mm - heights[0]), steps)
    shape = (int(places[-1]) + 1, *frame_shape(first.header))
    check_voxels(path, shape)
    return Native(affine, shape, None if np.array_equal(places, range(len(places))) else places)


class _Planes:
    """The planes of the lattice: slices, or blends of the nearest two that can be read."""

    def __init__(self, path: Path, slices: list[Slice], native: Native) -> None:
        self._path, self._slices, self._shape = path, slices, native.shape
        self._places: list[float] = native.places.tolist()
        self._heights, self._normal = heights_mm(slices), normal_of(slices[0])
        self._unpacked = lru_cache(_CACHED_VOXELS // np.prod(native.shape[1:]).item())(Slice.stored)
        self._lock = Lock()
        self._unreadable: set[int] = set()
        self.gaps: list[Gap] = []
        for at, step_mm in missing_after(self._heights):
            low, high = self._heights[at] + step_mm, self._heights[at + 1] - step_mm
            count = round((high - low) / step_mm) + 1
            what = f"{count} slices are" if count > 1 else "A slice is"
            self._add_gap(min(low, high), max(low, high), f"{what} missing from the series", path)
        for at, one in enumerate(slices):
            if not one.spans:
                self._give_up(at)

    def read(self, box: Box) -> Array:
        planes, rows, columns = (range(n)[part] for n, part in zip(self._shape, box, strict=True))
        result = np.empty((len(planes), len(rows), len(columns)), np.float32)
        for k, plane in zip(planes, result, strict=True):
            self._fill(plane, k, box[1:])
        return result

    def _fill(self, plane: Array, k: int, box: Box) -> None:
        after = bisect_right(self._places, k)
        below = self._fill_from_first(plane, range(after - 1, -1, -1), box)
        if below == k:
            return
        upper = plane if below is None else np.empty_like(plane)
        above = self._fill_from_first(upper, range(after, len(self._slices)), box)
        if below is not None and above is not None:
            plane += (upper - plane) * (k - below) / (above - below)
        elif below is None and above is None:
            raise InputError(f"No slice of {self._path} can be decoded. Export or copy it again.")

    def _fill_from_first(self, plane: Array, candidates: range, box: Box) -> float | None:
        """Returns the place in the lattice of the first slice that could be read."""
        for at in candidates:
            if at not in self._unreadable:
                one = self._slices[at]
                try:
                    one.hounsfield(self._stored(one, *box), plane)
                    return self._places[at]
                except READ_ERRORS:
                    self._give_up(at)
        return None

    def _stored(self, one: Slice, rows: slice, columns: slice) -> Array:
        """The system caches plain files. Only what is costly to unpack is kept here."""
        if is_direct(one.file, one.header):
            return one.stored(rows)[:, columns]
        return self._unpacked(one)[rows, columns]

    def _give_up(self, at: int) -> None:
        with self._lock:
            if at not in self._unreadable:
                self._unreadable.add(at)
                what = f"Slice {at + 1} of the series is truncated or unreadable"
                self._add_gap(self._heights[at], self._heights[at], what, self._slices[at].file)

    def _add_gap(self, low_mm: float, high_mm: float, what: str, source: object) -> None:
        axis = int(np.abs(self._normal).argmax())
        at_mm = (low_mm + high_mm) / 2 * np.sign(self._normal[axis])
        cause = f"{what} at {'xyz'[axis]} = {at_mm:.1f} mm"
        self.gaps.append(
            Gap(as_point(self._normal), float(low_mm), float(high_mm), cause, str(source))
        )


def _acquisition(slices: list[Slice]) -> Acquisition:
    header = slices[0].header
    try:
        thickness = max(max(one.header.numbers("SliceThickness"), default=0) for one in slices)
    except ValueError:
        thickness = 0
    kernel = header.text("ConvolutionKernel") or None
    return Acquisition(
        header.text("Manufacturer") or None, kernel, thickness if thickness > 0 else None
    )


def _notes(series: Series, slices: list[Slice], hu: Voxels) -> tuple[str, ...]:
    notes = []
    heights = heights_mm(slices)
    steps = np.delete(np.diff(heights), [at for at, _ in missing_after(heights)])
    if steps.max() > 1.2 * steps.min():
        notes.append(
            f"Slices are unevenly spaced, {steps.min():.3g} to {steps.max():.3g} mm apart, "
            "and were interpolated."
        )
    if not aligned_grid(hu.turned()):
        notes.append("The series is tilted or oblique, and was interpolated.")
    if slices[0].header.text("LossyImageCompression") == "01":
        notes.append("The series was compressed with loss, which changes texture.")
    if series.damaged:
        notes.append(f"Truncated or unreadable DICOM files were left out: {len(series.damaged)}.")
    return tuple(notes)
