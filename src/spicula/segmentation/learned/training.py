"""Training the segmenter."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from spicula.segmentation.learned.examples import Example, batch
from spicula.segmentation.learned.export import load_weights, to_onnx
from spicula.segmentation.learned.fitting import fit
from spicula.segmentation.learned.network import Probabilities, Segmenter
from spicula.segmentation.learned.window import OUTPUTS, SIZE

BATCH = 8


def loss(network: Segmenter, hu: Tensor, target: Tensor) -> Tensor:
    """Dice and cross-entropy on the voxels of hits, and cross-entropy on hit against miss."""
    logits, presence = (output.float() for output in network(hu))
    hit = target.flatten(1).amax(1) > 0
    p, t = logits[hit].sigmoid().flatten(1), target[hit].flatten(1)
    dice = (2 * (p * t).sum(1) + 1) / ((p * p + t * t).sum(1) + 1)
    # Dividing by the lesion's size gives a 4 mm nodule the same say as a mass.
    voxels = cross_entropy(logits[hit].flatten(1), t, reduction="none").sum(1) / (t.sum(1) + 150)
    return (1 - dice).mean() + 0.25 * voxels.mean() + 0.2 * cross_entropy(presence, hit.float())


def train(
    examples: Sequence[Example],
    *,
    start: Path | None,
    steps: int,
    seed: int,
    rate: float,
    checkpoint: Path,
    on_step: Callable[[], None],
) -> bytes:
    """The ONNX graph of a segmenter trained anew, or further from the one at `start`."""
    torch.manual_seed(seed)
    network = Segmenter()
    shipped = Probabilities(network)
    # A trained network has learnt to bear other scanners; what is left is to fit these outlines.
    plain = BATCH // 2 if start else 0
    if start:
        load_weights(shipped, start)

    def loss_of(rng: np.random.Generator) -> Tensor:
        return loss(network, *map(torch.from_numpy, batch(examples, rng, BATCH, plain)))

    fit(network, loss_of, steps=steps, seed=seed, rate=rate, checkpoint=checkpoint, on_step=on_step)
    return to_onnx(shipped, {"hu": torch.zeros(1, 1, SIZE, SIZE, SIZE)}, OUTPUTS)
