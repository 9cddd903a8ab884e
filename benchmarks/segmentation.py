"""Outlines from clicks against LIDC's readers, on the test fold: the figures of the docs.

    python -m benchmarks.segmentation DATA_DIR [--segmenter FILE]

DATA_DIR holds cubes.csv and scans.csv. The default network is the one trained without fold 0.
"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import ndimage
from sklearn.metrics import cohen_kappa_score

from spicula import InputError
from spicula.core.geometry import Grid, Point, Volume, as_point
from spicula.core.nodule import Nodule
from spicula.core.scan import Scan
from spicula.features.axes import axial_axes, length_mm
from spicula.features.measurements import measure
from spicula.io.cohort import read_cohort
from spicula.io.masks import read_mask
from spicula.io.scans import read_scan
from spicula.segmentation.click import METHODS, outline_at
from spicula.segmentation.lungs import lung_mask
from spicula.segmentation.outline import Outline
from spicula.segmentation.overlap import overlap
from spicula.segmentation.parts import middle_of
from training.segmenter import HELD_OUT

TYPES = ["ground glass", "part solid", "solid"]
CLEAR_MM = 15


@dataclass(frozen=True)
class Case:
    row: pd.Series
    scan: Scan
    truth: Volume
    click: Point
    segmenter: Path

    def outline(self, method: str = "learned") -> Outline | None:
        segmenter = self.segmenter if method == "learned" else None
        try:
            return outline_at(self.scan, self.click, method=method, segmenter=segmenter)
        except InputError:
            return None

    def scores(self, found: Outline | None) -> dict[str, float]:
        """A refusal has found nothing."""
        if found is None:
            return {"dice": 0, "over": 0, "under": 1, "error": -1, "refused": 1}
        match = overlap(self.truth, found.mask)
        scores = {"dice": match.dice, "over": match.over, "under": match.under}
        return scores | {"error": match.over - match.under, "refused": 0}

    def hu(self) -> Volume:
        return self.scan.region(self.scan.grid.corners(), 0)[0]


def cases_of(table: Path, segmenter: Path) -> Iterator[Case]:
    cohort = read_cohort(table)
    for (_, row), case in zip(cohort.table.iterrows(), cohort.cases, strict=True):
        if row.get("fold", 0) == 0:
            scan = read_scan(case.image)
            yield Case(row, scan, read_mask(case.mask, scan)[0], case.click, segmenter)


def reader_types(rows: pd.DataFrame) -> pd.Series:
    texture = rows["reader_texture"]
    return pd.Series(np.take(TYPES, (texture > 2).astype(int) + (texture >= 4)), rows.index)


def agreement(cases: list[Case], learned: list[Outline | None]) -> None:
    rows = pd.DataFrame([case.row for case in cases]).reset_index(drop=True)
    found = {m: learned if m == "learned" else [c.outline(m) for c in cases] for m in METHODS}
    scores = {m: pd.DataFrame(map(Case.scores, cases, found[m])) for m in METHODS}
    dice = pd.DataFrame({m: scores[m]["dice"] for m in METHODS}).assign(reader=rows["reader_dice"])
    sizes = ["under 6 mm", "6 to 10 mm", "10 to 20 mm", "20 mm and over"]
    slices = ["slices up to 1 mm", "slices of 1.25 to 2 mm", "slices of 2.5 mm"]
    groupings = [
        ["all"] * len(rows),
        pd.cut(rows["reader_diameter_mm"], [0, 6, 10, 20, 99], right=False, labels=sizes),
        reader_types(rows),
        pd.cut(rows["slice_thickness"], [0, 1, 2, 9], labels=slices),
    ]
    print(
        "| Nodules | n | `learned` | `segvac` | `contour` | A reader |\n|---|---|---|---|---|---|"
    )
    for grouping in groupings:
        for name, group in dice.groupby(
            np.asarray(grouping) if isinstance(grouping, list) else grouping
        ):
            print(f"| {name} | {len(group)} | {' | '.join(f'{v:.3f}' for v in group.mean())} |")
    print("\n| Method | Dice under 0.5 | Refused | Median volume error | Over | Under |")
    for method, s in scores.items():
        shares = f"{(s.dice < 0.5).mean():.1%} | {s.refused.mean():.1%} | {s.error.median():+.1%}"
        print(f"| `{method}` | {shares} | {s.over.mean():.2f} | {s.under.mean():.2f} |")
    print(f"\nStandard error of the learned mean Dice: {dice.learned.sem():.3f}")
    gain = dice.segvac - dice.contour
    print(f"SEGvAC less its baseline: {gain.mean():+.4f}, standard error {gain.sem():.4f}")
    confidence = pd.Series([o.confidence if o else np.nan for o in learned])
    warned = np.array([bool(o and o.warnings) for o in learned])
    flagged = dice.learned[warned]
    print(
        f"Flagged: {len(flagged)}, with Dice {flagged.mean():.3f}; the rest "
        f"{dice.learned[~warned].mean():.3f}; "
        f"Spearman of confidence and Dice {confidence.corr(dice.learned, 'spearman'):.2f}"
    )
    notes = [
        o and measure(Nodule.from_scan(c.scan, o.mask, 20))
        for c, o in zip(cases, learned, strict=True)
    ]
    kept = [note is not None for note in notes]
    ours = [note for note in notes if note]
    types = reader_types(rows)[kept], [note.type for note in ours]
    kappa = cohen_kappa_score(*types, labels=TYPES, weights="quadratic")
    calcium = cohen_kappa_score(rows["reader_calcification"][kept] < 6, [n.calcified for n in ours])
    print(f"Kappa of type, quadratic: {kappa:.3f}; of calcification: {calcium:.3f}")
    print(pd.crosstab(types[0], np.array(types[1]), rownames=["readers"], colnames=["ours"]))


def second_clicks(cases: list[Case], learned: list[Outline | None]) -> None:
    rng, dice = np.random.default_rng(0), []
    for case, first in zip(cases, learned, strict=True):
        point = case.truth.grid.point_at(rng.choice(np.argwhere(case.truth.values)))
        second = replace(case, click=as_point(point)).outline()
        dice.append(overlap(first.mask, second.mask).dice if first and second else 0)
    print(f"A second click on any voxel of the nodule: mean Dice {np.mean(dice):.3f}")


def scans_against_cubes(scans: list[Case], cubes: list[Case]) -> None:
    for whole in scans:
        found = whole.outline()
        line = f"{whole.row.id}: Dice {whole.scores(found)['dice']:.3f}"
        for cube in cubes:
            if cube.row.patient == whole.row.patient and cube.truth.grid.contains(
                middle_of(whole.truth)
            ):
                volumes = [
                    o.mask.values.sum() * o.mask.grid.voxel_mm3 for o in (found, cube.outline())
                ]
                line += f"; {volumes[0]:.0f} mm³, in the cube {volumes[1]:.0f}"
        print(line)


def enlarged(case: Case, long_axis_mm: float) -> Case:
    """The same voxels, declared so large that the nodule's longest side is a mass's."""
    longest = max(length_mm(axial_axes(case.truth)[0]), *case.truth.grid.shape)
    grid = replace(case.scan.grid, spacing_zyx=(long_axis_mm / longest,) * 3)
    return replace(
        case,
        scan=Scan.from_volume(Volume(case.hu().values, grid)),
        truth=Volume(case.truth.placed_on(case.scan.grid).values, grid),
        click=as_point(grid.point_at(case.scan.grid.index_of(case.click))),
    )


def thickened(case: Case, slices: int) -> Case:
    """Slabs of 1 mm slices averaged; the truth is where half of a slab is nodule."""
    fine = case.scan.grid
    count = fine.shape[0] // slices
    origin = as_point(fine.point_at(((slices - 1) / 2, 0, 0)))
    grid = Grid(origin, (float(slices), 1.0, 1.0), (count, *fine.shape[1:]))
    hu, share = (
        volume.values[: count * slices].reshape(count, slices, *fine.shape[1:]).mean(1)
        for volume in (case.hu(), case.truth.placed_on(fine))
    )
    return replace(case, scan=Scan.from_volume(Volume(hu, grid)), truth=Volume(share >= 0.5, grid))


def simulations(cases: list[Case]) -> None:
    def over(size_mm: float) -> list[Case]:
        return [case for case in cases if case.row.reader_diameter_mm >= size_mm]

    for name, simulated in {
        "Nodules from 15 mm, enlarged to 40 mm": [enlarged(case, 40) for case in over(15)],
        "Nodules from 15 mm, enlarged to 60 mm": [enlarged(case, 60) for case in over(15)],
        "Nodules from 15 mm, enlarged to 80 mm": [enlarged(case, 80) for case in over(15)],
        "Nodules from 6 mm, in 5 mm slices": [thickened(case, 5) for case in over(6)],
    }.items():
        s = pd.DataFrame([c.scores(c.outline()) for c in simulated if c.truth.values.any()])
        print(
            f"| {name} | {len(s)} | {s.dice.mean():.3f} | {s.error.median():+.1%} | "
            f"{s.refused.mean():.0%} |"
        )


def wrong_clicks(
    case: Case, everyone: list[Case], count: int, rng: np.random.Generator
) -> Iterator[tuple[str, bool, bool]]:
    hu = case.hu()
    lung = lung_mask(hu, case.truth.placed_on(hu.grid).values)
    tissue = hu.values > -400
    near_lung = ndimage.maximum_filter(
        lung, np.ceil(40 / np.array(hu.grid.spacing_zyx)).astype(int)
    )
    places = {
        "plain lung": lung & ~ndimage.maximum_filter(hu.values > -600, 3),
        "chest wall or mediastinum": ~lung & near_lung & ndimage.minimum_filter(tissue, 3),
        "vessel": lung & tissue,
    }
    masks = [other.truth for other in everyone if other.row.patient == case.row.patient]
    nodules = np.concatenate([mask.grid.point_at(np.argwhere(mask.values)) for mask in masks])
    for place, voxels in places.items():
        flat = np.flatnonzero(voxels)
        drawn = np.unravel_index(
            rng.choice(flat, min(len(flat), 3 * count), replace=False), voxels.shape
        )
        points = hu.grid.point_at(np.transpose(drawn))
        clear = [p for p in points if np.linalg.norm(nodules - p, axis=1).min() >= CLEAR_MM]
        for point in clear[:count]:
            found = replace(case, click=as_point(point)).outline()
            yield place, found is None, found is None or bool(found.warnings)


def refusals(cubes: list[Case], scans: list[Case]) -> None:
    rng = np.random.default_rng(0)
    chests = list({case.row.patient: case for case in scans}.values())
    for name, cases, count in (("cubes", cubes, 1), ("whole scans", chests, 60)):
        clicks = [pair for case in cases for pair in wrong_clicks(case, cubes + scans, count, rng)]
        for place, group in pd.DataFrame(clicks).groupby(0):
            shares = f"{group[1].mean():.1%} refused, {group[2].mean():.1%} refused or warned of"
            print(f"{len(group)} clicks on {place}, {name}: {shares}")


def main(data: Path, segmenter: Path) -> None:
    cubes, scans = (list(cases_of(data / name, segmenter)) for name in ("cubes.csv", "scans.csv"))
    learned = [case.outline() for case in cubes]
    agreement(cubes, learned)
    second_clicks(cubes, learned)
    scans_against_cubes(scans, cubes)
    simulations(cubes)
    refusals(cubes, scans)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Measure the segmenters on the test fold.")
    parser.add_argument("data", type=Path)
    parser.add_argument("--segmenter", type=Path, default=HELD_OUT)
    main(**vars(parser.parse_args()))
