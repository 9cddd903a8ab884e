"""One door for every CT: DICOM, NIfTI, NRRD, MetaImage or a SimpleITK image."""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Array, Box
from spicula.core.scan import PADDING_HU, Native, Scan
from spicula.io.dicom.header import is_dicom
from spicula.io.dicom.series import chosen_series, is_index
from spicula.io.dicom.stack import stacked_scan
from spicula.io.hounsfield import check_hounsfield
from spicula.io.image_files import StoredImage, is_image_file, read_image
from spicula.io.paths import existing, files_under
from spicula.io.voxels import Voxels, on_patient_grid, spacings

if TYPE_CHECKING:
    import SimpleITK as sitk

# A CT's matrix. No scanner makes one of exactly 1 mm cubes that starts at the origin.
_SCANNER_PIXELS = 512
_VOXEL_RANGE_MM = 0.01, 25
_HASHED_BYTES = 2**16


def read_scan(source: str | Path | sitk.Image, *, series: str | None = None) -> Scan:
    """Open a CT. `series` chooses among several DICOM series, by UID or series number."""
    if not isinstance(source, str | os.PathLike):
        return _image_scan(read_image(source))
    path = existing(source)
    if is_image_file(path):
        return _image_scan(read_image(path))
    return stacked_scan(path, chosen_series(path, series))


def fingerprint(path: str | Path) -> str:
    """A key that changes whenever a file behind an image or a mask path does."""
    path = existing(path)
    digest = hashlib.sha256(os.fsencode(path.resolve()))
    files = [path]
    if path.is_dir():
        files = files_under(path)
    else:
        with path.open("rb") as file:
            # Masks are small and are rewritten quickly, perhaps within one tick of the clock.
            head = file.read(_HASHED_BYTES)
        digest.update(head)
        files += _companions(path, head)
    for name in files:
        status = name.stat()
        digest.update(repr((name, status.st_size, status.st_mtime_ns, status.st_ctime_ns)).encode())
    return digest.hexdigest()[:32]


def _companions(path: Path, head: bytes) -> list[Path]:
    """The other files that reading `path` may draw on."""
    if path.suffix.lower() in (".mhd", ".nhdr"):
        named = re.search(rb"(?im)^(?:ElementDataFile *=|data ?file:) *(.+?)\s*$", head)
        if named and (data := path.parent / os.fsdecode(named[1])).is_file():
            return [data]
        return files_under(path.parent, deep=False)
    if not is_image_file(path) and is_dicom(path):
        return [file for file in files_under(path.parent, deep=is_index(path)) if is_dicom(file)]
    return []


def _image_scan(image: StoredImage) -> Scan:
    if len(image.layers) > 1:
        raise InputError(
            f"{image.name} holds {len(image.layers)} volumes or colour channels. "
            "Save the one CT volume to a file of its own."
        )
    values = image.layers[0]
    if min(values.shape) < 2:
        raise InputError(f"{image.name} holds a single slice. Give the whole volume.")

    def read(box: Box) -> Array:
        part = image.rescaled(values[box])
        if part.dtype.kind != "f":
            return part
        return np.where(np.isfinite(part), part, PADDING_HU).astype(np.float32, copy=False)

    hu = Voxels(image.affine, values.shape, read)
    check_hounsfield(image.name, hu)
    native = Native(image.affine, values.shape)
    return Scan(*on_patient_grid(hu), notes=_geometry_notes(image), native=native)


def _geometry_notes(image: StoredImage) -> tuple[str, ...]:
    sizes_mm = spacings(image.affine)
    if sizes_mm.min() < _VOXEL_RANGE_MM[0] or sizes_mm.max() > _VOXEL_RANGE_MM[1]:
        size = " × ".join(f"{mm:.3g}" for mm in sizes_mm[::-1])
        raise InputError(f"{image.name} has voxels of {size} mm. Give its header in millimetres.")
    if image.affine[:3, 3].any() or (sizes_mm != 1).any():
        return ()
    if sorted(image.layers.shape)[-2] >= _SCANNER_PIXELS:
        raise InputError(
            f"{image.name} has lost its geometry: it has the default of 1 mm voxels at the "
            "origin, so every size would be wrong. Convert it again from DICOM."
        )
    return ("The image has the default geometry, 1 mm voxels at the origin: check that is true.",)
