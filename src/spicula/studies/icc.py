"""The intraclass correlation: two-way random effects, absolute agreement, single measure.

It is ICC(2,1) of Shrout and Fleiss (Psychological Bulletin 86, 1979), with their interval.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.special import fdtri

from spicula.core.geometry import Array

MIN_SUBJECTS = 3
# Values that differ by less than this share of their size differ by rounding alone.
_ROUNDING = 1e-12


class Agreement(NamedTuple):
    """For each column: the ICC, its 95% interval, and the subjects that it rests on."""

    icc: Array
    low: Array
    high: Array
    subjects: Array


def icc(values: Array) -> Agreement:
    """From `[subjects, measurements, columns]`. A column skips the subjects that have a gap in it.

    The figures are NaN where a column is constant or has under `MIN_SUBJECTS` subjects.
    """
    complete = np.asarray(np.isfinite(values).all(axis=1, keepdims=True))
    n, k = complete.sum(axis=(0, 1)), values.shape[1]
    highest = values.max(axis=(0, 1), where=complete, initial=-np.inf)
    lowest = values.min(axis=(0, 1), where=complete, initial=np.inf)
    defined = (n >= MIN_SUBJECTS) & (highest - lowest > _ROUNDING * np.abs(highest))
    with np.errstate(invalid="ignore", divide="ignore"):
        # The ICC has no unit, and from 0 to 1 no square can overflow or vanish.
        scaled = np.where(complete, (values - lowest) / (highest - lowest), 0)
        between, shift, error = _mean_squares(scaled, complete)
        within = (k * shift + (k * n - k - n) * error) / n
        value = (between - error) / (between + within)

        # Satterthwaite's degrees of freedom. Without any disagreement, they do not matter.
        parts = k * value * shift, (n * (1 - value) + k * value * (n - 1)) * error
        spread = (parts[0] ** 2 + parts[1] ** 2 / (n - 1)) / (k - 1)
        freedom = np.where(spread > 0, (parts[0] + parts[1]) ** 2 / spread, 1)
        ends = [between / fdtri(n - 1, freedom, 0.975), between * fdtri(freedom, n - 1, 0.975)]
        low, high = ((end - error) / (end + within) for end in ends)
    figures = value, np.minimum(low, value), np.maximum(high, value)
    return Agreement(*np.where(defined, figures, np.nan), n)  # type: ignore[call-arg]


def _mean_squares(values: Array, complete: Array) -> tuple[Array, Array, Array]:
    """Between subjects, between measurements, and residual. Skipped subjects hold zeros."""
    n, k = complete.sum(axis=(0, 1)), values.shape[1]
    of_measurement = values.sum(axis=0) / n
    centred = np.where(complete, values - of_measurement, 0)
    of_subject = centred.mean(axis=1, keepdims=True)
    return (
        k * (of_subject**2).sum(axis=(0, 1)) / (n - 1),
        n * of_measurement.var(axis=0, ddof=1),
        ((centred - of_subject) ** 2).sum(axis=(0, 1)) / ((n - 1) * (k - 1)),
    )
