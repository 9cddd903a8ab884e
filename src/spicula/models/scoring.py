"""Scoring one nodule with a model."""

from __future__ import annotations

import math
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.features import catalogue
from spicula.features.context import Context
from spicula.features.measurements import Measurements
from spicula.features.placement import ON_PLAIN_LUNG, misplacement
from spicula.features.settings import Settings
from spicula.models.file import Card, Model
from spicula.models.patches import PATCHES
from spicula.models.reasons import grades_of, reasons_of
from spicula.models.score import Score

BUNDLED = Path(__file__).with_name("lidc.spicula")
_RANGES = {"diameter_mm": "This nodule's diameter", "slice_thickness_mm": "The slice thickness"}
# Training ranges are rounded outwards by this much: 2.5 mm slices are not past 2.49 mm.
_RANGE_SLACK = 1.02


def load_model(model: Model | str | Path | None) -> Model:
    """The bundled model by default. One whose features this release cannot give is refused."""
    if model is None:
        return _bundled()
    loaded = model if isinstance(model, Model) else Model.load(Path(model))
    if loaded.card.feature_version != catalogue.FEATURE_VERSION:
        raise InputError(
            f"The model '{loaded.card.name}' needs features of version "
            f"{loaded.card.feature_version}. Use Spicula {loaded.card.spicula_version}."
        )
    return loaded


@cache
def _bundled() -> Model:
    return Model.load(BUNDLED)


def settings_of(model: Model) -> Settings:
    return Settings.parse(model.card.settings)


def families_of(model: Model) -> tuple[str, ...]:
    return catalogue.checked({name.partition(".")[0] for name in model.card.features})


def score_nodule(
    model: Model,
    context: Context,
    features: Mapping[str, float],
    measurements: Measurements,
    covariates: Mapping[str, Any],
) -> Score:
    """`context` and `features` must have been made with the model's own settings."""
    if context.cut_off:
        raise InputError(
            "The image ends within the nodule, so it cannot be scored. Give a scan or a crop that "
            "holds all of it."
        )
    if (misplaced := misplacement(context.nodule)) == ON_PLAIN_LUNG:
        raise InputError(misplaced)
    card = model.card
    cautions = ([misplaced] if misplaced else []) + _past_range(card, context, measurements)
    row = np.array([[features[name] for name in card.features]])
    if np.isnan(row).any() and (empty := _unexpected_gaps(model, features)):
        cautions.append(
            f"{len(empty)} of the model's {len(card.features)} features, such as {empty[0]}, are "
            "empty here; typical training values stand in for them."
        )
    inputs = {"features": row, "covariates": _covariates(card, covariates, cautions)}
    inputs |= {name: PATCHES[name](context) for name in model.inputs if name in PATCHES}
    outputs = model.run(inputs)
    return Score(
        value=float(outputs["score"].item()),
        meaning=card.score_meaning,
        model=card.name,
        threshold=card.threshold,
        cautions=tuple(cautions),
        grades=grades_of(card, outputs),
        reasons=reasons_of(card, features, outputs),
    )


def _past_range(card: Card, context: Context, measurements: Measurements) -> list[str]:
    nodule = context.nodule
    thickness_mm = max(nodule.acquisition.thickness_mm or 0, nodule.image.grid.spacing_zyx[0])
    values = {"diameter_mm": measurements.diameter_mm, "slice_thickness_mm": thickness_mm}
    return [
        f"{_RANGES[name]} is {values[name]:.1f} mm; the model was trained on {low:.1f} to "
        f"{high:.1f} mm."
        for name, (low, high) in card.ranges.items()
        if name in _RANGES and not low / _RANGE_SLACK <= values[name] <= high * _RANGE_SLACK
    ]


def _unexpected_gaps(model: Model, features: Mapping[str, float]) -> list[str]:
    findings = {
        f"{family}.{feature.name}"
        for family in families_of(model)
        for feature in catalogue.declared(family, settings_of(model))
        if feature.empty_is_finding
    }
    return [n for n in model.card.features if math.isnan(features[n]) and n not in findings]


def covariate_columns(card: Card) -> list[str]:
    """The cohort columns that the model reads."""
    return list(dict.fromkeys(name.partition("=")[0] for name in card.covariates))


def _covariates(card: Card, cells: Mapping[str, Any], cautions: list[str]) -> Array:
    values: dict[str, float] = {}
    for column in covariate_columns(card):
        if column not in cells:
            raise InputError(
                f"The model '{card.name}' needs '{column}'. Run `spicula predict` on a cohort "
                "table with that column."
            )
        cell = cells[column]
        levels = [name for name in card.covariates if name.startswith(f"{column}=")]
        if cell is None:
            cautions.append(f"{column} is empty; a typical training value stands in for it.")
            values |= dict.fromkeys(levels or [column], math.nan)
        elif levels:
            typed = f"{column}={cell}".strip().casefold()
            values |= {level: float(level.casefold() == typed) for level in levels}
            if not any(values[level] for level in levels):
                cautions.append(f"No training nodule had the {column} '{cell}'.")
        else:
            try:
                values[column] = float(cell)
            except ValueError:
                raise InputError(f"{column} is '{cell}'. The model needs a number.") from None
    return np.array([[values[name] for name in card.covariates]])
