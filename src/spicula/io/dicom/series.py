"""Sorting the files of a folder or archive into CT series, and choosing one."""

from __future__ import annotations

import zipfile
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import combinations
from pathlib import Path

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.io.dicom.header import File, Unsupported, is_dicom
from spicula.io.dicom.pixels import frame_shape
from spicula.io.dicom.slices import READ_ERRORS, OtherContent, Slice, read_slices
from spicula.io.limits import check_archive
from spicula.io.paths import files_under
from spicula.io.voxels import ROUNDED_COSINE

# Fewer images than this are a localiser or a key image, whatever they call themselves.
_FEWEST_SLICES = 3


@dataclass(frozen=True, eq=False)
class Series:
    """Parallel slices of one acquisition, and the files beside them whose headers are damaged."""

    name: str
    slices: list[Slice]
    damaged: list[File]


@dataclass
class _Contents:
    slices: list[Slice] = field(default_factory=list)
    damaged: list[File] = field(default_factory=list)
    others: set[str] = field(default_factory=set)


def normal_of(first: Slice) -> Array:
    normal = np.cross(first.orientation[:3], first.orientation[3:])
    return normal / np.linalg.norm(normal)


def heights_mm(slices: list[Slice]) -> Array:
    return np.array([one.position for one in slices]) @ normal_of(slices[0])


def is_index(path: Path) -> bool:
    """A disc's index stands for the folder that it is in."""
    return path.name.upper() == "DICOMDIR"


def chosen_series(path: Path, wanted: str | None) -> Series:
    """The CT series in a folder or zip, or the one that a single file belongs to."""
    single = path.is_file() and is_dicom(path) and not is_index(path)
    contents = _contents([path] if single else _files(path))
    if single and len(contents.slices) == 1:
        contents = _contents(
            [path, *(f for f in files_under(path.parent, deep=False) if f != path)]
        )
    found = [
        Series(name, slices, contents.damaged)
        for name, slices in _acquisitions(contents.slices).items()
        if not single or wanted or any(one.file == path for one in slices)
    ]
    if not found:
        raise _nothing_found(path, contents)
    fitting = [series for series in found if not wanted or _answers_to(series, str(wanted).strip())]
    if len(fitting) == 1:
        return fitting[0]
    cause = f"holds {len(fitting)} CT series or acquisitions"
    if not fitting:
        cause = f"holds no CT series {wanted}"
    listed = "".join(f"\n  {_described(series)}" for series in (fitting or found)[:20])
    raise InputError(f"{path} {cause}. Choose one with --series, or in a 'series' column:{listed}")


def _files(path: Path) -> Iterable[File]:
    if path.is_dir():
        return files_under(path)
    if is_index(path):
        return files_under(path.parent)
    try:
        archive = zipfile.ZipFile(path)
    except (zipfile.BadZipFile, NotImplementedError):
        raise InputError(
            f"{path} is not a CT that Spicula reads, or is truncated. Give a DICOM folder, file or "
            "zip, or a .nii, .nii.gz, .nrrd, .nhdr, .mha or .mhd file."
        ) from None
    check_archive(archive)
    if any(member.flag_bits & 1 for member in archive.infolist()):
        raise InputError(f"{path} is encrypted. Unpack it and give the folder.")
    root = zipfile.Path(archive)
    members = (root / m.filename for m in archive.infolist() if not m.is_dir())
    return [member for member in members if not member.name.startswith(".")]


def _contents(files: Iterable[File]) -> _Contents:
    contents = _Contents()
    for file in files:
        try:
            contents.slices += read_slices(file)
        except OtherContent as other:
            contents.others.add(str(other))
        except Unsupported as reason:
            contents.others.add(f"a file to convert first, say with gdcmconv --raw, as {reason}")
        except InputError:
            raise
        except READ_ERRORS:
            contents.damaged.append(file)
    return contents


def _nothing_found(path: Path, contents: _Contents) -> InputError:
    held = sorted(contents.others)
    if contents.slices:
        held.append(f"fewer than {_FEWEST_SLICES} CT slices of any one series")
    if contents.damaged:
        held.append(f"truncated or damaged DICOM ({contents.damaged[0].name})")
    if not held:
        return InputError(
            f"{path} holds no DICOM files. Give the folder of a CT series, or an image file itself."
        )
    return InputError(f"{path} is not a CT series. It holds: {'; '.join(held)}. Give a whole CT.")


def _grouped(slices: list[Slice], key: Callable[[Slice], Hashable]) -> list[list[Slice]]:
    groups = defaultdict(list)
    for one in slices:
        groups[key(one)].append(one)
    return list(groups.values())


def _acquisitions(slices: list[Slice]) -> dict[str, list[Slice]]:
    """Stacks by name: the series UID, followed by `:1`, `:2`... where a series has several."""
    named = {}
    for series in _grouped(slices, lambda one: one.header.text("SeriesInstanceUID")):
        stacks = [part for stack in _parallel(series) for part in _passes(stack)]
        stacks = [stack for stack in stacks if len(stack) >= _FEWEST_SLICES]
        stacks.sort(key=lambda stack: (acquisition_of(stack[0]), stack[0].orientation))
        uid = series[0].header.text("SeriesInstanceUID")
        for number, stack in enumerate(stacks, 1):
            named[f"{uid}:{number}" if len(stacks) > 1 else uid] = stack
    return named


def _parallel(slices: list[Slice]) -> list[list[Slice]]:
    """Slices that share their matrix, pixel size and orientation, to within rounding."""
    stacks: list[tuple[Array, list[Slice]]] = []
    for same in _grouped(slices, lambda s: (s.orientation, s.spacing_mm, frame_shape(s.header))):
        first = same[0]
        key = np.array([*first.orientation, *first.spacing_mm, *frame_shape(first.header)])
        for other, stack in stacks:
            if np.abs(key - other).max() < ROUNDED_COSINE / 2:
                stack += same
                break
        else:
            stacks.append((key, same))
    return [stack for _, stack in stacks]


def acquisition_of(one: Slice) -> tuple[str, str, int, int]:
    header = one.header
    return (
        header.text("AcquisitionNumber").zfill(12),
        header.text("ConvolutionKernel"),
        header.integer("FrameAcquisitionNumber") or 0,
        header.integer("TemporalPositionIndex") or 0,
    )


def _passes(slices: list[Slice]) -> list[list[Slice]]:
    """Acquisitions apart if they cover the same ground; a stepwise scan numbers each step."""
    groups = _grouped(slices, acquisition_of)
    stacks = [heights_mm(group) for group in groups if len(group) >= _FEWEST_SLICES]
    spans = [(heights.min(), heights.max()) for heights in stacks]
    for (low, high), (other_low, other_high) in combinations(spans, 2):
        shared = min(high, other_high) - max(low, other_low)
        if shared > min(high - low, other_high - other_low) / 2:
            return groups
    return [slices]


def _answers_to(series: Series, wanted: str) -> bool:
    uid = series.name.partition(":")[0]
    number = series.slices[0].header.text("SeriesNumber")
    # pandas writes a column of whole numbers with decimals once a cell is empty.
    return wanted in (series.name, uid, number, f"{number}.0")


def _described(series: Series) -> str:
    header = series.slices[0].header
    thickness = header.text("SliceThickness").rstrip()
    number = header.text("SeriesNumber")
    facts = (
        f"{len(series.slices)} slices",
        thickness and f"{thickness} mm",
        header.text("ConvolutionKernel"),
        number and f"series number {number}",
    )
    return f"{series.name}   {', '.join(filter(None, facts))}"
