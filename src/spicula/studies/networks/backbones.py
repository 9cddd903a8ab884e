"""A checkpoint as a network from one patch to its features.

timm needs torchvision, which often does not load beside the PyTorch at hand. So timm's VGGs and
plain ResNets are built here from their weights, and Transformers loads everything else.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from spicula.core.errors import InputError
from spicula.studies.networks.checkpoint import Checkpoint
from spicula.studies.networks.patch_graph import grey

# Convolutions before each pooling (Simonyan and Zisserman, 2015, Table 1).
_VGG = {
    "vgg11": (1, 1, 2, 2, 2),
    "vgg13": (2, 2, 2, 2, 2),
    "vgg16": (2, 2, 3, 3, 3),
    "vgg19": (2, 2, 4, 4, 4),
}
# Blocks in each stage (He et al., 2016, Table 1).
_RESNET = {
    "resnet18": (2, 2, 2, 2),
    "resnet34": (3, 4, 6, 3),
    "resnet50": (3, 4, 6, 3),
    "resnet101": (3, 4, 23, 3),
    "resnet152": (3, 8, 36, 3),
}


class Backbone(nn.Module):
    """From HU `[1, y, x]` to the mean over the image of each channel of the last layer."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        super().__init__()
        self.pixels = checkpoint.pixels
        self.mean = torch.tensor(checkpoint.mean).reshape(-1, 1, 1)
        self.std = torch.tensor(checkpoint.std).reshape(-1, 1, 1)
        self.network = _loaded(checkpoint).float()

    def forward(self, hu: Tensor) -> Tensor:
        image = nn.functional.interpolate(grey(hu)[None], (self.pixels,) * 2, mode="bilinear")
        image = (image.repeat(1, 3, 1, 1) - self.mean) / self.std
        if isinstance(self.network, nn.Sequential):
            last = self.network(image)
        else:
            last = self.network(pixel_values=image).last_hidden_state
        # Maps have their channels first; a transformer's tokens have them last.
        return last.mean((2, 3) if last.ndim == 4 else 1)


def _loaded(checkpoint: Checkpoint) -> nn.Module:
    architecture, file = checkpoint.architecture or "", checkpoint.folder / "model.safetensors"
    if architecture.removesuffix("_bn") in _VGG:
        return _vgg(architecture, load_file(file))
    if architecture in _RESNET:
        return _resnet(architecture, load_file(file))
    return _from_transformers(checkpoint)


def _vgg(architecture: str, weights: Mapping[str, Tensor]) -> nn.Sequential:
    layers = nn.Sequential()
    for count in _VGG[architecture.removesuffix("_bn")]:
        for _ in range(count):
            after, before = weights[f"features.{len(layers)}.weight"].shape[:2]
            layers.append(nn.Conv2d(before, after, 3, padding=1))
            if architecture.endswith("_bn"):
                layers.append(nn.BatchNorm2d(after))
            layers.append(nn.ReLU())
        layers.append(nn.MaxPool2d(2))
    own = {key: value for key, value in weights.items() if key.startswith("features.")}
    nn.ModuleDict({"features": layers}).load_state_dict(own)
    return layers


def _resnet(architecture: str, weights: Mapping[str, Tensor]) -> nn.Module:
    from transformers import ResNetConfig, ResNetModel

    bottleneck = "layer1.0.conv3.weight" in weights
    config = ResNetConfig(
        hidden_sizes=[(256 if bottleneck else 64) * 2**stage for stage in range(4)],
        depths=list(_RESNET[architecture]),
        layer_type="bottleneck" if bottleneck else "basic",
    )
    network = ResNetModel(config)
    network.load_state_dict({_renamed(k): v for k, v in weights.items() if not k.startswith("fc.")})
    return network


def _renamed(key: str) -> str:
    """Transformers' name for one of the weights of timm's ResNet."""
    *block, layer, kind = key.replace("downsample.", "downsample").split(".")
    part = "convolution" if re.fullmatch(r"conv\d|downsample0", layer) else "normalization"
    if not block:
        return f"embedder.embedder.{part}.{kind}"
    place = "shortcut" if layer.startswith("downsample") else f"layer.{int(layer[-1]) - 1}"
    return f"encoder.stages.{int(block[0][-1]) - 1}.layers.{block[1]}.{place}.{part}.{kind}"


def _from_transformers(checkpoint: Checkpoint) -> nn.Module:
    from transformers import AutoModel
    from transformers.utils import logging

    # It would list the classifier's weights as unexpected, though they are left out on purpose.
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    try:
        network, loading = AutoModel.from_pretrained(
            checkpoint.folder,
            use_safetensors=True,
            trust_remote_code=False,
            output_loading_info=True,
        )
    finally:
        logging.set_verbosity(verbosity)
    # Transformers makes up what is missing. Only the pooler may be, since it is not used.
    if missing := sorted(key for key in loading["missing_keys"] if "pooler" not in key):
        raise InputError(f"it lacks weights, such as {missing[0]}")
    return getattr(network, "vision_model", network)
