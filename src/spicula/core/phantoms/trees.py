"""Vessels and airways, as trees that fill each lung by halving it again and again."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from spicula.core.geometry import Array
from spicula.core.phantoms.anatomy import lung_distance
from spicula.core.phantoms.lesions import Lesion
from spicula.core.phantoms.solids import Tube, tubes_along

TWIG_RADIUS_MM = 0.55
CARINA = np.array([0.0, 8.0, 40.0])
# Every phantom has the same trees, so that only the noise varies with its seed.
_ANATOMY_SEED = 7


def vessels(lesions: Sequence[Lesion]) -> list[Tube]:
    """Both lungs' vessels. They keep clear of each nodule, except for its feeders."""
    tubes = [
        tube
        for side in (-1, 1)
        for tube in _halving(np.array([22.0 * side, -4, 8]), _targets(side, 900), lesions)
    ]
    starts = np.array([tube.start for tube in tubes])
    for lesion in lesions:
        tubes += _feeders(lesion, starts)
    return tubes


def airways(lesions: Sequence[Lesion]) -> list[Tube]:
    """The lumina of the trachea, the main bronchi and their first branches."""
    tubes = [Tube(np.array([0.0, 2, 200]), CARINA, 8.5, 8.0)]
    for side in (-1, 1):
        hilum = np.array([36.0 * side, 12, 14])
        tubes.append(Tube(CARINA, hilum, 6.5, 4.5))
        behind_vessels = np.add(_targets(side, 900), (0, 11, 0))
        tubes += _halving(hilum, behind_vessels, lesions, fewest=70, scale=0.6)
    return tubes


def _targets(side: int, count: int) -> Array:
    rng = np.random.default_rng(_ANATOMY_SEED)
    points = rng.uniform((0, -90, -140), (140, 90, 130), (6 * count, 3)) * (side, 1, 1)
    return points[lung_distance(*points.T) < -3][:count]


def _halving(
    start: Array, targets: Array, lesions: Sequence[Lesion], fewest: int = 1, scale: float = 1.0
) -> Iterator[Tube]:
    """Grow toward the targets' centre, then split them across their longest extent."""
    centre = targets.mean(axis=0)
    end = start + (centre - start) * (0.9 if len(targets) == 1 else 0.45)
    # Murray's law: the cube of the radius is shared among the branches.
    radius = scale * TWIG_RADIUS_MM * len(targets) ** (1 / 3)
    tube = Tube(start, end, radius, 0.88 * radius)
    clear = all(tube.distance(*np.array(one.centre)) > one.reach_mm + 3 for one in lesions)
    if clear:
        yield tube
    if len(targets) > fewest:
        spread = targets - centre
        first = spread @ np.linalg.eigh(spread.T @ spread)[1][:, -1] > 0
        for half in (targets[first], targets[~first]):
            yield from _halving(end, half, lesions, fewest, scale)


def _feeders(lesion: Lesion, forks: Array) -> Iterator[Tube]:
    """Winding vessels from the nodule to the nearest forks that lie in different directions."""
    centre = np.array(lesion.centre)
    lengths = np.linalg.norm(forks - centre, axis=1)
    directions = (forks - centre) / lengths[:, None]
    free = lengths > lesion.reach_mm + 8
    for _ in range(lesion.feeders):
        fork = np.flatnonzero(free)[lengths[free].argmin()]
        free &= directions @ directions[fork] < 0.4
        along = np.linspace(0, 1, 13)[:, None]
        sway = 1.5 * np.sin(2 * np.pi * along) * np.cross(directions[fork], (0.6, 0, 0.8))
        path = centre + along * (forks[fork] - centre) + sway
        yield from tubes_along(path, 1.1)
