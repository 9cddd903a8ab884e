"""The nodule and the rings of lung around it, on its largest slice."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from spicula.core.geometry import Array, Box
from spicula.features.context import Context
from spicula.features.distance import distance_to, ring_numbers, ring_sizes

RING_LOW_HU, RING_HIGH_HU = -900.0, -100.0
MIN_RING_PIXELS = 10


@dataclass(frozen=True)
class Rings:
    """`labels[y, x]` covers `box` of the context's grid: 1 is the nodule and n + 1 is ring n.

    A ring that gives no features has no pixels.
    """

    box: Box
    labels: Array


def rings_of(context: Context) -> Rings:
    return context.cached(_rings)


def _rings(context: Context) -> Rings:
    settings, section = context.settings, context.largest_slice
    count, width_mm, spacing_mm = settings.ring_count, settings.ring_width_mm, settings.spacing_mm
    corners = context.grid.cropped(section).corners()
    box = (section[0], *context.grid.box_around(corners, count * width_mm + spacing_mm)[1:])
    numbers = ring_numbers(distance_to(context.mask.values[box])[0] * spacing_mm, width_mm)
    measured = context.measured_on(context.grid.cropped(box))[0]
    inside = np.bincount(numbers[measured], minlength=count + 1)
    sizes = ring_sizes(context.mask.values[section][0], spacing_mm, width_mm, count)

    hu, lung = context.image.values[box][0], context.lung[box][0]
    tissue = lung & (hu >= RING_LOW_HU) & (hu <= RING_HIGH_HU) | (numbers == 0)
    tissue = _filled(tissue, settings.ring_hole_mm2 / spacing_mm**2) & lung & measured

    labels = ((numbers == 0) & measured & context.nodule_pixels.any()).astype(np.uint8)
    for number in range(1, count + 1):
        ring = tissue & (numbers == number)
        if not context.covers(inside[number], sizes[number], f"perinodular ring {number}"):
            continue
        if np.count_nonzero(ring) < MIN_RING_PIXELS:
            context.warn(
                f"Perinodular ring {number} has under {MIN_RING_PIXELS} pixels of lung, "
                "so it is empty."
            )
        else:
            labels[ring] = number + 1
    return Rings(box, labels)


def _filled(region: Array, limit_pixels: float) -> Array:
    """With its holes under a size filled. What reaches the edge is of unknown size, and no hole."""
    holes: Array = cv2.connectedComponents((~region).view(np.uint8), connectivity=4)[1]
    small = np.bincount(holes.ravel()) < limit_pixels
    small[holes[[0, -1]]] = small[holes[:, [0, -1]]] = False
    return region | small[holes]
