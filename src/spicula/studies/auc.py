"""The area under the ROC curve: intervals, paired differences and size matching.

Variances are DeLong's (Biometrics 1988), with Obuchowski's extension to several nodules per
patient (Biometrics 1997). `estimate` describes the arguments.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import expit, logit, stdtrit

from spicula.core.geometry import Array
from spicula.studies.estimate import Z95, Estimate, over_repeats, patient_codes, variance_of_sum

SIZE_RATIO = 1.15


def auc(y: ArrayLike, scores: ArrayLike) -> float:
    """The chance that a positive row outscores a negative one. Ties count half."""
    y = np.asarray(y, bool)
    if y.all() or not y.any():
        return np.nan
    return float(np.mean([_placements(y, repeat)[y].mean() for repeat in _repeats(scores)]))


def auc_interval(y: ArrayLike, scores: ArrayLike, patients: ArrayLike | None = None) -> Estimate:
    """The AUC, with a t interval formed on the logit scale."""
    y = np.asarray(y, bool)
    if y.all() or not y.any():
        return Estimate()
    codes = patient_codes(patients, len(y))
    figures = [_delong(y, _placements(y, repeat), codes) for repeat in _repeats(scores)]
    return _bounded(*over_repeats(figures), y, codes)


def auc_difference(
    y: ArrayLike, first: ArrayLike, second: ArrayLike, patients: ArrayLike | None = None
) -> Estimate:
    """The first AUC less the second, on the same rows. Its `p` is DeLong's test."""
    y = np.asarray(y, bool)
    if y.all() or not y.any():
        return Estimate()
    codes = patient_codes(patients, len(y))
    pairs = zip(*np.broadcast_arrays(_repeats(first), _repeats(second)), strict=True)
    figures = [_delong(y, _placements(y, a) - _placements(y, b), codes) for a, b in pairs]
    return Estimate.normal(*over_repeats(figures))


def size_matched_auc(
    y: ArrayLike, scores: ArrayLike, diameter_mm: ArrayLike, patients: ArrayLike | None = None
) -> tuple[Estimate, int]:
    """The AUC over, and the count of, the positive–negative pairs of about one size.

    In such a pair the larger diameter is under 1.15 times the smaller.
    """
    y, size = np.asarray(y, bool), np.asarray(diameter_mm, float)
    positive, negative = size[y, None], size[None, ~y]
    matched = (positive < SIZE_RATIO * negative) & (negative < SIZE_RATIO * positive)
    first, second = np.nonzero(matched)
    if not (pairs := len(first)):
        return Estimate(), 0
    first, second = np.flatnonzero(y)[first], np.flatnonzero(~y)[second]
    codes = patient_codes(patients, len(y))
    used = np.union1d(first, second)
    figures = []
    for repeat in _repeats(scores):
        wins = (repeat[first] > repeat[second]) + 0.5 * (repeat[first] == repeat[second])
        excess = (wins - wins.mean()) / pairs
        terms = np.bincount(first, excess, len(y)) + np.bincount(second, excess, len(y))
        # Each pair is in two patients' terms, so its own share of the variance came in twice.
        twice = variance_of_sum(terms[used], codes[used])
        figures.append((wins.mean(), np.maximum(twice - excess @ excess, twice / 2)))
    return _bounded(*over_repeats(figures), y[used], codes[used]), pairs


def _repeats(scores: ArrayLike) -> Array:
    repeats = np.atleast_2d(np.asarray(scores, float))
    if np.isnan(repeats).any():
        raise ValueError("An AUC needs a score for every row.")
    return repeats


def _placements(y: Array, scores: Array) -> Array:
    """For each row, the share of its pairs with the other class that are in the right order."""
    placements = np.empty(len(y))
    for side in (y, ~y):
        others, own = np.sort(scores[~side]), scores[side]
        below = np.searchsorted(others, own, "left") + np.searchsorted(others, own, "right")
        placements[side] = below / (2 * len(others))
    return np.where(y, placements, 1 - placements)


def _delong(y: Array, placements: Array, patients: Array) -> tuple[float, float]:
    value = placements[y].mean()
    terms = (placements - value) / np.where(y, y.sum(), (~y).sum())
    within = sum(variance_of_sum(terms[side], patients[side]) for side in (y, ~y))
    positive, negative = np.bincount(patients, terms * y), np.bincount(patients, terms * ~y)
    across = 2 * (positive @ negative) * len(positive) / max(len(positive) - 1, 1)
    return value, np.maximum(within + across, 0)


def _bounded(value: float, variance: float, y: Array, patients: Array) -> Estimate:
    error = float(np.sqrt(variance))
    counts = [len(np.unique(patients[side])) for side in (y, ~y)]
    if error > 1e-12 and min(counts) > 1:
        reach = stdtrit(len(np.unique(patients)) - 1, 0.975) * error / (value * (1 - value))
        low, high = expit(logit(value) + np.array([-reach, reach]))
        return Estimate(value, float(low), float(high), error)
    return Estimate(
        value, _score_bound(value, *counts), 1 - _score_bound(1 - value, *counts), error
    )


def _score_bound(value: float, positives: int, negatives: int) -> float:
    """Newcombe's lower bound (Statistics in Medicine 2006), from the patient counts alone.

    Perfect separation has no DeLong variance, yet ten patients do not prove an AUC of 1.
    """
    others = (positives + negatives) / 2 - 1

    def gap(area: float) -> float:
        spread = 1 + others * ((1 - area) / (2 - area) + area / (1 + area))
        return value - area - Z95 * np.sqrt(area * (1 - area) * spread / (positives * negatives))

    return float(brentq(gap, 0, value - 1e-9)) if value > 1e-6 else 0.0
