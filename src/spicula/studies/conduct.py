"""From a dataset and the inputs of its recipes to a finished study."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from spicula.core.errors import InputError
from spicula.features.catalogue import FEATURE_VERSION
from spicula.features.settings import Settings
from spicula.models.file import Model
from spicula.studies import notices
from spicula.studies.auc import auc_interval
from spicula.studies.cells import as_numbers
from spicula.studies.dataset import Dataset
from spicula.studies.feature_learner import FeatureLearner
from spicula.studies.recipe import Recipe
from spicula.studies.results import RecipeResult, Study
from spicula.studies.saving import to_model
from spicula.studies.sections import comparators, controls, features, groups
from spicula.studies.sections.clustering import cluster
from spicula.studies.sections.cohort import cohort_table
from spicula.studies.sections.comparisons import Variant, comparisons_table
from spicula.studies.sections.performance import models_table
from spicula.studies.sections.subgroups import acquisition_table, subgroups_table
from spicula.studies.splits import Split
from spicula.studies.validation import Predictions, Task, Validated, validate
from spicula.studies.wording import describe_candidate, describe_validation


@dataclass(frozen=True)
class Plan:
    """A recipe with its inputs at hand."""

    recipe: Recipe
    settings: Settings
    task: Task
    variants: Sequence[Variant] = ()


def conduct(
    data: Dataset,
    plans: Sequence[Plan],
    splits: Sequence[Split],
    *,
    readers: pd.DataFrame,
    rows: pd.DataFrame,
    notes: Sequence[str],
    provenance: Mapping[str, Any],
    seed: int,
    jobs: int | None,
    advance: Callable[[], None],
) -> Study:
    """`advance` is called after each training part. `notes` join the notices."""
    recipes = [plan.recipe for plan in plans]
    sites = groups.covariates(
        data.table, (), [n for r in recipes for n in (r.validation.leave_out, r.combat) if n]
    )
    named = {
        key: groups.covariates(data.table, (), [n for r in recipes for n in getattr(r.report, key)])
        for key in ("subgroups", "cohort", "features_against")
    }

    def run(task: Task, parts: Sequence[Split], final: bool = False) -> Validated:
        return validate(task, data, parts, seed, final=final, jobs=jobs, advance=advance)

    card = partial(_model, data, recipes[0], provenance.get("feature_version", FEATURE_VERSION))
    results = []
    for plan in plans:
        try:
            main = run(plan.task, splits, final=True)
        except InputError as error:
            raise InputError(f"Recipe '{plan.recipe.name}': {error}") from None
        compared = comparisons_table(data, plan.variants, splits, main, run)
        results.append(_result(data, plan, main, card(plan, main), compared, seed))

    first, size = results[0].run.overall, comparators.size_alone(data, splits)
    formulas, faults = comparators.clinical_risks(data)
    scores = comparators.reader_scores(data, readers)
    tables = {
        "comparators": comparators.comparators_table(data, formulas, scores, first),
        "subgroups": subgroups_table(data, [*sites, *named["subgroups"]], first, size),
        "acquisition": acquisition_table(data, sites, seed),
        "cohort": cohort_table(
            data, [*named["cohort"], *(n for r in recipes for n in r.covariates)]
        ),
        **_controls(data, results, named["features_against"]),
    }
    models = models_table(data, [result.run for result in results], size)
    told = [
        *notices.on_size(data, models),
        *notices.on_acquisition(tables["acquisition"]),
        *notices.on_rows(data),
        *notices.on_recipes(data, results),
        *faults,
        *notes,
    ]
    if not provenance and any(result.model.card.features for result in results):
        told.append(
            "The table does not say how it was extracted. The saved model takes its features to "
            "be this release's, with the default settings."
        )
    others = formulas | {f"reader {name}": own for name, own in scores.items()}
    return Study(
        models,
        _predictions(data, splits, [result.run.overall for result in results]),
        {name: table for name, table in tables.items() if not table.empty},
        results,
        told,
        rows,
        data,
        size,
        others,
        provenance,
        seed,
    )


def _result(
    data: Dataset, plan: Plan, run: Validated, model: Model, compared: pd.DataFrame, seed: int
) -> RecipeResult:
    tables, clustering = {"comparisons": compared}, None
    if isinstance(learner := plan.task.learner, FeatureLearner):
        tables["features"] = features.features_table(learner, run, data, seed)
        tables["counts"] = features.counts_table(learner, run, data, seed)
        tables["dropped"] = features.dropped_table(learner, plan.task.inputs, data)
        if plan.recipe.report.clustering and (
            clustering := cluster(learner, plan.task.inputs, data, seed)
        ):
            tables["clusters"] = clustering.table
    filled = {name: table for name, table in tables.items() if not table.empty}
    return RecipeResult(plan.recipe, plan.settings, run, model, filled, clustering)


def _controls(
    data: Dataset, results: Sequence[RecipeResult], covariates: Sequence[str]
) -> dict[str, pd.DataFrame]:
    tables = {}
    if any(result.recipe.report.chest for result in results):
        tables["location"] = controls.location_table(data)
        tables["opposite_lung"] = controls.opposite_table(data)
        covariates = [*covariates, *controls.chest_measures(data)]
    listed = next((r.tables["features"] for r in results if "features" in r.tables), None)
    if listed is not None:
        chosen = [name for name in listed["feature"][listed["in_model"]] if name in data.table]
        tables["features_against"] = controls.features_against_table(data, chosen, covariates)
    return tables


def _model(data: Dataset, first: Recipe, feature_version: int, plan: Plan, run: Validated) -> Model:
    assert run.final is not None
    y, table = data.y[data.training], data.table[data.training]
    ranges = {}
    if data.diameter_mm is not None and "sphere" in data.size_meaning:
        ranges["diameter_mm"] = data.diameter_mm[data.training]
    for column in table.columns.intersection(["slice_thickness_mm", "slice_thickness"]):
        if (numbers := as_numbers(table[column])) is not None:
            ranges["slice_thickness_mm"] = np.r_[ranges.get("slice_thickness_mm", []), numbers]
    tested = auc_interval(
        data.y[data.tested], run.overall.ranks, data.patients[data.tested], data.tested_sites
    )
    return to_model(
        run.final,
        plan.task.inputs[data.training],
        name=plan.recipe.name,
        feature_version=feature_version,
        score_meaning=(
            f"Probability of the label '{data.positive}' rather than '{data.negative}', in a "
            f"cohort like the {len(y)} training nodules, of which {y.mean():.0%} had it."
        ),
        positive_class=data.positive,
        settings=plan.settings.model_dump(),
        ranges={
            name: (float(np.nanmin(values)), float(np.nanmax(values)))
            for name, values in ranges.items()
            if np.isfinite(values).any()
        },
        training={
            "nodules": len(y),
            "positives": int(y.sum()),
            "patients": len(np.unique(data.patients[data.training])),
            "classifier": describe_candidate(run.final.candidate),
            "validation": describe_validation(data, first.validation),
            **tested.named("auc"),
        },
    )


def _predictions(
    data: Dataset, splits: Sequence[Split], models: Sequence[Predictions]
) -> pd.DataFrame:
    """`score` is the first recipe's; under repeats, the mean of `score_1`, `score_2` and so on."""
    table = data.table[data.tested]
    columns = {name: table[name].to_numpy() for name in ("id", "patient", "label") if name in table}
    columns["positive"] = data.y[data.tested].astype(int)
    if data.diameter_mm is not None:
        columns["diameter_mm"] = data.diameter_mm[data.tested]
    first = models[0]
    columns |= {"score": first.scores.mean(axis=0), "called_positive": first.called.mean(axis=0)}
    if not data.locked:
        folds = np.zeros(first.scores.shape, int)
        for split in splits:
            folds[split.repeat, split.test] = split.fold + 1
        for repeat, (fold, scores) in enumerate(zip(folds, first.scores, strict=True), 1):
            columns |= {f"fold_{repeat}": fold, f"score_{repeat}": scores}
    columns |= {f"score_of_{model.name}": model.scores.mean(axis=0) for model in models[1:]}
    return pd.DataFrame(columns)
