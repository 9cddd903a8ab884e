"""The CT slices that a DICOM file holds: one, or the many of an Enhanced CT."""

from __future__ import annotations

import math
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path

from spicula.core.geometry import Array
from spicula.io.dicom.header import Damaged, File, Header, read_header
from spicula.io.dicom.pixels import Spans, frame_shape, frame_spans, hounsfield, stored_values
from spicula.io.limits import check_voxels

# What the file system, an archive, a header or a codec raises for a file that is damaged.
READ_ERRORS = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)
_FUNCTIONAL_GROUPS = (
    "CTReconstructionSequence",
    "FrameContentSequence",
    "PixelMeasuresSequence",
    "PixelValueTransformationSequence",
    "PlaneOrientationSequence",
    "PlanePositionSequence",
)


@dataclass(frozen=True, eq=False, slots=True)
class Slice:
    """`spans` is empty where the file lacks the pixels that its header promises."""

    file: File
    header: Header
    spans: Spans
    position: tuple[float, ...]
    orientation: tuple[float, ...]
    spacing_mm: tuple[float, ...]
    rescale: tuple[float, ...]

    def stored(self, rows: slice = slice(None)) -> Array:
        if not self.spans:
            raise Damaged
        return stored_values(self.file, self.spans, self.header, rows)

    def hounsfield(self, stored: Array, out: Array | None = None) -> Array:
        return hounsfield(stored, self.header, self.rescale[0], self.rescale[1], out)


class OtherContent(Exception):
    """A DICOM file that holds no CT slice. The text says what it holds."""


def read_slices(file: File) -> list[Slice]:
    """Nothing for a file that is not DICOM. One of `READ_ERRORS` if its header is damaged."""
    with file.open("rb") as stream:
        found = read_header(stream)
        if not found:
            return []
        header, pixels_at = found
        _check_content(header)
        frames = int(max(header.numbers("NumberOfFrames"), default=1))
        check_voxels(file, (frames, *frame_shape(header)))
        headers = _frame_headers(header)
        if len(headers) != frames:
            raise OtherContent("frames without positions")
        if pixels_at and not header.text("ImagePositionPatient") and headers == [header]:
            raise OtherContent("CT pictures without a position, such as screenshots")
        try:
            spans = frame_spans(stream, pixels_at, header, frames) if pixels_at else []
        except Damaged:
            spans = []
    if not spans or sum(spans[-1][-1]) > _size(file):
        spans = [()] * frames
    return [_slice(file, *frame) for frame in zip(headers, spans, strict=True)]


def _size(file: File) -> int:
    if isinstance(file, Path):
        return file.stat().st_size
    return file.root.getinfo(file.at).file_size


def _check_content(header: Header) -> None:
    modality = header.text("Modality")
    if modality != "CT":
        raise OtherContent(f"modality {modality[:16]}" if modality else "an index or the like")
    if "LOCALIZER" in header.text("ImageType").upper():
        raise OtherContent("localisers")
    if (header.integer("SamplesPerPixel") or 1) > 1:
        raise OtherContent("colour pictures")


def _frame_headers(header: Header) -> list[Header]:
    """For each frame, the header that it would have as a file of its own."""
    frames = header.items("PerFrameFunctionalGroupsSequence")
    if not frames:
        return [header]

    def merged(base: Header, groups: list[Header]) -> Header:
        elements = dict(base.elements)
        for group in groups:
            for keyword in _FUNCTIONAL_GROUPS:
                for item in group.items(keyword):
                    elements.update(item.elements)
        return Header(elements, base.explicit)

    shared = merged(header, header.items("SharedFunctionalGroupsSequence"))
    return [merged(shared, [frame]) for frame in frames]


def _slice(file: File, header: Header, spans: Spans) -> Slice:
    position = header.numbers("ImagePositionPatient")
    orientation = header.numbers("ImageOrientationPatient")
    spacing = header.numbers("PixelSpacing")
    slope = header.numbers("RescaleSlope") or (1.0,)
    rescale = slope + (header.numbers("RescaleIntercept") or (0.0,))
    parts = position, orientation, spacing, rescale
    if tuple(map(len, parts)) != (3, 6, 2, 2) or not math.isfinite(sum(map(sum, parts))):
        raise Damaged
    if min(*spacing, *frame_shape(header)) <= 0 or abs(math.hypot(*orientation) ** 2 - 2) > 0.05:
        raise Damaged
    return Slice(file, header, spans, *parts)
