"""The named parts of a mask file, and the choice of one."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from spicula.core.errors import InputError
from spicula.io.image_files import StoredImage
from spicula.io.voxels import Voxels

# An 8-bit mask that reaches 255 through more values than this has soft edges, not labels.
_MOST_LABELS_BELOW_255 = 6
_MOST_LABELS = 255
_ROUNDED_LABEL = 0.02
# The value of a voxel that is wholly inside a fractional mask.
_FULL_VALUES = (1, 255)
_MOST_LISTED = 30


@dataclass(frozen=True, eq=False)
class Segment:
    """`voxels` gives it as booleans, on whatever lattice the file uses."""

    number: int
    name: str
    voxels: Callable[[], Voxels]


def image_segments(image: StoredImage) -> list[Segment]:
    """The segments that a Slicer file declares, or else one for each value."""
    layers = [Voxels.of(image.rescaled(layer), image.affine).trimmed() for layer in image.layers]
    keys = [key for key in image.fields if re.fullmatch(r"Segment\d+_ID", key)]
    if keys:
        indices = sorted(int(key[7:-3]) for key in keys)
        segments = [_slicer_segment(image, layers, index) for index in indices]
        return [segment for segment in segments if segment.voxels().whole().any()]
    if len(layers) > 1:
        raise InputError(
            f"{image.name} holds {len(layers)} volumes. Save the nodule's mask on its own."
        )
    values = np.nan_to_num(layers[0].whole())
    if values.dtype.kind == "f" and np.abs(values - values.round()).max() < _ROUNDED_LABEL:
        values = values.round()
    layer = Voxels.of(values, layers[0].affine)
    labels = np.unique(values[values != 0])
    if not labels.size:
        return []
    low, high = float(values.min()), float(values.max())
    if (labels == labels.round()).all():
        is_soft = high == 255 and labels.size > _MOST_LABELS_BELOW_255
        if low >= 0 and labels.size <= _MOST_LABELS and not is_soft:
            return [Segment(int(label), "", partial(_valued, layer, label)) for label in labels]
    for full in _FULL_VALUES:
        # Cubic interpolation overshoots at both ends.
        if low > -full / 2 and high < 1.5 * full and (full == 1 or high > full / 2):
            return [Segment(full, "", Voxels.of(values >= full / 2, layer.affine).trimmed)]
    raise InputError(
        f"{image.name} is not a mask: its values, from {low:g} to {high:g}, are neither labels "
        "nor fractions. Are the image and the mask swapped?"
    )


def _valued(layer: Voxels, label: float) -> Voxels:
    return Voxels.of(layer.whole() == label, layer.affine).trimmed()


def _slicer_segment(image: StoredImage, layers: list[Voxels], index: int) -> Segment:
    def stated(key: str, otherwise: object) -> str:
        return image.fields.get(f"Segment{index}_{key}", str(otherwise))

    # Before Slicer 4.11 each segment had a layer to itself, valued 1.
    try:
        layer, label = layers[int(stated("Layer", index))], int(stated("LabelValue", 1))
    except (ValueError, IndexError):
        raise InputError(f"{image.name} lacks a segment's layer. Save it again.") from None
    return Segment(index + 1, stated("Name", ""), partial(_valued, layer, label))


def chosen_segment(file: str, segments: list[Segment], wanted: str) -> Segment:
    """By exact name, then by name in any case, then by number. Without a wish, the only one."""
    fitting = segments
    if wanted:
        fitting = (
            [one for one in segments if one.name == wanted]
            or [one for one in segments if one.name.casefold() == wanted.casefold()]
            or [one for one in segments if str(one.number) == wanted.removesuffix(".0")]
        )
    if len(fitting) == 1:
        return fitting[0]
    cause = f"holds {len(fitting)} segments" if fitting else f"has no segment '{wanted}'"
    lines = [f"{one.number}   {one.name}".rstrip() for one in fitting or segments]
    raise refusal_to_choose(f"{file} {cause}", lines)


def refusal_to_choose(cause: str, choices: list[str]) -> InputError:
    listed = choices[:_MOST_LISTED] + ["..."] * (len(choices) > _MOST_LISTED)
    lines = "".join(f"\n  {line}" for line in listed)
    return InputError(f"{cause}. Choose one with --segment, or in a 'segment' column:{lines}")
