"""Finding the CT series, the readers' XML and the diagnosis table in a download."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from spicula.core.errors import InputError
from spicula.io.dicom.header import Header, Unsupported, read_header
from spicula.io.dicom.slices import READ_ERRORS
from spicula.io.paths import walk

_XML_HEAD_BYTES = 4096


@dataclass(frozen=True)
class AnnotatedSeries:
    """`alone` is false where `folder` holds other CT series too."""

    uid: str
    patient: str
    folder: Path
    alone: bool
    contrast: bool
    xml: Path | None


@dataclass(frozen=True)
class Download:
    series: list[AnnotatedSeries]
    diagnoses: Path | None


def find_download(root: Path) -> Download:
    """Files are matched by their contents, so any layout will do."""
    if not root.is_dir():
        raise InputError(f"{root} is not a folder. Give the folder that holds the download.")
    xml: dict[str, Path] = {}
    headers: dict[str, Header] = {}
    folders = defaultdict(set)
    diagnoses = None
    for file in walk(root):
        if file.suffix.lower() == ".xml":
            # The collection holds one reading twice, the second time as a "correction".
            if (uid := _series_read(file)) and (uid not in xml or "correction" in file.name):
                xml[uid] = file
        elif re.fullmatch(r".*diagnosis.*\.xlsx?", file.name, re.IGNORECASE):
            diagnoses = file
        elif header := _ct_header(file):
            headers.setdefault(header.text("SeriesInstanceUID"), header)
            folders[header.text("SeriesInstanceUID")].add(file.parent)
    if not headers.keys() & xml.keys():
        raise InputError(
            f"{root} holds {len(headers)} CT series and the readers' XML for {len(xml)}, but no "
            "series has both. Unpack the DICOM and the XML of LIDC-IDRI under this one folder."
        )
    homes = {uid: Path(os.path.commonpath(list(found))) for uid, found in folders.items()}
    series_under = defaultdict(set)
    for uid, found in folders.items():
        for folder in {above for one in found for above in (one, *one.parents)}:
            series_under[folder].add(uid)
    patients = _public_names([header.text("PatientID") for header in headers.values()])
    series = [
        AnnotatedSeries(
            uid,
            patient,
            homes[uid],
            alone=len(series_under[homes[uid]]) == 1,
            contrast=bool(header.text("ContrastBolusAgent")),
            xml=xml.get(uid),
        )
        for (uid, header), patient in zip(headers.items(), patients, strict=True)
    ]
    return Download(sorted(series, key=lambda one: (one.patient, one.uid)), diagnoses)


def _series_read(file: Path) -> str | None:
    """The UID of the CT series that a file holds the reading of. Radiographs' files differ."""
    with file.open("rb") as stream:
        head = stream.read(_XML_HEAD_BYTES)
    match = re.search(rb"(?is)<LidcReadMessage.*?<SeriesInstanceUid>\s*([\d.]+)", head)
    return match[1].decode() if match else None


def _ct_header(file: Path) -> Header | None:
    try:
        with file.open("rb") as stream:
            found = read_header(stream)
    except (*READ_ERRORS, Unsupported):
        return None
    return found[0] if found and found[0].text("Modality") == "CT" else None


def _public_names(ids: list[str]) -> list[str]:
    """The collection's own pseudonyms may be written out; any other patient ID becomes a number."""
    numbers = {one: number for number, one in enumerate(dict.fromkeys(ids), 1)}
    return [
        one if re.fullmatch(r"LIDC-IDRI-\d{4}", one) else f"patient-{numbers[one]}" for one in ids
    ]
