"""What both networks share: the grey scale of a patch, and their way into an ONNX graph."""

from __future__ import annotations

import onnx
import torch
from onnx import TensorProto, helper
from torch import Tensor, nn

from spicula.models.patches import PATCH_MM
from spicula.segmentation.learned.export import OPSET, to_onnx
from spicula.studies.graph import IR_VERSION, OPSETS, Graph

WINDOW_HU = (-1000.0, 400.0)


def grey(hu: Tensor) -> Tensor:
    """From 0 to 1 over `WINDOW_HU`."""
    low, high = WINDOW_HU
    return (hu.clamp(low, high) - low) / (high - low)


def traced(network: nn.Module) -> bytes:
    """The graph of a network that takes HU `[1, y, x]`, from `patch` to `values`."""
    return to_onnx(network, {"patch": torch.zeros(1, PATCH_MM, PATCH_MM)}, ["values"])


def over_patches(network: bytes, patches: str, **others: list[str]) -> tuple[Graph, str]:
    """A graph that runs a traced network on each of its input `patches`, and the doubles it gives.

    One patch at a time, so that no value depends on which patches went with it. `others` are
    further inputs of doubles, with the names of their axes.
    """
    inputs = [
        helper.make_tensor_value_info(patches, TensorProto.FLOAT, [patches, PATCH_MM, PATCH_MM]),
        *(helper.make_tensor_value_info(n, TensorProto.DOUBLE, axes) for n, axes in others.items()),
    ]
    start = helper.make_model(
        helper.make_graph([], "spicula", inputs, []),
        opset_imports=[helper.make_opsetid(*entry) for entry in (OPSETS | {"": OPSET}).items()],
        ir_version=IR_VERSION,
    )
    graph, body = Graph(start), onnx.load_from_string(network).graph
    values = graph.op("Scan", graph.op("Unsqueeze", patches, [1]), body=body, num_scan_inputs=1)
    return graph, graph.double(graph.op("Flatten", values))
