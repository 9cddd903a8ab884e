"""The segmenter's inner features of a nodule."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from spicula.core.geometry import Array
from spicula.segmentation.learned.export import load_weights
from spicula.segmentation.learned.network import Probabilities, Segmenter

# An average over the nodule forgets its size, so that is a feature too, with this say.
_SIZE_SHARE = 0.15


class Encoder(nn.Module):
    """Each channel on the segmenter's way down, averaged over the mask; then the log volume."""

    def __init__(self, weights: Path) -> None:
        super().__init__()
        self.segmenter = Segmenter().eval()
        load_weights(Probabilities(self.segmenter), weights)
        self._known: dict[int, Array] = {}

    def forward(self, cube: Tensor) -> Tensor:
        hu, share = cube.split(1, 1)
        size = share.sum((2, 3, 4)).clamp(min=1).log()
        means = []
        for level in self.segmenter.levels(hu)[1:]:
            share = nn.functional.avg_pool3d(share, 2)
            means.append(mean_over(level, share))
        return torch.cat([*means, size], 1)

    def of(self, cubes: Array) -> Array:
        """For `[..., 2, z, y, x]`. Cross-validation asks for each cube many times."""
        rows = []
        for cube in cubes.reshape(-1, *cubes.shape[-4:]):
            if (key := hash(cube.tobytes())) not in self._known:
                with torch.no_grad():
                    self._known[key] = self(torch.tensor(cube[None]))[0].double().numpy()
            rows.append(self._known[key])
        return np.reshape(rows, (*cubes.shape[:-4], -1))


def shares(count: int) -> Array:
    """The say of each of the encoder's features."""
    return np.append(np.full(count - 1, (1 - _SIZE_SHARE) / (count - 1)), _SIZE_SHARE)


def mean_over(features: Tensor, weights: Tensor) -> Tensor:
    return (features * weights).sum((2, 3, 4)) / (weights.sum((2, 3, 4)) + 1e-3)
