"""What a segmenter returns."""

from __future__ import annotations

from dataclasses import dataclass

from spicula.core.geometry import Volume


@dataclass(frozen=True, eq=False)
class Outline:
    """A boolean mask on a crop of the scan's grid, and how it came about.

    `method` is `learned`, `segvac`, `contour`, or `given` for a user's mask. `confidence` is the
    Dice that the learned segmenter expects against radiologists.
    """

    mask: Volume
    method: str
    confidence: float | None = None
    warnings: tuple[str, ...] = ()


class NoNodule(Exception):
    """A segmenter found nothing at the click. `click.outline_at` tells the user what is there."""
