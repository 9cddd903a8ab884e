"""A cohort to its table of features."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from spicula.core.version import VERSION
from spicula.features import catalogue
from spicula.features.settings import Settings
from spicula.io.cohort import read_cohort
from spicula.io.tables import write_table
from spicula.workflows.jobs import Extracting
from spicula.workflows.results import check_table, facts_table, joined
from spicula.workflows.runner import TIMEOUT_S
from spicula.workflows.runner.cohort import Workers, run_cases
from spicula.workflows.runner.job import Result

# Where the cohort has one of these columns, the user knows better than the files.
_USER_KNOWS = ("patient", "vendor", "kernel", "slice_thickness_mm", "nodule_type")
_LIBRARIES = ("numpy", "scipy", "numba", "opencv-python-headless", "onnxruntime")


def extract(
    cohort: str | Path | pd.DataFrame,
    *,
    families: Iterable[str] | str | None = None,
    settings: Mapping[str, Any] | Settings | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    timeout: float = TIMEOUT_S,
    out: str | Path | None = None,
) -> pd.DataFrame:
    """The cohort's columns, acquisition facts and size, the features, `warnings` and `error`.

    Settings and versions are in `attrs["spicula"]`, and are stored with the table at `out`.
    """
    job = Extracting(catalogue.checked(families), Settings.parse(settings))
    catalogue.require_installed(job.families)
    workers = Workers(jobs, scheduler, timeout)
    rows = read_cohort(cohort)
    check_table(out, rows, cohort)
    columns = catalogue.columns(job.families, job.settings)
    values = np.full((len(columns), len(rows.cases)), np.nan)
    results = [Result()] * len(rows.cases)
    for row, result in run_cases(rows.cases, job, workers, "Extracting"):
        values[:, row] = result.arrays.get("features", np.nan)
        results[row] = replace(result, arrays={})

    table = rows.table_for(Path(out).parent if out else Path.cwd())
    # Features from an earlier run would pass for this one's, whatever their settings were.
    table = table[
        [c for c in table if "." not in c or c.partition(".")[0] not in catalogue.FAMILIES]
    ]
    facts = facts_table(results).drop(
        columns=table.columns.intersection(_USER_KNOWS), errors="ignore"
    )
    if "patient" in facts:
        groups = pd.Series(pd.factorize(facts["patient"])[0] + 1)
        facts["patient"] = groups.astype("str").where(groups > 0)
    features = pd.DataFrame(values.T, columns=columns, copy=False)
    frame = joined(table, [facts, features], results)
    frame.attrs["spicula"] = {
        "version": VERSION,
        "feature_version": catalogue.FEATURE_VERSION,
        "families": list(job.families),
        "settings": job.settings.model_dump(),
        "patient_is_group_number": "patient" in facts,
        "libraries": {name: version(name) for name in _LIBRARIES},
    }
    if out is not None:
        write_table(frame, Path(out), frame.attrs["spicula"])
    return frame
