"""What is being looked at, and where the work on it is saved."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from spicula.core.errors import InputError
from spicula.core.files import atomic
from spicula.core.scan import Scan
from spicula.io.case import Case
from spicula.io.cohort import Cohort, read_cohort
from spicula.io.paths import existing
from spicula.io.scans import read_scan
from spicula.io.tables import TABLE_SUFFIXES

if TYPE_CHECKING:
    import SimpleITK as sitk


@dataclass(frozen=True, eq=False)
class Source:
    """A cohort; a single scan is a cohort of one row that has no nodule yet.

    Whatever is saved goes into `folder`, under a name that starts with `stem`.
    """

    cohort: Cohort
    folder: Path
    stem: str
    is_scan: bool

    def scan_of(self, row: int) -> Scan:
        case = self.cohort.cases[row]
        if pd.isna(self.cohort.table.at[row, "image"]):
            raise InputError(case.problem)
        return read_scan(case.image, series=case.series)


def open_source(
    given: str | Path | sitk.Image | pd.DataFrame, series: str | None, out: str | Path | None
) -> Source:
    if isinstance(given, str | os.PathLike):
        given = Path(os.path.abspath(existing(given)))  # noqa: PTH100 - a link stays where it is
        folder = _writable(Path(out) if out else given.parent)
    elif out:
        folder = _writable(Path(out))
    else:
        raise InputError("Data in memory has no folder to save the work in. Give one as `out`.")

    if isinstance(given, pd.DataFrame):
        return Source(_cohort(given, series), folder, "cohort", is_scan=False)
    if isinstance(given, Path) and given.suffix.lower() in TABLE_SUFFIXES:
        return Source(_cohort(given, series), folder, given.stem, is_scan=False)
    path = given if isinstance(given, Path) else _saved(given, folder)
    row = {"id": "nodule-1", "image": path.name} | ({"series": series} if series else {})
    cohort = Cohort(pd.DataFrame([row]), path.parent, [Case(row["id"], path, series=series)])
    stem = f"{path.name}.{file_name(series)}" if series else path.name
    return Source(cohort, folder, stem, is_scan=True)


def file_name(text: str) -> str:
    """As much of a text as any file system takes."""
    return re.sub(r"[^A-Za-z0-9.-]+", "_", text)[:80]


def _cohort(table: Path | pd.DataFrame, series: str | None) -> Cohort:
    if series:
        raise InputError("A series is chosen for a scan. For a cohort, fill its 'series' column.")
    cohort = read_cohort(table, need_nodule=False)
    if "image" not in cohort.table:
        name = table if isinstance(table, Path) else "The table"
        raise InputError(f"{name} has no 'image' column. Add each CT's path.")
    return cohort


def _writable(folder: Path) -> Path:
    folder = folder.expanduser().absolute()
    nearest = next(path for path in (folder, *folder.parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"The work cannot be saved in {folder}. Give another folder with --out.")
    return folder


def _saved(image: sitk.Image, folder: Path) -> Path:
    """The cohort table needs a file to point at."""
    import SimpleITK as sitk

    read_scan(image)
    path = folder / f"scan-{sitk.Hash(image)[:12]}.nrrd"
    if not path.exists():
        with atomic(path) as scratch:
            # Adding 0 leaves the header behind, with any DICOM fields in it.
            sitk.WriteImage(image + 0, scratch)
    return path
