"""Traces messages as a layer computes them, so that its aggregation can fuse them.

``Deferring.gather`` gives a ``Deferred`` tensor, and so does an element-wise
function of one. Any other use computes it, with the ops that were asked for. The layer's code runs
once for each call, so its branches and side effects need no guards.
"""

import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import (
    TorchFunctionMode,
    _get_current_function_mode_stack,
    _pop_mode,
    _push_mode,
)
from torch.utils._pytree import tree_leaves, tree_map_only

from .._message_text import FUNCTIONS
from . import _ops
from ._messages import FUSED_TYPES, MAX_TERMS, Term
from ._tensors import needs_gradient
from ._transforms import is_eager, is_plain, saved_tensor_hooks, without_torch_function

#: Below this many elements, storing a gather costs less than tracing it.
MIN_ELEMENTS = 1 << 14

_TORCH_FUNCTIONS = {
    name: getattr(torch, name, None) or getattr(functional, name) for name in FUNCTIONS
}
_NAMES = {
    getattr(owner, spelling): name
    for name in FUNCTIONS
    for owner in (torch, Tensor, functional)
    for spelling in (name, f"__{name}__")
    if hasattr(owner, spelling)
} | {Tensor.__radd__: "add", Tensor.__rmul__: "mul", Tensor.__truediv__: "div"}
# `device` is left out: `checkpoint` asks for it, and what it is given has to be computed before.
_METADATA = {Tensor.size, Tensor.dim, Tensor.numel, Tensor.is_floating_point} | {
    getattr(Tensor, name).__get__ for name in ("shape", "ndim", "dtype", "is_cpu", "is_cuda")
}
_WRITING_OPERATORS = {"__setitem__", "__set__", "numpy", "__array__", "__dlpack__"} | {
    f"__i{name}__" for name in ("add", "sub", "mul", "div", "truediv", "floordiv", "mod", "pow")
}


def _apply(term: Term, values: Sequence[Tensor]) -> Tensor:
    if term.function == "leaky_relu":
        return functional.leaky_relu(values[0], float(values[1]))
    if term.function:
        return _TORCH_FUNCTIONS[term.function](*values)  # type: ignore[no-any-return]
    return _ops.gather(values[0], term.index, "rows", 0, "error")  # type: ignore[no-any-return]


def _inputs(term: Term) -> list[Tensor]:
    return [_compute(operand) for operand in term.operands] or [term.tensor]


def _compute(term: Term) -> Tensor:
    """From now on the term is a plain tensor, for all that use it."""
    if not term.is_stored:
        term.tensor = _apply(term, _inputs(term))
        term.function, term.operands, term.index = "", (), None
    return term.tensor  # type: ignore[no-any-return]


