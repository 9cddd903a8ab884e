"""Telling Hounsfield units from values that were normalised, windowed or shifted."""

from __future__ import annotations

import numpy as np

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.core.scan import PADDING_BELOW_HU, PADDING_HU
from spicula.io.voxels import Voxels

_AERATED_BELOW_HU = -300
_PLANES_SAMPLED = 32
# A phantom without noise has a few values, and its lung is all of the lowest one.
_PAINTED_VALUES = 50


def check_hounsfield(name: object, image: Voxels) -> None:
    """Refuse an image whose values cannot be the HU of a lung. One plane clears most scans."""
    count = image.shape[0]
    if not _fault(_sample(image, slice(count // 2, count // 2 + 1))):
        return
    if fault := _fault(_sample(image, slice(0, count, -(-count // _PLANES_SAMPLED)))):
        raise InputError(
            f"{name} is not in Hounsfield units: {fault}. "
            "Give the original CT, in which air is -1000 and water 0."
        )


def _sample(image: Voxels, planes: slice) -> Array:
    rows, columns = (slice(0, n, n // 128 + 1) for n in image.shape[1:])
    return image.read((planes, rows, columns)).ravel()


def _fault(values: Array) -> str | None:
    low, high = float(values.min()), float(values.max())
    # The lowest value is often padding, at any level, and says nothing of the rest.
    rest = values[values > low]

    def share(above: float, below: float) -> float:
        return np.count_nonzero((rest > above) & (rest < below)) / max(rest.size, 1)

    # Of 796 cubes of 50 mm around real nodules, none is less than 18% aerated.
    aerated = share(-1100, _AERATED_BELOW_HU)
    is_airless = aerated < 0.005 and np.unique(rest).size > _PAINTED_VALUES
    if aerated < 0.02 and share(900, 1200) > 0.01 and share(-1, 400) > 0.01:
        return "its values seem offset by 1024, with lung above 0 and soft tissue near 1050"
    # Scanners pad with -1500, or with -2000 and less: those are shifted air only if water is too.
    lacks_water = share(-200, 200) < share(-1100, -900) / 4
    if share(-1990, -1550) > 0.03 or (lacks_water and share(-2100, PADDING_BELOW_HU) > 0.1):
        return "its values seem offset by -1024, with lung near -1900"
    if share(-np.inf, PADDING_HU - 100) > max(aerated, 0.1):
        return f"its values seem scaled, with lung far below -1000 (the lowest is {low:.6g})"
    if low > _AERATED_BELOW_HU or is_airless:
        kind = "a mask or a normalised image" if high - low <= 20 else "a windowed or offset image"
        return f"its values, from {low:.4g} to {high:.4g}, hold no lung, like those of {kind}"
    return None
