"""PyTorch networks to ONNX graphs, and their weights back."""

from __future__ import annotations

import io
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path

import onnx
import torch
from torch import Tensor, nn

OPSET = 18


def to_onnx(network: nn.Module, inputs: Mapping[str, Tensor], outputs: Sequence[str]) -> bytes:
    """The graph of `network` for inputs of exactly these shapes."""
    stream = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter needs onnxscript, and writes source paths into the graph.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            network.eval(),
            tuple(inputs.values()),
            stream,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=list(outputs),
            opset_version=OPSET,
            dynamo=False,
            # Unfolded weights keep their names, so the graph can be trained further.
            do_constant_folding=False,
        )
    return stream.getvalue()


def load_weights(network: nn.Module, path: Path) -> None:
    """Give `network` the weights that `to_onnx` wrote of one like it."""
    stored = {t.name: onnx.numpy_helper.to_array(t) for t in onnx.load(path).graph.initializer}
    state = network.state_dict()
    # The exporter keeps one of several equal tensors, which only untrained ones are.
    network.load_state_dict(
        {name: torch.tensor(stored[name]) if name in stored else old for name, old in state.items()}
    )
