"""Reading a nodule's mask onto a scan, and writing one back on the scan's own voxels."""

from __future__ import annotations

import os
import re
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Array, Box, Volume
from spicula.core.scan import Scan
from spicula.io.image_files import StoredImage, is_image_file, read_image
from spicula.io.images import write_voxels
from spicula.io.lesions import SPECK_SHARE, split_lesions
from spicula.io.paths import existing
from spicula.io.placement import file_lattice, onto_grid, onto_native
from spicula.io.planes import drawn_on_slices, is_slice_for_slice
from spicula.io.segments import Segment, chosen_segment, image_segments, refusal_to_choose
from spicula.io.voxels import Voxels, applied, corners, native_of, spacings

if TYPE_CHECKING:
    import SimpleITK as sitk

_LESION = re.compile(r"(?:(.+), *)?lesion (\d+)", re.IGNORECASE)


def read_mask(
    source: str | Path | sitk.Image, scan: Scan, *, segment: str | int | None = None
) -> tuple[Volume, tuple[str, ...]]:
    """One lesion, as a trimmed boolean mask on the scan's lattice, and warnings about it.

    `segment` is a name or number in the file, "lesion 2" for the second largest of separate
    lesions, or both: "GTV, lesion 2".
    """
    name, segments, notes = _segments(source, scan)
    if not segments:
        raise _empty(name)
    wanted, lesion = "" if segment is None else str(segment).strip(), None
    is_name = any(one.name.casefold() == wanted.casefold() for one in segments)
    if not is_name and (match := _LESION.fullmatch(wanted)):
        wanted, lesion = match[1] or "", int(match[2])
    voxels = chosen_segment(name, segments, wanted).voxels()
    if not voxels.whole().any():
        raise _empty(name)
    mask, cut = _within(name, onto_grid(voxels, scan), scan)
    lesions, dropped = split_lesions(name, mask)
    return _chosen_lesion(name, lesions, wanted, lesion), (*notes, *cut, *dropped)


def write_mask(mask: Volume, scan: Scan, path: str | Path) -> None:
    """Write 0 and 1 on the scan's native grid, in the format that the name's ending chooses."""
    path = Path(path)
    voxels = onto_native(mask, scan, file_lattice(scan))
    slicer_fields = {
        "Segment0_ID": "Segment_1",
        "Segment0_Name": "Nodule",
        "Segment0_Color": "0.95 0.75 0.2",
        "Segment0_LabelValue": "1",
        "Segment0_Layer": "0",
        "Segment0_Extent": " ".join(f"0 {n - 1}" for n in reversed(voxels.shape)),
        "Segmentation_MasterRepresentation": "Binary labelmap",
        "Segmentation_ContainedRepresentationNames": "Binary labelmap|",
        "Segmentation_ReferenceImageExtentOffset": "0 0 0",
    }
    write_voxels(voxels, path, slicer_fields if path.name.endswith(".seg.nrrd") else None)


def write_bit_masks(masks: list[Volume], scan: Scan, path: Path) -> None:
    """Up to eight masks that may overlap, as one image on the native grid: bit n is mask n."""
    layers = [onto_native(mask, scan, file_lattice(scan)) for mask in masks]

    def read(box: Box) -> Array:
        return reduce(np.bitwise_or, (layer.read(box) << n for n, layer in enumerate(layers)))

    write_voxels(replace(layers[0], read=read), path)


def read_bit_masks(path: Path, scan: Scan) -> list[Volume]:
    """The masks that `write_bit_masks` wrote, on the scan's lattice."""
    image = read_image(path)
    bits = Voxels.of(image.layers[0], image.affine).trimmed()
    values = bits.whole().astype(np.uint8)
    layers = [(values >> n) & 1 > 0 for n in range(int(values.max()).bit_length())]
    return [onto_grid(Voxels.of(layer, bits.affine), scan) for layer in layers]


def _empty(name: str) -> InputError:
    return InputError(f"{name} is empty. Give a mask that marks the nodule, or a click.")


