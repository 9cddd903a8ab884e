"""What a family says of each of its numbers."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Feature:
    """`name` lacks the family's prefix, `unit` is empty for a pure number.

    `empty_is_finding` marks a feature whose emptiness describes the patient, such as the curvature
    of vessels where there are none, and never where the image happens to end.
    """

    name: str
    unit: str
    meaning: str
    empty_is_finding: bool = False
