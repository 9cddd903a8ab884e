"""The Brock and Mayo probabilities of cancer, from clinical facts that the user gives."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from spicula.core.errors import InputError

# Both formulas were fitted on nodules, which end at 30 mm; Mayo's began at 4 mm.
_LARGEST_MM = 30.0
_MAYO_SMALLEST_MM = 4.0
_LOBES = {"rul": "upper", "lul": "upper", "lingula": "upper", "rml": "middle"}
_LOBES |= {"rll": "lower", "lll": "lower"}
_SMOKING = {"never": "no", "ever": "yes", "former": "yes", "current": "yes", "ex": "yes"}
_FORMS = {
    "age": "years, from 18 to 110",
    "sex": "female or male",
    "lobe": "upper, middle or lower",
    "nodule_count": "a whole number from 1",
}


class Facts(BaseModel):
    """What is known of the patient and the nodule. `None` is unknown, and is never guessed."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    age: float | None = Field(default=None, ge=18, le=110)
    sex: Literal["female", "male"] | None = None
    smoked: bool | None = None
    family_history: bool | None = None
    emphysema: bool | None = None
    extrathoracic_cancer: bool | None = None
    lobe: Literal["upper", "middle", "lower"] | None = None
    nodule_count: int | None = Field(default=None, ge=1)
    spiculation: bool | None = None

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Facts:
        """From options or a table's cells, as people type them. An empty one is unknown."""
        cells = {name: str(value).strip().lower() for name, value in values.items()}
        empty = ("", "none", "nan", "<na>", "na", "n/a", "unknown")
        given = {name: cell.removesuffix(".0") for name, cell in cells.items() if cell not in empty}
        try:
            return cls.model_validate(given)
        except ValidationError as error:
            name = str(error.errors()[0]["loc"][0])
            if name not in cls.model_fields:
                known = ", ".join(cls.model_fields)
                raise InputError(f"'{name}' is no clinical fact. They are: {known}.") from None
            form = _FORMS.get(name, "yes or no")
            raise InputError(f"{name} is '{values[name]}'. Give {form}.") from None

    @classmethod
    def name_of(cls, header: str) -> str | None:
        """The fact that a column such as `Family history` holds, if any."""
        name = re.sub(r"[\s-]+", "_", header.strip().casefold())
        return name if name in cls.model_fields else None

    @field_validator("sex", mode="before")
    @classmethod
    def _sex(cls, text: str | None) -> str | None:
        return text and {"f": "female", "woman": "female", "m": "male", "man": "male"}.get(
            text, text
        )

    @field_validator("smoked", mode="before")
    @classmethod
    def _smoked(cls, text: Any) -> Any:
        return _SMOKING.get(text, text)

    @field_validator("lobe", mode="before")
    @classmethod
    def _lobe(cls, text: str | None) -> str | None:
        return text and _LOBES.get(text, re.sub(r"^(left|right)\W+|\W+lobe$", "", text))


@dataclass(frozen=True)
class Risk:
    """`note` names the source or, where there is no probability, the reason."""

    name: str
    probability: float | None
    note: str


def risks(facts: Facts, long_axis_mm: float, type: str) -> tuple[Risk, ...]:
    """Brock and Mayo; neither if no fact at all is given."""
    if not facts.model_dump(exclude_none=True):
        return ()
    return _brock(facts, long_axis_mm, type), _mayo(facts, long_axis_mm)


def _brock(facts: Facts, long_axis_mm: float, type: str) -> Risk:
    needed = ("age", "sex", "family_history", "emphysema", "lobe", "nodule_count", "spiculation")
    if reason := _obstacle(facts, needed, long_axis_mm, 0):
        return Risk("Brock", None, reason)
    f: Any = facts
    logit = (
        -6.7892
        + 0.0287 * (f.age - 62)
        + 0.6011 * (f.sex == "female")
        + 0.2961 * f.family_history
        + 0.2953 * f.emphysema
        - 5.3854 * ((long_axis_mm / 10) ** -0.5 - 1.58113883)
        + {"ground glass": -0.1276, "part solid": 0.3770, "solid": 0.0}[type]
        + 0.6581 * (f.lobe == "upper")
        - 0.0824 * (f.nodule_count - 4)
        + 0.7729 * f.spiculation
    )
    return Risk("Brock", _probability(logit), "McWilliams 2013, full model with spiculation")


def _mayo(facts: Facts, long_axis_mm: float) -> Risk:
    needed = ("age", "smoked", "extrathoracic_cancer", "lobe", "spiculation")
    if reason := _obstacle(facts, needed, long_axis_mm, _MAYO_SMALLEST_MM):
        return Risk("Mayo", None, reason)
    f: Any = facts
    logit = (
        -6.8272
        + 0.0391 * f.age
        + 0.7917 * f.smoked
        + 1.3388 * f.extrathoracic_cancer
        + 0.1274 * long_axis_mm
        + 1.0407 * f.spiculation
        + 0.7838 * (f.lobe == "upper")
    )
    return Risk("Mayo", _probability(logit), "Swensen 1997")


def _obstacle(facts: Facts, needed: tuple[str, ...], size_mm: float, smallest_mm: float) -> str:
    if missing := [name for name in needed if getattr(facts, name) is None]:
        return f"needs {', '.join(missing).replace('_', ' ')}"
    if not smallest_mm <= size_mm <= _LARGEST_MM:
        span = f"{smallest_mm:g} to" if smallest_mm else "up to"
        return f"made for nodules of {span} {_LARGEST_MM:g} mm; this one is {size_mm:.1f} mm"
    return ""


def _probability(logit: float) -> float:
    return 1 / (1 + math.exp(-logit))
