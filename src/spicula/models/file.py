"""The `.spicula` model file: a zip of `card.json` and `model.onnx`. Nothing in it is executed."""

from __future__ import annotations

import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, ValidationError

from spicula.core.errors import InputError
from spicula.core.files import atomic
from spicula.core.geometry import Array
from spicula.core.runtime import session
from spicula.core.version import VERSION

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

FORMAT_VERSION = 1
MAX_UNPACKED_BYTES = 2 * 1024**3


class Card(BaseModel):
    """What a model needs, what its score means and how it was made.

    The graph's inputs are any of `features` and `covariates` (`[rows, columns]` in the order given
    here, NaN where empty) and the patches that `models.patches` names. Its output is `score`.
    """

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    format_version: int = FORMAT_VERSION
    spicula_version: str = VERSION
    feature_version: int
    name: str
    score_meaning: str
    positive_class: str
    threshold: float
    settings: dict[str, Any]
    features: list[str] = []
    # A cohort column of numbers, or `column=level` for whether a text column has that level.
    covariates: list[str] = []
    # The least and greatest `diameter_mm` and `slice_thickness_mm` in training, where known.
    ranges: dict[str, tuple[float, float]] = {}
    training: dict[str, Any] = {}
    # Reference values from which `models.reasons` explains a score.
    reasons: dict[str, Any] = {}


@dataclass(frozen=True, eq=False)
class Model:
    card: Card
    graph: bytes

    @classmethod
    def load(cls, path: Path) -> Model:
        try:
            with zipfile.ZipFile(path) as archive:
                if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED_BYTES:
                    raise InputError(f"{path} unpacks to over 2 GB, the limit for a model.")
                card = Card.model_validate_json(archive.read("card.json"))
                graph = archive.read("model.onnx")
        except FileNotFoundError:
            raise InputError(f"{path} does not exist. Check the model's path.") from None
        except (OSError, KeyError, zipfile.BadZipFile, ValidationError) as error:
            raise InputError(
                f"{path} is not a model that Spicula {VERSION} can read. Give the model.spicula "
                "that `spicula study` wrote; if a later release wrote it, upgrade Spicula."
            ) from error
        if card.format_version > FORMAT_VERSION:
            raise InputError(f"{path} is from Spicula {card.spicula_version}. Upgrade Spicula.")
        return cls(card, graph)

    def save(self, path: Path) -> None:
        with atomic(path) as scratch, zipfile.ZipFile(scratch, "w") as archive:
            # A bare ZipInfo has a fixed date, so the same model is the same file.
            archive.writestr(zipfile.ZipInfo("card.json"), self.card.model_dump_json(indent=1))
            archive.writestr(zipfile.ZipInfo("model.onnx"), self.graph)

    @cached_property
    def _session(self) -> InferenceSession:
        return session(self.graph)

    @property
    def inputs(self) -> list[str]:
        return [entry.name for entry in self._session.get_inputs()]

    def run(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """Every output of the graph, by name."""
        feed = {
            entry.name: inputs[entry.name].astype("f8" if "double" in entry.type else "f4")
            for entry in self._session.get_inputs()
        }
        names = [entry.name for entry in self._session.get_outputs()]
        return dict(zip(names, self._session.run(names, feed), strict=True))
