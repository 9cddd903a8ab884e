"""Edges of a stack of slices, and the field that draws a contour to them. Units are pixels."""

from __future__ import annotations

import numpy as np

from spicula.core.geometry import Array

FLOW_STEPS = 24


def tensor_gradient(channels: Array) -> Array:
    """Steepest in-plane change of `[channel, z, y, x]` (Di Zenzo 1986); for one, its gradient."""
    dy, dx = np.gradient(channels, axis=(2, 3))
    xx, yy, xy = (dx * dx).sum(axis=0), (dy * dy).sum(axis=0), (dx * dy).sum(axis=0)
    return np.sqrt((xx + yy + np.hypot(xx - yy, 2 * xy)) / 2)


def gradient_vector_flow(edges: Array, smoothing: float) -> Array:
    """Xu and Prince's field for each slice, as x + iy: the edges' gradient, spread where weak.

    Jacobi steps toward `smoothing · ∇²v = |∇f|² (v − ∇f)`; nothing flows through the border.
    """
    dy, dx = np.gradient(edges, axis=(1, 2))
    gradient = (dx + 1j * dy).astype(np.complex64)
    strength = dx * dx + dy * dy
    spread = smoothing / (4 * smoothing + strength)
    held = gradient * (1 - 4 * spread)
    flow = np.pad(gradient, ((0, 0), (1, 1), (1, 1)))
    for _ in range(FLOW_STEPS):
        around = flow[:, :-2, 1:-1] + flow[:, 2:, 1:-1] + flow[:, 1:-1, :-2] + flow[:, 1:-1, 2:]
        flow[:, 1:-1, 1:-1] = held + spread * around
    return flow[:, 1:-1, 1:-1]
