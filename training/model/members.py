"""The three learners whose predicted ratings are averaged."""

from __future__ import annotations

import hashlib
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from spicula.core.geometry import Array
from training.model import encoder as encoding
from training.model.data import CLICK, Data
from training.model.encoder import Encoder
from training.model.kernel import Kernel, picked, shares
from training.model.rater import Mirrored, train_rater

NAMES = ("radiomics", "segmenter's features", "network")
EPOCHS = 24


class Members(nn.Module):
    """Fitted when built. Gives `TARGETS` by each of `NAMES`, as `[member, nodule, target]`."""

    def __init__(
        self, data: Data, columns: list[str], encoder: Encoder, networks: int, work: Path
    ) -> None:
        super().__init__()
        self.columns, self.encoder = columns, encoder
        self.radiomics = Kernel(picked(data.features, columns), data.targets, shares(columns))
        inner = encoder.of(data.cubes)
        self.inner = Kernel(inner, data.targets, encoding.shares(inner.shape[-1]))
        run = hashlib.sha256(data.cubes.tobytes() + data.targets.tobytes()).hexdigest()[:12]
        self.networks = Mirrored(
            [
                train_rater(
                    data.cubes,
                    data.targets,
                    epochs=EPOCHS,
                    seed=seed,
                    checkpoint=work / f"rater-{run}-{EPOCHS}-{seed}.pt",
                )
                for seed in range(networks)
            ]
        )

    def forward(self, features: Tensor, cube: Tensor, inner: Tensor) -> Tensor:
        return torch.stack([self.radiomics(features), self.inner(inner), self.networks(cube)])

    def from_clicks(self, data: Data) -> Array:
        """`[nodule, member, target]`."""
        cubes = data.cubes[:, CLICK]
        inputs = (picked(data.features[:, CLICK], self.columns), cubes, self.encoder.of(cubes))
        rows = zip(*(torch.tensor(array[:, None]).float() for array in inputs), strict=True)
        with torch.no_grad():
            return np.array([self(*row)[:, 0].numpy() for row in rows])


def blend(members: Tensor) -> Tensor:
    """The mean of the members' ratings; calcification is the network's logit as a probability."""
    return torch.cat([members[..., :-1].mean(0), members[-1, :, -1:].sigmoid()], 1)
