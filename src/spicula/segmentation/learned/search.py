"""From a click to an outline with the trained network: look, move to the centre, look again."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Array, Grid, Point, Volume, as_point, bounding_box
from spicula.core.runtime import session
from spicula.core.scan import Scan
from spicula.segmentation.learned.doubts import doubts
from spicula.segmentation.learned.window import (
    LONGEST_SIDE,
    OUTPUTS,
    SIZE,
    SPACINGS_MM,
    spacing_for,
)
from spicula.segmentation.morphology import dilated
from spicula.segmentation.outline import NoNodule, Outline
from spicula.segmentation.parts import part_nearest

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

BUNDLED = Path(__file__).with_name("segmenter.onnx")
LARGEST_MM = 60
# Lesions are told from the limit by an outline made at 2.8 mm, so allow it that voxel twice.
_LARGEST_SLACK_MM = 6
# The network learns the mean of the consensus and the readers' share, which passes this level
# where the consensus ends. Like the levels below, it was chosen without the test fold.
THRESHOLD = 0.39
LEAST_PRESENCE = 0.5
_LEAST_SETTLED_PRESENCE = 0.9
_LOST_PRESENCE = 0.1
_REACH_MM = 3.0
_MOST_LOOKS = 6
_SOLID_HU = -400
_DENSER_THAN_LUNG_HU = -700
# The window is mirrored where the image ends, which makes a ball of any corner of tissue.
_LEAST_INSIDE = 0.7
# A lung mass has lung on this share of its surface; muscle, liver and heart have less.
_LEAST_LUNG_CONTACT = 0.4

Stand = tuple[tuple[int, ...], float]


@dataclass(frozen=True, eq=False)
class Look:
    """The network's answer for one window; `part` is the lesion nearest its centre."""

    hu: Volume
    probability: Array
    part: Array
    presence: float

    @property
    def side_mm(self) -> float:
        sides = [part.stop - part.start for part in bounding_box(self.part)]
        return float(max(sides) * self.hu.grid.spacing_zyx[0])

    def distance_mm(self, point: Point) -> float:
        voxels = self.hu.grid.point_at(np.argwhere(self.part))
        return float(np.linalg.norm(voxels - point, axis=1).min())

    def share_within(self, grid: Grid) -> float:
        indices = grid.index_of(self.hu.grid.point_at(np.argwhere(self.part))) + 0.5
        return float(np.mean(((indices >= 0) & (indices <= grid.shape)).all(axis=1)))

    def centre(self) -> Array:
        """The LPS centroid or, for a lesion that is hollow there, its nearest voxel."""
        voxels = np.argwhere(self.part)
        centroid = np.average(voxels, 0, self.probability[self.part])
        if not self.part[tuple(np.rint(centroid).astype(int))]:
            centroid = voxels[np.linalg.norm(voxels - centroid, axis=1).argmin()]
        return self.hu.grid.point_at(centroid)


def outline(scan: Scan, click: Point, weights: Path = BUNDLED) -> Outline:
    looks = _settle(scan, click, load_network(weights))
    presence = float(np.mean([look.presence for look in looks]))
    if presence < _LEAST_SETTLED_PRESENCE:
        raise NoNodule
    if looks[0].share_within(scan.grid) < _LEAST_INSIDE:
        raise InputError(
            "The image ends too near this click to tell a nodule from a vessel or the chest wall. "
            "Give a scan or crop that holds the whole nodule, or give a mask."
        )
    if max(look.side_mm for look in looks) > LARGEST_MM + _LARGEST_SLACK_MM:
        raise InputError(
            f"The lesion at this click is over {LARGEST_MM} mm across, more than a click can "
            "outline. Give a mask for it."
        )
    mask = _mask(scan, looks)
    confidence = _confidence(looks[0])
    return Outline(mask, "learned", confidence, doubts(looks[0].hu, looks[0].part, confidence))


@lru_cache(maxsize=2)
def load_network(weights: Path) -> InferenceSession:
    network = session(weights)
    if [entry.name for entry in network.get_outputs()] != OUTPUTS:
        raise InputError(f"{weights} is no segmenter. Give one from `spicula train-segmenter`.")
    return network


