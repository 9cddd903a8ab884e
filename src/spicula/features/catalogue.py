"""Every feature family, and the one way to compute them.

A family is the module or package of its name here, imported on first use, with two functions:
`declare(settings) -> list[Feature]` and `compute(context) -> Mapping[str, float]`. Neither
prefixes its names, and what `compute` leaves out is empty. Its `METHOD` and `DEPARTURES` go on the
reference page.
"""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import lru_cache
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING

from spicula.core.errors import InputError
from spicula.features.declaration import Feature
from spicula.features.settings import Settings

if TYPE_CHECKING:
    from spicula.features.context import Context

# Raise it whenever a definition changes: stored tables, cached rows and models are tied to it.
FEATURE_VERSION = 1

FAMILIES = {
    "shape": "Size and shape, slice by slice and in 3D",
    "ipris": "The transition across the margin and two inner shells",
    "perinodular": "Texture of the nodule and of rings of lung around it",
    "vessels": "Tortuosity and curvature of the attached vessels",
    "histogram": "Geometry, grey levels and gradient orientations",
    "classic": "Texture inside the nodule: the papers' comparison set",
    "ibsi": "Standard IBSI features of the nodule and two rings",
    "chest": "Location, emphysema and the opposite lung; needs the whole chest",
}
DEFAULT_FAMILIES = ("shape", "ipris", "perinodular", "vessels", "histogram", "classic")

# Three standard deviations of the widest Gabor filter of `perinodular`, rounded up.
_FILTER_REACH_MM = 14.0


def checked(families: Iterable[str] | str | None) -> tuple[str, ...]:
    """Family names, listed or separated by commas, once each and in the catalogue's order."""
    if families is None:
        return DEFAULT_FAMILIES
    typed = families.split(",") if isinstance(families, str) else families
    names = [name.strip().lower() for name in typed]
    for name in names:
        _require_known(name)
    return tuple(family for family in FAMILIES if family in names)


def require_installed(families: Iterable[str]) -> None:
    """Refuse a family whose extra is missing, before a cohort fails on it row by row."""
    if "ibsi" in families:
        family_module("ibsi").library()


def declared(family: str, settings: Settings) -> list[Feature]:
    """The features of a family, in the order of their columns."""
    return family_module(family).declare(settings)


def columns(families: Iterable[str], settings: Settings) -> list[str]:
    """The `<family>.<name>` of every feature."""
    return [column for family in families for column in _columns(family, settings).values()]


def margin_mm(families: Iterable[str], settings: Settings) -> float:
    """How much of the scan to read around the mask, so that no value depends on the crop."""
    return settings.surround_mm + (_FILTER_REACH_MM if "perinodular" in families else 0)


def extract(context: Context, families: Iterable[str]) -> dict[str, float]:
    """Values by `<family>.<name>`. Empty ones are NaN, with the reason in `context.warnings`."""
    row: dict[str, float] = {}
    for family in families:
        column_of = _columns(family, context.settings)
        row |= dict.fromkeys(column_of.values(), math.nan)
        values = family_module(family).compute(context)
        row.update(
            zip(map(column_of.__getitem__, values), map(float, values.values()), strict=True)
        )
    return row


def family_module(family: str) -> ModuleType:
    _require_known(family)
    return import_module(f"spicula.features.{family}")


@lru_cache(maxsize=64)
def _columns(family: str, settings: Settings) -> dict[str, str]:
    return {feature.name: f"{family}.{feature.name}" for feature in declared(family, settings)}


def _require_known(family: str) -> None:
    if family not in FAMILIES:
        raise InputError(
            f"There is no feature family '{family}'. Choose from: {', '.join(FAMILIES)}."
        )
