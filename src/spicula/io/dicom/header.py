"""The elements of a DICOM file up to its pixels, left as bytes until they are asked for.

Opening a scan means reading every slice's header. pydicom would spend most of a command's time
on that, and the compiled readers take the process down on a truncated file.
"""

from __future__ import annotations

import struct
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO

File = Path | zipfile.Path

TAGS = {
    "TransferSyntaxUID": 0x0002_0010,
    "ImageType": 0x0008_0008,
    "Modality": 0x0008_0060,
    "Manufacturer": 0x0008_0070,
    "PatientID": 0x0010_0020,
    "ContrastBolusAgent": 0x0018_0010,
    "SliceThickness": 0x0018_0050,
    "ConvolutionKernel": 0x0018_1210,
    "PatientPosition": 0x0018_5100,
    "CTReconstructionSequence": 0x0018_9314,
    "SeriesInstanceUID": 0x0020_000E,
    "SeriesNumber": 0x0020_0011,
    "AcquisitionNumber": 0x0020_0012,
    "ImagePositionPatient": 0x0020_0032,
    "ImageOrientationPatient": 0x0020_0037,
    "FrameOfReferenceUID": 0x0020_0052,
    "FrameContentSequence": 0x0020_9111,
    "PlanePositionSequence": 0x0020_9113,
    "PlaneOrientationSequence": 0x0020_9116,
    "TemporalPositionIndex": 0x0020_9128,
    "FrameAcquisitionNumber": 0x0020_9156,
    "SamplesPerPixel": 0x0028_0002,
    "NumberOfFrames": 0x0028_0008,
    "Rows": 0x0028_0010,
    "Columns": 0x0028_0011,
    "PixelSpacing": 0x0028_0030,
    "BitsAllocated": 0x0028_0100,
    "BitsStored": 0x0028_0101,
    "PixelRepresentation": 0x0028_0103,
    "PixelPaddingValue": 0x0028_0120,
    "PixelPaddingRangeLimit": 0x0028_0121,
    "RescaleIntercept": 0x0028_1052,
    "RescaleSlope": 0x0028_1053,
    "RescaleType": 0x0028_1054,
    "LossyImageCompression": 0x0028_2110,
    "PixelMeasuresSequence": 0x0028_9110,
    "PixelValueTransformationSequence": 0x0028_9145,
    "SharedFunctionalGroupsSequence": 0x5200_9229,
    "PerFrameFunctionalGroupsSequence": 0x5200_9230,
}
UNDEFINED_LENGTH = 0xFFFF_FFFF
_PIXEL_DATA = 0x7FE0_0010
_AFTER_META = 0x0003_0000
_PREAMBLE_BYTES = 132
_FIRST_READ_BYTES = 4096
_LARGEST_HEADER_BYTES = 2**26
_FOREIGN_SYNTAXES = {"1.2.840.10008.1.2.2": "big-endian", "1.2.840.10008.1.2.1.99": "deflated"}
_LONG_VRS = frozenset(struct.unpack("<13H", b"OBODOFOLOVOWSQSVUCUNURUTUV"))
_element = struct.Struct("<IHH").unpack_from
_item = struct.Struct("<HHI").unpack_from


def _swapped(tag: int) -> int:
    """A tag as its four bytes read in a file, where the group is the low half; or the reverse."""
    return (tag & 0xFFFF) << 16 | tag >> 16


_KEYWORDS = {_swapped(tag): keyword for keyword, tag in TAGS.items()}


class Damaged(ValueError):
    """A DICOM file that ends early or contradicts itself."""


class Unsupported(Exception):
    """A sound DICOM file in an encoding that Spicula does not read."""