def _look(scan: Scan, stand: Stand, network: InferenceSession) -> Look:
    voxel, spacing_mm = stand
    grid = Grid.around(scan.grid.point_at(voxel), spacing_mm, SIZE)
    hu = scan.region(grid.corners(), 0)[0].resampled(grid)
    batch, presence = network.run(None, {"hu": hu.values[None, None]})
    probability = batch[0, 0]
    # Half the peak keeps a part to follow where the network is unsure of every voxel.
    found = probability >= min(THRESHOLD, probability.max() / 2)
    part = part_nearest(Volume(found, grid), grid.point_at((SIZE // 2,) * 3)).values
    return Look(hu, probability, part, float(presence[0]))


def _settle(scan: Scan, click: Point, network: InferenceSession) -> list[Look]:
    """Move the window until it comes back to a stand; the looks of that loop forget the click."""
    stand, look = _first_look(scan, click, network)
    reach_mm = _REACH_MM + max(scan.grid.spacing_zyx) / 2
    if look.distance_mm(click) > reach_mm:
        raise NoNodule
    seen = {stand: look}
    while len(seen) < _MOST_LOOKS:
        centre = np.clip(look.centre(), *scan.grid.corners())
        stand = (scan.grid.voxel_of(centre), spacing_for(look.side_mm))
        if stand in seen:
            return list(seen.values())[list(seen).index(stand) :]
        moved = _look(scan, stand, network)
        if moved.distance_mm(click) > reach_mm or moved.presence < _LOST_PRESENCE:
            break  # it has slipped off the lesion, onto a neighbour or the wall
        look = seen[stand] = moved
    return [look]


def _first_look(scan: Scan, click: Point, network: InferenceSession) -> tuple[Stand, Look]:
    voxel = scan.grid.voxel_of(click)
    stand = (voxel, SPACINGS_MM[0])
    look = _look(scan, stand, network)
    middle = (slice(SIZE // 2 - 6, SIZE // 2 + 7),) * 3
    if (
        look.presence < LEAST_PRESENCE
        and np.mean(look.hu.values[middle] > _DENSER_THAN_LUNG_HU) > 0.6
    ):
        # Seen from close by, the inside of a mass is like the chest wall: step back.
        for spacing_mm in SPACINGS_MM[2:]:
            wide = _look(scan, (voxel, spacing_mm), network)
            if wide.presence >= LEAST_PRESENCE and _is_mass(wide):
                return (voxel, spacing_mm), wide
    if look.presence < LEAST_PRESENCE:
        raise NoNodule
    return stand, look


def _is_mass(look: Look) -> bool:
    near = _grown(look.part)
    shell = _grown(near) & ~near
    return bool(
        look.part[(SIZE // 2,) * 3]
        and look.side_mm > LONGEST_SIDE
        and np.mean(look.hu.values[shell] < _SOLID_HU) >= _LEAST_LUNG_CONTACT
    )


def _mask(scan: Scan, looks: list[Look]) -> Volume:
    """The mean probability, brought to the scan's grid and only then thresholded."""
    corners = np.concatenate([look.hu.grid.corners() for look in looks])
    grid = scan.grid.cropped(scan.grid.box_around(corners))
    probability = np.mean(
        [
            Volume(look.probability, look.hu.grid).resampled(grid, outside=0).values
            for look in looks
        ],
        axis=0,
    )
    found = probability >= min(THRESHOLD, probability.max() / 2)
    centre = as_point(np.mean([look.centre() for look in looks], axis=0))
    return part_nearest(Volume(found, grid), centre).trimmed()


def _confidence(look: Look) -> float:
    """The Dice to expect if the probabilities are right."""
    around = _grown(_grown(look.part))
    chance = np.clip(look.probability * 0.5 / THRESHOLD, 0, 1)
    return float(2 * chance[look.part].sum() / (chance[around].sum() + look.part.sum()))


def _grown(part: Array) -> Array:
    """By one voxel of the window."""
    return dilated(part, 1, (1, 1, 1))
