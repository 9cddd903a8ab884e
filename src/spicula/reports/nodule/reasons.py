"""Where a nodule lies among the benign and the malignant training nodules, as chart positions."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spicula.models.score import Reason

_MARGIN_PERCENT = 2


@dataclass(frozen=True)
class Chart:
    """Percent of the chart's width: each class's five percentiles, and the nodule's value."""

    benign: list[float]
    malignant: list[float]
    value: float | None


def chart(reason: Reason) -> Chart:
    numbers = np.array([*reason.benign, *reason.malignant, reason.value])
    low, high = np.nanmin(numbers), np.nanmax(numbers)
    shares = (numbers - low) / (high - low or 1)
    places = np.round(_MARGIN_PERCENT + shares * (100 - 2 * _MARGIN_PERCENT), 1).tolist()
    return Chart(places[:5], places[5:10], None if np.isnan(reason.value) else places[10])
