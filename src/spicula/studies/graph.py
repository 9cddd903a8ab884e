"""Writing an ONNX graph one operator at a time."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

OPSETS = {"": 17, "ai.onnx.ml": 3}
IR_VERSION = 8


class Graph:
    """Tensors go by their names, and anything else given to an operator becomes a constant.

    Numbers are doubles, so that the graph computes what NumPy did, and a value that lay on a
    tree's threshold falls on the same side of it.
    """

    def __init__(self, start: ModelProto | None = None) -> None:
        """With `start`, further operators follow that graph's."""
        self._model = helper.make_model(
            helper.make_graph([], "spicula", [], []),
            opset_imports=[helper.make_opsetid(*entry) for entry in OPSETS.items()],
            ir_version=IR_VERSION,
        )
        if start is not None:
            self._model.CopyFrom(start)

    def input(self, name: str, columns: int) -> str:
        shape: list[str | int] = ["rows", columns]
        self._model.graph.input.append(
            helper.make_tensor_value_info(name, TensorProto.DOUBLE, shape)
        )
        return name

    def op(self, operator: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> str:
        """Adds an operator, and returns the name of its first output."""
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        results = [f"spicula_{len(self._model.graph.node)}_{n}" for n in range(outputs)]
        self._model.graph.node.append(helper.make_node(operator, names, results, **attributes))
        return results[0]

    def double(self, tensor: str) -> str:
        return self.op("Cast", tensor, to=TensorProto.DOUBLE)

    def single(self, tensor: str) -> str:
        return self.op("Cast", tensor, to=TensorProto.FLOAT)

    def row_sums(self, tensor: str) -> str:
        return self.op("ReduceSum", tensor, [1], keepdims=0)

    def finish(self, tensor: str, name: str) -> ModelProto:
        """The graph, with this tensor of one double per row as its only output."""
        self._model.graph.node.append(helper.make_node("Identity", [tensor], [name]))
        del self._model.graph.output[:]
        self._model.graph.output.append(
            helper.make_tensor_value_info(name, TensorProto.DOUBLE, ["rows"])
        )
        return self._model

    def _constant(self, value: Any) -> str:
        name = f"spicula_constant_{len(self._model.graph.initializer)}"
        self._model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
        return name
