"""How well each model does, and how it differs from another on the same nodules."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from spicula.core.geometry import Array
from spicula.studies.auc import auc_difference, auc_interval, size_matched_auc
from spicula.studies.calibration import brier, calibration_slope
from spicula.studies.dataset import Dataset
from spicula.studies.decisions import operating_point
from spicula.studies.estimate import Estimate
from spicula.studies.validation import Predictions, Validated


def models_table(
    data: Dataset, runs: Sequence[Validated], size: Predictions | None
) -> pd.DataFrame:
    """Each recipe, then size alone, then each classifier of the recipes that have several."""
    y, patients = data.y[data.tested], data.patients[data.tested]
    sites = data.tested_sites
    entries = [("recipe", run.overall) for run in runs] + ([("size", size)] if size else [])
    entries += [("classifier", each) for run in runs for each in run.by_classifier]
    first, rows = runs[0].overall, []
    for kind, model in entries:
        row: dict[str, Any] = {"name": model.name, "kind": kind}
        row |= auc_interval(y, model.ranks, patients, sites).named("auc")
        for name, other in (("less_size", size), ("less_first", first)):
            if other and other is not model:
                row |= _with_p(name, auc_difference(y, model.ranks, other.ranks, patients, sites))
        if data.diameter_mm is not None:
            matched, pairs = size_matched_auc(
                y, model.ranks, data.diameter_mm[data.tested], patients, sites
            )
            row |= matched.named("size_matched_auc") | {"size_matched_pairs": pairs}
        row |= operating_point(y, model.called, patients)
        row |= brier(y, model.scores, patients).named("brier")
        rows.append(row | calibration_slope(y, model.scores, patients).named("calibration_slope"))
    return pd.DataFrame(rows)


def beside_model(data: Dataset, ranks: Array, model: Predictions) -> dict[str, float]:
    """A comparator and the model, both on the tested rows for which the comparator is not NaN."""
    rows = ~np.isnan(ranks).any(axis=0)
    y, patients = data.y[data.tested][rows], data.patients[data.tested][rows]
    units = patients, data.tested_sites[rows]
    return {
        "nodules": int(rows.sum()),
        **auc_interval(y, ranks[:, rows], *units).named("auc"),
        **auc_interval(y, model.ranks[:, rows], *units).named("model_auc"),
        **_with_p("less_model", auc_difference(y, ranks[:, rows], model.ranks[:, rows], *units)),
    }


def _with_p(name: str, difference: Estimate) -> dict[str, float]:
    return difference.named(name) | {f"{name}_p": difference.p}
