"""From the clicked structure to the nodule's outline: embedding, edges, flow and contours."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from spicula.core.geometry import Array, Grid, Volume, as_point
from spicula.segmentation.segvac import snake
from spicula.segmentation.segvac.embedding import embedded
from spicula.segmentation.segvac.flow import gradient_vector_flow, tensor_gradient
from spicula.segmentation.segvac.structure import Structure, Surroundings
from spicula.segmentation.segvac.tuning import Weights

PIXEL_MM = 0.5
MARGIN_MM = 4.0


def refined(
    image: Volume,
    around: Surroundings,
    structure: Structure,
    kept: Array,
    start: Array,
    weights: Weights,
) -> Volume:
    """Share of each voxel inside the contours that begin as the sections of `start`."""
    box = image.grid.box_around(Volume(start, image.grid).trimmed().grid.corners(), MARGIN_MM)
    coarse = image.grid.cropped(box)
    grid = _finer(coarse)
    level = (image.values[box] - around.lung_hu) / np.float32(structure.rim_hu)
    removed = structure.bright[box] & ~kept[box]
    level[removed | ~around.lung[box]] = 0
    level = Volume(level, coarse).resampled(grid).values
    level = np.clip((level - weights.window_low) / (weights.window_high - weights.window_low), 0, 1)

    channels = level[None]
    if weights.affinity_level is not None:
        widths = weights.affinity_radii * structure.radius_mm / np.array(grid.spacing_zyx)
        channels = embedded(level, weights.affinity_level, widths)
    blur = weights.edge_blur_mm / PIXEL_MM
    edges = ndimage.gaussian_filter(tensor_gradient(channels), (0, blur, blur))
    flow = gradient_vector_flow(edges / (edges.max() + 1e-12), weights.flow_smoothing)

    contours, slices = snake.contours_of(start[box].repeat(2, axis=1).repeat(2, axis=2))
    contours = snake.settled(contours, slices, flow, weights)
    return Volume(snake.filled(contours, slices, grid.shape), grid)


def _finer(grid: Grid) -> Grid:
    """The same slices, with each pixel split in four."""
    depth, height, width = grid.shape
    origin = as_point(np.subtract(grid.origin, (PIXEL_MM / 2, PIXEL_MM / 2, 0)))
    return Grid(origin, (1.0, PIXEL_MM, PIXEL_MM), (depth, 2 * height, 2 * width))
