"""Everything that is decided from training rows: parameters, winner, calibration and threshold."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.studies.auc import auc
from spicula.studies.calibration import Platt
from spicula.studies.decisions import youden_threshold
from spicula.studies.learner import Candidate, Learner, Scorer
from spicula.studies.splits import cross_validation


@dataclass(frozen=True)
class Fit:
    """A candidate trained on all training rows. The rest comes from their inner folds."""

    candidate: Candidate
    scorer: Scorer
    platt: Platt
    threshold: float
    inner_auc: float
    inner_selections: Sequence[Sequence[str]]

    def scores(self, inputs: Array) -> Array:
        return self.platt(np.asarray(self.scorer.margin(inputs), float))


def tune(
    learner: Learner, inputs: Array, y: Array, patients: Array, folds: int, seed: int
) -> list[Fit]:
    """The best candidate of each classifier, the winner first."""
    candidates = learner.candidates
    margins = np.empty((len(candidates), len(y)))
    selections = []
    for split in cross_validation(y, patients, folds, 1, seed):
        train, held_out = split.train, inputs[split.test]
        if min(y[train].sum(), (~y[train]).sum()) < 2:
            raise InputError(
                "An inner fold has under two training nodules of one class. Add patients of the "
                "rarer class, or lower `folds` and `inner_folds` in a recipe's [validation]."
            )
        scorers = learner.train(inputs[train], y[train], patients[train], candidates, seed)
        margins[:, split.test] = [scorer.margin(held_out) for scorer in scorers]
        selections.append([scorer.selected for scorer in scorers])
    aucs = np.array([auc(y, margin) for margin in margins])
    best: dict[str, int] = {}
    for place in np.argsort(-aucs, kind="stable"):
        best.setdefault(candidates[place].classifier, place)
    scorers = learner.train(inputs, y, patients, [candidates[n] for n in best.values()], seed)
    fits = []
    for n, scorer in zip(best.values(), scorers, strict=True):
        platt = Platt.fit(y, margins[n])
        threshold = youden_threshold(y, platt(margins[n]))
        chosen = [fold[n] for fold in selections]
        fits.append(Fit(candidates[n], scorer, platt, threshold, float(aucs[n]), chosen))
    return fits
