"""Tensors in and out, and gradients. Only a call that was given a tensor imports this."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from .._arrays import Array, as_array
from .._ir.named import ScatterOptions
from ..torch import _ops


def to_tensor(array: Array) -> Tensor:
    if array.dtype.isbuiltin == 1:
        return torch.from_numpy(array)
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))


def _to_array(tensor: Tensor) -> Array:
    return as_array(tensor.detach())


Map = Callable[[Array], Array]


class Linear(torch.autograd.Function):
    """``apply(tensor, map, transpose)``, for a linear map that communicates."""

    @staticmethod
    def forward(ctx: Any, tensor: Tensor, function: Map, transpose: Map) -> Tensor:
        ctx.maps = transpose, function
        return to_tensor(function(_to_array(tensor)))

    @staticmethod
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Any, ...]:
        return linear(cotangent, *ctx.maps), None, None


def linear(tensor: Tensor, function: Map, transpose: Map) -> Tensor:
    return Linear.apply(tensor, function, transpose)  # type: ignore[no-any-return, no-untyped-call]


def scatter_stream(block: Tensor, keys: Array, stream: Tensor, options: ScatterOptions) -> Tensor:
    """An owner's whole stream in one call, which has the gradients of one process."""
    rest = options.reduction, bool(options.include_self), "error", False, bool(options.accumulator)
    result: Tensor = _ops.scatter(block, torch.from_numpy(keys), stream, "rows", 0, *rest)
    return result


class _Recorded(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, result: Array, pull_back: Any, *inputs: Tensor) -> Tensor:
        ctx.pull_back = pull_back
        ctx.save_for_backward(*inputs)
        return to_tensor(result)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, cotangent: Tensor) -> tuple[Any, ...]:
        arrays = map(_to_array, (cotangent, *ctx.saved_tensors))
        gradients = ctx.pull_back(ctx.needs_input_grad[2:], *arrays)
        return None, None, *(None if x is None else to_tensor(x) for x in gradients)


def record(
    result: Array, pull_back: Callable[..., Sequence[Array | None]], *inputs: Tensor
) -> Tensor:
    """``pull_back(needs, cotangent, *inputs)`` gives the gradients that ``needs`` asks for."""
    return _Recorded.apply(result, pull_back, *inputs)  # type: ignore[no-any-return, no-untyped-call]