def _segments(
    source: str | Path | sitk.Image, scan: Scan
) -> tuple[str, list[Segment], tuple[str, ...]]:
    if isinstance(source, str | os.PathLike):
        source = existing(source)
        if not is_image_file(source):
            from spicula.io.dicom.outlines import dicom_segments

            return str(source), dicom_segments(source, scan), ()
    image = read_image(source)
    segments = image_segments(image)
    if not is_slice_for_slice(image, native_of(scan)):
        _check_geometry(image, scan)
        return image.name, segments, _series_notes(image, scan)
    note = (
        "The mask was drawn as if the slices were evenly stacked, and was matched to them in turn."
    )
    return image.name, [drawn_on_slices(one, image, native_of(scan)) for one in segments], (note,)


def _check_geometry(image: StoredImage, scan: Scan) -> None:
    """Refuse a mask whose header would put it in a wrong place that may yet be in the image."""
    native, shape = native_of(scan), image.layers.shape[1:]
    same_size = sorted(shape) == sorted(native.shape)
    at_origin = not image.affine[:3, 3].any()
    unit_voxels = (spacings(image.affine) == 1).all()
    if not (same_size or (at_origin and unit_voxels)):
        return
    own, scans = (
        applied(image.affine, corners(shape)),
        applied(native.affine, corners(native.shape)),
    )
    offset = np.maximum(abs(own.min(0) - scans.min(0)), abs(own.max(0) - scans.max(0)))
    # A crop of the scan may truly begin at the origin, but only if the scan has a voxel there.
    starts_as_scan = (abs(scans).max(axis=1) < 0.01).any() and not same_size
    if at_origin and offset.max() > 0.5 and not starts_as_scan:
        raise InputError(
            f"{image.name} has lost its geometry: it starts at the origin, unlike the image. "
            "Save it with the image's header (CopyInformation in SimpleITK, the affine in NiBabel)."
        )
    same_voxels = np.allclose(sorted(spacings(image.affine)), sorted(spacings(native.affine)), 0.01)
    if same_size and same_voxels and (offset > np.ptp(scans, axis=0) / 4).any():
        raise InputError(
            f"{image.name} has the image's size but lies {offset.max():.0f} mm off it, partly or "
            "wholly outside. Check that it was drawn on this scan and kept the image's header."
        )


def _series_notes(image: StoredImage, scan: Scan) -> tuple[str, ...]:
    """Another reconstruction of the examination looks just like another patient's scan."""
    native = native_of(scan)
    same_matrix = image.layers.shape[2:] == native.shape[1:]
    if same_matrix and not np.allclose(spacings(image.affine), spacings(native.affine), 0.01):
        return ("The mask has the voxels of another series: check that it is of this examination.",)
    return ()


def _within(name: str, mask: Volume, scan: Scan) -> tuple[Volume, tuple[str, ...]]:
    total = np.count_nonzero(mask.values)
    if not total:
        raise InputError(f"{name} is smaller than a voxel of the image. Give a thinner series.")
    inside = mask.placed_on(scan.grid.cropped(scan.grid.box_around(mask.grid.corners())))
    outside = 1 - np.count_nonzero(inside.values) / total
    if outside >= SPECK_SHARE:
        raise InputError(
            f"{name} lies outside the image ({outside:.0%} of it). "
            "Check that it was drawn on this scan and kept the image's header."
        )
    note = f"{outside:.1%} of the mask lies outside the image and was dropped."
    return inside.trimmed(), (note,) if outside else ()


def _chosen_lesion(name: str, lesions: list[Volume], segment: str, number: int | None) -> Volume:
    if number is None and len(lesions) == 1:
        return lesions[0]
    if number is not None and 1 <= number <= len(lesions):
        return lesions[number - 1]
    choices = []
    for rank, lesion in enumerate(lesions, 1):
        x, y, z = lesion.grid.point_at(np.argwhere(lesion.values).mean(axis=0))
        choice = f"{segment}, lesion {rank}" if segment else f"lesion {rank}"
        volume_mm3 = lesion.values.sum() * lesion.grid.voxel_mm3
        choices.append(f"'{choice}'   {volume_mm3:,.0f} mm³ at {x:.1f},{y:.1f},{z:.1f}")
    cause = (
        f"holds {len(lesions)} separate lesions" if number is None else f"has no lesion {number}"
    )
    raise refusal_to_choose(f"{name} {cause}", choices)
