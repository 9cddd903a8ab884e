"""A pretrained network's files, in a folder or from Hugging Face, and the images it expects."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

from spicula.core.errors import InputError

# ONNX holds 2 GB, and the model file needs room for the forest as well.
MAX_WEIGHTS_BYTES = 1_500_000_000
# Settings and safetensors only: neither a publisher's code nor a pickle is ever fetched.
_FILES = ["config.json", "preprocessor_config.json", "model*.safetensors*"]
_IMAGENET_MEAN, _IMAGENET_STD, _IMAGENET_PIXELS = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225), 224
ANOTHER = (
    'To use another, write a recipe with extends = "transfer" and, under [network], a line such '
    'as model = "microsoft/resnet-50".'
)


@dataclass(frozen=True)
class Checkpoint:
    """`architecture` is timm's name for it, and None in the layout of Transformers."""

    name: str
    folder: Path
    architecture: str | None
    pixels: int
    mean: Sequence[float]
    std: Sequence[float]


def find_checkpoint(model: str) -> Checkpoint:
    name, folder = model, Path(model).expanduser()
    if folder.is_dir():
        name = folder.resolve().name
    else:
        try:
            folder = Path(snapshot_download(model, allow_patterns=_FILES))
        except Exception as error:  # the hub's and its HTTP client's errors share no base
            raise InputError(
                f"The network '{model}' is no folder, and Hugging Face did not give it "
                f"({type(error).__name__}). Check the name and the connection. {ANOTHER}"
            ) from error
    weights = list(folder.glob("model*.safetensors"))
    if not weights or not (folder / "config.json").is_file():
        raise InputError(
            f"The network '{model}' needs a config.json and a model.safetensors, as Transformers "
            f"and timm save them. {ANOTHER}"
        )
    if sum(file.stat().st_size for file in weights) > MAX_WEIGHTS_BYTES:
        raise InputError(f"The network '{model}' is over 1.5 GB, the limit for a model. {ANOTHER}")
    try:
        return _described(name, folder)
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"The settings of the network '{model}' cannot be read ({error}). Fetch it again."
        ) from error


def _described(name: str, folder: Path) -> Checkpoint:
    config = json.loads((folder / "config.json").read_bytes())
    if timm := config.get("pretrained_cfg"):
        pixels = timm["input_size"][-1]
        return Checkpoint(name, folder, config["architecture"], pixels, timm["mean"], timm["std"])
    file = folder / "preprocessor_config.json"
    given: dict[str, Any] = json.loads(file.read_bytes()) if file.exists() else {}
    size = given.get("crop_size") or config.get("image_size") or given.get("size")
    pixels = min(filter(None, size.values())) if isinstance(size, dict) else size
    mean, std = given.get("image_mean", _IMAGENET_MEAN), given.get("image_std", _IMAGENET_STD)
    if not given.get("do_normalize", True):
        mean, std = [0.0], [1.0]
    return Checkpoint(name, folder, None, int(pixels or _IMAGENET_PIXELS), mean, std)
