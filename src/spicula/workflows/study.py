"""A table of labelled nodules to a validated model and its report."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from spicula.core.errors import InputError
from spicula.core.files import spare_inputs
from spicula.core.geometry import Array
from spicula.io.tables import read_table
from spicula.reports.study.files import MAIN_FILES, write_study
from spicula.studies.columns import Columns, family_of, input_columns, input_matrix
from spicula.studies.conduct import Plan, conduct
from spicula.studies.dataset import Dataset
from spicula.studies.feature_learner import FeatureLearner
from spicula.studies.labels import parse_labels
from spicula.studies.recipe import Recipe, load_recipe
from spicula.studies.results import Study
from spicula.studies.sections.comparisons import Variant
from spicula.studies.splits import Split
from spicula.studies.stable import StabilityFilter
from spicula.studies.validation import Task
from spicula.workflows.progress import progress_bar
from spicula.workflows.study_features import FeatureTables
from spicula.workflows.study_sources import Source, read_sources

MAX_SEED = 2**32 - 1


def study(
    table: Source,
    *,
    recipe: str | Path | Sequence[str | Path] = "default",
    out: str | Path | None = None,
    test: Source | None = None,
    join: Source | Sequence[Source] = (),
    readers: Source | Sequence[Source] = (),
    positive: str | None = None,
    one_row_per_patient: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Study:
    """Validate recipes on a cohort or feature table, by patient, and write the report into `out`.

    `test` is a locked test set; without it or a `split` column, the study cross-validates.
    `join` adds other tools' features or covariates. `readers` has `id`, `reader` and `score`.
    """
    if not 0 <= seed <= MAX_SEED or (jobs is not None and jobs < 1):
        raise InputError(f"The seed must be from 0 to {MAX_SEED}, and the number of jobs above 0.")
    recipes, joins, scores = _recipes(_listed(recipe)), _listed(join), _listed(readers)
    if out is not None:
        spare_inputs([Path(out) / name for name in MAIN_FILES], [table, test, *joins, *scores])
        if Path(out).is_file():
            raise InputError(f"{out} is a file. Give a folder to write the study into.")
    sources = read_sources(table, test, joins, scores)
    labels = parse_labels(sources.table["label"], positive)

    def dataset(rows: pd.DataFrame, usable: Array) -> tuple[Dataset, list[Split]]:
        data = Dataset.of(
            rows,
            labels,
            usable,
            one_row_per_patient=one_row_per_patient,
            leave_out=recipes[0].validation.leave_out,
        )
        inner = max(each.validation.inner_folds for each in recipes)
        return data, data.splits(
            recipes[0].validation.model_copy(update={"inner_folds": inner}), seed
        )

    # Refuse a faulty design before the extraction, unless that may yet find its patients or sites.
    if (
        "patient" in sources.table
        and "error" not in sources.table
        and not recipes[0].validation.leave_out
    ):
        dataset(sources.table, labels.labelled)
    tables = FeatureTables(sources, labels.labelled, jobs, scheduler)
    tables.gather(recipes)
    errors = (
        pd.concat([tables.table(each)["error"] for each in recipes], axis=1)
        .bfill(axis=1)
        .iloc[:, 0]
    )
    kept = labels.labelled & errors.isna().to_numpy()
    data, splits = dataset(tables.table(recipes[0]), kept)
    plans = [_Planner(tables, data, kept).plan(each) for each in recipes]
    inputs = {name for plan in plans for name in _input_names(plan)}
    steps = sum((1 + len(plan.variants)) * len(splits) + (not data.locked) for plan in plans)
    with progress_bar("Validating", steps) as advance:
        result = conduct(
            data,
            plans,
            splits,
            readers=sources.readers,
            rows=pd.DataFrame({"id": sources.table["id"], "error": errors})[labels.labelled],
            notes=[note for each in sources.joins for note in each.notices(inputs)],
            provenance=tables.provenance,
            seed=seed,
            jobs=jobs,
            advance=advance,
        )
    if out is not None:
        write_study(result, Path(out))
    return result


def _listed(value: object) -> list:
    return list(value) if isinstance(value, list | tuple) else [value]


def _recipes(sources: Sequence[str | Path]) -> list[Recipe]:
    recipes = [load_recipe(source) for source in sources or ["default"]]
    names = Counter(["size", *(recipe.name.casefold() for recipe in recipes)])
    if (commonest := names.most_common(1)[0])[1] > 1:
        raise InputError(
            f"Two models would be called '{commonest[0]}'. Give each recipe once, and a `name` of "
            "its own."
        )
    for recipe in recipes:
        if recipe.network is not None:
            from spicula.workflows.networks import check_network

            check_network(recipe.network)
    return recipes


def _input_names(plan: Plan) -> list[str]:
    """With a category's inputs, `column=level`, as their column."""
    learners = [task.learner for task in (plan.task, *(each.task for each in plan.variants))]
    names = [n for each in learners if isinstance(each, FeatureLearner) for n in each.columns.names]
    return [name.partition("=")[0] for name in names]


@dataclass(frozen=True)
class _Planner:
    """`kept` marks the dataset's rows among those of the tables."""

    tables: FeatureTables
    data: Dataset
    kept: Array

    def plan(self, recipe: Recipe) -> Plan:
        settings = self.tables.settings(recipe)
        if recipe.network is not None:
            return Plan(recipe, settings, self._network(recipe, recipe.network))
        variants = []
        for each in recipe.compare:
            variant = recipe.changed_by(each)
            errors = [
                self._rows(variant, o)["error"]
                for o in (each.outlines, each.test_outlines or each.outlines)
            ]
            task = self._features(variant, each.outlines, each.test_outlines)
            variants.append(Variant(each.name, task, np.all(pd.isna(errors), axis=0)))
        return Plan(recipe, settings, self._features(recipe), variants)

    def _rows(self, recipe: Recipe, outlines: str | None) -> pd.DataFrame:
        return self.tables.table(recipe, outlines)[self.kept]

    def _features(
        self, recipe: Recipe, outlines: str | None = None, test_outlines: str | None = None
    ) -> Task:
        table = self._rows(recipe, outlines)
        columns = input_columns(recipe, table, self.tables.settings(recipe))
        inputs = input_matrix(table, columns.names)
        for name, known in zip(columns.names, ~np.isnan(inputs.T), strict=True):
            if known.any() and not known[self.data.tested].any() and not family_of(name):
                raise InputError(
                    f"Recipe '{recipe.name}' uses {name.partition('=')[0]}, which is empty in "
                    "every test row. Add it to the test set, or take it out of the recipe."
                )
        return Task(
            recipe.name,
            FeatureLearner(recipe, columns, self._stability(recipe, columns)),
            inputs,
            recipe.validation.inner_folds,
            input_matrix(self._rows(recipe, test_outlines), columns.names)
            if test_outlines
            else None,
        )

    def _stability(self, recipe: Recipe, columns: Columns) -> StabilityFilter | None:
        if recipe.stable is None:
            return None
        repeats = {str(path): read_table(path) for path in recipe.stable.tables}
        if len(repeats) == 1:
            repeats["The study's table"] = self.data.table
        return StabilityFilter.of(repeats, columns, self.data, recipe.stable.min_icc)

    def _network(self, recipe: Recipe, options: dict) -> Task:
        from spicula.workflows.networks import network_learner

        cases = self.tables.cases(f"the patches of '{recipe.name}'", self.kept)
        learner, inputs = network_learner(
            options, cases, jobs=self.tables.jobs, scheduler=self.tables.scheduler
        )
        return Task(recipe.name, learner, inputs, recipe.validation.inner_folds)
