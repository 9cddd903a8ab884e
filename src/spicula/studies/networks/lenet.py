"""LeNet on a patch of each slice, pooled per nodule."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import torch
from scipy.linalg import block_diag
from torch import Tensor, nn

from spicula.core.geometry import Array
from spicula.models.patches import PATCH_MM
from spicula.segmentation.learned.fitting import fit
from spicula.studies.learner import Candidate, Export
from spicula.studies.networks.options import LeNetOptions
from spicula.studies.networks.patch_graph import WINDOW_HU, grey, over_patches, traced

# LeNet-5's widths, and a third stage in their progression.
_CHANNELS = (1, 6, 16, 32)
_HIDDEN = 120
_BATCH = 64
_RATE = 3e-3
_SHIFT_PIXELS = 2


class LeNet(nn.Module):
    """From HU `[patches, y, x]` to the log odds of each, which is a softmax over two classes."""

    def __init__(self, stages: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        side = PATCH_MM
        for before, after in pairwise(_CHANNELS[: stages + 1]):
            # Kernels one slice deep, as the training loop lays out its weights for volumes.
            stage = nn.Conv3d(before, after, (1, 5, 5)), nn.ReLU(), nn.MaxPool3d((1, 2, 2))
            self.layers.extend(stage)
            side = (side - 4) // 2
        head = nn.Linear(_CHANNELS[stages] * side**2, _HIDDEN), nn.ReLU(), nn.Linear(_HIDDEN, 1)
        self.layers.extend([nn.Flatten(), *head])

    def forward(self, hu: Tensor) -> Tensor:
        return self.layers(2 * grey(hu)[:, None, None] - 1)[:, 0]


@dataclass(frozen=True)
class LeNetScorer:
    """Each input maps `slices` and `slice_shares` to one nodule's."""

    network: LeNet
    selected: Sequence[str] = ()

    def margin(self, inputs: Array) -> Array:
        with _one_thread(), torch.no_grad():
            odds = [self.network(torch.tensor(nodule["slices"])).numpy() for nodule in inputs]
        return np.concatenate([n["slice_shares"] @ o for n, o in zip(inputs, odds, strict=True)])

    def export(self) -> Export:
        graph, odds = over_patches(traced(self.network), "slices", slice_shares=["rows", "slices"])
        pooled = graph.row_sums(graph.op("MatMul", "slice_shares", odds))
        return Export(graph.finish(pooled, "margin"))

    def feed(self, inputs: Array) -> Mapping[str, Array]:
        return {
            "slices": np.concatenate([nodule["slices"] for nodule in inputs]),
            "slice_shares": block_diag(*(nodule["slice_shares"] for nodule in inputs)),
        }


@dataclass(frozen=True)
class LeNetLearner:
    options: LeNetOptions

    @property
    def candidates(self) -> list[Candidate]:
        return [Candidate("LeNet", self.options.model_dump())]

    @property
    def description(self) -> str:
        return (
            f"A LeNet with {self.options.stages} stages of convolution, ReLU and pooling and two "
            f"dense layers read a {PATCH_MM} mm axial patch, at 1 mm and from {WINDOW_HU[0]:g} to "
            f"{WINDOW_HU[1]:g} HU, of each millimetre of the nodule. It was trained for "
            f"{self.options.epochs} epochs, each of as many randomly turned, mirrored and shifted "
            "patches as there were nodules, with the Muon optimiser. A nodule's score pooled its "
            "patches' log odds, weighted by its area in each."
        )

    def train(
        self, inputs: Array, y: Array, patients: Array, candidates: Sequence[Candidate], seed: int
    ) -> list[LeNetScorer]:
        margin = (_SHIFT_PIXELS, _SHIFT_PIXELS)
        patches = np.pad(
            np.concatenate([nodule["slices"] for nodule in inputs]),
            [(0, 0), margin, margin],
            "reflect",
        )
        labels = np.repeat(y, [len(nodule["slices"]) for nodule in inputs]).astype("f4")
        # Each nodule is drawn equally often, however many slices it has.
        chances = np.concatenate([nodule["slice_shares"][0] for nodule in inputs]) / len(inputs)

        def loss_of(rng: np.random.Generator) -> Tensor:
            drawn = rng.choice(len(patches), _BATCH, p=chances)
            with torch.autocast("cpu", enabled=False):
                odds = network(torch.from_numpy(_varied(patches[drawn], rng)))
            truth = torch.from_numpy(labels[drawn])
            return nn.functional.binary_cross_entropy_with_logits(odds, truth)

        steps = math.ceil(self.options.epochs * len(inputs) / _BATCH)
        with _one_thread(), torch.random.fork_rng([]):
            torch.default_generator.manual_seed(seed)
            network = LeNet(self.options.stages)
            fit(network, loss_of, steps=steps, seed=seed, rate=_RATE)
        return [LeNetScorer(network)]


def _varied(padded: Array, rng: np.random.Generator) -> Array:
    """Each patch shifted, then put through one of the eight symmetries of a square."""
    corners = rng.integers(2 * _SHIFT_PIXELS + 1, size=(len(padded), 2))
    cut = [p[y : y + PATCH_MM, x : x + PATCH_MM] for p, (y, x) in zip(padded, corners, strict=True)]
    turns = zip(cut, rng.integers(8, size=len(cut)), strict=True)
    return np.array([np.rot90(patch.T if turn > 3 else patch, turn) for patch, turn in turns])


@contextmanager
def _one_thread() -> Iterator[None]:
    """Sums over several threads round differently, and the numbers must not vary with the cores."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
