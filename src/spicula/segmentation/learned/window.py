"""The cube that the network sees: shared by training and by use, so that they cannot differ."""

from __future__ import annotations

SIZE = 32
OUTPUTS = ["probability", "presence"]
# A larger lesion is seen through the same cube with coarser voxels.
SPACINGS_MM = (1.0, 1.4, 2.0, 2.8)
# The longest box side, in window voxels, that leaves room to see the lesion's surroundings.
LONGEST_SIDE = 24


def spacing_for(side_mm: float) -> float:
    """The finest spacing whose window holds a lesion with this longest box side."""
    return next((s for s in SPACINGS_MM if side_mm <= LONGEST_SIDE * s), SPACINGS_MM[-1])
