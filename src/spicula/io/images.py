"""Writing volumes as NIfTI, NRRD or MetaImage, in their true position."""

from __future__ import annotations

import struct
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from spicula.core.errors import InputError
from spicula.core.files import atomic
from spicula.core.geometry import Array, Volume
from spicula.io.image_files import IMAGE_SUFFIXES, NIFTI_SUFFIXES, RAS_TO_LPS
from spicula.io.voxels import Voxels, directions, grid_affine, spacings

_NIFTI_TYPES = {"u1": 2, "i2": 4, "i4": 8, "f4": 16, "f8": 64}
_NIFTI_TYPES |= {"i1": 256, "u2": 512, "u4": 768, "i8": 1024, "u8": 1280}


def write_volume(volume: Volume, path: str | Path) -> None:
    """The name's ending chooses the format. Booleans become 0 and 1."""
    values = volume.values.astype(np.uint8) if volume.values.dtype == bool else volume.values
    write_voxels(Voxels.of(values, grid_affine(volume.grid)), Path(path))


def write_voxels(voxels: Voxels, path: Path, fields: Mapping[str, str] | None = None) -> None:
    """`fields` go into the header of a NRRD or MetaImage file."""
    if not path.name.endswith(IMAGE_SUFFIXES):
        raise InputError(f"Cannot write {path}. End its name in {', '.join(IMAGE_SUFFIXES)}.")
    with atomic(path) as scratch:
        if path.name.endswith(NIFTI_SUFFIXES):
            _write_nifti(voxels, scratch)
        else:
            _write_with_itk(voxels, scratch, fields or {})


def _write_with_itk(voxels: Voxels, path: Path, fields: Mapping[str, str]) -> None:
    import SimpleITK as sitk

    image = sitk.GetImageFromArray(voxels.whole())
    image.SetOrigin(voxels.affine[:3, 3].tolist())
    image.SetSpacing(spacings(voxels.affine)[::-1].tolist())
    image.SetDirection(directions(voxels.affine)[:, ::-1].ravel().tolist())
    for key, value in fields.items():
        image.SetMetaData(key, value)
    sitk.WriteImage(image, path, useCompression=True)


def _write_nifti(voxels: Voxels, path: Path) -> None:
    """Plane by plane: a library would build, and slowly compress, a whole scan's worth of zeros."""
    from isal import igzip

    compressed = path.suffix == ".gz"
    with igzip.IGzipFile(path, "wb", 1, mtime=0) if compressed else path.open("wb") as file:
        for k in range(voxels.shape[0]):
            plane = np.ascontiguousarray(voxels.read(np.s_[k : k + 1, :, :]))
            if k == 0:
                file.write(_nifti_header(voxels, plane.dtype))
            file.write(plane.data)


def _nifti_header(voxels: Voxels, kind: np.dtype) -> bytes:
    """NIfTI-1, with the position both as a quaternion and as a matrix, in millimetres."""
    affine = RAS_TO_LPS @ voxels.affine[:, [2, 1, 0, 3]]
    handedness = np.sign(np.linalg.det(affine))
    quaternion = _quaternion(directions(affine) * (1, 1, handedness))
    header = bytearray(352)
    struct.pack_into("<i", header, 0, 348)
    struct.pack_into("<8h", header, 40, 3, *voxels.shape[::-1], 1, 1, 1, 1)
    struct.pack_into("<2h", header, 70, _NIFTI_TYPES[kind.str[1:]], 8 * kind.itemsize)
    struct.pack_into("<4f", header, 76, handedness, *spacings(affine))
    struct.pack_into("<3f3xB", header, 108, len(header), 1, 0, 2)
    struct.pack_into("<2h18f", header, 252, 1, 1, *quaternion, *affine[:3, 3], *affine[:3].flat)
    struct.pack_into("4s", header, 344, b"n+1")
    return bytes(header)


def _quaternion(rotation: Array) -> Array:
    """The vector part of the unit quaternion nearest a matrix, its scalar part not negative."""
    trace, skew = np.trace(rotation), rotation - rotation.T
    form = np.full((4, 4), trace)
    form[1:, 1:] = rotation + rotation.T - trace * np.eye(3)
    form[0, 1:] = form[1:, 0] = skew[2, 1], skew[0, 2], skew[1, 0]
    best = np.linalg.eigh(form)[1][:, -1]
    return best[1:] * np.copysign(1, best[0])
