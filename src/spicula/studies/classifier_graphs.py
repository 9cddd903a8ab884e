"""Each fitted classifier's margin, as ONNX operators."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.ensemble import AdaBoostClassifier, GradientBoostingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from spicula.core.geometry import Array
from spicula.studies.classifiers import (
    QUADRATIC,
    TIE,
    VOTE_SMOOTHING,
    VOTERS,
    Classifier,
    Neighbours,
)
from spicula.studies.graph import Graph


def write_margin(graph: Graph, classifier: Classifier, x: str) -> str:
    """From doubles `[rows, columns]` to `classifier.margin`, `[rows]`."""
    estimator = classifier.estimator
    if isinstance(estimator, VOTERS):
        share = (_neighbours if isinstance(estimator, Neighbours) else _forest)(graph, estimator, x)
        against = graph.op("Sub", 1 + VOTE_SMOOTHING, share)
        return graph.op("Log", graph.op("Div", graph.op("Add", share, VOTE_SMOOTHING), against))
    if isinstance(estimator, QUADRATIC):
        odds = graph.op("Sub", *(_log_density(graph, estimator, x, side) for side in (1, 0)))
        size = graph.op("Log", graph.op("Add", graph.op("Abs", odds), 1.0))
        return graph.op("Mul", graph.op("Sign", odds), size)
    if isinstance(estimator, AdaBoostClassifier):
        return _adaboost(graph, estimator, x)
    if isinstance(estimator, GradientBoostingClassifier):
        return _gradient_boosting(graph, estimator, x)
    if isinstance(estimator, SVC) and estimator.kernel == "rbf":
        distances = _distances(graph, estimator.support_vectors_, x)
        own = graph.op("ReduceSum", graph.op("Mul", x, x), [1])
        kernel = graph.op("Exp", graph.op("Mul", graph.op("Add", distances, own), -estimator.gamma))
        return _linear(graph, kernel, estimator.dual_coef_[0], estimator.intercept_[0])
    return _linear(graph, x, estimator.coef_[0], estimator.intercept_[0])


def _linear(graph: Graph, x: str, weights: Array, intercept: float) -> str:
    return graph.op("Add", graph.row_sums(graph.op("Mul", x, weights)), intercept)


def _distances(graph: Graph, rows: Array, x: str) -> str:
    """Squared, less each query's own squared length."""
    return graph.op("Add", graph.op("MatMul", x, -2 * rows.T), (rows**2).sum(axis=1))


def _neighbours(graph: Graph, estimator: Neighbours, x: str) -> str:
    distances = _distances(graph, estimator.rows, x)
    nearest = graph.op("TopK", distances, [estimator.k], outputs=2, largest=0)
    last = graph.op("Gather", nearest, [estimator.k - 1], axis=1)
    near = graph.double(graph.op("LessOrEqual", distances, graph.op("Add", last, TIE)))
    return graph.op("Div", _linear(graph, near, estimator.y, 0.0), graph.row_sums(near))


def _log_density(graph: Graph, estimator: Any, x: str, side: int) -> str:
    """Of one class's Gaussian, times its prior."""
    if isinstance(estimator, GaussianNB):
        variances, prior = estimator.var_[side], estimator.class_prior_[side]
        offset = graph.op("Sub", x, estimator.theta_[side])
    else:
        variances, prior = estimator.scalings_[side], estimator.priors_[side]
        centred = graph.op("Sub", x, estimator.means_[side])
        offset = graph.op("MatMul", centred, estimator.rotations_[side])
    constant = np.log(prior) - np.log(variances).sum() / 2
    return _linear(graph, graph.op("Mul", offset, offset), -0.5 / variances, constant)


def _forest(graph: Graph, estimator: Any, x: str) -> str:
    trees = [member.tree_ for member in estimator.estimators_]
    return _tree_sum(graph, x, trees, [tree.value[:, 0, 1] / len(trees) for tree in trees])


def _adaboost(graph: Graph, estimator: AdaBoostClassifier, x: str) -> str:
    trees = [member.tree_ for member in estimator.estimators_]
    weights = 2 * estimator.estimator_weights_ / estimator.estimator_weights_.sum()
    votes = [
        np.where(tree.value[:, 0].argmax(axis=1), weight, -weight)
        for tree, weight in zip(trees, weights, strict=False)
    ]
    return _tree_sum(graph, x, trees, votes)


def _gradient_boosting(graph: Graph, estimator: GradientBoostingClassifier, x: str) -> str:
    trees = [member.tree_ for member in estimator.estimators_[:, 0]]
    steps = [estimator.learning_rate * tree.value[:, 0, 0] for tree in trees]
    negative, positive = estimator.init_.class_prior_
    return graph.op("Add", _tree_sum(graph, x, trees, steps), np.log(positive / negative))


def _tree_sum(graph: Graph, x: str, trees: Sequence[Any], values: Sequence[Array]) -> str:
    """The sum over the trees of the value of the leaf that a row reaches."""

    def joined(attribute: str) -> Array:
        return np.concatenate([getattr(tree, attribute) for tree in trees])

    tree_of = np.repeat(np.arange(len(trees)), [tree.node_count for tree in trees])
    node_of = np.concatenate([np.arange(tree.node_count) for tree in trees])
    leaf = joined("children_left") < 0
    # scikit-learn sets single values against double thresholds. Rounding a threshold down to a
    # single keeps every comparison; rounding to the nearest would not.
    exact = joined("threshold")
    nearest = exact.astype("f4")
    thresholds = np.where(nearest > exact, np.nextafter(nearest, np.float32(-np.inf)), nearest)
    total = graph.op(
        "TreeEnsembleRegressor",
        graph.single(x),
        domain="ai.onnx.ml",
        n_targets=1,
        nodes_treeids=tree_of.tolist(),
        nodes_nodeids=node_of.tolist(),
        nodes_modes=np.where(leaf, "LEAF", "BRANCH_LEQ").tolist(),
        nodes_featureids=np.maximum(joined("feature"), 0).tolist(),
        nodes_values=thresholds.tolist(),
        nodes_truenodeids=np.maximum(joined("children_left"), 0).tolist(),
        nodes_falsenodeids=np.maximum(joined("children_right"), 0).tolist(),
        target_treeids=tree_of[leaf].tolist(),
        target_nodeids=node_of[leaf].tolist(),
        target_ids=[0] * int(leaf.sum()),
        target_weights=np.concatenate(values)[leaf].tolist(),
    )
    return graph.row_sums(graph.double(total))
