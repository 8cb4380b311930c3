"""The same work in torch's own ops, for other devices and types, and for exported programs.

It keeps to the ops and options that both ONNX exporters translate, and TorchScript compiles it.
"""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import torch
from torch import Tensor
from torch.fx import Proxy
from torch.jit._builtins import _register_builtin
from torch.jit._trace import is_tracing

from .._arrays import ELEMENT_TYPES
from .._library import native
from ._transforms import count_write, is_exporting, is_unobserved

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_COMPILED_TYPES = {getattr(torch, name) for name in ELEMENT_TYPES if hasattr(torch, name)}
_other_devices: set[str] = set()


def use_gpu_kernels(enabled: bool = True) -> None:
    """Run CUDA tensors on our kernels too. By default they are left to torch's own ops."""
    (_other_devices.add if enabled else _other_devices.discard)("cuda")


def is_needed(*values: object) -> bool:
    """Whether a call on these values, of which the first is the data, is left to torch's ops."""
    if is_exporting() or is_tracing():
        return True
    for value in values:
        if isinstance(value, Proxy):
            return True
    data = values[0]
    return isinstance(data, Tensor) and not (
        (data.is_cpu or data.device.type in _other_devices)
        and data.layout == torch.strided
        and data.dtype in _COMPILED_TYPES
    )


