"""Writing a volume as a CT series that belongs to nobody."""

from __future__ import annotations

import hashlib
from pathlib import Path

import numpy as np
from pydicom import Dataset, FileMetaDataset
from pydicom.uid import CTImageStorage, ExplicitVRLittleEndian, generate_uid
from pydicom.valuerep import format_number_as_ds

from spicula.core.files import staged
from spicula.core.geometry import Array, Volume

_INTERCEPT_HU = -1024
# Attributes that a CT image must have, but may leave empty.
_UNKNOWN = (
    *("PatientBirthDate", "PatientSex", "ReferringPhysicianName", "AccessionNumber"),
    *("PositionReferenceIndicator", "KVP", "AcquisitionNumber"),
)


def write_series(volume: Volume, folder: str | Path) -> None:
    """HU as axial slices `0001.dcm`... The same volume gives the same files, UIDs included."""
    stored = np.clip(np.round(volume.values) - _INTERCEPT_HU, -(2**15), 2**15 - 1).astype("<i2")
    key = hashlib.sha256(stored.tobytes() + repr(volume.grid).encode()).hexdigest()
    dataset = _series_header(volume, key)
    with staged(Path(folder)) as scratch:
        for k, plane in enumerate(stored):
            dataset.SOPInstanceUID = generate_uid(entropy_srcs=[key, str(k)])
            dataset.InstanceNumber = k + 1
            dataset.ImagePositionPatient = _decimals(volume.grid.point_at((k, 0, 0)))
            dataset.add_new("PixelData", "OW", plane.tobytes())
            dataset.save_as(scratch / f"{k + 1:04}.dcm", enforce_file_format=True)


def _series_header(volume: Volume, key: str) -> Dataset:
    dataset = Dataset()
    dataset.file_meta = FileMetaDataset()
    dataset.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
    thickness, *pixel = _decimals(np.array(volume.grid.spacing_zyx))
    uids = ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID")
    attributes = {
        **dict.fromkeys(_UNKNOWN),
        **{keyword: generate_uid(entropy_srcs=[key, keyword]) for keyword in uids},
        "SOPClassUID": CTImageStorage,
        "Modality": "CT",
        "ImageType": ["DERIVED", "SECONDARY", "AXIAL"],
        "Manufacturer": "Spicula",
        "PatientName": "Phantom^Chest",
        "PatientID": f"phantom-{key[:8]}",
        "PatientPosition": "HFS",
        "BodyPartExamined": "CHEST",
        "StudyID": "1",
        "StudyDate": "20000101",
        "StudyTime": "000000",
        "SeriesNumber": 1,
        "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        "PixelSpacing": pixel,
        "SliceThickness": thickness,
        "Rows": volume.grid.shape[1],
        "Columns": volume.grid.shape[2],
        "SamplesPerPixel": 1,
        "PhotometricInterpretation": "MONOCHROME2",
        "BitsAllocated": 16,
        "BitsStored": 16,
        "HighBit": 15,
        "PixelRepresentation": 1,
        "RescaleIntercept": _INTERCEPT_HU,
        "RescaleSlope": 1,
        "WindowCenter": -600,
        "WindowWidth": 1500,
    }
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def _decimals(numbers: Array) -> list[str]:
    return [format_number_as_ds(number) for number in numbers.round(8).tolist()]
