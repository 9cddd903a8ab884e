"""From a tuned fit to a model file that is known to give the same scores."""

from __future__ import annotations

from typing import Any

import numpy as np

from spicula.core.geometry import Array
from spicula.models.file import Card, Model
from spicula.studies.feature_learner import FeatureScorer
from spicula.studies.graph import Graph
from spicula.studies.tuning import Fit

TOLERANCE = 1e-4


def to_model(fit: Fit, inputs: Array, **card: Any) -> Model:
    """`card` is what the card says besides the columns and the threshold."""
    export = fit.scorer.export()
    graph = Graph(export.graph)
    margin = graph.double(graph.op("Reshape", "margin", [-1]))
    odds = graph.op("Add", graph.op("Mul", margin, fit.platt.slope), fit.platt.intercept)
    model = Model(
        Card(
            features=list(export.features),
            covariates=list(export.covariates),
            threshold=fit.threshold,
            **card,
        ),
        graph.finish(graph.op("Sigmoid", odds), "score").SerializeToString(),
    )
    probe = unseen_rows(inputs) if isinstance(fit.scorer, FeatureScorer) else inputs[:8]
    error = np.abs(model.run(fit.scorer.feed(probe))["score"] - fit.scores(probe)).max()
    if not error <= TOLERANCE:
        raise RuntimeError(
            f"The saved {fit.candidate.classifier} model would differ from the fitted one by "
            f"{error:.2g}. This is a fault in Spicula: please report it."
        )
    return model


def unseen_rows(inputs: Array, count: int = 200) -> Array:
    """Rows on which an export is most likely to go wrong.

    They repeat training rows, mix their values, lie midway between two (where trees cut and
    neighbours tie) and have gaps.
    """
    rng = np.random.default_rng(0)
    seen, others = inputs[rng.integers(len(inputs), size=(2, count))]
    gaps = np.where(rng.random(seen.shape) < 0.2, np.nan, others)
    return np.concatenate([seen, rng.permuted(seen, axis=0), (seen + others) / 2, gaps])
