"""A score's reasons in a radiologist's words, for models whose graph gives them."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from spicula.core.geometry import Array
from spicula.models.file import Card
from spicula.models.score import Grade, Reason

_MARKED = ("none", "slight", "moderate", "clear", "marked")
# LIDC rates each from 1 to 5; calcification is the chance that its readers saw any.
GRADES = {
    "spiculation": ("1 none to 5 marked", _MARKED),
    "lobulation": ("1 none to 5 marked", _MARKED),
    "margin": (
        "1 poorly defined to 5 sharp",
        ("poorly defined", "rather poorly defined", "intermediate", "rather sharp", "sharp"),
    ),
    "calcification": ("chance, 0 to 1", ("absent", "present")),
}
_MOST_REASONS = 4
_LEAST_PUSH = 0.1


def grades_of(card: Card, outputs: Mapping[str, Array]) -> tuple[Grade, ...]:
    grades = []
    for name, (scale, words) in GRADES.items():
        if name in outputs:
            value = float(outputs[name].item())
            steps = card.reasons["steps"][name]
            grades.append(Grade(name, value, words[int(np.digitize(value, steps))], scale))
    return tuple(grades)


def reasons_of(
    card: Card, features: Mapping[str, float], outputs: Mapping[str, Array]
) -> tuple[Reason, ...]:
    """The few of the card's plain measures that moved the score most."""
    if "pushes" not in outputs:
        return ()
    values = {**features, **{n: float(outputs[n].item()) for n in GRADES if n in outputs}}
    reasons = [
        _reason(measure, values[measure["column"]], float(push))
        for measure, push in zip(card.reasons["measures"], outputs["pushes"][0], strict=True)
        if abs(push) >= _LEAST_PUSH and not math.isnan(values[measure["column"]])
    ]
    return tuple(sorted(reasons, key=lambda reason: -abs(reason.push))[:_MOST_REASONS])


def _reason(measure: Mapping[str, Any], value: float, push: float) -> Reason:
    """The card gives each class's percentiles from 0 to 100."""
    benign, malignant = (np.array(measure[name]) for name in ("benign", "malignant"))
    if measure["column"] == "calcification":
        # Most chances are next to 0 or 1, where their order means nothing.
        relation = "Present, as in" if value >= 0.5 else "Absent, as in"
        shares = [np.mean((c >= 0.5) == (value >= 0.5)) for c in (benign, malignant)]
    else:
        above = np.mean(benign < value) + np.mean(malignant < value) >= 1
        relation = "Above" if above else "Below"
        shares = [np.mean(c < value if above else c > value) for c in (benign, malignant)]
    sentence = f"{relation} {shares[0]:.0%} of benign and {shares[1]:.0%} of malignant nodules."
    shown = [5, 25, 50, 75, 95]
    spreads = (tuple(benign[shown].tolist()), tuple(malignant[shown].tolist()))
    return Reason(measure["name"], measure["unit"], value, push, *spreads, sentence)
