"""A pretrained network's features of the largest slice, into a random forest."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch

from spicula.core.errors import InputError
from spicula.core.geometry import Array
from spicula.core.runtime import session
from spicula.models.patches import PATCH_MM
from spicula.studies.classifier_graphs import write_margin
from spicula.studies.classifiers import Classifier, fit_classifier
from spicula.studies.learner import Candidate, Export
from spicula.studies.networks.backbones import Backbone
from spicula.studies.networks.checkpoint import ANOTHER, Checkpoint
from spicula.studies.networks.patch_graph import WINDOW_HU, over_patches, traced

_EXPORT_TOLERANCE = 1e-3


class Extractor:
    """Gives the features from the graph that will be saved, never from PyTorch.

    A forest is a step function, so features that differed in the last digit could change a score.
    """

    def __init__(self, checkpoint: Checkpoint) -> None:
        probe = np.random.default_rng(0).uniform(*WINDOW_HU, (1, PATCH_MM, PATCH_MM)).astype("f4")
        try:
            with warnings.catch_warnings(), torch.no_grad():
                # Tracing warns of choices that depend on the input's shape, which is fixed.
                warnings.simplefilter("ignore")
                backbone = Backbone(checkpoint).eval()
                expected = backbone(torch.from_numpy(probe)).numpy()
                self.network = traced(backbone)
            graph, features = over_patches(self.network, "largest_slice")
            flat = graph.finish(graph.op("Reshape", features, [-1]), "features")
            self._session = session(flat.SerializeToString())
            error = np.abs(self(probe) - expected).max()
            if not error <= _EXPORT_TOLERANCE * np.abs(expected).max():
                raise InputError("its ONNX graph gives other features than PyTorch")
        except Exception as error:  # a publisher's network can fail in any way
            cause = str(error).strip().partition("\n")[0].rstrip(".:")[:200]
            raise InputError(
                f"The network '{checkpoint.name}' cannot give features of an image ({cause}). "
                + ANOTHER
            ) from error

    def __call__(self, patch: Array) -> Array:
        """The features of HU `[1, y, x]`. Threads may call it at once."""
        return self._session.run(None, {"largest_slice": patch})[0]


def transfer_inputs(patches: Sequence[Array], features: Sequence[Array]) -> Array:
    """A record for each nodule."""
    fields = [("patch", "f4", (PATCH_MM, PATCH_MM)), ("features", "f4", (len(features[0]),))]
    inputs = np.empty(len(patches), fields)
    inputs["patch"], inputs["features"] = np.concatenate(patches), features
    return inputs


@dataclass(frozen=True)
class TransferScorer:
    network: bytes = field(repr=False)
    forest: Classifier
    selected: Sequence[str] = ()

    def margin(self, inputs: Array) -> Array:
        return self.forest.margin(inputs["features"])

    def export(self) -> Export:
        graph, features = over_patches(self.network, "largest_slice")
        return Export(graph.finish(write_margin(graph, self.forest, features), "margin"))

    def feed(self, inputs: Array) -> Mapping[str, Array]:
        return {"largest_slice": inputs["patch"]}


@dataclass(frozen=True)
class TransferLearner:
    checkpoint: Checkpoint
    network: bytes = field(repr=False)
    trees: int

    @property
    def candidates(self) -> list[Candidate]:
        return [Candidate("random_forest", {"trees": self.trees})]

    @property
    def description(self) -> str:
        return (
            f"A {PATCH_MM} mm patch of the nodule's largest axial slice, from {WINDOW_HU[0]:g} to "
            f"{WINDOW_HU[1]:g} HU, was enlarged to {self.checkpoint.pixels} pixels and passed "
            f"through the pretrained network {self.checkpoint.name}, whose weights were not "
            "changed. The channels of its last layer, each averaged over the image, were the "
            f"inputs of a random forest of {self.trees} trees."
        )

    def train(
        self, inputs: Array, y: Array, patients: Array, candidates: Sequence[Candidate], seed: int
    ) -> list[TransferScorer]:
        (only,) = candidates
        forest = fit_classifier(only.classifier, only.parameters, inputs["features"], y, seed)
        return [TransferScorer(self.network, forest)]
