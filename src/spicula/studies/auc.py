"""The area under the ROC curve: intervals, paired differences and size matching.

Variances are DeLong's (Biometrics 1988), with Obuchowski's extension to several nodules per
patient (Biometrics 1997). `estimate` describes the arguments.

With `sites`, only pairs of one site count. That is for scores from a different model at each site:
trained without a site of many cancers, a model scores all its nodules low, and pairs across sites
would give an AUC far under 0.5 for a good model.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import expit, logit, stdtrit

from spicula.core.geometry import Array
from spicula.studies.estimate import Z95, Estimate, over_repeats, patient_codes, variance_of_sum

SIZE_RATIO = 1.15


def auc(y: ArrayLike, scores: ArrayLike, sites: Array | None = None) -> float:
    """The chance that a positive row outscores a negative one. Ties count half."""
    y, repeats = np.asarray(y, bool), _repeats(scores)
    areas = [
        share * np.mean([_placements(y[rows], each[rows])[y[rows]].mean() for each in repeats])
        for rows, share in site_shares(y, sites)
    ]
    return float(sum(areas)) if areas else np.nan


def auc_interval(
    y: ArrayLike, scores: ArrayLike, patients: ArrayLike | None = None, sites: Array | None = None
) -> Estimate:
    """The AUC, with a t interval formed on the logit scale."""
    y = np.asarray(y, bool)
    if not (parts := site_shares(y, sites)):
        return Estimate()
    codes = patient_codes(patients, len(y))
    figures = [_over_sites(y, codes, parts, repeat) for repeat in _repeats(scores)]
    used = np.any([rows for rows, _ in parts], axis=0)
    return _bounded(*over_repeats(figures), y[used], codes[used])


def auc_difference(
    y: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    patients: ArrayLike | None = None,
    sites: Array | None = None,
) -> Estimate:
    """The first AUC less the second, on the same rows. Its `p` is DeLong's test."""
    y = np.asarray(y, bool)
    if not (parts := site_shares(y, sites)):
        return Estimate()
    codes = patient_codes(patients, len(y))
    pairs = zip(*np.broadcast_arrays(_repeats(first), _repeats(second)), strict=True)
    return Estimate.normal(*over_repeats([_over_sites(y, codes, parts, a, b) for a, b in pairs]))


def site_shares(y: Array, sites: Array | None) -> list[tuple[Array, float]]:
    """The rows of each site that has both classes, and its share of the positive–negative pairs."""
    masks = [np.ones(len(y), bool)] if sites is None else [sites == s for s in np.unique(sites)]
    pairs = [int(y[rows].sum()) * int((~y[rows]).sum()) for rows in masks]
    return [(rows, count / sum(pairs)) for rows, count in zip(masks, pairs, strict=True) if count]


def size_matched_auc(
    y: ArrayLike,
    scores: ArrayLike,
    diameter_mm: ArrayLike,
    patients: ArrayLike | None = None,
    sites: Array | None = None,
) -> tuple[Estimate, int]:
    """The AUC over, and the count of, the positive–negative pairs of about one size.

    In such a pair the larger diameter is under 1.15 times the smaller.
    """
    y, size = np.asarray(y, bool), np.asarray(diameter_mm, float)
    positive, negative = size[y, None], size[None, ~y]
    matched = (positive < SIZE_RATIO * negative) & (negative < SIZE_RATIO * positive)
    if sites is not None:
        matched &= sites[y, None] == sites[None, ~y]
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


def _over_sites(
    y: Array,
    patients: Array,
    parts: list[tuple[Array, float]],
    scores: Array,
    less: Array | None = None,
) -> tuple[float, float]:
    """The AUC, or the difference of two, and its variance. No patient is at two sites."""
    value = variance = 0.0
    for rows, share in parts:
        placements = _placements(y[rows], scores[rows])
        if less is not None:
            placements -= _placements(y[rows], less[rows])
        own, spread = _delong(y[rows], placements, patient_codes(patients[rows], rows.sum()))
        if np.isnan(spread) and len(parts) > 1:
            # One patient of a class shows no variance; this is that of a uniform placement.
            spread = 1 / 12
        value, variance = value + share * own, variance + share**2 * spread
    return value, variance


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
    if error > 1e-12 and min(counts) > 1 and 1e-12 < value < 1 - 1e-12:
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