@dataclass(frozen=True, slots=True)
class Header:
    """The elements in `TAGS`, by keyword. Those that are absent or empty read as empty."""

    elements: dict[str, bytes]
    explicit: bool

    def text(self, keyword: str) -> str:
        return self.elements.get(keyword, b"").strip(b" \0").decode("latin-1")

    def numbers(self, keyword: str) -> tuple[float, ...]:
        """Of a decimal or integer string."""
        text = self.text(keyword)
        return tuple(map(float, text.split("\\"))) if text else ()

    def integer(self, keyword: str, *, signed: bool = False) -> int | None:
        """Of a binary element."""
        value = self.elements.get(keyword)
        return int.from_bytes(value, "little", signed=signed) if value else None

    def items(self, keyword: str) -> list[Header]:
        try:
            return _items(self.elements.get(keyword, b""), 0, self.explicit)[0]
        except (struct.error, RecursionError):
            raise Damaged from None


def is_dicom(file: File) -> bool:
    try:
        with file.open("rb") as stream:
            return _start(stream.read(_PREAMBLE_BYTES)) is not None
    except OSError:
        return False


def read_header(stream: IO[bytes]) -> tuple[Header, int | None] | None:
    """The header and where the pixel element begins, if there is one. `None` if not DICOM."""
    data = stream.read(_FIRST_READ_BYTES)
    start = _start(data)
    if start is None:
        return None
    while True:
        try:
            meta, at = _elements(data, start, len(data), True, _AFTER_META)
            if foreign := _FOREIGN_SYNTAXES.get(meta.text("TransferSyntaxUID")):
                raise Unsupported(f"it is {foreign}")
            header, at = _elements(data, at, len(data), True, _PIXEL_DATA)
            header.elements.update(meta.elements)
            if at < len(data):
                return header, at
            complete = at == len(data)
        except (struct.error, RecursionError):
            complete = False
        more = stream.read(3 * len(data)) if len(data) < _LARGEST_HEADER_BYTES else b""
        if not more:
            if complete:
                return header, None
            raise Damaged
        data += more


def _start(data: bytes) -> int | None:
    if data[128:_PREAMBLE_BYTES] == b"DICM":
        return _PREAMBLE_BYTES
    # Old archives leave the preamble out, and begin with an element of group 2 or 8.
    return 0 if data[:2] in (b"\x02\0", b"\x08\0") and data[3:4] == b"\0" else None


def _elements(data: bytes, at: int, end: int, explicit: bool, stop: int) -> tuple[Header, int]:
    """Elements from `at` until `end` or a tag of `stop` or more, and where they ended."""
    # Files misstate their syntax, and private sequences change it, so the bytes decide.
    letters = data[at + 4 : at + 6]
    explicit = explicit and letters.isalpha() and letters.isupper()
    stop_group = stop >> 16
    elements = {}
    while at < end:
        code, vr, length = _element(data, at)
        if code & 0xFFFF >= stop_group and _swapped(code) >= stop:
            break
        at += 8
        if not explicit:
            length = length << 16 | vr
        elif vr in _LONG_VRS:
            length = _item(data, at - 4)[2]
            at += 4
        if length == UNDEFINED_LENGTH:
            length = _items(data, at, explicit)[1] - at
        if code in _KEYWORDS:
            elements[_KEYWORDS[code]] = data[at : at + length]
        at += length
    return Header(elements, explicit), at


def _items(data: bytes, at: int, explicit: bool) -> tuple[list[Header], int]:
    """The items of a sequence, and where it ends. Only its delimiter ends it early."""
    items = []
    while at < len(data):
        _, element, length = _item(data, at)
        at += 8
        if element != 0xE000:
            break
        if length == UNDEFINED_LENGTH:
            item, at = _elements(data, at, len(data), explicit, 0xFFFE_0000)
            at += 8
        else:
            item = _defined_item(data[at : at + length], explicit)
            at += length
        items.append(item)
    return items, at


def _defined_item(data: bytes, explicit: bool) -> Header:
    try:
        return _elements(data, 0, len(data), explicit, _PIXEL_DATA)[0]
    except struct.error:
        # The fragments of a compressed icon are items too, but hold no elements.
        return Header({}, explicit)
