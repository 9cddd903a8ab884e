"""Closed outlines in a plane, as pixels. Vertices are `[row, column]`, whole on pixel centres."""

from __future__ import annotations

import numpy as np

from spicula.core.geometry import Array


def enclosed(vertices: Array, shape: tuple[int, ...]) -> Array:
    """Pixels whose centres lie inside, by the even-odd rule. `shape` must hold the polygon."""
    start, end = vertices, np.roll(vertices, -1, axis=0)
    rows = np.arange(shape[0])[:, None]
    row, edge = np.nonzero((start[:, 0] <= rows) != (end[:, 0] <= rows))
    (top, left), (rise, run) = start[edge].T, (end - start)[edge].T
    crossings = np.zeros((shape[0], shape[1] + 1), int)
    np.add.at(crossings, (row, np.ceil(left + (row - top) * run / rise).astype(int)), 1)
    return crossings.cumsum(axis=1)[:, :-1] % 2 == 1


def is_pixel_chain(vertices: Array) -> bool:
    """Whether an outline runs between pixel centres, along rows, columns or diagonals."""
    rise, run = np.abs(np.diff(vertices.round(), axis=0, append=vertices[:1].round())).T
    on_centres = np.abs(vertices - vertices.round()).max() < 0.02
    return bool(on_centres and ((rise == 0) | (run == 0) | (rise == run)).all())


def traced(vertices: Array, shape: tuple[int, ...]) -> Array:
    """The pixels that a chain passes through."""
    pixels = np.zeros(shape, bool)
    for start, end in zip(vertices, np.roll(vertices, -1, axis=0), strict=True):
        line = np.linspace(start, end, round(np.abs(end - start).max()) + 1)
        pixels[*line.round().astype(int).T] = True
    return pixels
