"""The choices that change a feature's value. They are stored with every table and model."""

from __future__ import annotations

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from spicula.core.errors import InputError

# Settings that reach further would put all but the smallest nodules over the context's size limit.
MAX_SURROUND_VOXELS = 140
IBSI_RINGS = 2


class Settings(BaseModel):
    """Frozen extraction settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    spacing_mm: float = Field(
        default=1.0, ge=0.25, le=3, description="Voxel size of the isotropic grid of every family"
    )
    ring_count: int = Field(default=6, ge=1, le=12, description="Rings of `perinodular`")
    ring_width_mm: float = Field(
        default=5.0, ge=1, le=30, description="Width of a ring, in `perinodular` and `ibsi`"
    )
    ring_hole_mm2: float = Field(
        default=20.0,
        ge=0,
        le=200,
        description="Smaller holes, such as small vessels, stay in a ring",
    )
    vessel_reach_mm: float = Field(
        default=25.0, ge=5, le=60, description="How far from the nodule vessels are followed"
    )
    vessel_tolerance_hu: float = Field(
        default=-50.0,
        ge=-300,
        le=300,
        description="Tolerance S, added to the threshold of a vessel",
    )
    ibsi_bin_width_hu: float = Field(
        default=25.0, ge=1, le=500, description="Grey-level bin of `ibsi`"
    )
    ibsi_bin_count: int | None = Field(
        default=None, ge=2, le=512, description="A fixed number of bins, in place of their width"
    )
    ibsi_min_hu: float = Field(
        default=-1000.0,
        ge=-1024,
        le=3071,
        description="`ibsi` leaves out darker voxels; bins start here",
    )
    ibsi_max_hu: float | None = Field(
        default=None, ge=-1024, le=3071, description="`ibsi` leaves out brighter voxels"
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any] | Settings | None) -> Settings:
        """Settings from names and values, which may be text as typed on a command line."""
        try:
            return cls.model_validate(values or {})
        except ValidationError as error:
            raise InputError(" ".join(map(_explained, error.errors()))) from None

    @property
    def surround_mm(self) -> float:
        """How far around the nodule regions can lie, whichever families are asked for."""
        rings_mm = max(self.ring_count, IBSI_RINGS) * self.ring_width_mm
        return max(rings_mm, self.vessel_reach_mm, 20.0) + 3 * self.spacing_mm

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.ibsi_max_hu is not None and self.ibsi_min_hu >= self.ibsi_max_hu:
            raise ValueError("ibsi_min_hu must be below ibsi_max_hu")
        if self.ring_width_mm < self.spacing_mm:
            raise ValueError("ring_width_mm must be at least spacing_mm")
        if self.surround_mm > MAX_SURROUND_VOXELS * self.spacing_mm:
            raise ValueError(
                f"rings and vessels may reach {MAX_SURROUND_VOXELS} voxels from the nodule; "
                "raise spacing_mm, or lower ring_count, ring_width_mm or vessel_reach_mm"
            )
        return self


def _explained(error: Mapping[str, Any]) -> str:
    if not error["loc"]:
        return f"The settings cannot be used: {error['msg'].removeprefix('Value error, ')}."
    name = str(error["loc"][0])
    if error["type"] != "extra_forbidden":
        return f"The setting {name} is {error['input']!r}. {error['msg']}."
    close = get_close_matches(name, Settings.model_fields, n=1)
    guess = f" Did you mean {close[0]}?" if close else ""
    return f"There is no setting '{name}'.{guess} Settings: {', '.join(Settings.model_fields)}."
