"""One reading of a DICOM folder in a fresh process: prints its CPU seconds, imports included.

    python -m benchmarks.peer_reading READER FOLDER region|whole

NumPy, which all of them need, is imported before the clock starts.
"""

import sys
import time
from pathlib import Path

import numpy as np

REGION_MM = 90


def spicula(folder: Path, whole: bool) -> np.ndarray:
    from spicula.io.scans import read_scan

    scan = read_scan(folder)
    if whole:
        return scan.read(np.s_[:, :, :])
    return scan.region(scan.grid.corners().mean(axis=0), REGION_MM / 2)[0].values


def dicomsdl(folder: Path, whole: bool) -> np.ndarray:
    """For a region, by hand and without any check: sort the headers, decode the slices needed."""
    import dicomsdl

    headers = {file: dicomsdl.open_file(str(file), 0x0028_1055) for file in folder.iterdir()}
    heights = {file: header.ImagePositionPatient[2] for file, header in headers.items()}
    files, crop = sorted(heights, key=heights.get), np.s_[:, :]
    if not whole:
        middle = np.mean(list(heights.values()))
        files = [file for file in files if abs(heights[file] - middle) <= REGION_MM / 2]
        header = headers[files[0]]
        half = round(REGION_MM / 2 / header.PixelSpacing[0])
        crop = (slice(header.Rows // 2 - half, header.Rows // 2 + half + 1),) * 2
    return np.stack([dicomsdl.open_file(str(file)).pixelData()[crop].copy() for file in files])


def pydicom(folder: Path, whole: bool) -> np.ndarray:
    import pydicom

    slices = sorted(map(pydicom.dcmread, folder.iterdir()), key=lambda s: s.ImagePositionPatient[2])
    return np.stack([one.pixel_array + np.int16(one.RescaleIntercept) for one in slices])


def simpleitk(folder: Path, whole: bool) -> np.ndarray:
    import SimpleITK as sitk

    files = sitk.ImageSeriesReader.GetGDCMSeriesFileNames(str(folder))
    return sitk.GetArrayFromImage(sitk.ReadImage(files))


if __name__ == "__main__":
    name, folder, extent = sys.argv[1:]
    reader = {f.__name__: f for f in (spicula, dicomsdl, pydicom, simpleitk)}[name.lower()]
    start = time.process_time()
    reader(Path(folder), extent == "whole")
    print(time.process_time() - start)
