"""The lungs, by rules that look only nearby, so that a crop and a whole chest agree.

Alilou et al. (Medical Physics 2017) take the air inside the filled body. A crop has no body to
fill, so here each pocket of air is judged by its density: lung holds tissue, and other air none.
"""

from __future__ import annotations

import cv2
import numpy as np

from spicula.core.geometry import Array, Volume
from spicula.segmentation.morphology import closed, dilated, opened
from spicula.segmentation.parts import labelled

# Halfway from lung to soft tissue, where a blurred pleura lies.
AERATED_BELOW_HU = -450.0
# Mean density, away from the rim, of air that holds no lung. Scatter lifts it inside the body.
ROOM_AIR_BELOW_HU = -950.0
LUMEN_BELOW_HU = -900.0
# The axial section of both main bronchi at the carina.
LARGEST_LUMEN_MM2 = 900.0
THINNEST_CHEST_WALL_MM = 5.0
VESSEL_RADIUS_MM = 5.0
PLEURAL_BALL_RADIUS_MM = 20.0
LARGEST_NODULE_MM = 40.0
_SQUARE = np.ones((3, 3), np.uint8)


def lung_mask(image: Volume, nodule: Array | None = None) -> Array:
    """Lung with its vessels and nodules; without airways, chest wall and the air around the body.

    `nodule` is a boolean array on the image's grid. It is lung, as is the air that it touches.
    Without it, nodules on the pleura are recognised as dents in the lung's surface.
    """
    spacing = image.grid.spacing_zyx
    air, airways = aerated_lung(image, nodule)
    if nodule is not None:
        return closed(air | nodule, VESSEL_RADIUS_MM, spacing) & ~airways | nodule
    lung = closed(air, VESSEL_RADIUS_MM, spacing)
    return (lung | _dents(lung, spacing)) & ~airways


def aerated_lung(image: Volume, nodule: Array | None = None) -> tuple[Array, Array]:
    """The lung's air-filled voxels, and the lumina of the airways."""
    depth, _, width = image.grid.shape
    # The slices, each with an empty row below it, make one picture for OpenCV.
    sheet = np.pad(image.values < AERATED_BELOW_HU, ((0, 0), (0, 1), (0, 0))).reshape(-1, width)
    # An opening, or specks and streaks of noise would carry the lung into the wall.
    shrunk = cv2.erode(sheet.view(np.uint8), _SQUARE)
    grown = cv2.dilate(shrunk, _SQUARE)
    count, labels, stats, _ = cv2.connectedComponentsWithStats(grown, connectivity=4)
    pictures: list[Array] = [grown.view(bool), shrunk.view(bool), labels]
    air, inner, sections = (picture.reshape(depth, -1, width)[:, :-1] for picture in pictures)
    owners = sections[inner]
    voxels = np.bincount(owners, minlength=count)
    total_hu = np.bincount(owners, image.values[inner], minlength=count)

    cut = np.zeros(count, bool)
    cut[sections[:, [0, -1]]] = cut[sections[:, :, [0, -1]]] = True
    small = stats[:, cv2.CC_STAT_AREA] * np.prod(image.grid.spacing_zyx[1:]) < LARGEST_LUMEN_MM2
    lumen = small & ~cut & (total_hu < LUMEN_BELOW_HU * voxels)
    airways = lumen.take(sections) if lumen.any() else np.zeros_like(air)
    air = air & ~airways

    if (cut & (total_hu < ROOM_AIR_BELOW_HU * voxels)).any():
        air &= ~_around_the_body(image, air, inner, nodule)
    return air, airways


def _around_the_body(image: Volume, air: Array, inner: Array, nodule: Array | None) -> Array:
    """Empty air that reaches a side of the image, and pockets beside it, such as the couch's."""
    spacing = image.grid.spacing_zyx
    pockets, count = labelled(air)
    owners = pockets[inner]
    voxels = np.bincount(owners, minlength=count + 1)
    total_hu = np.bincount(owners, image.values[inner], minlength=count + 1)
    lung, outside = np.zeros((2, count + 1), bool)
    if nodule is not None:
        lung[pockets[dilated(nodule, max(spacing), spacing)]] = True
    lung[0] = True
    outside[pockets[:, [0, -1]]] = outside[pockets[:, :, [0, -1]]] = True
    outside &= (total_hu < ROOM_AIR_BELOW_HU * voxels) & ~lung
    # A thin patient's lung comes this near the skin in places, and any lung this near a bronchus
    # that the image cuts. But it does so with little of itself, or is the larger of the two.
    near = dilated(outside.take(pockets), THINNEST_CHEST_WALL_MM, spacing)
    sizes = np.bincount(pockets.ravel(), minlength=count + 1)
    beside = np.bincount(pockets[near], minlength=count + 1) > 0.02 * sizes
    outside |= beside & (sizes < sizes[outside].sum())
    return (outside & ~lung).take(pockets)


def _dents(lung: Array, spacing_zyx: tuple[float, ...]) -> Array:
    """Hollows of a nodule's size that a ball rolled over the pleura cannot enter."""
    from scipy.ndimage import find_objects

    hollows = closed(lung, PLEURAL_BALL_RADIUS_MM, spacing_zyx) & ~lung
    labels, _ = labelled(opened(hollows, 1.5, spacing_zyx))
    extents = [[part.stop - part.start for part in box] for box in find_objects(labels)]
    compact = (np.reshape(extents, (-1, 3)) * spacing_zyx).max(axis=1) <= LARGEST_NODULE_MM
    return hollows & dilated(np.append(False, compact).take(labels), 2.0, spacing_zyx)
