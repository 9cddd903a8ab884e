"""Where a DICOM file keeps each frame, and its decoding into Hounsfield units."""

from __future__ import annotations

import struct
import zipfile
from functools import lru_cache
from io import BytesIO
from itertools import pairwise
from pathlib import Path
from typing import IO

import numpy as np

from spicula.core.geometry import Array
from spicula.core.scan import AIR_HU, PADDING_BELOW_HU, PADDING_HU
from spicula.io.dicom.header import UNDEFINED_LENGTH, Damaged, File, Header, Unsupported

Spans = tuple[tuple[int, int], ...]  # offset and length of each piece of a frame

_SYNTAX = "1.2.840.10008.1.2."
_DECODERS = {
    _SYNTAX + "5": "dicomrle_decode",
    **{f"{_SYNTAX}4.{n}": "jpeg8_decode" for n in (50, 51, 57, 70)},
    **{f"{_SYNTAX}4.{n}": "jpegls_decode" for n in (80, 81)},
    **{f"{_SYNTAX}4.{n}": "jpeg2k_decode" for n in (90, 91, 201, 202, 203)},
}
_HIGHEST_HU = 3071  # of the usual 12-bit scale


def frame_shape(header: Header) -> tuple[int, int]:
    return header.integer("Rows") or 0, header.integer("Columns") or 0


def frame_spans(stream: IO[bytes], at: int, header: Header, frames: int) -> list[Spans]:
    """Where each frame lies, given where the pixel element begins."""
    stream.seek(at + (8 if header.explicit else 4))
    length = int.from_bytes(stream.read(4), "little")
    if length == UNDEFINED_LENGTH:
        if header.text("TransferSyntaxUID") not in _DECODERS:
            raise Unsupported("it is compressed as video or in a private way")
        return _encapsulated(stream, frames)
    rows, columns = frame_shape(header)
    start, size = stream.tell(), rows * columns * _stored_type(header).itemsize
    # Some writers pad the pixels, but a frame to spare means that the header is wrong.
    if not size * frames <= length < size * (frames + 1):
        raise Damaged
    return [((start + size * frame, size),) for frame in range(frames)]


def _encapsulated(stream: IO[bytes], frames: int) -> list[Spans]:
    pieces = []
    while (item := stream.read(8))[:4] == b"\xfe\xff\x00\xe0":
        pieces.append((stream.tell(), int.from_bytes(item[4:], "little")))
        stream.seek(sum(pieces[-1]))
    if item[:4] != b"\xfe\xff\xdd\xe0" or len(pieces) <= frames:
        raise Damaged
    table, *fragments = pieces
    if frames == 1:
        return [tuple(fragments)]
    if frames == len(fragments):
        return [(fragment,) for fragment in fragments]
    if table[1] != 4 * frames:
        raise Unsupported("its frames are split into fragments without an offset table")
    stream.seek(table[0])
    offsets = [at - fragments[0][0] for at, _ in fragments]
    firsts = [offsets.index(at) for at in struct.unpack(f"<{frames}I", stream.read(table[1]))]
    return [tuple(fragments[a:b]) for a, b in pairwise([*firsts, None])]


def is_direct(file: File, header: Header) -> bool:
    """Whether a few rows can be read without unpacking the rest."""
    return isinstance(file, Path) and header.text("TransferSyntaxUID") not in _DECODERS


def stored_values(file: File, spans: Spans, header: Header, rows: slice) -> Array:
    """Some rows of one frame's integers, before rescaling."""
    kind, shape = _stored_type(header), frame_shape(header)
    if decoder := _DECODERS.get(header.text("TransferSyntaxUID")):
        return _decoded(decoder, _bytes(file, spans), kind, shape)[rows]
    first, end, step = rows.indices(shape[0])
    count, row_bytes = max(end - first, 0), shape[1] * kind.itemsize
    data = _bytes(file, ((spans[0][0] + first * row_bytes, count * row_bytes),))
    return np.frombuffer(data, kind).reshape(count, shape[1])[::step]


def _bytes(file: File, spans: Spans) -> bytes:
    pieces = []
    with file.open("rb") if isinstance(file, Path) else BytesIO(_unzipped(file)) as stream:
        for at, length in spans:
            stream.seek(at)
            pieces.append(stream.read(length))
    return b"".join(pieces)


@lru_cache(maxsize=1)
def _unzipped(member: zipfile.Path) -> bytes:
    """Whole, so that its checksum is verified; kept, as it may hold the next frame too."""
    return member.read_bytes()


def _decoded(decoder: str, data: bytes, kind: np.dtype, shape: tuple[int, int]) -> Array:
    import imagecodecs

    decode = getattr(imagecodecs, decoder)
    if decoder == "dicomrle_decode":
        return np.frombuffer(decode(data, kind), kind).reshape(shape)
    return decode(data).astype(kind, copy=False).reshape(shape)


def _stored_type(header: Header) -> np.dtype:
    bits = header.integer("BitsAllocated")
    if bits not in (8, 16, 32):
        raise Damaged
    return np.dtype(f"<{'i' if header.integer('PixelRepresentation') else 'u'}{bits // 8}")


def hounsfield(
    stored: Array, header: Header, slope: float, intercept: float, out: Array | None
) -> Array:
    """As float32, with the file's padding below `PADDING_BELOW_HU`."""
    values = stored
    if (unused := 8 * stored.itemsize - (header.integer("BitsStored") or 32)) > 0:
        values = (stored << unused) >> unused
    hu = np.add(values if slope == 1 else values * slope, intercept, dtype=np.float32, out=out)
    signed = stored.dtype.kind == "i"
    padding = header.integer("PixelPaddingValue", signed=signed)
    # Some scanners name as padding a value that true air or tissue has too.
    if padding is None or AIR_HU <= padding * slope + intercept <= _HIGHEST_HU:
        return hu
    limit = header.integer("PixelPaddingRangeLimit", signed=signed)
    low, high = sorted((padding, padding if limit is None else limit))
    if high * slope + intercept >= PADDING_BELOW_HU:
        hu[(stored >= low) & (stored <= high)] = PADDING_HU
    return hu
