"""Whole commands by the clock, beside the peers, on small and large inputs.

    python -m benchmarks.commands DATA_DIR [start] [analyze] [click] [cohorts]

Run it on an idle machine. DATA_DIR holds cubes.csv and scans.csv.
"""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pydicom

from benchmarks import peers
from benchmarks.clock import mean_cpu_seconds
from benchmarks.reading import compress
from spicula import InputError, segment
from spicula.core.geometry import Grid, Point, Volume
from spicula.core.phantoms import Lesion, chest
from spicula.io.cohort import read_cohort
from spicula.io.dicom_write import write_series
from spicula.io.masks import read_mask, write_mask
from spicula.io.scans import read_scan
from spicula.segmentation.click import outline_at

SPICULA = str(Path(sys.executable).with_name("spicula"))
# A child starts out with its parent's peak memory, so a bare interpreter launches what is timed.
_LAUNCHER = """
import os, subprocess, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(time.perf_counter() - start, usage.ru_maxrss / 1024)
sys.exit(os.waitstatus_to_exitcode(status))
"""


def timed(command: Sequence[object], **variables: object) -> tuple[float, float]:
    """Seconds, and the peak memory in MB of the largest process."""
    environment = peers.environment() | {name: str(value) for name, value in variables.items()}
    launch = [sys.executable, "-c", _LAUNCHER, *map(str, command)]
    seconds, megabytes = subprocess.check_output(launch, cwd=peers.ROOT, env=environment).split()
    return float(seconds), float(megabytes)


def in_turns(*commands: Sequence[object], rounds: int = 3) -> np.ndarray:
    """The median seconds and MB of each command, after a round that is not counted."""
    return np.median([[timed(c) for c in commands] for _ in range(rounds + 1)][1:], axis=0)


def start(data: Path, scratch: Path) -> None:
    (bare, _), (ours, _) = in_turns([sys.executable, "-c", "pass"], [SPICULA, "--help"], rounds=9)
    print(f"`spicula --help`: {ours:.3f} s; `python -c pass`: {bare:.3f} s")
    demo = [SPICULA, "demo", "-o", scratch / "demo"]
    first, second = (timed(demo, NUMBA_CACHE_DIR=scratch / "numba")[0] for _ in range(2))
    print(f"`spicula demo`: {first:.1f} s with compiling, {second:.1f} s after")


def compressed(source: Path, mask: Path, point: Point, folder: Path) -> tuple[Path, Path, Point]:
    folder.mkdir()
    for file in source.iterdir():
        one = pydicom.dcmread(file)
        compress(one)
        one.save_as(folder / file.name)
    return folder, mask, point


def analyze(data: Path, scratch: Path) -> None:
    real = read_cohort(data / "scans.csv").cases[2]
    scan = read_scan(real.image)
    hu, mask = scan.region(scan.grid.corners(), 0)[0], read_mask(real.mask, scan)[0]
    inputs = {"LIDC-IDRI-0003, 140 slices, 13 mm nodule": (real.image, real.mask, real.click)}
    made = {f"The same in {n:,} slices": (hu, mask, real.click, n) for n in (100, 241, 1000)}
    for size in (4, 50):
        phantom = chest(nodules=[Lesion((-80, 15, -10), size)])
        made[f"Phantom, 241 slices, {size} mm nodule"] = (
            phantom.hu,
            phantom.masks[0],
            phantom.centres[0],
            241,
        )
    for number, (name, (image, outline, click, slices)) in enumerate(made.items()):
        extent = np.multiply(image.grid.shape, image.grid.spacing_zyx)
        shape = (slices, 512, 512)
        grid = Grid(image.grid.origin, tuple(np.round(extent / shape, 4).tolist()), shape)
        folder = scratch / f"ct{number}"
        write_series(Volume(image.resampled(grid).values.astype(np.int16), grid), folder)
        near = grid.cropped(grid.box_around(outline.trimmed().grid.corners(), 3))
        given = Volume(outline.resampled(near, outside=0).values >= 0.5, near)
        write_mask(given, read_scan(folder), scratch / f"mask{number}.nii.gz")
        inputs[name] = (folder, scratch / f"mask{number}.nii.gz", click)
    print("| Input | Spicula | Pictologics | Faster | Less memory |\n|---|---|---|---|---|")
    inputs["LIDC-IDRI-0003 in 241 slices of JPEG Lossless"] = compressed(
        *inputs["The same in 241 slices"], scratch / "jpeg"
    )
    for name, (folder, given, click) in inputs.items():
        at = ",".join(map(str, click))
        ours, theirs = in_turns(
            [SPICULA, "analyze", folder, "--at", at, "-o", scratch / "out"],
            peers.command("pictologics", "peer_analyze", folder, given),
        )
        cells = [f"{s:.2f} s, {mb:,.0f} MB" for s, mb in (ours, theirs)]
        print(
            f"| {name} | {' | '.join(cells + [f'{r:.1f}×' for r in theirs / ours])} |", flush=True
        )


