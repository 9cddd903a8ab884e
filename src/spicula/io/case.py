"""A row of a cohort as a worker gets it, which is without importing pandas."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from spicula.core.geometry import Point


@dataclass(frozen=True)
class Case:
    """One row. `problem` says why it cannot be run, if it cannot."""

    id: str
    image: Path
    mask: Path | None = None
    click: Point | None = None
    segment: str | None = None
    series: str | None = None
    problem: str | None = None
