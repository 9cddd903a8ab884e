"""Results as DICOM objects, filed with the source study. They carry its patient's identity."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from spicula.core.errors import InputError
from spicula.core.files import atomic
from spicula.core.geometry import Array, Volume
from spicula.core.scan import Scan
from spicula.core.version import VERSION
from spicula.io.placement import onto_native
from spicula.io.voxels import applied, native_of

if TYPE_CHECKING:
    from pydicom import Dataset

_SEG_SERIES, _REPORT_SERIES = 9001, 9002
# Anonymisers remove these, but highdicom copies them from the source and needs them to be there.
_COPIED = (
    *("PatientID", "PatientName", "PatientBirthDate", "PatientSex", "AccessionNumber"),
    *("StudyID", "StudyDate", "StudyTime", "ReferringPhysicianName"),
)


def check_exportable(scan: Scan) -> None:
    """Refuse a scan that has no study to file results with. Call it before slow work."""
    if not scan.sources:
        raise InputError(
            "DICOM results are filed with the source study, and this scan is not DICOM. "
            "Give the DICOM series, or save the mask as .seg.nrrd."
        )


def write_seg(mask: Volume, scan: Scan, path: str | Path) -> None:
    """A binary DICOM Segmentation of one segment, on the pixels of the source's slices."""
    import highdicom as hd
    from pydicom.sr.codedict import codes

    sources, planes = _marked_slices(mask, scan)
    with _refusing_poor_headers(), atomic(Path(path)) as scratch:
        nodule = hd.seg.SegmentDescription(
            segment_number=1,
            segment_label="Nodule",
            segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
            segmented_property_type=codes.SCT.Nodule,
            algorithm_type="SEMIAUTOMATIC",
            algorithm_identification=hd.AlgorithmIdentificationSequence(
                "Spicula", codes.DCM.ArtificialIntelligence, VERSION
            ),
            tracking_id="Nodule",
            tracking_uid=hd.UID(),
            anatomic_regions=[codes.SCT.Lung],
        )
        seg = hd.seg.Segmentation(
            sources,
            planes,
            "BINARY",
            [nodule],
            content_label="NODULE",
            **_new_series(_SEG_SERIES, "Spicula outline"),
        )
        seg.save_as(scratch)


def write_measurement_report(
    mask: Volume, scan: Scan, values: Mapping[str, float], seg_path: str | Path, path: str | Path
) -> None:
    """A TID 1500 report of the segment that `write_seg` saved at `seg_path`.

    `values` has volume_mm3, long_axis_mm, short_axis_mm and mean_hu; empty ones are left out.
    """
    import highdicom as hd
    from highdicom import sr
    from pydicom.sr.codedict import codes

    sources = _marked_slices(mask, scan)[0]
    seg = hd.seg.segread(seg_path)
    nodule = seg.SegmentSequence[0]
    concepts = {
        "volume_mm3": (codes.SCT.Volume, codes.UCUM.CubicMillimeter, None),
        "long_axis_mm": (codes.SCT.LongAxis, codes.UCUM.Millimeter, None),
        "short_axis_mm": (codes.SCT.ShortAxis, codes.UCUM.Millimeter, None),
        "mean_hu": (codes.DCM.AttenuationCoefficient, codes.UCUM.HounsfieldUnit, codes.SCT.Mean),
    }
    with _refusing_poor_headers(), atomic(Path(path)) as scratch:
        group = sr.VolumetricROIMeasurementsAndQualitativeEvaluations(
            sr.TrackingIdentifier(nodule.TrackingUID, nodule.TrackingID),
            referenced_segment=sr.ReferencedSegment(
                seg.SOPClassUID,
                seg.SOPInstanceUID,
                segment_number=1,
                source_series=sr.SourceSeriesForSegmentation(sources[0].SeriesInstanceUID),
            ),
            finding_type=codes.SCT.Nodule,
            finding_sites=[sr.FindingSite(codes.SCT.Lung)],
            measurements=[
                sr.Measurement(name, round(float(values[key]), 3), unit, derivation=derivation)
                for key, (name, unit, derivation) in concepts.items()
                if math.isfinite(values[key])
            ],
        )
        device = sr.DeviceObserverIdentifyingAttributes(hd.UID(), model_name="Spicula")
        context = sr.ObservationContext(
            observer_device_context=sr.ObserverContext(codes.DCM.Device, device)
        )
        content = sr.MeasurementReport(context, codes.LN.CTUnspecifiedBodyRegion, [group])
        report = sr.ComprehensiveSR(
            [*sources, seg],
            content,
            is_complete=True,
            **_new_series(_REPORT_SERIES, "Spicula measurements"),
        )
        report.save_as(scratch)


def _new_series(number: int, description: str) -> dict[str, Any]:
    from highdicom import UID

    return {
        "series_instance_uid": UID(),
        "series_number": number,
        "series_description": description,
        "sop_instance_uid": UID(),
        "instance_number": 1,
        "manufacturer": "Spicula",
        "manufacturer_model_name": "Spicula",
        "software_versions": VERSION,
        "device_serial_number": "1",
        "specific_character_set": "ISO_IR 192",
    }


def _marked_slices(mask: Volume, scan: Scan) -> tuple[list[Dataset], Array]:
    """The source files that the mask lies in, and the mask on each of their frames."""
    from spicula.io.dicom.seg import functional_group

    check_exportable(scan)
    native = native_of(scan)
    voxels = onto_native(mask, scan, native)

    def plane(k: float) -> Array:
        at = int(np.clip(round(k), 0, native.shape[0] - 1))
        return voxels.read(np.s_[at : at + 1, :, :])[0]

    places = native.places
    marked = [at for at, k in enumerate(places) if plane(k).any()]
    if not marked:
        raise InputError("The mask is empty on the scan's slices, so there is nothing to export.")
    if len(scan.sources) == len(places):
        span = range(marked[0], marked[-1] + 1)
        sources = [_header(scan.sources[at]()) for at in span]
        return sources, np.array([plane(places[at]) for at in span])
    if len(scan.sources) > 1:
        raise InputError("The series is split over several multi-frame files. Save .seg.nrrd.")
    source = _header(scan.sources[0]())
    groups = [
        functional_group(source, n, "PlanePositionSequence") for n in range(source.NumberOfFrames)
    ]
    indices = applied(np.linalg.inv(native.affine), [g.ImagePositionPatient for g in groups])
    return [source], np.array([plane(k) for k in indices[:, 0]])


def _header(file: bytes) -> Dataset:
    from pydicom import dcmread

    source = dcmread(BytesIO(file), stop_before_pixels=True, force=True)
    for keyword in _COPIED:
        source.setdefault(keyword, None)
    return source


@contextmanager
def _refusing_poor_headers() -> Iterator[None]:
    """The libraries' errors and warnings quote the patient's fields, so neither may pass."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except (AttributeError, ValueError, TypeError, KeyError):
        raise InputError(
            "The scan's DICOM headers lack or contradict what a result needs to be filed with "
            "them, such as the study's UID. Export the series again, or save .seg.nrrd."
        ) from None
