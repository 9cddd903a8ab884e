"""How well one outline agrees with another (Alilou et al., Medical Physics 2017, Eqs. 4–6)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Volume


@dataclass(frozen=True)
class Overlap:
    """Dice, and the surplus and the missed volume as shares of the reference's volume."""

    dice: float
    over: float
    under: float


def overlap(reference: Volume, found: Volume) -> Overlap:
    """Compare two boolean masks, which may be different crops of one lattice."""
    wanted, got = int(np.count_nonzero(reference.values)), int(np.count_nonzero(found.values))
    if not wanted:
        raise InputError("The reference mask is empty. Give a mask that marks the nodule.")
    indices = np.concatenate(found.grid.indices_in(reference.grid))
    same_spacing = np.allclose(found.grid.spacing_zyx, reference.grid.spacing_zyx, rtol=1e-3)
    if not same_spacing or np.abs(indices - np.rint(indices)).max(initial=0) > 0.05:
        raise InputError("The two masks lie on different grids. Save both on the scan's grid.")
    shared = int(np.count_nonzero(found.placed_on(reference.grid).values & reference.values))
    return Overlap(2 * shared / (wanted + got), (got - shared) / wanted, (wanted - shared) / wanted)