def drop_in(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Marks a function that stands for the ATen op of its name, and leaves some calls to that."""
    op = getattr(torch.ops.aten, function.__name__)
    first = function.__code__.co_varnames[0]
    shortcuts, shortcuts_with_names = native.Shortcuts(count_write), native.Shortcuts(count_write)

    def choose(*args: Any, **keywords: Any) -> Any:
        if first in keywords and not args:
            args = (keywords.pop(first),)
        if args and is_needed(*args, *keywords.values()):
            return op(*args, **{name: x for name, x in keywords.items() if x is not None})
        return function(*args, **keywords)

    def choose_with_names(*values: Any) -> Any:
        """The last value has the names of the keywords before it."""
        *given, names = values
        count = len(given) - len(names)
        return choose(*given[:count], **dict(zip(names, given[count:], strict=True)))

    @functools.wraps(function)
    def call(*args: Any, **keywords: Any) -> Any:
        if not is_unobserved():
            return choose(*args, **keywords)
        if keywords:
            values = (*args, *keywords.values(), tuple(keywords))
            return shortcuts_with_names.run(choose_with_names, torch.is_grad_enabled(), values)
        return shortcuts.run(choose, torch.is_grad_enabled(), args)

    _register_builtin(call, f"aten::{function.__name__}")
    return call


def traceable(
    stand_in: Callable[..., Any],
) -> Callable[[Callable[_Parameters, _Result]], Callable[_Parameters, _Result]]:
    """TorchScript compiles ``stand_in`` for the function, and fx records a call as one node."""

    def decorate(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
        @functools.wraps(function)
        def call(*args: Any, **keywords: Any) -> Any:
            for value in (*args, *keywords.values()):
                if isinstance(value, Proxy):
                    return value.tracer.create_proxy("call_function", call, args, keywords)
            return function(*args, **keywords)

        vars(call)["__prepare_scriptable__"] = lambda: stand_in
        return call

    return decorate


def _with_spare(data: Tensor, dim: int, index: Tensor) -> tuple[Tensor, Tensor]:
    """``data`` with one more slice, of zeros, to which the index sends what is out of range."""
    shape = list(data.shape)
    size, shape[dim] = shape[dim], 1
    inside = (index >= 0) & (index < size)
    spare = torch.where(inside, index, torch.zeros_like(index) + size)
    return torch.cat([data, data.new_zeros(shape)], dim), spare


def scatter(
    data: Tensor,
    dim: int,
    index: Tensor,
    updates: Tensor,
    reduction: str,
    include_self: bool = True,
    bounds: str = "error",
) -> Tensor:
    """An element-wise scatter. Without ``include_self``, ``data`` is 0 unless it is an extremum."""
    size = data.size(dim)
    index = index.long()
    if bounds == "drop":
        data, index = _with_spare(data, dim, index)
    if reduction == "none":
        result = data.scatter(dim, index, updates)
    elif reduction == "add":
        result = data.scatter_add(dim, index, updates)
    elif reduction == "mean":
        zeros = torch.zeros_like(data, dtype=torch.int64)
        counts = zeros.scatter_add(dim, index, torch.ones_like(index))
        result = data.scatter_add(dim, index, updates) / counts.clamp(min=1).to(data.dtype)
    elif reduction == "mul":
        result = data.scatter_reduce(dim, index, updates, "prod")
    elif reduction == "min" or reduction == "max":
        if not include_self:
            start = updates.detach()
            if updates.is_floating_point():  # A value of the group would tie for the gradient.
                start = torch.full_like(start, float("inf" if reduction == "min" else "-inf"))
            data = data.scatter(dim, index, start)
        # The older ONNX exporter declares the result flat, unless a view says otherwise.
        result = data.scatter_reduce(dim, index, updates, "a" + reduction).view(data.shape)
    else:
        raise ValueError(f"torch's own ops have no reduction '{reduction}'")
    return result.narrow(dim, 0, size) if bounds == "drop" else result


def gather(data: Tensor, dim: int, index: Tensor, bounds: str) -> Tensor:
    if bounds == "drop":
        data, index = _with_spare(data, dim, index)
    return data.gather(dim, index.long())


def scatter_arg(
    data: Tensor,
    dim: int,
    index: Tensor,
    updates: Tensor,
    reduction: str,
    include_self: bool,
    bounds: str,
) -> tuple[Tensor, Tensor]:
    """A minimum or maximum, and the position of the first update that gives it."""
    old, new, count = data.detach(), updates.detach(), updates.size(dim)
    best = scatter(old, dim, index, new, reduction, include_self, bounds)
    wins = (new == gather(best, dim, index, bounds)) | (new != new)
    if include_self:
        held = gather(old, dim, index, bounds)
        wins = wins & (new != held) & (held == held)
    positions = torch.ones_like(new, dtype=torch.int64).cumsum(dim) - 1
    candidates = torch.where(wins, positions, torch.zeros_like(positions) + count)
    nobody = torch.zeros_like(old, dtype=torch.int64) + count
    arg = scatter(nobody, dim, index, candidates, "min", True, bounds)
    return torch.where(arg < count, gather(updates, dim, arg, "drop"), data), arg


def segment_ids(indptr: Tensor, length: int) -> Tensor:
    zeros = indptr.new_zeros([*indptr.shape[:-1], length + 1], dtype=torch.int64)
    starts = zeros.scatter_add(-1, indptr.long(), torch.ones_like(indptr, dtype=torch.int64))
    return starts[..., :length].cumsum(-1) - 1


def _along_rows(vector: Tensor, like: Tensor) -> Tensor:
    for _ in range(like.dim() - vector.dim()):
        vector = vector.unsqueeze(-1)
    return vector.expand_as(like)


def _rows(like: Tensor, indices: Tensor, size: int | None, value: float) -> tuple[Tensor, Tensor]:
    """A destination of rows like those of ``like``, and the wrapped index of each element."""
    if size is None:
        size = max(int(indices.max()) + 1, 0) if indices.numel() > 0 else 0
    index = _along_rows(torch.where(indices < 0, indices + size, indices), like)
    shape = list(like.shape)
    shape[0] = size
    return like.new_full(shape, value), index


def propagate(
    features: Tensor,
    sources: Tensor,
    targets: Tensor,
    weights: Tensor | None = None,
    reduction: str = "add",
    size: int | None = None,
) -> Tensor:
    messages = features[sources]
    if weights is not None:
        while weights.dim() > messages.dim():
            weights = weights.squeeze(-1)
        messages = messages * _along_rows(weights, messages)
    start, index = _rows(messages, targets, size, 1.0 if reduction == "mul" else 0.0)
    return scatter(start, 0, index, messages, "add" if reduction == "sum" else reduction, False)


def scatter_softmax(values: Tensor, indices: Tensor, size: int | None = None) -> Tensor:
    zeros, index = _rows(values, indices, size, 0.0)
    maxima = scatter(zeros, 0, index, values.detach(), "max", False)
    powers = (values - gather(maxima, 0, index, "error")).exp()
    return powers / gather(scatter(zeros, 0, index, powers, "add"), 0, index, "error")