def click(data: Path, scratch: Path) -> None:
    def outline(image: Path, point: tuple[float, float, float]) -> None:
        with suppress(InputError):
            outline_at(read_scan(image), point)

    cases, ours, theirs = read_cohort(data / "cubes.csv").cases[::8], [], []
    for part in (cases[n::3] for n in range(3)):
        paths = [path for case in part for path in (case.image, case.mask)]
        theirs.append(json.loads(peers.run("pyradiomics", "peer_cubes", "pyradiomics", *paths))[0])
        ours.append(mean_cpu_seconds(outline, [(case.image, case.click) for case in part]))
    ours_ms, theirs_ms = (1e3 * statistics.mean(seconds) for seconds in (ours, theirs))
    print(f"Click to mask: {ours_ms:.0f} ms; pyradiomics' extraction: {theirs_ms:.0f} ms")


def cohorts(data: Path, scratch: Path) -> None:
    # A refused click would make the command's status 1, like a failure.
    outlined = segment(data / "cubes.csv", out=scratch / "masks")["error"].isna()
    cubes = read_cohort(data / "cubes.csv").table_for(scratch)[outlined]
    cubes = cubes.sample(frac=1, random_state=0)

    def run(verb: str, rows: int, jobs: int, cache: str = "") -> tuple[float, float]:
        table = pd.concat([cubes] * (rows // len(cubes) + 1), ignore_index=True)[:rows]
        # A click of its own makes each repeated row new to the cache.
        table.assign(id=table.index, x=table["x"] + table.index * 1e-6).to_csv(
            scratch / "c.csv", index=False
        )
        out = scratch / ("masks" if verb == "segment" else "table.parquet")
        command = [SPICULA, verb, scratch / "c.csv", "--jobs", jobs, "-o", out]
        return timed(command, SPICULA_CACHE_DIR=scratch / (cache or f"cache{time.time_ns()}"))

    print("| Command | Rows | One core | Two cores | Ratio |\n|---|---|---|---|---|")
    for verb, rows in (("extract", 1600), ("predict", 400), ("segment", 400)):
        one, two = (run(verb, rows, jobs)[0] for jobs in (1, 2))
        print(f"| `{verb}` | {rows:,} | {one:.1f} s | {two:.1f} s | {one / two:.2f}× |", flush=True)
    print("\n| Rows | `extract` | Memory | The table | From the cache |\n|---|---|---|---|---|")
    for rows in (50, 800, 8000):
        (seconds, mb), (again, _) = (run("extract", rows, 2, f"rows{rows}") for _ in range(2))
        table_mb = pd.read_parquet(scratch / "table.parquet").memory_usage(deep=True).sum() / 2**20
        print(
            f"| {rows:,} | {seconds:.1f} s | {mb:.0f} MB | {table_mb:.0f} MB | {again:.1f} s |",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, analyze, click, cohorts)}
    for name in sys.argv[2:] or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(sys.argv[1]).resolve(), Path(folder))
        print()
