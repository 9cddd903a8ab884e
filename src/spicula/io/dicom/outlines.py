"""Masks in DICOM files: which kind a file is, and whether it belongs to the scan."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import pydicom
from pydicom.errors import BytesLengthException, InvalidDicomError

from spicula.core.errors import InputError
from spicula.core.scan import Scan
from spicula.io.dicom.header import Unsupported, is_dicom, read_header
from spicula.io.dicom.seg import seg_segments
from spicula.io.dicom.slices import READ_ERRORS
from spicula.io.dicom.structures import structure_segments
from spicula.io.limits import MAX_BYTES
from spicula.io.paths import files_under
from spicula.io.segments import Segment
from spicula.io.voxels import Voxels, native_of

_READERS = {"SEG": seg_segments, "RTSTRUCT": structure_segments}
_PARSING_ERRORS = (AttributeError, LookupError, TypeError, struct.error, BytesLengthException)


def dicom_segments(path: Path, scan: Scan) -> list[Segment]:
    """Of a DICOM SEG or RTSTRUCT, or of a folder that holds one such file."""
    with _refusing_damage(path):
        file = _mask_file(path)
        dataset = pydicom.dcmread(file, force=True)
        regions = dataset.get("StructureSetROISequence", [])
        frames = {region.get("ReferencedFrameOfReferenceUID") for region in regions}
        frames = (frames or {dataset.get("FrameOfReferenceUID")}) - {None, ""}
        if frames and scan.frame_of_reference and scan.frame_of_reference not in frames:
            raise InputError(
                f"{file} belongs to another frame of reference than the image, so it was drawn on "
                "another scan. Give that scan, or a mask that was registered to this one."
            )
        segments = _READERS[dataset.Modality](dataset, native_of(scan))

    def guarded(segment: Segment) -> Segment:
        def voxels() -> Voxels:
            with _refusing_damage(file):
                return segment.voxels()

        return replace(segment, voxels=voxels)

    return [guarded(segment) for segment in segments]


def _mask_file(path: Path) -> Path:
    files = files_under(path) if path.is_dir() else [path]
    masks = [file for file in files if is_dicom(file) and _modality(file) in _READERS]
    if len(masks) > 1:
        raise InputError(f"{path} holds {len(masks)} DICOM masks. Give the file of one.")
    if not masks:
        raise InputError(
            f"{path} is not a mask that Spicula reads. Give a DICOM SEG or RTSTRUCT, or a "
            ".nii, .nii.gz, .nrrd, .nhdr, .mha or .mhd file."
        )
    if masks[0].stat().st_size > MAX_BYTES:
        raise InputError(f"{masks[0]} is over the limit of 2 GiB. Export the nodule on its own.")
    return masks[0]


def _modality(file: Path) -> str:
    """Unlike pydicom, `read_header` notices a structure set that ends early."""
    with file.open("rb") as stream:
        found = read_header(stream)
    return found[0].text("Modality") if found else ""


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Unsupported as reason:
        raise InputError(f"{path} cannot be read, as {reason}. Convert it first.") from None
    except (*READ_ERRORS, *_PARSING_ERRORS, InvalidDicomError):
        # The libraries' own messages can quote the patient's fields.
        raise InputError(f"{path} is truncated or damaged. Export or copy it again.") from None
