"""Each family's stability on the LIDC cubes: between readers, on thicker slices, and perturbed.

python -m benchmarks.stability DATA_DIR
"""

import sys
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import SimpleITK as sitk

from spicula.core.geometry import Grid, Volume, as_point
from spicula.io.cohort import read_cohort
from spicula.io.images import write_volume
from spicula.io.masks import read_mask
from spicula.io.scans import read_scan
from spicula.segmentation.overlap import overlap
from spicula.studies.perturbation import Perturbation
from spicula.studies.stability import summarised
from spicula.workflows.extract import extract
from spicula.workflows.stability import stability

# Every nodule has this many readers; some have a fourth.
READERS = 3
THICKNESSES_MM = (3, 5)


def reader_cohort(cubes: pd.DataFrame, reader: int, folder: Path) -> pd.DataFrame:
    masks = [str(folder / f"{id}-reader-{reader}.nii.gz") for id in cubes["id"]]
    for source, path in zip(cubes["readers"], masks, strict=True):
        sitk.WriteImage((sitk.ReadImage(source, sitk.sitkUInt8) & (1 << reader)) > 0, path)
    return cubes[["id", "patient", "image"]].assign(mask=masks)


def thick_cohort(cubes: pd.DataFrame, slices: int, folder: Path) -> pd.DataFrame:
    """Slabs start at a random slice, since each cube is centred on its nodule."""
    rng, rows = np.random.default_rng(slices), []
    for cube in cubes.itertuples():
        scan, first = read_scan(cube.image), int(rng.integers(slices))
        hu = scan.read(np.s_[:, :, :])
        share = thickened(
            read_mask(cube.mask, scan)[0].placed_on(scan.grid).values, scan.grid, slices, first
        )
        mask = share.values >= min(0.5, share.values.max())
        paths = [str(folder / f"{cube.id}-{slices}-{name}.nii") for name in ("ct", "mask")]
        write_volume(thickened(hu, scan.grid, slices, first), paths[0])
        write_volume(Volume(mask.astype("u1"), share.grid), paths[1])
        rows.append((cube.id, cube.patient, *paths))
    return pd.DataFrame(rows, columns=["id", "patient", "image", "mask"])


def thickened(values: np.ndarray, grid: Grid, slices: int, first: int) -> Volume:
    """The mean of each run of `slices`, from slice `first` on."""
    count = (len(values) - first) // slices
    slabs = values[first : first + count * slices].reshape(count, slices, *values.shape[1:])
    origin = as_point(grid.point_at((first + (slices - 1) / 2, 0, 0)))
    spacing = (grid.spacing_zyx[0] * slices, *grid.spacing_zyx[1:])
    return Volume(slabs.mean(axis=1, dtype="f4"), Grid(origin, spacing, (count, *grid.shape[1:])))


def perturbed_dice(cubes: pd.DataFrame, perturbation: Perturbation) -> float:
    """The mean Dice between two perturbed outlines of one nodule."""
    rng, found = np.random.default_rng(0), []
    for cube in cubes.itertuples():
        scan = read_scan(cube.image)
        mask = read_mask(cube.mask, scan)[0].placed_on(scan.grid)
        outlines = [perturbation.outline(mask, rng) for _ in range(READERS)]
        found += [overlap(*pair).dice for pair in combinations(outlines, 2)]
    return float(np.mean(found))


def cells(features: pd.DataFrame) -> pd.Series:
    """For each family, and each region of `perinodular`: the median ICC and the share of good."""
    regions = features["feature"].str.extract(r"^perinodular\.(nodule|ring[123])_")[0]
    rows = summarised(pd.concat([features, features.assign(family="perinodular: " + regions)]))
    text = [f"{row.median:.2f} ({row.good:.0%})" for row in rows.itertuples()]
    return pd.Series(text, rows["family"])


def main(data: Path) -> None:
    cubes = read_cohort(data / "cubes.csv").table_for(Path.cwd())
    thin = cubes[cubes["slice_thickness"] <= 1]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        runs = {"Readers": stability([reader_cohort(cubes, n, folder) for n in range(READERS)])}
        runs["Perturbed"] = stability(cubes)
        original = extract(thin)
        for slices in THICKNESSES_MM:
            runs[f"1 to {slices} mm"] = stability(original, thick_cohort(thin, slices, folder))
    table = pd.DataFrame({title: cells(features) for title, features in runs.items()})
    table.loc["Nodules"] = [str(run.attrs["spicula"]["nodules"]) for run in runs.values()]
    for row in [["Family", *table], ["---"] * (1 + len(runs)), *table.itertuples()]:
        print(f"| {' | '.join(row)} |")
    print("\n| Folds | Dice of two readers | Dice of two perturbed outlines |\n| --- | --- | --- |")
    for folds, part in cubes.groupby(np.where(cubes["fold"] == 0, "0", "1 to 3")):
        dice = part["reader_pair_dice"].mean(), perturbed_dice(part, Perturbation())
        print(f"| {folds} | {dice[0]:.3f} | {dice[1]:.3f} |")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