class Deferred(Tensor):
    """A tensor that has not been computed yet, or that stands for one that now has."""

    term: Term
    records_gradient: bool

    @staticmethod
    def of(term: Term, dtype: torch.dtype, records_gradient: bool) -> "Deferred":
        tensor: Deferred = Tensor._make_wrapper_subclass(
            Deferred, term.shape, dtype=dtype, device=torch.device("cpu")
        )
        tensor.term, tensor.records_gradient = term, records_gradient
        return tensor

    def compute(self) -> Tensor:
        with without_torch_function(), torch.set_grad_enabled(self.records_gradient):
            return _compute(self.term)

    @classmethod
    def __torch_function__(cls, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:
        args, kwargs = computed((args, kwargs or {}))
        return func(*args, **kwargs)

    @classmethod
    def __torch_dispatch__(cls, func: Any, _types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        args, kwargs = tree_map_only(cls, lambda x: x.compute().detach(), (args, kwargs or {}))
        return func(*args, **kwargs)


def computed(values: Any) -> Any:
    if type(values) is Tensor:
        return values
    return tree_map_only(Deferred, Deferred.compute, values)


class _Linked(torch.autograd.Function):
    """Gives a deferred tensor a gradient for the uses that no hook sees, as by a ``Function``."""

    @staticmethod
    def forward(ctx: Any, term: Term, dtype: torch.dtype, *_inputs: Tensor) -> Tensor:
        ctx.term = Term(**vars(term))
        return Deferred.of(term, dtype, records_gradient=True)

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Tensor | None, ...]:
        again = torch.is_grad_enabled()
        with torch.enable_grad():
            values = [value.view_as(value) for value in _inputs(ctx.term)]
            result = _apply(ctx.term, values)
        wrt = [value for value in values if value.requires_grad]
        gradients = iter(torch.autograd.grad(result, wrt, cotangent, create_graph=again))
        return (None, None, *(next(gradients) if x.requires_grad else None for x in values))


def _is_pending(value: object) -> bool:
    return isinstance(value, Deferred) and not value.term.is_stored


def _written(func: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """What a call may change, or hand out to be changed, going by torch's naming."""
    name = getattr(func, "__name__", "").partition(".")[0]
    in_place = name in _WRITING_OPERATORS or (name.endswith("_") and not name.endswith("__"))
    if in_place or kwargs.get("inplace"):
        return args[0] if args else kwargs
    return kwargs.get("out")


class Deferring(TorchFunctionMode):
    """Sees torch's calls, which slows each of them, only while a deferred tensor is alive."""

    def __init__(self) -> None:
        self._hooks = saved_tensor_hooks()
        self._alive: dict[int, weakref.ref[Deferred]] = {}
        self._is_watching = False

    def gather(self, table: Tensor, dim: int, index: Tensor) -> Deferred | None:
        """``table.index_select(dim, index)``, if that is worth deferring."""
        # Under a mode of the user's, ours might outlive it, and the two would not nest.
        if len(_get_current_function_mode_stack()) != self._is_watching:
            return None
        with without_torch_function():
            if not (is_plain(table) and is_plain(index) and table.dtype in FUSED_TYPES):
                return None
            is_vector = index.dim() == 1 and index.dtype in (torch.int32, torch.int64)
            if not is_vector or table.dim() < 2 or dim not in (0, -table.dim()):
                return None
            shape = index.shape + table.shape[1:]
            if shape.numel() < MIN_ELEMENTS or shape[0] < 2:
                return None
            return self._defer(Term(shape, table, index), table.dtype, [table])

    def finish(self) -> bool:
        """Compute what is still alive, since nothing sees writes from here on. Is there any?"""
        self.stop_watching()
        return bool([tensor.compute() for tensor in self._tensors()])

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        result = None
        if Deferred in types and func in _METADATA and _is_pending(args[0]):
            with without_torch_function():
                return func(*args, **kwargs)
        if (written := _written(func, args, kwargs)) is not None:
            self._compute_readers_of(written)
        elif Deferred in types and func in _NAMES:
            result = self._map(_NAMES[func], args, kwargs)
        return func(*args, **kwargs) if result is None else result

    def _tensors(self) -> list[Deferred]:
        return [x for reference in list(self._alive.values()) if (x := reference()) is not None]

    def stop_watching(self) -> None:
        if _get_current_function_mode_stack() == [self]:
            self._is_watching = False
            _pop_mode()

    def _forget(self, key: int, _reference: object) -> None:
        del self._alive[key]
        if not self._alive:
            self.stop_watching()

    def _defer(self, term: Term, dtype: torch.dtype, inputs: Sequence[Tensor]) -> Deferred | None:
        if not is_eager() or saved_tensor_hooks() != self._hooks:
            return None
        if needs_gradient(*inputs):
            tensor: Deferred = _Linked.apply(term, dtype, *inputs)  # type: ignore[no-untyped-call]
        else:
            tensor = Deferred.of(term, dtype, torch.is_grad_enabled())
        self._alive[id(tensor)] = weakref.ref(tensor, functools.partial(self._forget, id(tensor)))
        if not self._is_watching:
            self._is_watching = True
            _push_mode(self)
        return tensor

    def _map(self, name: str, args: Sequence[Any], kwargs: dict[str, Any]) -> Deferred | None:
        values = [*args, *([kwargs["negative_slope"]] if "negative_slope" in kwargs else [])]
        arity = FUNCTIONS[name].__code__.co_argcount
        if len(values) != arity or kwargs.keys() - {"inplace", "negative_slope"}:
            return None
        pending = [value for value in values if _is_pending(value)]
        if not pending or any(x.records_gradient != torch.is_grad_enabled() for x in pending):
            return None
        with without_torch_function():
            dtype = pending[0].dtype
            inputs = [self._operand(value, dtype) for value in values]
            if not all((_is_pending(x) or is_plain(x)) and x.dtype == dtype for x in inputs):
                return None
            shape = functools.reduce(torch._C._infer_size, [x.shape for x in inputs])
            # A gather has to stay along the first dimension.
            if any(x.dim() != len(shape) for x in pending):
                return None
            operands = [x.term if _is_pending(x) else Term(x.shape, x) for x in inputs]
            term = Term(shape, function=name, operands=operands)
            return self._defer(term, dtype, inputs) if len(term.walk()) <= MAX_TERMS else None

    @staticmethod
    def _operand(value: Any, dtype: torch.dtype) -> Any:
        if isinstance(value, int | float):  # As an operand, a new value needs no new kernel.
            return torch.full((), value, dtype=dtype, device="cpu")
        return value.compute() if isinstance(value, Deferred) and not _is_pending(value) else value

    def _compute_readers_of(self, written: Any) -> None:
        with without_torch_function():
            changed = [x for x in tree_leaves(computed(written)) if isinstance(x, Tensor)]
            opaque = not all(map(is_plain, changed))
            storages = set() if opaque else {x.untyped_storage().data_ptr() for x in changed}
            for tensor in filter(_is_pending, self._tensors()):
                read = [x for t in tensor.term.walk() for x in (t.tensor, t.index) if x is not None]
                if opaque or any(x.untyped_storage().data_ptr() in storages for x in read):
                    tensor.compute()


def pending_term(tensor: Tensor) -> Term | None:
    """The expression that a kernel may take in place of ``tensor``."""
    if isinstance(tensor, Deferred) and _is_pending(tensor) and is_eager():
        return tensor.term if tensor.records_gradient == torch.is_grad_enabled() else None
    return None
