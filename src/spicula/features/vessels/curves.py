"""From chains of voxels to smooth curves, all branches at once."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spicula.core.geometry import Array

SMOOTHING_SIGMA_MM = 2.0
STEP_MM = 1.0


@dataclass(frozen=True, eq=False)
class Curves:
    """Points at even steps along each curve, curve after curve, and the curvature there."""

    points: Array
    curvature_per_mm: Array
    starts: Array

    def lengths_mm(self) -> Array:
        return _arcs(self.points, self.starts)[1]

    def tortuosities(self) -> Array:
        """Share of each curve's length that is detour: 0 when straight, near 1 when coiled."""
        ends = np.append(self.starts[1:], len(self.points)) - 1
        chords = np.linalg.norm(self.points[ends] - self.points[self.starts], axis=1)
        return np.maximum(1 - chords / self.lengths_mm(), 0)


def smoothed(points: Array, starts: Array) -> Curves:
    """Fit a parabola in arc length around each point: unlike a blur, it keeps a bend's radius."""
    owner = _owners(starts, len(points))
    arc, _ = _arcs(points, starts)
    # Arc length is measured again on a first fit, as the voxels' staircase inflates it.
    arc, lengths = _arcs(_parabolas(points, arc, owner, arc, owner)[:, 0], starts)
    counts = np.maximum(np.rint(lengths / STEP_MM).astype(int), 2) + 1
    new_starts = np.cumsum(counts) - counts
    new_owner = _owners(new_starts, counts.sum())
    steps = np.arange(counts.sum()) - new_starts[new_owner]
    at = arc[starts][new_owner] + steps * (lengths / (counts - 1))[new_owner]
    fitted = _parabolas(points, arc, owner, at, new_owner)
    position, velocity, half_acceleration = fitted.swapaxes(0, 1)
    # Curvature is the angle through which the tangent turns per millimetre of arc.
    turn = np.linalg.norm(np.cross(velocity, 2 * half_acceleration), axis=1)
    return Curves(position, turn / np.linalg.norm(velocity, axis=1) ** 2, new_starts)


def _owners(starts: Array, total: int) -> Array:
    return np.repeat(np.arange(len(starts)), np.diff(starts, append=total))


def _arcs(points: Array, starts: Array) -> tuple[Array, Array]:
    """Distance walked through all the points in turn, and the length of each curve."""
    arc = np.append(0, np.linalg.norm(np.diff(points, axis=0), axis=1).cumsum())
    return arc, arc[np.append(starts[1:], len(points)) - 1] - arc[starts]


def _parabolas(points: Array, arc: Array, owner: Array, at: Array, at_owner: Array) -> Array:
    """Coefficients `[at, power, xyz]` of Gaussian-weighted least squares within each curve."""
    first = np.searchsorted(arc, at - 3 * SMOOTHING_SIGMA_MM)
    last = np.searchsorted(arc, at + 3 * SMOOTHING_SIGMA_MM)
    window = first[:, None] + np.arange((last - first).max())
    used = window < last[:, None]
    window = np.minimum(window, len(arc) - 1)
    used &= owner[window] == at_owner[:, None]
    s = arc[window] - at[:, None]
    powers = np.stack([np.ones_like(s), s, s * s], axis=1)
    weighted = powers * (used * np.exp(s * s / (-2 * SMOOTHING_SIGMA_MM**2)))[:, None]
    # The tiny ridge makes a straight line of a curve with only two points.
    normal = weighted @ powers.swapaxes(1, 2) + np.diag([0, 1e-9, 1e-6])
    return np.linalg.solve(normal, weighted @ points[window])
