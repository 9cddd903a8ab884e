"""Feature extraction beside the fastest peers, in CPU time on one thread.

    python -m benchmarks.features DATA_DIR [--every N]

DATA_DIR holds cubes.csv and scans.csv. Spicula and the peers take turns, three times.
"""

from __future__ import annotations

import argparse
import json
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import peers
from benchmarks.clock import cpu_seconds, mean_cpu_seconds
from spicula.core.nodule import Nodule
from spicula.features import catalogue, pictures
from spicula.features.context import Context
from spicula.features.maps.window import Window, inner
from spicula.features.perinodular import TEXTURE
from spicula.features.settings import Settings
from spicula.io.cohort import read_cohort
from spicula.io.masks import read_mask
from spicula.io.scans import read_scan

ROUNDS = 3
SETTINGS = Settings()
MARGIN = 14  # pixels that the widest filter reads
TEXTURE_JOBS = {
    "haralick": ("13 Haralick maps, 100×100", "flash-radiomics"),
    "gabor": ("24 Gabor maps, 128×128", "OpenCV"),
    "laws": ("25 Laws maps, 128×128", "OpenCV"),
    "perinodular": ("`perinodular`, nodule in a scan", "flash-radiomics, OpenCV, scipy.stats"),
}


def context_of(image: Path, mask: Path, families: Sequence[str]) -> Context:
    scan = read_scan(image)
    margin_mm = catalogue.margin_mm(families, SETTINGS)
    return Context(Nodule.from_scan(scan, read_mask(mask, scan)[0], margin_mm), SETTINGS)


def from_file(families: Sequence[str], image: Path, mask: Path) -> dict[str, float]:
    return catalogue.extract(context_of(image, mask, families), families)


def perinodular(prepared: Context) -> dict[str, float]:
    """Rings, maps and statistics, from the resampled image, mask and lung that families share."""
    context = Context(prepared.nodule, SETTINGS)
    for shared in ("lattice", "grid", "image", "mask", "box", "lung"):
        setattr(context, shared, getattr(prepared, shared))
    return catalogue.extract(context, ["perinodular"])


def texture_rows(contexts: list[Context], scratch: Path) -> list[tuple[str, str, float, float]]:
    large = contexts[0].slice_around(contexts[0].largest_slice, 80)[:156, :156].copy()
    small = inner(large, 14).copy()
    slices = {
        f"nodule_{n}": np.concatenate(
            [pictures.slice_image(c).values, pictures.ring_labels(c).values]
        )
        for n, c in enumerate(contexts)
    }
    inputs = scratch / "inputs.npz"
    np.savez(inputs, small=inner(small, MARGIN), large=inner(large, MARGIN), **slices)
    haralick, laws, gabor, _ = TEXTURE.sets
    ours, theirs = [], []
    for _ in range(ROUNDS):
        theirs.append(json.loads(peers.run("flash-radiomics", "peer_textures", inputs)))
        ours.append(
            {
                "haralick": cpu_seconds(partial(haralick.compute, Window(small, MARGIN, 1.0))),
                "gabor": cpu_seconds(partial(gabor.compute, Window(large, MARGIN, 1.0))),
                "laws": cpu_seconds(partial(laws.compute, Window(large, MARGIN, 1.0))),
                "perinodular": cpu_seconds(lambda: list(map(perinodular, contexts))) / len(slices),
            }
        )
    return [
        (work, peer, *(float(np.median([r[job] for r in rounds])) for rounds in (ours, theirs)))
        for job, (work, peer) in TEXTURE_JOBS.items()
    ]


def cube_row(
    cubes: list[tuple[Path, Path]], families: Sequence[str], peer: str
) -> tuple[str, str, float, float]:
    """Each round takes a third of the cubes."""
    ours, theirs = [], []
    for part in (cubes[start::ROUNDS] for start in range(ROUNDS)):
        paths = [path.resolve() for pair in part for path in pair]
        seconds, count = json.loads(peers.run(peer, "peer_cubes", peer, *paths))
        theirs.append(seconds)
        ours.append(mean_cpu_seconds(partial(from_file, families), part))
    name = "default families" if len(families) > 1 else f"`{families[0]}`"
    size = len(catalogue.columns(families, SETTINGS))
    work = f"A cube from file, {name}: {size:,} features, mean of {len(cubes)}"
    return work, f"{peer}, {count:,} features", float(np.mean(ours)), float(np.mean(theirs))


def main(data: Path, every: int) -> None:
    scans, cubes = (
        [(case.image, case.mask) for case in read_cohort(data / table).cases]
        for table in ("scans.csv", "cubes.csv")
    )
    with tempfile.TemporaryDirectory() as scratch:
        rows = texture_rows([context_of(*pair, ["perinodular"]) for pair in scans], Path(scratch))
    rows.append(cube_row(cubes[::every], catalogue.DEFAULT_FAMILIES, "pyradiomics"))
    rows.append(cube_row(cubes[::every], ["ibsi"], "pictologics"))
    print("| Work | Peer | Spicula, ms | Peer, ms | Ratio |\n|---|---|---|---|---|")
    for work, peer, ours, theirs in rows:
        print(f"| {work} | {peer} | {ours * 1e3:.3g} | {theirs * 1e3:.3g} | {theirs / ours:.1f}× |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Time feature extraction beside the peers.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--every", type=int, default=8, help="use every Nth cube")
    options = parser.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        main(options.data, options.every)
