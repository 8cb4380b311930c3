"""Runs the aggregation of PyTorch Geometric's layers on our kernels.

``mlir_scatter.pyg.enable()`` is the whole change.
"""

import functools
import inspect
import sys
from collections.abc import Callable
from types import ModuleType
from typing import Any

import torch_geometric.nn
from torch import Tensor
from torch_geometric import utils

from .torch import _standard
from .torch._tensors import choose
from .torch_scatter._groups import Groups

_Function = Callable[..., Tensor]
_REDUCTIONS = {"any": "none", "sum": "add", "amin": "min", "amax": "max"} | {
    name: name for name in ("add", "mean", "mul", "min", "max")
}
_original_scatter: _Function = inspect.unwrap(utils.scatter)


@functools.wraps(_original_scatter)
def _scatter(
    src: Tensor, index: Tensor, dim: int = 0, dim_size: int | None = None, reduce: str = "sum"
) -> Tensor:
    if _standard.is_needed(src, index):
        return _original_scatter(src, index, dim, dim_size, reduce)
    if index.dim() != 1:
        raise ValueError(f"expected 'index' of rank 1, but got shape {list(index.shape)}")
    # PyG's Index is a tensor subclass that wraps the plain one.
    index = index.as_tensor() if isinstance(index, torch_geometric.Index) else index
    groups = Groups(src, index, dim, size=dim_size)
    reduction = choose(reduce, _REDUCTIONS)
    if reduction == "mean" and not src.is_floating_point():
        return groups.sum(src) / groups.counts()
    start = groups.filled(1 if reduction == "mul" else 0)
    return groups.reduce(reduction, src, start, include_self=reduction in ("add", "mul"))


vars(_scatter)["__prepare_scriptable__"] = lambda: _original_scatter


def _rebind(old: _Function, new: _Function) -> None:
    """Replace ``old`` in every module that has imported it, under whatever name."""
    for module in list(sys.modules.values()):
        # `vars` would wake a module that loads lazily.
        if issubclass(type(module), ModuleType) and module is not sys.modules[__name__]:
            names: dict[str, Any] = object.__getattribute__(module, "__dict__")
            names.update({name: new for name, value in list(names.items()) if value is old})


def enable() -> None:
    """Make PyG's ``scatter``, on which its aggregations and its softmax rest, call our kernels.

    It applies to layers that exist already. Other devices and exported programs keep PyG's own.
    """
    _rebind(_original_scatter, _scatter)


def disable() -> None:
    """Undo ``enable``."""
    _rebind(_scatter, _original_scatter)
