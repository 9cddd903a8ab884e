"""Spicula: outlines, radiomic features, scores and studies of lung nodules on CT.

Each command is a function here, imported on first use so that starting up stays quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from spicula.core.errors import InputError
from spicula.core.version import VERSION as __version__

if TYPE_CHECKING:
    from spicula.viewer.launch import view
    from spicula.workflows.analyze import analyze
    from spicula.workflows.demo import demo
    from spicula.workflows.extract import extract
    from spicula.workflows.import_lidc import import_lidc
    from spicula.workflows.predict import predict
    from spicula.workflows.segment import segment
    from spicula.workflows.stability import stability
    from spicula.workflows.study import study
    from spicula.workflows.train_segmenter import train_segmenter

__all__ = [
    "InputError",
    "__version__",
    "analyze",
    "demo",
    "extract",
    "import_lidc",
    "predict",
    "segment",
    "stability",
    "study",
    "train_segmenter",
    "view",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'spicula' has no attribute '{name}'")
    module = "spicula.viewer.launch" if name == "view" else f"spicula.workflows.{name}"
    return getattr(import_module(module), name)
