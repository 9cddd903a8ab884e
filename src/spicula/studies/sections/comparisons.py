"""A recipe's variants, on its own splits."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from spicula.core.geometry import Array
from spicula.studies.auc import auc, size_matched_auc
from spicula.studies.dataset import Dataset
from spicula.studies.preparation import NothingToLearn
from spicula.studies.sections.performance import beside_model
from spicula.studies.splits import Split
from spicula.studies.validation import Task, Validated


@dataclass(frozen=True)
class Variant:
    """`rows` is false where its own outlines or settings gave no features."""

    name: str
    task: Task
    rows: Array


def comparisons_table(
    data: Dataset,
    variants: Sequence[Variant],
    splits: Sequence[Split],
    main: Validated,
    run: Callable[[Task, Sequence[Split]], Validated],
) -> pd.DataFrame:
    found = [_row(data, "as in the recipe", main, main)] if variants else []
    for variant in variants:
        rows = variant.rows
        kept = [replace(s, train=s.train[rows[s.train]], test=s.test[rows[s.test]]) for s in splits]
        try:
            result = run(variant.task, [split for split in kept if len(split.test)])
        except NothingToLearn:
            found.append({"name": variant.name, "note": "no usable column"})
        else:
            found.append(_row(data, variant.name, result, main))
    return pd.DataFrame(found)


def _row(data: Dataset, name: str, result: Validated, main: Validated) -> dict[str, Any]:
    ranks = result.overall.ranks
    scored = ~np.isnan(ranks).any(axis=0)
    y, sites = data.y[data.tested][scored], data.tested_sites[scored]
    row: dict[str, Any] = {"name": name, **beside_model(data, ranks, main.overall)}
    if result is main:
        row = {key: value for key, value in row.items() if not key.startswith("less_model")}
    else:
        means = (pd.Series(run.overall.scores.mean(axis=0)) for run in (result, main))
        row["correlation"] = next(means).corr(next(means))
        pairs = zip(result.folds, main.folds, strict=False)
        shared = [
            len(set(a.selected) & set(b.selected)) / max(len(a.selected), 1) for a, b in pairs
        ]
        row["shared_features"] = float(np.mean(shared))
    if data.diameter_mm is not None:
        diameter_mm = data.diameter_mm[data.tested][scored]
        row["size_matched_auc"] = size_matched_auc(y, ranks[:, scored], diameter_mm, sites=sites)[
            0
        ].value
    for each in result.by_classifier:
        row[f"auc_of_{each.name.rpartition(': ')[2]}"] = auc(y, each.ranks[:, scored], sites)
    return row
