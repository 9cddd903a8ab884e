"""A small 3D network that predicts the readers' ratings from a nodule's cube and mask."""

from __future__ import annotations

from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import avg_pool3d, binary_cross_entropy_with_logits, smooth_l1_loss

from spicula.core.geometry import Array
from spicula.segmentation.learned import augment
from spicula.segmentation.learned.fitting import fit
from spicula.segmentation.learned.network import Residual, contrasts, conv
from training.model.data import TARGETS
from training.model.encoder import mean_over

_WEIGHTS = torch.tensor([1.0, 0.5, 0.3, 0.2, 0.15, 0.1])
_CENTRES = torch.tensor([3.0, 1.5, 1.5, 4.0, 4.5, 4.0, -2.0])
BATCH = 16
# Leaves room in the cube of 32 for the shifts of training and of mirroring.
_SEEN = 28


class Rater(nn.Module):
    """`[batch, HU and mask, 32, 32, 32]` to `TARGETS`, the last as a logit."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(conv(4, 24, 4, 2), conv(24, 24))
        self.middle = nn.Sequential(conv(24, 48, 2, 2), Residual(48))
        self.coarse = conv(48, 64, 3, 2)
        self.head = nn.Sequential(
            nn.Linear(24 + 48 + 64 + 2, 64), nn.SiLU(), nn.Linear(64, len(TARGETS))
        )

    def forward(self, cube: Tensor) -> Tensor:
        size = (cube[:, 1].sum((1, 2, 3))[:, None].clamp(min=1).log() - 5.5) / 1.2
        edge = (cube.shape[-1] - _SEEN) // 2
        hu, mask = cube[..., edge:-edge, edge:-edge, edge:-edge].split(1, 1)
        fine = self.fine(torch.cat([*contrasts(hu), 2 * mask], 1))
        middle = self.middle(fine)
        inside = avg_pool3d(mask, 2)
        pooled = [
            mean_over(fine, inside),
            mean_over(middle, avg_pool3d(inside, 2).sqrt()),
            self.coarse(middle).mean((2, 3, 4)),
        ]
        ratings = self.head(torch.cat([*pooled, size, size.tanh()], 1)).float()
        return ratings + _CENTRES


class Mirrored(nn.Module):
    """The mean of several raters over a cube and its mirror images."""

    def __init__(self, raters: list[Rater]) -> None:
        super().__init__()
        self.raters = nn.ModuleList(raters)

    def forward(self, cube: Tensor) -> Tensor:
        views = torch.cat([cube, cube.flip(2, 3), cube.flip(2, 4).transpose(3, 4), cube.flip(3, 4)])
        return torch.cat([rater(views) for rater in self.raters]).mean(0, keepdim=True)


def train_rater(
    cubes: Array, targets: Array, *, epochs: int, seed: int, checkpoint: Path | None = None
) -> Rater:
    """`cubes` is `[nodules, outlines, 2, z, y, x]`; a target may be NaN."""
    torch.manual_seed(seed)
    rater = Rater()

    def loss_of(rng: np.random.Generator) -> Tensor:
        rows = rng.choice(len(cubes), BATCH, replace=False)
        views = np.stack([_varied(rng, rng.choice(cubes[row])) for row in rows])
        found, wanted = rater(torch.from_numpy(views)), torch.tensor(targets[rows]).float()
        wanted = torch.where(wanted.isnan(), found.detach(), wanted)
        errors = smooth_l1_loss(found[:, :-1], wanted[:, :-1], reduction="none")
        calcified = binary_cross_entropy_with_logits(found[:, -1], wanted[:, -1])
        return (errors @ _WEIGHTS).mean() + 0.3 * calcified

    steps = epochs * len(cubes) // BATCH
    fit(rater, loss_of, steps=steps, seed=seed, rate=0.005, checkpoint=checkpoint)
    return rater


def _varied(rng: np.random.Generator, cube: Array) -> Array:
    """Flips and shifts only: turning would blur the margin, and scaling change the rating."""
    cube = np.flip(cube, [axis for axis in (1, 2, 3) if rng.random() < 0.5])
    cube = np.roll(
        cube.swapaxes(2, 3) if rng.random() < 0.5 else cube, rng.integers(-1, 2, 3), (1, 2, 3)
    )
    cube = cube.astype(np.float32)
    if rng.random() < 0.5:
        cube[0] = augment.rescanned(rng, cube[0])
    return cube
