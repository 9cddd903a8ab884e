"""A model's verdict on one nodule."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Grade:
    """A predicted radiologist's rating, such as spiculation 1.2 of 5, "none"."""

    name: str
    value: float
    word: str
    scale: str


@dataclass(frozen=True)
class Reason:
    """A measure that moved the score, and where it lies among the training nodules.

    `push` is in log odds, positive towards malignant. `benign` and `malignant` are the 5th, 25th,
    50th, 75th and 95th percentiles of each class.
    """

    name: str
    unit: str
    value: float
    push: float
    benign: tuple[float, ...]
    malignant: tuple[float, ...]
    sentence: str


@dataclass(frozen=True)
class Score:
    """`meaning` goes wherever `value` is shown; so do `cautions`, the limits that it is past."""

    value: float
    meaning: str
    model: str
    threshold: float
    cautions: tuple[str, ...] = ()
    grades: tuple[Grade, ...] = ()
    reasons: tuple[Reason, ...] = ()

    @property
    def text(self) -> str:
        """Two decimals, but never the certainty of 0.00 or 1.00."""
        rounded = f"{self.value:.2f}"
        return {"0.00": "<0.01", "1.00": ">0.99"}.get(rounded, rounded)
