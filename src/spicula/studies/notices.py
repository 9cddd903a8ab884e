"""What a reader of the result must be told before believing it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from spicula.studies.combat import MIN_SITE_ROWS
from spicula.studies.dataset import Dataset
from spicula.studies.feature_learner import FeatureScorer
from spicula.studies.preparation import MAX_GAP_SHARE
from spicula.studies.results import RecipeResult


def on_rows(data: Dataset) -> Iterator[str]:
    if data.failed:
        yield f"{data.failed} labelled rows have an error and are left out."
    if data.merged:
        yield (
            f"{data.merged} patients have the same image as another, or a nodule with the very "
            "same features. Each counts as that other patient, so that none is on both sides."
        )


def on_size(data: Dataset, models: pd.DataFrame) -> Iterator[str]:
    if data.diameter_mm is None:
        yield (
            "Size is unknown, so nothing shows that the model beats it. Add a volume_mm3 or "
            "diameter_mm column, or the shape features."
        )
    elif not (first := models.iloc[0])["less_size_low"] > 0:
        verdict = "does worse than" if first["less_size_high"] < 0 else "has not been shown to beat"
        yield (
            f"'{first['name']}' {verdict} size alone: its AUC differs by "
            f"{first['less_size']:+.3f} ({first['less_size_low']:+.3f} to "
            f"{first['less_size_high']:+.3f})."
        )


def on_acquisition(acquisition: pd.DataFrame) -> Iterator[str]:
    for fact in acquisition.itertuples():
        if fact.predicts:
            yield (
                f"{fact.variable} alone predicts the label, with AUC {fact.auc:.2f} "
                f"({fact.auc_low:.2f} to {fact.auc_high:.2f}). A model may have learned the "
                "acquisition rather than the nodule: see the AUC within its subgroups."
            )


def on_recipes(data: Dataset, results: Sequence[RecipeResult]) -> Iterator[str]:
    outer = {"folds", "repeats", "leave_out"}
    first = results[0].recipe
    for result in results:
        name, validation = result.recipe.name, result.recipe.validation
        differs = any(getattr(validation, key) != getattr(first.validation, key) for key in outer)
        if differs and outer & validation.model_fields_set and not data.locked:
            yield f"'{name}' was validated on the splits of '{first.name}', not as its recipe says."
        if dropped := len(result.tables.get("dropped", ())):
            yield f"'{name}' dropped {dropped:,} columns, empty in over 1% of training rows."
        if result.run.final and isinstance(scorer := result.run.final.scorer, FeatureScorer):
            yield from _on_covariates(data, result, scorer)
            yield from _on_test_rows(data, result, scorer)


def _on_covariates(data: Dataset, result: RecipeResult, scorer: FeatureScorer) -> Iterator[str]:
    told = {}
    for place in np.flatnonzero(scorer.columns.clinical).tolist():
        values = result.run.task.inputs[:, place]
        column, _, level = scorer.columns.names[place].partition("=")
        if gaps := np.isnan(values).sum():
            told[column] = f"{column} is empty in {gaps} rows; '{result.recipe.name}' imputes it."
        if level and not (values[data.training] == 1).any():
            told[column + level] = (
                f"{column} is '{level}' in {(values == 1).sum()} test rows and no training row. "
                "Check that both sets spell it alike."
            )
    yield from told.values()


def _on_test_rows(data: Dataset, result: RecipeResult, scorer: FeatureScorer) -> Iterator[str]:
    inputs, recipe, used = result.run.task.inputs, result.recipe, scorer.preparation.used
    used = used[~scorer.columns.findings[used]]
    empty = np.isnan(inputs[data.tested][:, used])
    if data.locked and (gaps := empty.any(axis=1)).mean() > MAX_GAP_SHARE:
        yield (
            f"{gaps.sum()} test rows are empty in a column that '{recipe.name}' uses, such as "
            f"{scorer.columns.names[used[empty.sum(axis=0).argmax()]]}, and were scored with the "
            "training median in its place."
        )
    if recipe.combat:
        sites = np.nan_to_num(inputs[:, scorer.columns.sites])
        known = sites[data.training].sum(axis=0) >= MIN_SITE_ROWS
        unknown = (~sites[data.tested][:, known].any(axis=1)).sum()
        left_out = (data.leave_out or "").lower() == recipe.combat.lower()
        if unknown or left_out:
            yield (
                f"ComBat knows only the training rows' values of {recipe.combat}: "
                f"{'all' if left_out else unknown} tested rows were scored without harmonisation."
            )
