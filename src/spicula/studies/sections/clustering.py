"""Whether nodules fall into their classes when they are clustered without them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import cut_tree, linkage
from scipy.spatial.distance import pdist, squareform
from scipy.stats import rankdata
from sklearn.cluster import KMeans

from spicula.core.geometry import Array
from spicula.studies.dataset import Dataset
from spicula.studies.decisions import operating_point
from spicula.studies.feature_learner import FeatureLearner
from spicula.studies.sections.features import leading_features
from spicula.studies.sections.groups import counts_differ
from spicula.studies.splits import patient_folds

# The consensus matrix and the pictures grow with the square of this.
MAX_PATIENTS = 600
MIN_PATIENTS = 6
CONSENSUS_RUNS = 60


@dataclass(frozen=True)
class Clustering:
    """`values` is `[nodules, features]`: ranks from 0 to 1, so that no outlier is a cluster."""

    ids: list[str]
    y: Array
    features: list[str]
    values: Array
    # SciPy linkages: of the nodules, of the features and of the consensus matrix.
    nodule_tree: Array
    feature_tree: Array | None
    consensus_tree: Array
    consensus: Array
    table: pd.DataFrame


def cluster(learner: FeatureLearner, inputs: Array, data: Dataset, seed: int) -> Clustering | None:
    """Features are chosen on some patients and the others clustered; None if those are too few.

    Features that were chosen for separating the very same nodules would cluster even pure noise.
    """
    choosing = data.training if data.locked else patient_folds(data.y, data.patients, 2, seed) == 0
    columns = leading_features(learner, inputs, data, choosing, seed)
    rows = data.one_per_patient(~choosing)
    rng = np.random.default_rng(seed)
    rows = np.sort(rng.permutation(rows)[:MAX_PATIENTS])
    ranks = rankdata(inputs[rows][:, columns], axis=0, nan_policy="omit") - 0.5
    values = np.nan_to_num(ranks / np.isfinite(ranks).sum(axis=0).clip(1), nan=0.5)
    if len(rows) < MIN_PATIENTS or not np.ptp(values, axis=0).any():
        return None
    y, tree, consensus = data.y[rows], linkage(values, "ward"), _consensus(values, rng)
    consensus_tree = linkage(squareform(1 - consensus, checks=False), "ward")
    halves = {
        "hierarchical": cut_tree(tree, 2)[:, 0],
        "k-means": KMeans(2, n_init=5, random_state=seed).fit_predict(values),
        "consensus": cut_tree(consensus_tree, 2)[:, 0],
    }
    return Clustering(
        list(data.table["id"][rows]),
        y,
        [learner.columns.names[column] for column in columns],
        values,
        tree,
        linkage(values.T, "ward") if len(columns) > 1 else None,
        consensus_tree,
        consensus,
        pd.DataFrame(
            {"method": name, **_against_class(half == 1, y)} for name, half in halves.items()
        ),
    )


def _consensus(values: Array, rng: np.random.Generator) -> Array:
    """How often two nodules share a cluster, over samples, cluster counts and distances."""
    together, drawn = np.zeros((2, len(values), len(values)))
    for run in range(CONSENSUS_RUNS):
        rows = rng.permutation(len(values))[: round(0.8 * len(values))]
        metric, count = ("euclidean", "cityblock")[run % 2], 2 + run % 3
        found = cut_tree(linkage(pdist(values[rows], metric), "complete"), count)
        together[np.ix_(rows, rows)] += found == found.T
        drawn[np.ix_(rows, rows)] += 1
    return together / np.maximum(drawn, 1)


def _against_class(half: Array, y: Array) -> dict[str, object]:
    called = half if y[half].mean() >= y[~half].mean() else ~half
    counts = np.array([[(side & ~y).sum(), (side & y).sum()] for side in (~called, called)])
    test, p = counts_differ(counts, exact=False)
    agreement = operating_point(y, called)
    return {
        "first_cluster": "{} / {}".format(*counts[0]),
        "second_cluster": "{} / {}".format(*counts[1]),
        **{name: agreement[name] for name in ("accuracy", "sensitivity", "specificity")},
        "test": test,
        "p": p,
    }
