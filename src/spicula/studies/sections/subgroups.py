"""The model's AUC within groups of nodules, and acquisition facts that predict the class."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import pandas as pd

from spicula.core.geometry import Array
from spicula.studies.auc import auc, auc_interval
from spicula.studies.cells import as_numbers, words
from spicula.studies.dataset import Dataset
from spicula.studies.sections import groups
from spicula.studies.splits import cross_validation
from spicula.studies.validation import Predictions

# An AUC from fewer patients of a class than this says nothing.
MIN_CLASS_PATIENTS = 3
# Several facts are tried, so a notice takes p < 0.01, as in the vessel paper.
Z99 = 2.576


def subgroups_table(
    data: Dataset, named: Sequence[str], model: Predictions, size: Predictions | None
) -> pd.DataFrame:
    table = data.table[data.tested]
    y, patients = data.y[data.tested], data.patients[data.tested]
    usual = (*groups.ACQUISITION, "nodule_type")
    columns = {name: table[name] for name in groups.covariates(data.table, usual, named)}
    if data.diameter_mm is not None:
        columns = {"diameter (mm)": pd.Series(data.diameter_mm[data.tested])} | columns
    found = []
    for name, column in columns.items():
        for level, rows in groups.levels(column).items():
            row: dict[str, object] = {"variable": name, "level": level}
            row |= {"negative": (rows & ~y).sum(), "positive": (rows & y).sum()}
            if min(len(set(patients[rows & side])) for side in (y, ~y)) >= MIN_CLASS_PATIENTS:
                sites = data.tested_sites[rows]
                row |= auc_interval(y[rows], model.ranks[:, rows], patients[rows], sites).named(
                    "auc"
                )
                row |= {"size_auc": auc(y[rows], size.ranks[:, rows], sites)} if size else {}
            found.append(row)
    return pd.DataFrame(found)


def acquisition_table(data: Dataset, named: Sequence[str], seed: int) -> pd.DataFrame:
    """The AUC of each acquisition fact alone. It `predicts` if that is clearly above 0.5."""
    found = []
    for name in groups.covariates(data.table, groups.ACQUISITION, named):
        known = words(data.table[name]) != ""
        y, patients, column = data.y[known], data.patients[known], data.table[name][known]
        if min(len(set(patients[side])) for side in (y, ~y)) < MIN_CLASS_PATIENTS:
            continue
        levels, codes = np.unique(words(column), return_inverse=True)
        measure = name not in named and name.lower() != "site"
        numbers = as_numbers(column) if measure else None
        numbers = codes if len(levels) == 2 else numbers
        if numbers is not None:
            scores = numbers if auc(y, numbers) >= 0.5 else -numbers
        else:
            scores = _class_share_elsewhere(codes, y, patients, seed)
        alone = auc_interval(y, scores, patients)
        predicts = alone.low > 0.5 and alone.value - 0.5 > Z99 * alone.error
        found.append({"variable": name, **alone.named("auc"), "predicts": predicts})
    return pd.DataFrame(found)


def _class_share_elsewhere(codes: Array, y: Array, patients: Array, seed: int) -> Array:
    """How far each row's category leans to the positive class among other patients.

    Counted on the rows themselves, a fact with many categories would always seem to predict.
    """
    scores = np.zeros(len(y))
    for split in cross_validation(y, patients, 5, 1, seed):
        known, size = codes[split.train], codes.max() + 1
        excess = np.bincount(known, y[split.train] - y[split.train].mean(), size)
        scores[split.test] = (excess / (np.bincount(known, minlength=size) + 2))[codes[split.test]]
    return scores
