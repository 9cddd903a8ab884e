"""A cohort to its scores."""

from __future__ import annotations

import hashlib
from dataclasses import replace
from pathlib import Path

import pandas as pd

from spicula.core.errors import InputError
from spicula.core.version import VERSION
from spicula.io.cohort import read_cohort
from spicula.io.tables import write_table
from spicula.models.risk import Facts, risks
from spicula.models.scoring import BUNDLED, covariate_columns, load_model
from spicula.workflows.jobs import CaseWithCovariates, Predicting
from spicula.workflows.results import check_table, facts_table, joined
from spicula.workflows.runner import TIMEOUT_S
from spicula.workflows.runner.cohort import Workers, run_cases
from spicula.workflows.runner.job import Result


def predict(
    cohort: str | Path | pd.DataFrame,
    *,
    model: str | Path | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float = TIMEOUT_S,
    out: str | Path | None = None,
) -> pd.DataFrame:
    """The cohort's columns, measurements, `score_meaning`, `score`, `warnings` and `error`.

    Where the cohort has the clinical facts for them, `brock` and `mayo` are added.
    """
    card = load_model(model).card
    path = Path(model or BUNDLED).resolve()
    job = Predicting(path, hashlib.sha256(path.read_bytes()).hexdigest())
    workers = Workers(jobs, scheduler, timeout)
    rows = read_cohort(cohort)
    check_table(out, rows, cohort, model)
    table = rows.table_for(Path(out).parent if out else Path.cwd())
    cells = table[table.columns.intersection(covariate_columns(card))].astype(object)
    cells = cells.where(cells.notna(), None)
    cases = [
        CaseWithCovariates(**vars(case), covariates=tuple(zip(cells, values, strict=True)))
        for case, values in zip(rows.cases, cells.to_numpy(), strict=True)
    ]
    by_row = dict(run_cases(cases, job, workers, "Scoring"))
    clinical = table[[name for name in table if Facts.name_of(name)]].rename(columns=Facts.name_of)
    results = [_with_risks(by_row[row], clinical.iloc[row]) for row in range(len(cases))]

    facts = facts_table(results)
    score = facts.pop("score") if "score" in facts else float("nan")
    facts = facts.assign(score_meaning=card.score_meaning, score=score)
    frame = joined(table, [facts], results)
    frame.attrs["spicula"] = {
        "version": VERSION,
        "model": card.name,
        "model_sha256": job.digest,
        "threshold": card.threshold,
    }
    if out is not None:
        write_table(frame, Path(out), frame.attrs["spicula"])
    return frame


def _with_risks(result: Result, cells: pd.Series) -> Result:
    """A fact that cannot be read costs the row its Brock and Mayo, not its score."""
    if result.error:
        return result
    try:
        found = risks(
            Facts.parse(dict(cells)), result.facts["long_axis_mm"], result.facts["nodule_type"]
        )
    except InputError as error:
        return replace(result, warnings=(*result.warnings, f"No Brock or Mayo: {error}"))
    facts = {risk.name.lower(): risk.probability for risk in found}
    # Age and sex alone are ordinary covariates: only a lobe shows that the formulas are wanted.
    gaps = [f"No {r.name}: {r.note}." for r in found if r.probability is None and "lobe" in cells]
    return replace(result, facts=result.facts | facts, warnings=(*result.warnings, *gaps))
