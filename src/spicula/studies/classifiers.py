"""The classifiers that a recipe can name, and the margin that each gives."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from sklearn import config_context
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis, QuadraticDiscriminantAnalysis
from sklearn.ensemble import (
    AdaBoostClassifier,
    ExtraTreesClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from spicula.core.geometry import Array

# Added to each class's share of a vote, so that a unanimous one has finite log odds.
VOTE_SMOOTHING = 0.02
# Squared distances this close are a tie, whichever way their rounding fell.
TIE = 1e-8


class Neighbours:
    """k nearest neighbours, with every row that ties for the last place.

    scikit-learn's breaks ties by the order of the rows, which no saved model could follow.
    """

    def __init__(self, k: int) -> None:
        self.k = k

    def fit(self, X: Array, y: Array) -> Self:
        self.rows, self.y, self.k = X, y.astype(float), min(self.k, len(y))
        return self

    def predict_proba(self, X: Array) -> Array:
        # Less each query's own squared length, which does not change its order.
        distances = (self.rows**2).sum(axis=1) - 2 * X @ self.rows.T
        near = distances <= np.partition(distances, self.k - 1)[:, [self.k - 1]] + TIE
        share = near @ self.y / near.sum(axis=1)
        return np.stack([1 - share, share], axis=1)


@dataclass
class RidgedCovariance:
    """Plus a multiple of the identity, so that it inverts even with fewer rows than columns."""

    ridge: float

    def fit(self, X: Array) -> Self:
        centred = X - X.mean(axis=0)
        self.covariance_ = centred.T @ centred / len(X) + self.ridge * np.eye(X.shape[1])
        return self


@dataclass(frozen=True)
class Kind:
    """`build` takes the parameters, the number of columns and a seed.

    `grid` holds each parameter's values to try, unless a recipe gives its own.
    """

    title: str
    build: Callable[[Mapping[str, Any], int, int], Any]
    grid: Mapping[str, list[float]] = field(default_factory=dict)


def _forest(kind: type) -> Callable[[Mapping[str, Any], int, int], Any]:
    return lambda p, _, seed: kind(
        p["trees"], max_depth=p["depth"], min_samples_leaf=p["leaf"], random_state=seed
    )


KINDS = {
    "linear_svm": Kind(
        "linear SVM", lambda p, *_: SVC(kernel="linear", C=p["C"]), {"C": [0.01, 0.1, 1]}
    ),
    "rbf_svm": Kind(
        "RBF SVM",
        lambda p, columns, _: SVC(C=p["C"], gamma=p["gamma"] / columns),
        {"C": [1, 10], "gamma": [0.1, 1]},
    ),
    "lda": Kind(
        "linear discriminant analysis",
        lambda p, *_: LinearDiscriminantAnalysis(
            solver="lsqr", covariance_estimator=RidgedCovariance(p["ridge"])
        ),
        {"ridge": [0.01]},
    ),
    "qda": Kind(
        "quadratic discriminant analysis",
        lambda p, *_: QuadraticDiscriminantAnalysis(
            solver="eigen", covariance_estimator=RidgedCovariance(p["ridge"]), tol=0
        ),
        {"ridge": [0.01, 0.3]},
    ),
    "logistic": Kind(
        "logistic regression",
        lambda p, *_: LogisticRegression(C=p["C"], max_iter=2000),
        {"C": [0.01, 0.1, 1]},
    ),
    "knn": Kind("k nearest neighbours", lambda p, *_: Neighbours(p["k"]), {"k": [5, 15]}),
    "naive_bayes": Kind("naive Bayes", lambda *_: GaussianNB()),
    "adaboost": Kind(
        "AdaBoost",
        lambda p, _, seed: AdaBoostClassifier(
            DecisionTreeClassifier(max_depth=p["depth"]), n_estimators=p["trees"], random_state=seed
        ),
        {"trees": [50], "depth": [1]},
    ),
    "random_forest": Kind(
        "random forest",
        _forest(RandomForestClassifier),
        {"trees": [100], "depth": [25], "leaf": [1]},
    ),
    "extra_trees": Kind(
        "extra trees", _forest(ExtraTreesClassifier), {"trees": [100], "depth": [25], "leaf": [1]}
    ),
    "gradient_boosting": Kind(
        "gradient boosting",
        lambda p, _, seed: GradientBoostingClassifier(
            n_estimators=p["trees"],
            max_depth=p["depth"],
            learning_rate=p["rate"],
            max_features="sqrt",
            random_state=seed,
        ),
        {"trees": [100], "depth": [2], "rate": [0.05]},
    ),
}
WHOLE_NUMBERS = {"trees", "depth", "leaf", "k"}
VOTERS = (Neighbours, RandomForestClassifier, ExtraTreesClassifier)
# Their log odds grow with the square of a distance: one outlier would flatten the calibration.
QUADRATIC = (QuadraticDiscriminantAnalysis, GaussianNB)


@dataclass(frozen=True)
class Classifier:
    """A fitted estimator."""

    estimator: Any

    def margin(self, X: Array) -> Array:
        """Rises with the positive class, on a scale near enough to log odds to calibrate."""
        if isinstance(self.estimator, VOTERS):
            shares = self.estimator.predict_proba(X) + VOTE_SMOOTHING
            return np.log(shares[:, 1] / shares[:, 0])
        if isinstance(self.estimator, GaussianNB):
            margin = np.diff(self.estimator.predict_joint_log_proba(X))[:, 0]
        else:
            margin = self.estimator.decision_function(X)
        if isinstance(self.estimator, QUADRATIC):
            return np.sign(margin) * np.log(1 + np.abs(margin))
        return margin


def fit_classifier(
    name: str, parameters: Mapping[str, float], X: Array, y: Array, seed: int
) -> Classifier:
    """`X` is finite. A parameter that is left out takes the first value of its grid."""
    chosen = {key: values[0] for key, values in KINDS[name].grid.items()} | dict(parameters)
    chosen = {key: int(value) if key in WHOLE_NUMBERS else value for key, value in chosen.items()}
    estimator = KINDS[name].build(chosen, X.shape[1], seed)
    with config_context(assume_finite=True, skip_parameter_validation=True):
        try:
            return Classifier(estimator.fit(X, y))
        except ValueError as error:
            if "worse than random" not in str(error):
                raise
    # AdaBoost refuses rows on which no first tree beats chance. Such rows have no margin.
    return Classifier(LogisticRegression().fit(np.zeros_like(X), y))
