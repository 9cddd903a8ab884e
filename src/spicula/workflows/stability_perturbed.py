"""Feature tables of one cohort under perturbed masks and noise."""

from __future__ import annotations

import zlib
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from spicula.core.nodule import Nodule
from spicula.core.scan import Scan
from spicula.features import catalogue
from spicula.features.context import Context
from spicula.features.settings import Settings
from spicula.io.case import Case
from spicula.io.cohort import read_cohort
from spicula.studies.perturbation import LIMIT_SD, Perturbation
from spicula.workflows.jobs import outline_of
from spicula.workflows.results import joined
from spicula.workflows.runner.cohort import Workers, run_cases
from spicula.workflows.runner.job import Result


@dataclass(frozen=True)
class Perturbing:
    families: tuple[str, ...]
    settings: Settings
    perturbation: Perturbation
    repeats: int
    seed: int

    @property
    def key(self) -> str:
        return f"{catalogue.FEATURE_VERSION} {self!r}"

    def __call__(self, scan: Scan, case: Case) -> Result:
        # The widest crop, so that a family's noise does not depend on which others are asked for.
        margin_mm = catalogue.margin_mm(catalogue.FAMILIES, self.settings)
        margin_mm += LIMIT_SD * self.perturbation.outline_mm
        nodule = Nodule.from_scan(scan, outline_of(scan, case).mask, margin_mm)
        # From the nodule's voxels, since neither its id nor its place in the table may matter.
        own = zlib.crc32(nodule.image.values[nodule.mask.values].tobytes())
        rows, warnings = [], []
        for repeat in range(self.repeats):
            rng = np.random.default_rng([self.seed, own, repeat])
            context = Context(self.perturbation(nodule, rng), self.settings)
            rows.append(list(catalogue.extract(context, self.families).values()))
            warnings.append(context.warnings)
        return Result({"warnings": warnings}, {"features": np.array(rows)})


def perturbed_tables(
    original: pd.DataFrame, job: Perturbing, workers: Workers
) -> list[pd.DataFrame]:
    """`original` is what `extract` gave. Each table has its ids, patients and feature columns."""
    cases = read_cohort(original).cases
    columns = catalogue.columns(job.families, job.settings)
    values = np.full((job.repeats, len(cases), len(columns)), np.nan)
    results = [Result()] * len(cases)
    for row, result in run_cases(cases, job, workers, "Perturbing"):
        values[:, row] = result.arrays.get("features", np.nan)
        results[row] = replace(result, arrays={})
    tables = []
    for repeat in range(job.repeats):
        own = [r if r.error else Result(warnings=r.facts["warnings"][repeat]) for r in results]
        table = joined(
            original[original.columns.intersection(["id", "patient"])],
            [pd.DataFrame(values[repeat], columns=columns)],
            own,
        )
        made = asdict(job.perturbation) | {"seed": job.seed, "repeat": repeat + 1}
        table.attrs = {"spicula": original.attrs["spicula"] | {"perturbation": made}}
        tables.append(table)
    return tables
