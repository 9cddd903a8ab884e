"""How much Spicula is willing to read. Each limit is checked on headers, before any decoding."""

from __future__ import annotations

import math
from collections.abc import Sequence
from zipfile import ZipFile

from spicula.core.errors import InputError

MAX_VOXELS = 2**30  # 4,096 slices of 512 × 512, or 1,024 of 1,024 × 1,024
MAX_BYTES = 2 * MAX_VOXELS
MAX_FILES = 50_000


def check_voxels(name: object, shape: Sequence[int]) -> None:
    if math.prod(shape) > MAX_VOXELS:
        size = " × ".join(str(n) for n in reversed(shape))
        raise InputError(
            f"{name} has {size} voxels, more than the limit of {MAX_VOXELS:,}. "
            "Crop it to the chest or to the nodule."
        )


def check_archive(archive: ZipFile) -> None:
    size = sum(member.file_size for member in archive.infolist())
    if size > MAX_BYTES:
        raise InputError(
            f"{archive.filename} expands to {size:,} bytes, more than the limit of "
            f"{MAX_BYTES:,}. Unpack it and give only the part that is needed."
        )
