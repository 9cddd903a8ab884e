"""Reading and writing beside dicomsdl, pydicom, SimpleITK and pandas, in CPU time on one thread.

    python -m benchmarks.reading DATA_DIR

DATA_DIR holds cubes.csv and scans.csv. The series are the first scan's slices, repeated or thinned
to span 300 mm. Each DICOM figure is the best of three fresh processes and includes the imports.
"""

from __future__ import annotations

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import imagecodecs
import numpy as np
import pandas as pd
import pydicom
import SimpleITK as sitk
from pydicom.encaps import encapsulate
from pydicom.uid import JPEGLosslessSV1

from benchmarks import peers
from benchmarks.clock import cpu_seconds, mean_cpu_seconds
from spicula.io.cohort import read_cohort
from spicula.io.masks import read_mask, write_mask
from spicula.io.scans import read_scan
from spicula.io.tables import read_table, write_table

ROUNDS = 3
CHEST_MM = 300
FEATURES = 2600

Row = tuple[str, float, str, float]  # the work, Spicula's seconds, the peer and its seconds


def compress(one: pydicom.Dataset) -> None:
    frame = imagecodecs.jpeg8_encode(
        one.pixel_array.view(np.uint16), lossless=True, predictor=1, bitspersample=16
    )
    one.file_meta.TransferSyntaxUID = JPEGLosslessSV1
    one.add_new("PixelData", "OB", encapsulate([frame]))


def save_series(source: Path, folder: Path, count: int, compressed: bool) -> None:
    slices = [pydicom.dcmread(file) for file in sorted(source.iterdir())[:count]]
    for one in slices if compressed else ():
        compress(one)
    for k in range(count):
        one = slices[k * len(slices) // count]
        one.ImagePositionPatient[2] = round(k * CHEST_MM / count, 4)
        one.SOPInstanceUID, one.InstanceNumber = pydicom.uid.generate_uid(), k + 1
        one.save_as(folder / f"{k}.dcm")


def reading_seconds(reader: str, folder: Path, extent: str) -> float:
    command = peers.command("dicomsdl", "peer_reading", reader, folder, extent)
    if reader == "Spicula":
        command[0] = sys.executable
    return float(subprocess.check_output(command, cwd=peers.ROOT, env=peers.environment()))


def dicom_rows(source: Path, count: int, compressed: bool) -> Iterator[Row]:
    # pydicom decodes JPEG Lossless only through a plug-in.
    readers = ["Spicula", "dicomsdl", "SimpleITK"] + ["pydicom"] * (not compressed)
    jobs = [(reader, "whole") for reader in readers] + [
        (reader, "region") for reader in readers[:2]
    ]
    with tempfile.TemporaryDirectory() as folder:
        save_series(source, Path(folder), count, compressed)
        rounds = [[reading_seconds(r, Path(folder), e) for r, e in jobs] for _ in range(ROUNDS)]
    best = dict(zip(jobs, np.min(rounds, axis=0), strict=True))
    name = f"{count:,} slices, {'JPEG Lossless' if compressed else 'uncompressed'}"
    region = f"{name}: 90 mm", best["Spicula", "region"]
    for reader in readers[1:]:
        yield *region, f"{reader}, the series", best[reader, "whole"]
    yield *region, "dicomsdl, those slices", best["dicomsdl", "region"]
    yield f"{name}: all", best["Spicula", "whole"], "dicomsdl", best["dicomsdl", "whole"]


def mask_rows(data: Path, scratch: Path) -> Iterator[Row]:
    cubes = [(case.image, case.mask) for case in read_cohort(data / "cubes.csv").cases]
    yield (
        "a cube and its mask, checked",
        mean_cpu_seconds(lambda image, mask: read_mask(mask, read_scan(image)), cubes),
        "SimpleITK, unchecked",
        mean_cpu_seconds(lambda *files: [sitk.ReadImage(file) for file in files], cubes),
    )
    case = read_cohort(data / "scans.csv").cases[0]
    scan, image = read_scan(case.image), sitk.ReadImage(case.mask)
    mask, path = read_mask(case.mask, scan)[0], scratch / "mask.nii.gz"
    size = f"{scan.grid.shape[0]}-slice mask.nii.gz"
    ours = cpu_seconds(lambda: read_mask(case.mask, scan))
    yield f"reading a {size}", ours, "SimpleITK", cpu_seconds(lambda: sitk.ReadImage(case.mask))
    ours = cpu_seconds(lambda: write_mask(mask, scan, path))
    yield f"writing a {size}", ours, "SimpleITK", cpu_seconds(lambda: sitk.WriteImage(image, path))


def table_rows(rows: int, scratch: Path) -> Iterator[Row]:
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(rows, FEATURES))).add_prefix("f")
    frame.insert(0, "id", [f"n{row}" for row in range(rows)])
    path, name = scratch / "table.csv", f"CSV of {rows:,} × {FEATURES:,}"

    def seconds(job):
        """Of a single call: the large table takes long, and the small one warms all up."""
        start = time.process_time()
        job()
        return time.process_time() - start

    theirs = seconds(lambda: frame.to_csv(path, index=False))
    yield f"writing a {name}", seconds(lambda: write_table(frame, path)), "pandas", theirs
    theirs = seconds(lambda: pd.read_csv(path))
    yield f"reading a {name}", seconds(lambda: read_table(path)), "pandas", theirs


def all_rows(data: Path, scratch: Path) -> Iterator[Row]:
    source = read_cohort(data / "scans.csv").cases[0].image
    for compressed in (False, True):
        for count in (100, 1000):
            yield from dicom_rows(source, count, compressed)
    yield from mask_rows(data, scratch)
    for rows in (50, 8000):
        yield from table_rows(rows, scratch)


if __name__ == "__main__":
    sitk.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    print("| Work | Spicula, ms | Peer | Peer, ms | Times faster |\n|---|--:|---|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for work, ours, peer, theirs in all_rows(Path(sys.argv[1]), Path(scratch)):
            cells = work, f"{ours * 1e3:,.1f}", peer, f"{theirs * 1e3:,.1f}", f"{theirs / ours:.1f}"
            print(f"| {' | '.join(cells)} |", flush=True)
