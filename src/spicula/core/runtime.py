"""Running ONNX graphs."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

from spicula.core.errors import InputError

if TYPE_CHECKING:
    from onnxruntime import InferenceSession

# Otherwise ONNX Runtime stores an identifier of the machine and reports each use to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def session(graph: bytes | Path) -> InferenceSession:
    """On one thread: cohorts use a process per core, and results must not vary with the cores."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    # These keep memory from one run for the next, and save no time.
    options.enable_cpu_mem_arena = options.enable_mem_pattern = False
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        name = graph if isinstance(graph, Path) else "The model"
        raise InputError(f"{name} holds no network that can be run: {error}") from error
