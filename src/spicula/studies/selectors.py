"""Feature selectors, as scikit-learn transformers for two classes.

Each ranks the columns, so one fit serves every smaller count: the best k are `ranking_[:k]`.
"""

from __future__ import annotations

import warnings
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectorMixin
from sklearn.linear_model import lars_path
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from spicula.core.geometry import Array


class Selector(SelectorMixin, BaseEstimator):
    """Keeps the `count` best columns. `ranking_` holds their numbers, best first."""

    def __init__(self, count: int = 10) -> None:
        self.count = count

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float, ensure_min_samples=3)
        if type_of_target(y, raise_unknown=True) != "binary" or (y == y[0]).all():
            raise ValueError("Only binary classification is supported: y needs two classes.")
        self.ranking_ = self.rank(X, y == np.unique(y)[1])
        return self

    def rank(self, X: Array, y: Array) -> Array:
        """The ranking of finite columns by a boolean class, without scikit-learn's checks."""
        raise NotImplementedError

    def _best(self, scores: Array) -> Array:
        self.scores_ = scores
        return np.argsort(-scores, kind="stable")[: self.count]

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return np.isin(np.arange(self.n_features_in_), self.ranking_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class TTest(Selector):
    """Lowest p of Student's t test. `scores_` is |t|."""

    def rank(self, X: Array, y: Array) -> Array:
        return self._best(np.sqrt(_f_statistic(_unit_columns(X), y)))


class Wilcoxon(Selector):
    """Lowest p of the rank-sum test, corrected for ties. `scores_` is |z|."""

    def rank(self, X: Array, y: Array) -> Array:
        correlation = _unit_columns(y[:, None])[:, 0] @ _unit_columns(rankdata(X, axis=0))
        return self._best(np.abs(correlation) * np.sqrt(len(y) - 1))


class Mrmr(Selector):
    """Minimum redundancy, maximum relevance (Ding and Peng 2005), in its quotient form.

    Each step takes the column of greatest F statistic over mean |correlation| with those taken.
    """

    def rank(self, X: Array, y: Array) -> Array:
        unit = _unit_columns(X)
        relevance = _f_statistic(unit, y)
        redundancy = np.zeros(X.shape[1])
        taken = [int(relevance.argmax())]
        while len(taken) < min(self.count, X.shape[1]):
            # The floor keeps an uncorrelated column of pure noise from scoring without bound.
            redundancy += np.maximum(np.abs(unit[:, taken[-1]] @ unit), 1e-3)
            quotient = relevance / redundancy
            quotient[taken] = -1
            taken.append(int(quotient.argmax()))
        return np.array(taken)


class PcaVip(Selector):
    """Variable importance in the principal components that predict the class.

    Eq. 7 of Alilou et al. 2017, over the leading components that hold `variance` of the
    standardised columns' variance. The squares of `scores_` sum to the number of columns.
    """

    def __init__(self, count: int = 10, variance: float = 0.95) -> None:
        self.count = count
        self.variance = variance

    def rank(self, X: Array, y: Array) -> Array:
        left, singular, loadings = np.linalg.svd(_unit_columns(X), full_matrices=False)
        held = np.cumsum(singular**2)
        leading = np.searchsorted(held, self.variance * held[-1] * (1 - 1e-12)) + 1
        # b²·tᵀt of a component is the square of the class's projection on its unit scores.
        explained = ((y - y.mean()) @ left[:, :leading]) ** 2 + 1e-300
        shares = explained / explained.sum()
        return self._best(np.sqrt(X.shape[1] * shares @ loadings[:leading] ** 2))


class Lasso(Selector):
    """The first columns to enter the LASSO as its penalty is lowered; fewer if the path ends."""

    def rank(self, X: Array, y: Array) -> Array:
        with warnings.catch_warnings():
            # It warns as it skips a column that repeats others, which radiomic features do.
            warnings.simplefilter("ignore", ConvergenceWarning)
            steps = 4 * self.count + 10
            path = lars_path(_unit_columns(X), y - y.mean(), method="lasso", max_iter=steps)[2]
        entered = np.flatnonzero(path.any(axis=1))
        order = entered[np.argsort((path[entered] != 0).argmax(axis=1), kind="stable")]
        return order[: self.count] if len(order) else np.array([0])


class CorrelationFilter(Selector):
    """Drops each column that correlates above `limit` with a kept one of greater |t|."""

    def __init__(self, limit: float = 0.9) -> None:
        self.limit = limit

    def rank(self, X: Array, y: Array) -> Array:
        unit = _unit_columns(X)
        alike = np.abs(unit.T @ unit) > self.limit
        dropped = np.zeros(X.shape[1], bool)
        kept = []
        for column in np.argsort(-_f_statistic(unit, y), kind="stable"):
            if not dropped[column]:
                kept.append(column)
                dropped |= alike[column]
        return np.array(kept)


RANKERS: dict[str, type[Selector]] = {
    "pca_vip": PcaVip,
    "mrmr": Mrmr,
    "t_test": TTest,
    "wilcoxon": Wilcoxon,
    "lasso": Lasso,
}


def _unit_columns(X: Array) -> Array:
    """Centred and of length 1, so that products are correlations; constant columns become 0."""
    centred = X - X.mean(axis=0)
    length = np.sqrt(np.einsum("ij,ij->j", centred, centred))
    return centred / np.where(np.ptp(X.astype(float, copy=False), axis=0) > 0, length, np.inf)


def _f_statistic(unit: Array, y: Array) -> Array:
    explained = (_unit_columns(y[:, None])[:, 0] @ unit) ** 2
    return (len(y) - 2) * explained / np.maximum(1 - explained, 1e-15)
