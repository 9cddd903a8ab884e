"""Scores as probabilities: making them so, and measuring how far they are."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit, logit

from spicula.core.geometry import Array
from spicula.studies.auc import auc
from spicula.studies.estimate import Estimate, over_repeats, patient_codes, variance_of_sum

# Log odds per SD of the margin. Without a floor, a classifier that has learned nothing could be
# turned upside down, or flattened until its training rows' prevalence decided the ranking.
MIN_SLOPE = 0.1


@dataclass(frozen=True)
class Platt:
    """A rising logistic curve from a classifier's margin to a probability (Platt 1999)."""

    slope: float
    intercept: float

    @classmethod
    def fit(cls, y: Array, margins: Array) -> Platt:
        """`margins` must come from models that did not train on their rows."""
        centre, spread = margins.mean(), margins.std()
        spread = spread if spread > 1e-12 else 1.0
        # Platt's softened targets keep the slope finite when the classes are separated.
        targets = np.where(y, (y.sum() + 1) / (y.sum() + 2), 1 / ((~y).sum() + 2))
        (intercept, slope), _ = _regress(targets, (margins - centre) / spread)
        # In a small cohort, a slope under its standard error of about 2 / √n is chance too.
        if slope < (floor := max(MIN_SLOPE, 2 / np.sqrt(len(y)))):
            intercept, slope = logit(targets.mean()), floor
        return cls(float(slope / spread), float(intercept - slope * centre / spread))

    def __call__(self, margins: Array) -> Array:
        return expit(self.slope * margins + self.intercept)


def calibration_slope(
    y: ArrayLike, probabilities: ArrayLike, patients: ArrayLike | None = None
) -> Estimate:
    """The slope of the outcome's log odds on the score's: 1 is right, under 1 overconfident."""
    y = np.asarray(y, bool)
    codes = patient_codes(patients, len(y))
    figures = []
    for repeat in logit(np.clip(np.atleast_2d(probabilities), 1e-9, 1 - 1e-9)):
        if not 0 < auc(y, repeat) < 1 or np.ptp(repeat) == 0:
            return Estimate()
        (_, slope), influence = _regress(y, repeat)
        figures.append((slope, variance_of_sum(influence[1], codes)))
    return Estimate.normal(*over_repeats(figures))


def brier(y: ArrayLike, probabilities: ArrayLike, patients: ArrayLike | None = None) -> Estimate:
    """The mean squared difference between probability and outcome."""
    errors = (np.atleast_2d(probabilities) - np.asarray(y, float)) ** 2
    codes = patient_codes(patients, errors.shape[1])
    figures = [(e.mean(), variance_of_sum((e - e.mean()) / len(e), codes)) for e in errors]
    found = Estimate.normal(*over_repeats(figures))
    return Estimate(found.value, max(found.low, 0), min(found.high, 1), found.error)


def reliability(y: ArrayLike, probabilities: ArrayLike, bins: int = 10) -> tuple[Array, Array]:
    """The mean score and the share of positives in equally full bins of the score."""
    scores = np.atleast_2d(probabilities)
    outcomes = np.broadcast_to(np.asarray(y, float), scores.shape).ravel()
    parts = np.array_split(np.argsort(scores.ravel(), kind="stable"), bins)
    return (
        np.array([scores.ravel()[part].mean() for part in parts]),
        np.array([outcomes[part].mean() for part in parts]),
    )


def _regress(targets: Array, x: Array) -> tuple[Array, Array]:
    """Logistic intercept and slope by Newton's method, and each row's influence on them."""
    design = np.stack([np.ones_like(x), x])
    weights = np.zeros(2)

    def loss(trial: Array) -> float:
        return float((np.logaddexp(0, trial @ design) - targets * (trial @ design)).sum())

    for _ in range(50):
        fitted = expit(weights @ design)
        curvature = (design * (fitted * (1 - fitted))) @ design.T + 1e-10 * np.eye(2)
        influence = np.linalg.solve(curvature, design * (targets - fitted))
        step = influence.sum(axis=1)
        while loss(weights + step) > loss(weights) + 1e-9:
            step /= 2
        weights += step
        if np.abs(step).max() < 1e-8:
            break
    return weights, influence
