"""What validation asks of anything that learns, whether from feature columns or from patches.

`inputs` is any array with one entry per nodule along its first axis. Validation only ever takes
rows of it, so a learner sees nothing of the rows that will test it.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Protocol

from spicula.core.geometry import Array

if TYPE_CHECKING:
    from onnx import ModelProto


@dataclass(frozen=True)
class Candidate:
    """One classifier with one choice of its parameters and of the feature count."""

    classifier: str
    parameters: Mapping[str, float] = field(default_factory=dict)
    count: int | None = None


@dataclass(frozen=True)
class Export:
    """A graph whose only output is `margin`, one value per nodule, and the columns it reads."""

    graph: ModelProto
    features: Sequence[str] = ()
    covariates: Sequence[str] = ()


class Scorer(Protocol):
    """A trained candidate."""

    @property
    def selected(self) -> Sequence[str]:
        """The columns that it chose, best first; none if it reads patches."""

    def margin(self, inputs: Array) -> Array:
        """One number per nodule that rises with the positive class, best on a log-odds scale."""

    def export(self) -> Export: ...

    def feed(self, inputs: Array) -> Mapping[str, Array]:
        """The exported graph's named inputs for these nodules."""


class Learner(Protocol):
    @property
    def candidates(self) -> Sequence[Candidate]:
        """What the inner cross-validation chooses from."""

    @property
    def description(self) -> str:
        """Sentences for the methods paragraph, on the inputs and what is fitted to them."""

    def train(
        self, inputs: Array, y: Array, patients: Array, candidates: Sequence[Candidate], seed: int
    ) -> Sequence[Scorer]:
        """A scorer for each of these candidates. The same seed gives the same scorers."""
