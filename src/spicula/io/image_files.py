"""Reading NIfTI, NRRD and MetaImage files, and SimpleITK images, as they are stored."""

from __future__ import annotations

import logging
from dataclasses import dataclass, field
from io import BufferedIOBase
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.io.limits import check_voxels
from spicula.io.voxels import affine_of

if TYPE_CHECKING:
    import SimpleITK as sitk

NIFTI_SUFFIXES = (".nii", ".nii.gz")
IMAGE_SUFFIXES = (*NIFTI_SUFFIXES, ".nrrd", ".nhdr", ".mha", ".mhd")
RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
_MM_PER_NIFTI_UNIT = {1: 1000.0, 3: 0.001}
_NIFTI_2_HEADER_BYTES = 540
_SMALL_BYTES = 2**20


@dataclass(frozen=True, eq=False)
class StoredImage:
    """`layers` is `[layer, k, j, i]`; `affine` takes `[k, j, i, 1]` to LPS."""

    name: str
    layers: Array
    affine: Array
    fields: dict[str, str] = field(default_factory=dict)
    rescale: tuple[float, float] = (1.0, 0.0)

    def rescaled(self, stored: Array) -> Array:
        """The values that a part of `layers` stands for."""
        slope, intercept = self.rescale
        return stored if self.rescale == (1, 0) else stored * np.float32(slope) + intercept


def is_image_file(path: Path) -> bool:
    return path.name.lower().endswith(IMAGE_SUFFIXES) and not path.is_dir()


def read_image(source: Path | sitk.Image) -> StoredImage:
    if not isinstance(source, Path):
        image = _from_itk("The SimpleITK image", source)
    elif source.name.lower().endswith(NIFTI_SUFFIXES):
        image = _read_nifti(source)
    else:
        image = _read_with_itk(source)
    if image.layers.dtype.kind not in "iuf":
        raise InputError(f"{image.name} holds colours or complex numbers. Give a CT or its mask.")
    if not np.isfinite(image.affine).all() or abs(np.linalg.det(image.affine)) < 1e-15:
        raise InputError(f"{image.name} has no usable voxel size. Convert it again from DICOM.")
    return image


def _unreadable(path: Path) -> InputError:
    return InputError(
        f"{path} cannot be read: it is truncated or damaged, lacks its data file, or is not "
        "what its name says. Copy or export it again."
    )


def _check_shape(name: object, shape: tuple[int, ...]) -> None:
    check_voxels(name, shape)
    if len(shape) < 3:
        raise InputError(f"{name} is a 2D image. Give the whole volume.")


def _read_nifti(path: Path) -> StoredImage:
    import nibabel
    from isal import igzip
    from isal.igzip_lib import IsalError
    from nibabel.spatialimages import HeaderDataError
    from nibabel.wrapstruct import WrapStructError

    compressed = path.suffix.lower() == ".gz"
    try:
        with igzip.open(path) if compressed else path.open("rb") as file:
            block = file.read(_NIFTI_2_HEADER_BYTES)
            kind = nibabel.Nifti2Header if block[4:7] == b"n+2" else nibabel.Nifti1Header
            header = kind(block[: kind.sizeof_hdr], check=False)
            if not (header["sform_code"] or header["pixdim"][1:4].all()):
                raise InputError(f"{path} states no voxel size. Convert it again from DICOM.")
            header.check_fix(logger=logging.Logger("unheard", logging.CRITICAL))
            _check_shape(path, shape := header.get_data_shape()[::-1])
            offset = max(header.get_data_offset(), kind.single_vox_offset)
            layout = header.get_data_dtype(), offset, shape
            values = _inflated(file, *layout) if compressed else _mapped(path, *layout)
            slope, intercept = header.get_slope_inter()
            layers = values.reshape(-1, *values.shape[-3:])
            affine = RAS_TO_LPS @ header.get_best_affine()
    except InputError:
        raise
    except (  # type: ignore[misc]  # isal's stub does not declare its error a class
        OSError,
        EOFError,
        ValueError,
        IndexError,
        IsalError,
        HeaderDataError,
        WrapStructError,
    ):
        raise _unreadable(path) from None
    if not (header["sform_code"] or header["qform_code"]):
        affine = np.diag([*header["pixdim"][1:4], 1.0])
    affine[:3] *= _MM_PER_NIFTI_UNIT.get(int(header["xyzt_units"]) % 8, 1.0)
    layers = layers.astype(layers.dtype.newbyteorder("="), copy=False)
    rescale = slope or 1.0, intercept or 0.0
    return StoredImage(str(path), layers, affine[:, [2, 1, 0, 3]], rescale=rescale)


def _mapped(path: Path, kind: np.dtype, offset: int, shape: tuple[int, ...]) -> Array:
    return np.asarray(np.memmap(path, kind, "r", offset, shape))


def _inflated(file: BufferedIOBase, kind: np.dtype, offset: int, shape: tuple[int, ...]) -> Array:
    """Planes of zeros, which are most of a mask, are never stored and so take no memory."""
    values = np.zeros(shape, kind)
    planes = values.reshape(-1, *shape[-2:])
    planes = planes.reshape(1, -1) if values.nbytes < _SMALL_BYTES else planes
    empty = bytes(planes[0].nbytes)
    file.seek(offset)
    for plane in planes:
        if (data := file.read(len(empty))) != empty:
            plane[:] = np.frombuffer(data, kind).reshape(plane.shape)
    file.read(1)  # Reaching the end is what verifies the checksum.
    return values


def _read_with_itk(path: Path) -> StoredImage:
    import SimpleITK as sitk

    reader = sitk.ImageFileReader()
    reader.SetFileName(str(path))
    try:
        reader.ReadImageInformation()
        layers = reader.GetNumberOfComponents()
        _check_shape(path, ((layers,) if layers > 1 else ()) + reader.GetSize()[::-1])
        return _from_itk(str(path), reader.Execute())
    except RuntimeError:
        raise _unreadable(path) from None


def _from_itk(name: str, image: sitk.Image) -> StoredImage:
    import SimpleITK as sitk

    size = image.GetSize()
    _check_shape(name, size[::-1])
    values = sitk.GetArrayFromImage(image)
    if values.ndim > len(size):
        values = np.moveaxis(values, -1, 0)
    steps = np.reshape(image.GetDirection(), (len(size), -1)) * image.GetSpacing()
    affine = affine_of(image.GetOrigin()[:3], steps[:3, 2::-1].T)
    fields = {key: image.GetMetaData(key) for key in image.GetMetaDataKeys()}
    return StoredImage(name, values.reshape(-1, *size[2::-1]), affine, fields)
