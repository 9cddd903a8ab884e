"""Turning the results of a cohort's rows into the table that the user gets."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from pathlib import Path

import pandas as pd

from spicula.core.files import spare_inputs
from spicula.io.cohort import Cohort
from spicula.io.tables import check_table_name
from spicula.workflows.runner.job import Result


def check_outputs(outputs: Iterable[Path], cohort: Cohort, *sources: object) -> None:
    """Before the slow work: nothing that is read may be written over."""
    files = [path for case in cohort.cases for path in (case.image, case.mask)]
    spare_inputs(outputs, [*sources, *files])


def check_table(out: str | Path | None, cohort: Cohort, *sources: object) -> None:
    if out is None:
        return
    check_table_name(out)
    check_outputs([Path(out)], cohort, *sources)


def facts_table(results: Sequence[Result]) -> pd.DataFrame:
    """A column for each fact that any row has."""
    return pd.DataFrame([result.facts for result in results]).dropna(axis=1, how="all")


def joined(
    table: pd.DataFrame, parts: Sequence[pd.DataFrame], results: Sequence[Result]
) -> pd.DataFrame:
    """The cohort's columns, the new ones, then `warnings` and `error`.

    A cohort column that has the name of a new one is kept as `input_<name>`.
    """
    table = table.reset_index(drop=True)
    earlier = table["warnings"].fillna("") if "warnings" in table else [""] * len(table)
    notes = pd.DataFrame(
        {
            "warnings": [
                " ".join([str(old), *(w for w in result.warnings if w not in str(old))]).strip()
                or None
                for old, result in zip(earlier, results, strict=True)
            ],
            "error": [result.error for result in results],
        },
        dtype="str",
    )
    table = table.drop(columns=notes.columns, errors="ignore")
    taken = {name for part in parts for name in part.columns}
    for name in [name for name in table.columns if name in taken]:
        kept = f"input_{name}"
        while kept in table:
            kept = f"input_{kept}"
        table = table.rename(columns={name: kept})
    return pd.concat([table, *parts, notes], axis=1)
