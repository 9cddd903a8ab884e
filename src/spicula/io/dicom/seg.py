"""DICOM Segmentation objects: binary, fractional and label map."""

from __future__ import annotations

from functools import partial

import numpy as np
from pydicom import Dataset
from pydicom.pixels import iter_pixels

from spicula.core.scan import Native
from spicula.io.limits import check_voxels
from spicula.io.planes import stacked
from spicula.io.segments import Segment
from spicula.io.voxels import Voxels


def seg_segments(seg: Dataset, native: Native) -> list[Segment]:
    return [
        Segment(number, item.get("SegmentLabel") or "", partial(_voxels, seg, number, native))
        for item in seg.SegmentSequence
        # A label map describes its background as segment 0.
        if (number := int(item.SegmentNumber))
    ]


def functional_group(image: Dataset, frame: int, keyword: str) -> Dataset:
    """A frame's own item of a sequence, or else the one that all frames share."""
    own = image.PerFrameFunctionalGroupsSequence[frame]
    return (own.get(keyword) or image.SharedFunctionalGroupsSequence[0][keyword])[0]


def _voxels(seg: Dataset, number: int, native: Native) -> Voxels:
    group = partial(functional_group, seg)
    is_label_map = seg.SegmentationType == "LABELMAP"
    frames = [
        frame
        for frame in range(len(seg.PerFrameFunctionalGroupsSequence))
        if is_label_map
        or group(frame, "SegmentIdentificationSequence").ReferencedSegmentNumber == number
    ]
    if not frames:
        return Voxels.of(np.zeros((1, 1, 1), bool), native.affine)
    check_voxels(seg.filename, (len(frames), seg.Rows, seg.Columns))
    half = seg.get("MaximumFractionalValue", 1) / 2
    pixels = iter_pixels(seg, indices=frames)
    planes = np.array([plane == number if is_label_map else plane >= half for plane in pixels])
    origins = [group(frame, "PlanePositionSequence").ImagePositionPatient for frame in frames]
    orientation = group(frames[0], "PlaneOrientationSequence").ImageOrientationPatient
    measures = group(frames[0], "PixelMeasuresSequence")
    steps = np.reshape(orientation, (2, 3))[::-1] * np.reshape(measures.PixelSpacing, (2, 1))
    step_mm = abs(float(measures.get("SpacingBetweenSlices") or 0))
    return stacked(planes, np.array(origins, float), steps.astype(float), native, step_mm)
