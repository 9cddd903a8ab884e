"""What the model learns from: each nodule under our outline and under the readers'."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from spicula import InputError
from spicula.core.geometry import Array, Point, Volume
from spicula.core.nodule import Nodule
from spicula.core.phantoms import lung_crop
from spicula.core.scan import Scan
from spicula.features import catalogue
from spicula.features.context import Context
from spicula.features.settings import Settings
from spicula.io.case import Case
from spicula.io.cohort import read_cohort
from spicula.models.patches import cube
from spicula.segmentation.click import outline_at
from spicula.workflows.jobs import outline_of
from spicula.workflows.runner.cohort import Workers, run_cases
from spicula.workflows.runner.job import Result

# Only what a 50 mm cube holds whole, so that a whole scan gives the same score.
SETTINGS = Settings(ring_count=2, vessel_reach_mm=10)
FAMILIES = catalogue.DEFAULT_FAMILIES
COLUMNS = catalogue.columns(FAMILIES, SETTINGS)
RATINGS = ("malignancy", "spiculation", "lobulation", "margin", "texture", "subtlety")
TARGETS = (*RATINGS, "calcification")
CLICK, READERS = 0, 1
BALLS = 60
_SPICULE_COUNTS = 6, 30


@dataclass(frozen=True)
class Gathering:
    segmenter: Path

    @property
    def key(self) -> str:
        return f"inputs {SETTINGS!r} {hashlib.sha256(self.segmenter.read_bytes()).hexdigest()}"

    def __call__(self, scan: Scan, case: Case) -> Result:
        return self.inputs(scan, outline_of(scan, case).mask, case.click)

    def inputs(self, scan: Scan, given: Volume, click: Point) -> Result:
        """Where the click is refused, the given mask stands in for its outline."""
        try:
            found = outline_at(scan, click, segmenter=self.segmenter).mask
        except InputError:
            found = given
        margin_mm = catalogue.margin_mm(FAMILIES, SETTINGS)
        contexts = [Context(Nodule.from_scan(scan, m, margin_mm), SETTINGS) for m in (found, given)]
        features = [list(catalogue.extract(context, FAMILIES).values()) for context in contexts]
        cubes = np.concatenate([cube(context) for context in contexts])
        return Result(arrays={"features": np.array(features), "cubes": cubes})


@dataclass(frozen=True)
class Data:
    """The second axis of `features` and `cubes` is the outline: `CLICK` or `READERS`.

    `targets` are the readers' mean malignancy, so that a 3 teaches too, then their medians.
    """

    table: pd.DataFrame
    targets: Array
    features: Array
    cubes: Array

    @classmethod
    def gather(cls, cohort: Path, segmenter: Path) -> Data:
        rows = read_cohort(cohort)
        by_row = dict(run_cases(rows.cases, Gathering(segmenter), Workers(), "Extracting"))
        results = [by_row[row] for row in range(len(by_row))]
        if errors := [result.error for result in results if result.error]:
            raise InputError(errors[0])
        table = rows.table_for(Path.cwd())
        malignancy = [np.mean([float(r) for r in str(text).split()]) for text in table["ratings"]]
        others = table[[f"reader_{name}" for name in RATINGS[1:]]]
        targets = np.column_stack([malignancy, others, table["reader_calcification"] < 6])
        return cls(table, targets.astype(float), *_stacked(results))

    @classmethod
    def balls(cls, segmenter: Path) -> Data:
        """Phantoms. LIDC has so few large smooth nodules that size passes for spicules.

        Two in five have spicules, or being a phantom would pass for being smooth.
        """
        rng, results, targets = np.random.default_rng(0), [], []
        for seed, size in enumerate(np.linspace(5, 32, BALLS)):
            pixel_mm = rng.uniform(0.6, 1)
            spicules = int(rng.integers(*_SPICULE_COUNTS)) if seed % 5 in (1, 3) else 0
            targets.append(_ball_targets(spicules))
            ball = lung_crop(
                size,
                spicules=spicules,
                hu=rng.uniform(-30, 90),
                stretch=tuple(rng.uniform(0.9, 1.1, 3)),
                spacing_zyx=(rng.uniform(1, 2.5), pixel_mm, pixel_mm) if seed % 2 else (1, 1, 1),
                size_mm=60,
                noise_hu=rng.uniform(0, 50),
                vessels=seed % 3 > 0,
                seed=100 + seed,
            )
            results.append(Gathering(segmenter).inputs(ball.scan, ball.masks[0], ball.centres[0]))
        table = pd.DataFrame({"fold": [-1] * BALLS})
        return cls(table, np.array(targets), *_stacked(results))

    def __getitem__(self, rows: Array) -> Data:
        return Data(self.table[rows], self.targets[rows], self.features[rows], self.cubes[rows])

    def __add__(self, other: Data) -> Data:
        arrays = [
            np.concatenate([getattr(self, name), getattr(other, name)])
            for name in ("targets", "features", "cubes")
        ]
        return Data(pd.concat([self.table, other.table]), *arrays)

    @property
    def labelled(self) -> Array:
        return self.table["label"].notna().to_numpy()

    @property
    def malignant(self) -> Array:
        return (self.table["label"] == "malignant").to_numpy()


def _ball_targets(spicules: int) -> tuple[float, ...]:
    """Those of `TARGETS` that follow from a ball's geometry. Nobody has rated its malignancy."""
    if not spicules:
        return np.nan, 1, 1, 5, 5, np.nan, 0
    return np.nan, np.interp(spicules, _SPICULE_COUNTS, (3, 5)), np.nan, np.nan, 5, np.nan, 0


def _stacked(results: list[Result]) -> list[Array]:
    return [np.stack([r.arrays[name] for r in results]) for name in ("features", "cubes")]
