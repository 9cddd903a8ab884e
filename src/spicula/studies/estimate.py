"""A figure with its 95% interval, and the variance of a mean over patients.

Throughout the statistics, `y` is true for the positive class, `patients` has one entry per row
(None: every row is another patient), and scores are `[rows]` or, from repeated cross-validation,
`[repeats, rows]`. A figure is then the mean of the repeats' figures, not the figure of the mean
score: that one would describe an ensemble that nobody saves.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from spicula.core.geometry import Array

Z95 = 1.959963984540054


@dataclass(frozen=True)
class Estimate:
    """`error` is the standard error. All are NaN where the data do not determine the figure."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan
    error: float = np.nan

    @classmethod
    def normal(cls, value: float, variance: float) -> Estimate:
        error = float(np.sqrt(variance))
        return cls(float(value), float(value - Z95 * error), float(value + Z95 * error), error)

    @property
    def p(self) -> float:
        """Two-sided, for a true value of zero."""
        if self.error == 0:
            return 1.0 if self.value == 0 else np.nan
        return float(2 * ndtr(-abs(self.value) / self.error))

    def named(self, name: str) -> dict[str, float]:
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def __format__(self, spec: str) -> str:
        spec = spec or ".3f"
        return f"{self.value:{spec}} ({self.low:{spec}} to {self.high:{spec}})"


def patient_codes(patients: ArrayLike | None, rows: int) -> Array:
    """Patients numbered from 0."""
    if patients is None:
        return np.arange(rows)
    return np.unique(np.asarray(patients), return_inverse=True)[1]


def variance_of_sum(terms: Array, patients: Array) -> float:
    """Of a sum of one centred term per row, where a patient's rows may be correlated."""
    count = len(np.unique(patients))
    if count < 2:
        return np.nan
    return float((np.bincount(patients, terms) ** 2).sum() * count / (count - 1))


def over_repeats(figures: list[tuple[float, float]]) -> tuple[float, float]:
    """One value and variance from those of each repeat.

    Repeats share their patients, so they do not shrink the variance. Their scatter is added, since
    it is the only sight of how the models vary with their training rows.
    """
    values, variances = np.array(figures).T
    scatter = values.var(ddof=1) if len(values) > 1 else 0.0
    return float(values.mean()), float(variances.mean() + scatter)
