"""ONNX models: import them as MLIR, compile and run them, or rewrite their scatters.

A model is given as a path, as its bytes, or as an ``onnx.ModelProto``.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import onnx

from . import backend
from .errors import ModelError, OpsetWarning, UnsupportedError
from .importer import import_graph
from .inlining import inline_functions
from .loading import ModelSource, load_model
from .model import CompiledModel
from .simplifier import MismatchError, check_equivalent, simplify_model

__all__ = [
    "CompiledModel",
    "MismatchError",
    "ModelError",
    "OpsetWarning",
    "UnsupportedError",
    "backend",
    "compile",
    "import_model",
    "simplify",
]


def import_model(model: ModelSource) -> str:
    """The model as one MLIR function, ``@main``, before any optimization.

    Raises ``ModelError`` for a broken model, and ``UnsupportedError`` with every op that
    cannot be imported.
    """
    return import_graph(inline_functions(load_model(model))).text


def compile(
    model: ModelSource,
    target: str = "cpu",
    in_place: Mapping[str, str] | None = None,
    **options: Any,
) -> CompiledModel:
    """Compile a model for ``run``. The options are those of ``mlir_scatter.compile``.

    ``in_place`` maps outputs to the inputs whose arrays they are written into, as for a cache.
    """
    return CompiledModel(model, target, in_place, **options)


def simplify(
    model: ModelSource, *, check: bool = True, inputs: Mapping[str, Any] | None = None
) -> onnx.ModelProto:
    """A copy of the model with its scatters removed or made cheaper, where they can be.

    With ``check``, and ONNX Runtime installed, both models run on ``inputs`` or on generated
    ones, and a difference raises ``MismatchError``.
    """
    original = load_model(model)
    simplified = simplify_model(original)
    if check and any(outcome.fate != "stays" for outcome in simplified.outcomes):
        check_equivalent(original, simplified, inputs)
    return simplified.model
