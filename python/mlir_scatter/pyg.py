"""Runs the message passing of PyTorch Geometric's layers on our kernels.

``mlir_scatter.pyg.enable()`` is the whole change.
"""

import functools
import inspect
import sys
from collections.abc import Callable
from contextvars import ContextVar
from types import ModuleType
from typing import Any

import torch
from torch import Tensor
from torch_geometric import Index, utils
from torch_geometric.nn import MessagePassing
from torch_geometric.utils.num_nodes import maybe_num_nodes

from .torch import _deferred, _graph, _standard
from .torch._messages import aggregate, linearize
from .torch._sorted_graphs import forget_graphs
from .torch._tensors import choose, splat
from .torch._transforms import is_eager, is_plain, without_torch_function
from .torch_scatter._groups import Groups

_Function = Callable[..., Tensor]
_REDUCTIONS = {"any": "none", "sum": "add", "amin": "min", "amax": "max"} | {
    name: name for name in ("add", "mean", "mul", "min", "max")
}
_original_scatter: _Function = inspect.unwrap(utils.scatter)
_original_softmax: _Function = inspect.unwrap(utils.softmax)
_original_lift: _Function = inspect.unwrap(MessagePassing._index_select_safe)
_tracer: ContextVar[_deferred.Deferring | None] = ContextVar("tracer", default=None)


def _plain_index(index: Tensor) -> Tensor:
    """PyG's ``Index`` is a tensor subclass that wraps the plain one."""
    return index.as_tensor() if isinstance(index, Index) else index


def _replaces(original: _Function) -> Callable[[_Function], _Function]:
    """``original`` stays what TorchScript compiles, and what runs where we have no kernel."""

    def decorate(function: _Function) -> _Function:
        @functools.wraps(original)
        def call(src: Tensor, *args: Any, **keywords: Any) -> Tensor:
            if isinstance(src, _deferred.Deferred):
                with without_torch_function():  # Asking anything of it would compute it.
                    return function(src, *args, **keywords)
            chosen = original if _standard.is_needed(src, *args) else function
            return chosen(src, *args, **keywords)

        vars(call)["__prepare_scriptable__"] = lambda: original
        return call

    return decorate


def _scatter(
    src: Tensor, index: Tensor, dim: int = 0, dim_size: int | None = None, reduce: str = "sum"
) -> Tensor:
    if index.dim() != 1:
        raise ValueError(f"expected 'index' of rank 1, but got shape {list(index.shape)}")
    index, reduction = _plain_index(index), choose(reduce, _REDUCTIONS)
    include_self = reduction in ("add", "mul")
    start = 1 if reduction == "mul" else 0
    if isinstance(src, _deferred.Deferred):
        message = _deferred.pending_term(src)
        if message and dim in (0, -src.dim()) and is_plain(index) and len(index) == src.size(0):
            size = int(index.max()) + 1 if dim_size is None else dim_size
            data = splat(src, (size, *src.shape[1:]), start)
            program, arguments = linearize(message, index, reduction, include_self)
            return aggregate(program, data, arguments)
        src = src.compute()
    groups = Groups(src, index, dim, size=dim_size)
    if reduction == "mean" and not src.is_floating_point():
        return groups.sum(src) / groups.counts()
    return groups.reduce(reduction, src, groups.filled(start), include_self)


def _softmax(
    src: Tensor,
    index: Tensor | None = None,
    ptr: Tensor | None = None,
    num_nodes: int | None = None,
    dim: int = 0,
) -> Tensor:
    src = _deferred.computed(src) if isinstance(src, _deferred.Deferred) else src
    if index is None or ptr is not None or dim != 0 or not src.is_floating_point():
        return _original_softmax(src, index, ptr, num_nodes, dim)
    size = maybe_num_nodes(index, num_nodes)
    return _graph.softmax(src, _plain_index(index), size, False)  # type: ignore[no-any-return]


def _call_layer(layer: torch.nn.Module, *args: Any, **keywords: Any) -> Any:
    """``MessagePassing.__call__``. TorchScript, which compiles the other methods, ignores it."""
    call = torch.nn.Module.__call__
    if not is_eager() or _standard.is_needed(None) or _tracer.get():
        return call(layer, *args, **keywords)
    tracer = _deferred.Deferring()
    token = _tracer.set(tracer)
    try:
        result = call(layer, *args, **keywords)
    except BaseException:
        tracer.stop_watching()
        raise
    finally:
        _tracer.reset(token)
    return _deferred.computed(result) if tracer.finish() else result


@functools.wraps(_original_lift)
def _lift(layer: MessagePassing, table: Tensor, index: Tensor) -> Tensor:
    """How a layer gathers its ``x_i`` and ``x_j``, unless it is scripted or compiled."""
    tracer = _tracer.get()
    rows = tracer.gather(table, layer.node_dim, _plain_index(index)) if tracer else None
    return _original_lift(layer, table, index) if rows is None else rows


_REPLACEMENTS = [
    (original, _replaces(original)(ours))
    for original, ours in ((_original_scatter, _scatter), (_original_softmax, _softmax))
]


def _rebind(replacements: dict[int, _Function]) -> None:
    """Replace functions, given by their ``id``, in every module that has imported them."""
    for module in list(sys.modules.values()):
        # `isinstance` and `vars` would wake a module that loads lazily.
        if issubclass(type(module), ModuleType) and module is not sys.modules[__name__]:
            names: dict[str, Any] = object.__getattribute__(module, "__dict__")
            for name, value in list(names.items()):
                if id(value) in replacements:
                    names[name] = replacements[id(value)]


def enable() -> None:
    """Fuse each layer's messages with their aggregation, and replace ``scatter`` and ``softmax``.

    It applies to layers that exist already. Other devices and exported programs keep PyG's own.
    """
    _rebind({id(original): ours for original, ours in _REPLACEMENTS})
    MessagePassing.__call__ = _call_layer
    MessagePassing._index_select_safe = _lift


def disable() -> None:
    """Undo ``enable``, and free the graphs that were sorted."""
    forget_graphs()
    _rebind({id(ours): original for original, ours in _REPLACEMENTS})
    MessagePassing._index_select_safe = _original_lift
    if vars(MessagePassing).get("__call__") is _call_layer:
        del MessagePassing.__call__
