"""ONNX models: import them as MLIR, compile and run them, or rewrite their scatters."""

from __future__ import annotations

from .errors import ModelError, UnsupportedError
from .importer import import_graph
from .loading import ModelSource, inline_functions, load_model

__all__ = ["ModelError", "UnsupportedError", "import_model"]


def import_model(model: ModelSource) -> str:
    """The model as one MLIR function, ``@main``, before any optimization."""
    return import_graph(inline_functions(load_model(model))).text
