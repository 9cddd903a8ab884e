"""What a map is computed from, and how a set of maps is declared."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from spicula.core.geometry import Array
from spicula.features.declaration import Feature


@dataclass(frozen=True)
class Window:
    """The pixels to be mapped, with `margin` pixels of their real surroundings, in float32 HU."""

    hu: Array
    margin: int
    spacing_mm: float

    @property
    def shape(self) -> tuple[int, int]:
        return self.hu.shape[0] - 2 * self.margin, self.hu.shape[1] - 2 * self.margin

    def padded(self, pixels: int) -> Array:
        """The pixels to be mapped and as many around them as a filter of this radius reads."""
        return inner(self.hu, self.margin - pixels)


@dataclass(frozen=True)
class MapSet:
    """Maps that are computed together, as a float32 stack in the order of `maps`."""

    formula: str
    maps: list[Feature]
    compute: Callable[[Window], Array]
    radius: Callable[[float], int]  # pixels read around each one, given the spacing in mm


def inner(image: Array, pixels: int) -> Array:
    """Without a border of `pixels`."""
    return image[pixels : image.shape[0] - pixels, pixels : image.shape[1] - pixels]
