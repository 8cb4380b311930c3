"""Scatters and gathers with one exact meaning, compiled through MLIR."""

import importlib
from typing import TYPE_CHECKING, Any

from ._compile import Function, PassResult, Remark, compile, run_passes
from ._kernels import TARGETS, record_kernels
from ._library import VERSION as _VERSION
from ._ops import (
    gather_elements,
    gather_nd,
    gather_rows,
    scatter_elements,
    scatter_nd,
    scatter_rows,
)
from ._runtime import (
    MemoryStats,
    empty_memory_pool,
    get_num_threads,
    memory_stats,
    reset_peak_memory,
    set_memory_pool_limit,
    set_num_threads,
)
from .graph import Plan, plan, propagate, scatter_softmax
from .views import contiguous, is_contiguous, reshape, transpose, view, view_as

if TYPE_CHECKING:
    from . import aot as aot
    from . import distributed as distributed
    from . import gpu as gpu
    from . import gradients as gradients
    from . import onnx as onnx
    from . import paths as paths
    from . import pyg as pyg
    from . import tf as tf
    from . import torch as torch
    from . import torch_scatter as torch_scatter

__version__ = _VERSION

__all__ = [
    "TARGETS",
    "Function",
    "MemoryStats",
    "PassResult",
    "Plan",
    "Remark",
    "compile",
    "contiguous",
    "empty_memory_pool",
    "gather_elements",
    "gather_nd",
    "gather_rows",
    "get_num_threads",
    "is_contiguous",
    "memory_stats",
    "plan",
    "propagate",
    "record_kernels",
    "reset_peak_memory",
    "reshape",
    "run_passes",
    "scatter_elements",
    "scatter_nd",
    "scatter_rows",
    "scatter_softmax",
    "set_memory_pool_limit",
    "set_num_threads",
    "transpose",
    "view",
    "view_as",
]

# These load on first use, since some of them import onnx or torch.
_SUBMODULES = (
    "aot",
    "distributed",
    "gpu",
    "gradients",
    "onnx",
    "paths",
    "pyg",
    "tf",
    "torch",
    "torch_scatter",
)


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return importlib.import_module(f".{name}", __name__)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, *_SUBMODULES})
