"""Where a point lies in its lung."""

from __future__ import annotations

import numpy as np

from spicula.core.geometry import Array, Volume
from spicula.features.chest.survey import Survey
from spicula.features.declaration import Feature

FEATURES = [
    Feature("left", "", "1 in the left lung, 0 in the right"),
    Feature("height", "", "The nodule's centre, from its lung's lowest point (0) to the apex (1)"),
    Feature("apical", "", "1 in the highest third of that height, else 0"),
    Feature("middle", "", "1 in the middle third of that height, else 0"),
    Feature("basal", "", "1 in the lowest third of that height, else 0"),
    Feature("outward", "", "From the hilum (0) to the lung's surface (1), along their line"),
    Feature("peripheral", "", "1 in the outer third of that line; 0 is central"),
    Feature("lateral", "", "From the lung's most medial point (0) to its most lateral (1)"),
    Feature("posterior", "", "From the lung's front (0) to its back (1)"),
    Feature(
        "gravity_dependent",
        "",
        "1 in the half that lay lower: the back when supine, the front when prone, "
        "else the lung lain on",
    ),
]


# The centre of a large mass lies some way from aerated lung.
FARTHEST_FROM_LUNG_MM = 30.0


def is_left(survey: Survey, point: Array) -> bool | None:
    """By the nearer lung, since either may reach across the midline. None if in neither."""
    right_mm, left_mm = (
        np.linalg.norm(lung.grid.point_at(np.argwhere(lung.values)) - point, axis=1).min()
        for lung in (survey.right, survey.left)
    )
    return bool(left_mm < right_mm) if min(left_mm, right_mm) <= FARTHEST_FROM_LUNG_MM else None


def located(survey: Survey, point: Array, *, left: bool, position: str) -> dict[str, float]:
    lung = survey.left if left else survey.right
    low, high = lung.grid.corners()
    leftward, posterior, height = np.clip((point - low) / (high - low), 0, 1)
    outward = _outward(lung, _hilum(lung, left), point)
    lower = {"supine": posterior > 0.5, "prone": posterior <= 0.5, "left": left, "right": not left}
    return {
        "left": left,
        "height": height,
        "apical": height > 2 / 3,
        "middle": 1 / 3 <= height <= 2 / 3,
        "basal": height < 1 / 3,
        "outward": outward,
        "peripheral": outward > 2 / 3,
        "lateral": leftward if left else 1 - leftward,
        "posterior": posterior,
        "gravity_dependent": lower[position],
    }


def _hilum(lung: Volume, left: bool) -> Array:
    """The lung's medial surface, level with its centroid and as far forward."""
    points = lung.grid.point_at(np.argwhere(lung.values))
    _, y, z = centroid = points.mean(axis=0)
    band = np.linalg.norm(points[:, 1:] - centroid[1:], axis=1)
    x = points[band <= band.min() + 15, 0]
    return np.array([np.percentile(x, 2 if left else 98), y, z])


def _outward(lung: Volume, hilum: Array, point: Array) -> float:
    distance_mm = np.linalg.norm(point - hilum) + 1e-6
    along_mm = np.arange(distance_mm, 300.0)
    ray = hilum + np.outer(along_mm / distance_mm, point - hilum)
    voxels = np.rint(lung.grid.index_of(ray)).astype(int)
    in_box = ((voxels >= 0) & (voxels < lung.grid.shape)).all(axis=1)
    in_lung = along_mm[in_box][lung.values[tuple(voxels[in_box].T)]]
    return float(distance_mm / in_lung.max(initial=distance_mm))
