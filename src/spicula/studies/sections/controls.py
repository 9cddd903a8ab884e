"""Whether a difference between the classes may lie in the place or the patient, not the nodule."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import stats

from spicula.core.geometry import Array
from spicula.studies.columns import input_matrix
from spicula.studies.dataset import Dataset
from spicula.studies.sections import groups
from spicula.studies.sections.cohort import against_class

OPPOSITE = "chest.opposite_"


def chest_measures(data: Dataset) -> list[str]:
    """The columns of location and emphysema that are not empty throughout, as they are on crops."""
    return [
        column
        for column in data.table.columns
        if column.startswith("chest.")
        and not column.startswith(OPPOSITE)
        and data.table[column].notna().any()
    ]


def location_table(data: Dataset) -> pd.DataFrame:
    columns = {name: _yes_or_no(data.table[name]) for name in chest_measures(data)}
    everyone = np.ones(len(data.y), bool)
    return groups.with_q(pd.DataFrame(against_class(data, columns, everyone, exact=False)))


def opposite_table(data: Dataset) -> pd.DataFrame:
    """Each vessel feature at the nodule against the mirrored place, and both between classes."""
    rows = data.one_per_patient(np.ones(len(data.y), bool))
    y, found = data.y[rows], []
    for opposite in (column for column in data.table.columns if column.startswith(OPPOSITE)):
        if (own := f"vessels.{opposite.removeprefix(OPPOSITE)}") not in data.table:
            continue
        near, far = input_matrix(data.table, [own, opposite])[rows].T
        if np.isnan(far).all():
            continue
        for name, side in ((data.negative, ~y), (data.positive, y)):
            both = side & ~np.isnan(near - far)
            differs = both.sum() > 2 and np.ptp((near - far)[both]) > 0
            p = stats.ttest_rel(near[both], far[both]).pvalue if differs else np.nan
            found.append(_row(own, f"{name}: nodule, opposite lung", near[both], far[both], p))
        for place, values in (("nodule", near), ("opposite lung", far)):
            _, p = groups.means_differ([values[~y], values[y]])
            title = f"{place}: {data.negative}, {data.positive}"
            found.append(_row(own, title, values[~y], values[y], p))
    return groups.with_q(pd.DataFrame(found))


def features_against_table(
    data: Dataset, features: Sequence[str], covariates: Sequence[str]
) -> pd.DataFrame:
    """Each feature against each covariate within each class, which would else confound them.

    A vessel feature is also tested in the opposite lung, where the nodule cannot be the cause.
    """
    twins = [OPPOSITE + name.removeprefix("vessels.") for name in features]
    features = [*features, *(twin for twin in twins if twin in data.table)]
    matrix, found = input_matrix(data.table, features), []
    for covariate in covariates:
        numbers, levels = (
            groups.measure(data.table[covariate]),
            groups.levels(data.table[covariate]),
        )
        for name, side in ((data.negative, ~data.y), (data.positive, data.y)):
            rows = data.one_per_patient(side)
            for feature, values in zip(features, matrix[rows].T, strict=True):
                if numbers is None:
                    test, p = groups.means_differ(values[m[rows]] for m in levels.values())
                else:
                    test, p = "Spearman", groups.spearman(values, numbers[rows])[1]
                row = {"feature": feature, "covariate": covariate, "within": name}
                found += [] if np.isnan(p) else [row | {"test": test, "p": p}]
    return groups.with_q(pd.DataFrame(found))


def _yes_or_no(column: pd.Series) -> pd.Series:
    return column.map({0: "no", 1: "yes"}) if column.dropna().isin([0, 1]).all() else column


def _row(feature: str, compared: str, first: Array, second: Array, p: float) -> dict[str, object]:
    means = {"first_mean": pd.Series(first).mean(), "second_mean": pd.Series(second).mean()}
    return {"feature": feature, "compared": compared, **means, "p": float(p)}
