"""The candidates for the model, compared by cross-validation within the training folds."""

from __future__ import annotations

import re
from collections.abc import Callable
from itertools import combinations

import numpy as np
from sklearn.ensemble import ExtraTreesRegressor

from spicula.core.geometry import Array
from training.model.data import CLICK, Data
from training.model.kernel import GROUPS, Kernel, picked, shares
from training.model.members import NAMES


def out_of_fold(data: Data, predict: Callable[[Array, Array], Array]) -> Array:
    """`predict` takes the training rows and the rows to predict, both boolean."""
    folds = data.table["fold"].to_numpy()
    parts = [predict(folds != fold, folds == fold) for fold in np.unique(folds)]
    return np.concatenate(parts)[np.argsort(np.argsort(folds, kind="stable"))]


def learners(data: Data, columns: list[str], members: Array) -> dict[str, Array]:
    """Predicted malignancy by each kind of learner, and by the mean of each set of them."""
    rating = data.targets[:, 0]
    features = np.nan_to_num(picked(data.features[:, CLICK], columns))
    forest = ExtraTreesRegressor(200, max_features=0.15, min_samples_leaf=3, random_state=0)
    single = dict(zip(NAMES, members[..., 0].T, strict=True))
    single["extra trees"] = out_of_fold(
        data, lambda a, b: forest.fit(features[a], rating[a]).predict(features[b])
    )
    sets = [names for size in range(len(single)) for names in combinations(single, size + 1)]
    found = {" + ".join(names): np.mean([single[n] for n in names], axis=0) for names in sets}
    classes = np.where(data.labelled, 2 + 2.0 * data.malignant, np.nan)
    return found | {"radiomics, taught the labels alone": _radiomics(data, columns, classes)}


def families(data: Data, columns: list[str]) -> dict[str, list[Array]]:
    """Predicted malignancy from each group of features alone, and without it."""
    return {
        group: [
            _radiomics(
                data,
                [c for c in columns if bool(re.match(pattern, c)) == alone],
                data.targets[:, 0],
            )
            for alone in (True, False)
        ]
        for group, pattern in GROUPS.items()
    }


def _radiomics(data: Data, columns: list[str], target: Array) -> Array:
    features, say = picked(data.features, columns), shares(columns)
    return out_of_fold(
        data, lambda a, b: Kernel(features[a], target[a, None], say).predict(features[b, CLICK])
    )[:, 0]
