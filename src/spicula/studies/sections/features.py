"""Which features a recipe chose, how often, and what each and their number are worth."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd

from spicula.core.geometry import Array
from spicula.studies.auc import auc, auc_interval
from spicula.studies.dataset import Dataset
from spicula.studies.feature_learner import FeatureLearner
from spicula.studies.preparation import NothingToLearn, too_empty
from spicula.studies.recipe import Selection
from spicula.studies.sections.groups import spearman
from spicula.studies.selectors import RANKERS
from spicula.studies.splits import cross_validation
from spicula.studies.validation import Validated

LEADING = 12
COUNTS = (1, 2, 3, 4, 6, 8, 12, 24, 35, 50)
MAX_LISTED = 24


def ranking(learner: FeatureLearner, count: int) -> FeatureLearner:
    """The learner with this count, and with the t test if its recipe ranks no features."""
    select = learner.recipe.select
    method = select.method if select.method in RANKERS else "t_test"
    select = Selection(method=method, count=[count], max_correlation=select.max_correlation)
    return replace(learner, recipe=learner.recipe.model_copy(update={"select": select}))


def leading_features(
    learner: FeatureLearner, inputs: Array, data: Dataset, rows: Array, seed: int
) -> Array:
    """Column numbers of the best features, going by these rows alone."""
    select = learner.recipe.select
    count = min(max(select.count), LEADING) if select.method in RANKERS else LEADING
    return _best(ranking(learner, count), inputs[rows], data.y[rows], data.patients[rows], seed)


def _best(ranker: FeatureLearner, inputs: Array, y: Array, patients: Array, seed: int) -> Array:
    preparation, _ = ranker.prepare(inputs, y, patients, seed)
    return preparation.used[preparation.forced :]


def features_table(
    learner: FeatureLearner, run: Validated, data: Dataset, seed: int
) -> pd.DataFrame:
    """The saved model's features and those often selected, each with its own AUC."""
    inputs, names = run.task.inputs, list(learner.columns.names)
    shares: dict[str, float] = {}
    if learner.recipe.select.method in RANKERS and run.final:
        chosen = list(run.final.scorer.selected)
        selections = run.final.inner_selections if data.locked else [f.selected for f in run.folds]
        times = Counter(name for selection in selections for name in selection)
        listed = list(dict.fromkeys([*chosen, *dict(times.most_common())]))[:MAX_LISTED]
        shares = {name: times[name] / len(selections) for name in listed}
    else:
        leading = leading_features(learner, inputs, data, data.training, seed)
        chosen = listed = [names[column] for column in leading]
    found = []
    for name in listed:
        values = inputs[:, names.index(name)]
        training, tested = (rows & ~np.isnan(values) for rows in (data.training, data.tested))
        rises = not auc(data.y[training], values[training]) < 0.5
        with_size = (
            np.nan
            if data.diameter_mm is None
            else spearman(values[training], data.diameter_mm[training])[0]
        )
        values = values if rises else -values
        row = {"feature": name, "in_model": name in chosen, "selected": shares.get(name, np.nan)}
        row["higher_in"] = data.positive if rises else data.negative
        row["size_correlation"] = with_size
        parts = {"auc": training} | ({"test_auc": tested} if data.locked else {})
        for key, rows in parts.items():
            row |= auc_interval(data.y[rows], values[rows], data.patients[rows]).named(key)
        found.append(row)
    return pd.DataFrame(found)


def counts_table(learner: FeatureLearner, run: Validated, data: Dataset, seed: int) -> pd.DataFrame:
    """AUC against the number of features, by cross-validation of the training rows.

    It uses the recipe's first classifier, and ranks the features anew in each fold.
    """
    first = learner.candidates[0].classifier
    tuned = next(each for each in run.folds[0].candidates if each.classifier == first)
    rows = data.training
    inputs, y, patients = run.task.inputs[rows], data.y[rows], data.patients[rows]
    available = len(_best(ranking(learner, COUNTS[-1]), inputs, y, patients, seed))
    counts = sorted({int(min(count, available)) for count in COUNTS} - {0})
    if not counts:
        return pd.DataFrame()
    candidates = [replace(tuned, count=count) for count in counts]
    ranker, aucs = ranking(learner, counts[-1]), []
    for split in cross_validation(y, patients, run.task.inner_folds, 1, seed):
        train, test = split.train, split.test
        try:
            scorers = ranker.train(inputs[train], y[train], patients[train], candidates, seed)
        except NothingToLearn:
            continue
        held_out = inputs[test]
        aucs.append([auc(y[test], scorer.margin(held_out)) for scorer in scorers])
    folds = pd.DataFrame(aucs, columns=range(len(counts)), dtype=float)
    spread = {"auc": folds.mean(), "auc_least": folds.min(), "auc_greatest": folds.max()}
    return pd.DataFrame({"features": counts, "classifier": first, **spread})


def dropped_table(learner: FeatureLearner, inputs: Array, data: Dataset) -> pd.DataFrame:
    """The columns that are too often empty, and how often in each class."""
    inputs, y = inputs[data.training], data.y[data.training]
    dropped = too_empty(inputs, learner.columns)
    gaps = np.isnan(inputs[:, dropped])
    return pd.DataFrame(
        {
            "column": np.array(learner.columns.names)[dropped],
            "empty_negative": gaps[~y].mean(axis=0),
            "empty_positive": gaps[y].mean(axis=0),
        }
    )
