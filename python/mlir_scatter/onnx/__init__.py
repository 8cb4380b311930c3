"""ONNX models: import them as MLIR, compile and run them, or rewrite them for ONNX Runtime.

A model is given as a path, as its bytes, or as an ``onnx.ModelProto``.
"""

from __future__ import annotations

import os
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import onnx

from . import backend
from .accelerator import accelerate_model
from .errors import CheckWarning, ModelError, OpsetWarning, RaceWarning, UnsupportedError
from .importer import import_graph
from .inlining import inline_functions
from .loading import ModelSource, load_model, load_weights, open_model
from .model import CompiledModel
from .simplifier import MismatchError, check_equivalent, simplify_model
from .simplifier.outcomes import warn_of_races

__all__ = [
    "CheckWarning",
    "CompiledModel",
    "MismatchError",
    "ModelError",
    "OpsetWarning",
    "RaceWarning",
    "UnsupportedError",
    "accelerate",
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
    model: ModelSource,
    *,
    check: bool = True,
    inputs: Mapping[str, Any] | None = None,
    forbid: Collection[str] = (),
    require_check: bool = False,
) -> onnx.ModelProto:
    """A copy of the model with its scatters removed or made cheaper, where that is no slower.

    The ops in ``forbid`` go whatever it costs, and one that has to stay raises ``ModelError``.

    With ``check``, both models run on ONNX Runtime, on ``inputs`` or on generated ones, and a
    difference raises ``MismatchError``. If they cannot run, that is a ``CheckWarning``, or with
    ``require_check`` the same error.
    """
    original = open_model(model)
    simplified = simplify_model(original, forbid)
    if (check or require_check) and simplified.is_changed:
        check_equivalent(original, simplified, inputs).insist(require_check)
    warn_of_races(simplified.outcomes, "accelerate replaces such nodes")
    load_weights(simplified.model)
    return simplified.model


def accelerate(
    model: ModelSource,
    output: str | os.PathLike[str],
    *,
    check: bool = True,
    inputs: Mapping[str, Any] | None = None,
    require_check: bool = False,
    cpu: str | None = None,
    triple: str | None = None,
) -> tuple[Path, Path]:
    """Write the model with custom nodes for its scatters, and their library beside it as ``.so``.

    Returns both paths. Pass the second to ONNX Runtime's ``register_custom_ops_library``. The
    library runs on any CPU of this architecture, unless ``cpu`` or ``triple`` name others. The
    check is that of ``simplify``.
    """
    original = open_model(model)
    accelerated = accelerate_model(original, triple, cpu)
    if (check or require_check) and accelerated.is_changed:
        accelerated.check(original, inputs).insist(require_check)
    warn_of_races(accelerated.outcomes, "run it on one thread")
    return accelerated.save(Path(output).absolute())
