"""What follows from calling a nodule positive at a threshold."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from spicula.core.geometry import Array
from spicula.studies.estimate import Z95, Estimate, over_repeats, patient_codes, variance_of_sum


def youden_threshold(y: Array, scores: Array) -> float:
    """Where sensitivity plus specificity is greatest, midway between two scores."""
    levels = np.unique(scores)
    if len(levels) == 1:
        return float(levels[0])
    cuts = (levels[1:] + levels[:-1]) / 2
    below = [np.searchsorted(np.sort(scores[side]), cuts) / side.sum() for side in (y, ~y)]
    return float(cuts[np.argmax(below[1] - below[0])])


def operating_point(
    y: ArrayLike, called: ArrayLike, patients: ArrayLike | None = None
) -> dict[str, float]:
    """Sensitivity, specificity and accuracy with their intervals, and the F-measure.

    That is the histogram paper's: the harmonic mean of sensitivity and specificity.
    """
    y = np.asarray(y, bool)
    right = np.atleast_2d(np.asarray(called, bool)) == y
    codes = patient_codes(patients, len(y))
    sensitivity, specificity = (_share(right[:, side], codes[side]) for side in (y, ~y))
    total = sensitivity.value + specificity.value
    return {
        **sensitivity.named("sensitivity"),
        **specificity.named("specificity"),
        **_share(right, codes).named("accuracy"),
        "f_measure": 2 * sensitivity.value * specificity.value / total if total else 0.0,
    }


def net_benefit(y: ArrayLike, probabilities: ArrayLike, risks: Array) -> Array:
    """The decision curve (Vickers and Elkin 2006): true positives per nodule, less false ones
    weighted by the odds of the risk at which one would act."""
    y, scores = np.asarray(y, bool), np.atleast_2d(probabilities)
    return np.array([((scores >= r) * np.where(y, 1, -r / (1 - r))).mean() for r in risks])


def _share(hits: Array, patients: Array) -> Estimate:
    """Wilson's interval, for the number of independent rows that would vary as much."""
    if not (rows := hits.shape[1]):
        return Estimate()
    figures = [(h.mean(), variance_of_sum((h - h.mean()) / rows, patients)) for h in hits]
    share, variance = over_repeats(figures)
    count = min(share * (1 - share) / variance, rows) if variance > 0 else len(np.unique(patients))
    centre = (share * count + Z95**2 / 2) / (count + Z95**2)
    reach = Z95 * np.sqrt(share * (1 - share) * count + Z95**2 / 4) / (count + Z95**2)
    return Estimate(share, float(centre - reach), float(centre + reach), float(np.sqrt(variance)))
