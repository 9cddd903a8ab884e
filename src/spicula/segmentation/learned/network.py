"""A small 3D U-Net that outlines the lesion at the centre of its window."""

from __future__ import annotations

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from spicula.segmentation.learned.window import SIZE

WIDTHS = (16, 32, 64, 80)


def conv(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    padding = (kernel - 1) // 2
    return nn.Sequential(
        nn.Conv3d(inputs, outputs, kernel, stride, padding, bias=False),
        nn.BatchNorm3d(outputs),
        nn.ReLU(inplace=True),
    )


def contrasts(hu: Tensor) -> list[Tensor]:
    """HU in three windows: all tissue, ground glass, and soft tissue to calcium."""
    return [
        (hu.clamp(-1024, 600) + 400) / 400,
        (hu.clamp(-1000, -500) + 750) / 200,
        (hu.clamp(-200, 400) - 50) / 200,
    ]


class Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.body = nn.Sequential(conv(width, width), conv(width, width)[:2])

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(x + self.body(x))


class Segmenter(nn.Module):
    """HU `[batch, 1, z, y, x]` to voxel logits and one logit for "there is a nodule"."""

    bump: Tensor

    def __init__(self) -> None:
        super().__init__()
        squared = ((torch.from_numpy(np.indices((SIZE,) * 3, "f4")) - SIZE // 2) ** 2).sum(0)[
            None, None
        ]
        self.register_buffer("bump", 2 * torch.exp(-squared / 8) + torch.exp(-squared / 128))
        first = WIDTHS[0]
        steps = list(pairwise(WIDTHS))
        self.stem = nn.Sequential(conv(4, first), conv(first, first))
        self.down = nn.ModuleList(nn.Sequential(conv(a, b, 2, 2), Residual(b)) for a, b in steps)
        self.up = nn.ModuleList(conv(b, a, 1) for a, b in steps)
        self.merge = nn.ModuleList([conv(first, first), *(Residual(w) for w in WIDTHS[1:-1])])
        self.voxels = nn.Conv3d(first, 1, 1)
        self.presence = nn.Sequential(
            nn.Linear(WIDTHS[-1] + WIDTHS[-2], 32), nn.ReLU(), nn.Linear(32, 1)
        )
        nn.init.constant_(self.voxels.bias, -4.0)  # type: ignore[arg-type]

    def levels(self, hu: Tensor) -> list[Tensor]:
        """The features on the way down, each level at half the resolution of the last."""
        levels = [self.stem(torch.cat([*contrasts(hu), self.bump + 0 * hu], 1))]
        for down in self.down:
            levels.append(down(levels[-1]))
        return levels

    def forward(self, hu: Tensor) -> tuple[Tensor, Tensor]:
        levels = self.levels(hu)
        for level in reversed(range(len(self.up))):
            coarse = nn.functional.interpolate(self.up[level](levels[level + 1]), scale_factor=2.0)
            levels[level] = self.merge[level](levels[level] + coarse)
        centre = torch.cat([_central_mean(levels[-1]), _central_mean(levels[-2])], 1)
        return self.voxels(levels[0]), self.presence(centre)[:, 0]


class Probabilities(nn.Module):
    """The segmenter as it is shipped."""

    def __init__(self, segmenter: Segmenter) -> None:
        super().__init__()
        self.segmenter = segmenter

    def forward(self, hu: Tensor) -> tuple[Tensor, Tensor]:
        voxels, presence = self.segmenter(hu)
        return voxels.sigmoid(), presence.sigmoid()


def _central_mean(x: Tensor) -> Tensor:
    middle = slice(x.shape[-1] // 2 - 1, x.shape[-1] // 2 + 1)
    return x[:, :, middle, middle, middle].mean((2, 3, 4))
