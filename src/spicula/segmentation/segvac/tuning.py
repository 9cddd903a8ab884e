"""The numbers that the paper does not give. `python -m training.segvac` searches for them."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class Rules:
    """How the clicked structure is cut free. A radius is that of the largest ball inside it."""

    blur_mm: float = 0.5
    pleural_ball_mm: float = 6.0
    pleural_ball_per_radius: float = 1.3
    first_level: float = 0.4
    level: float = 0.5
    level_fall_per_mm: float = 0.04
    highest_rim_hu: float = 550.0
    core_percentile: float = 25.0
    slack_mm: float = 1.5
    erosion_per_radius: float = 0.8
    regrowth_mm: float = 0.7
    regrowth_per_radius: float = 0.15
    reach_per_radius: float = 2.0
    reach_mm: float = 2.0


@dataclass(frozen=True)
class Weights:
    """Of the edge map and the contour. The window runs from lung (0) past the nodule's rim (1).

    Without `affinity_level`, the edges are the plain gradients of intensity.
    """

    window_low: float
    window_high: float
    rigidity: float
    pressure: float
    tension: float = 0.02
    edge_blur_mm: float = 0.287
    flow_smoothing: float = 0.006
    weakest_pull: float = 0.3
    affinity_level: float | None = None
    affinity_radii: float = 1.8


RULES = Rules()
SEGVAC = Weights(
    window_low=0.15, window_high=1.45, rigidity=0.3, pressure=0.02, affinity_level=0.25
)
CONTOUR = Weights(window_low=0.2, window_high=1.6, rigidity=0.128, pressure=0.0)
