"""The cohort table: who is in each class, and whether the classes differ in it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import pandas as pd

from spicula.core.geometry import Array
from spicula.studies.cells import three_digits, words
from spicula.studies.dataset import Dataset
from spicula.studies.sections import groups

USUAL = (
    *("age", "sex", "smoked", "smoking", "smoking_status", "pack_years", "family_history"),
    *("emphysema", "lobe", "nodule_type", *groups.ACQUISITION),
)


def cohort_table(data: Dataset, named: Sequence[str]) -> pd.DataFrame:
    """A part for the training and one for the test rows, where there is a locked test set."""
    columns = {name: data.table[name] for name in groups.covariates(data.table, USUAL, named)}
    if data.diameter_mm is not None:
        columns = {"diameter (mm)": pd.Series(data.diameter_mm)} | columns
    parts = (
        {"training": data.training, "test": data.tested} if data.locked else {"all": data.tested}
    )
    return pd.DataFrame(
        {"part": part, **row}
        for part, rows in parts.items()
        for row in [*_head_counts(data, rows), *against_class(data, columns, rows, exact=True)]
    )


def against_class(
    data: Dataset, columns: Mapping[str, pd.Series], rows: Array, *, exact: bool
) -> Iterator[dict[str, object]]:
    """Describes every nodule in `rows`, but tests one of each patient."""
    sides = {"negative": rows & ~data.y, "positive": rows & data.y}
    single = np.isin(np.arange(len(rows)), data.one_per_patient(rows))
    for name, column in columns.items():
        if (numbers := groups.measure(column)) is not None:
            test, p = groups.means_differ(numbers[side & single] for side in sides.values())
            cells = {key: _mean_and_sd(numbers[side]) for key, side in sides.items()}
            yield {"variable": name, "level": "mean ± SD", **cells, "test": test, "p": p}
            yield from _shares(name, {"unknown": np.isnan(numbers)}, sides)
            continue
        levels = groups.levels(column)
        counts = [[(m & side & single).sum() for side in sides.values()] for m in levels.values()]
        test, p = groups.counts_differ(np.reshape(counts, (-1, 2)), exact=exact)
        described = [
            *_shares(name, levels, sides),
            *_shares(name, {"unknown": words(column) == ""}, sides),
        ]
        yield described[0] | {"test": test, "p": p}
        yield from described[1:]


def _shares(
    name: str, levels: Mapping[str, Array], sides: Mapping[str, Array]
) -> Iterator[dict[str, object]]:
    for level, members in levels.items():
        if any(members[side].any() for side in sides.values()):
            cells = {
                key: f"{members[side].sum()} ({members[side].mean():.0%})"
                for key, side in sides.items()
            }
            yield {"variable": name, "level": level, **cells}


def _head_counts(data: Dataset, rows: Array) -> Iterator[dict[str, object]]:
    for name, units in (("nodules", np.arange(len(rows))), ("patients", data.patients)):
        negative, positive = (len(np.unique(units[rows & side])) for side in (~data.y, data.y))
        yield {"variable": name, "level": "", "negative": str(negative), "positive": str(positive)}


def _mean_and_sd(numbers: Array) -> str:
    known = numbers[~np.isnan(numbers)]
    if len(known) < 2:
        return ""
    return " ± ".join(map(three_digits, (known.mean(), known.std(ddof=1))))
