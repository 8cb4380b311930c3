"""The scatters and gathers as ``torch.library`` custom ops.

``kind`` is ``nd``, ``elements`` or ``rows``, and the other options are those of the core package.
"""

import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _ops as core
from .._ir.named import GatherOptions, ScatterOptions
from .._op_text import gather_text, scatter_text
from ._autograd import Call, differentiable, pull_back, record
from ._bridge import to_array, to_tensor, type_of
from ._transforms import register_vmap

_scatter_text = functools.lru_cache(maxsize=1024)(scatter_text)
_gather_text = functools.lru_cache(maxsize=1024)(gather_text)
_OPERANDS = (
    "Tensor indices, Tensor updates, str kind, SymInt axis, str reduction, bool include_self"
)
_ARGUMENTS = f"{_OPERANDS}, str bounds, bool wrap_negative, bool accumulate_f32"
_op = functools.partial(torch.library.custom_op, mutates_args=(), device_types="cpu")


def _options(
    data: Tensor,
    kind: str,
    axis: int,
    reduction: str,
    include_self: bool,
    bounds: str,
    wrap_negative: bool = False,
    accumulate_f32: bool = False,
) -> ScatterOptions:
    rounds = data.dtype in (torch.float16, torch.bfloat16) and reduction in ("add", "mul", "mean")
    accumulator = np.float32 if accumulate_f32 and rounds else None
    return ScatterOptions(
        kind, axis, reduction, include_self, bounds, wrap_negative, accumulator=accumulator
    )


@_op("mlir_scatter::scatter", schema=f"(Tensor data, {_ARGUMENTS}) -> Tensor")
def _scatter(data: Tensor, indices: Tensor, updates: Tensor, *rest: Any) -> Tensor:
    arrays = to_array(data), to_array(indices), to_array(updates)
    return to_tensor(core.scatter(_options(data, *rest), *arrays, None, "cpu"))


@_op(
    "mlir_scatter::scatter_",
    schema=f"(Tensor(a0!) data, {_ARGUMENTS}) -> ()",
    mutates_args=["data"],
)
def scatter_(data: Tensor, indices: Tensor, updates: Tensor, *rest: Any) -> None:
    array = to_array(data)
    core.scatter(_options(data, *rest), array, to_array(indices), to_array(updates), array, "cpu")


@_op(
    "mlir_scatter::scatter_arg",
    schema=f"(Tensor data, {_OPERANDS}, str bounds) -> (Tensor, Tensor)",
)
def _scatter_arg(
    data: Tensor, indices: Tensor, updates: Tensor, *rest: Any
) -> tuple[Tensor, Tensor]:
    """A minimum or maximum with the positions of the winners, which get all of the gradient."""
    options = _options(data, *rest)._replace(return_arg=True)
    arrays = to_array(data), to_array(indices), to_array(updates)
    values, arg = core.scatter(options, *arrays, None, "cpu")
    return to_tensor(values), to_tensor(arg)


@_op("mlir_scatter::gather")
def _gather(data: Tensor, indices: Tensor, kind: str, axis: int, bounds: str) -> Tensor:
    options = GatherOptions(kind, axis, bounds, wrap_negative=False)
    return to_tensor(core.gather(options, to_array(data), to_array(indices), "cpu"))


@_op("mlir_scatter::segment_ids")
def segment_ids(indptr: Tensor, length: int) -> Tensor:
    """For each of ``length`` positions, the range of ``indptr`` that holds it.

    Before the first range that is -1, and after the last it is the number of ranges.
    """
    pointers = to_array(indptr)
    if (pointers[..., 1:] < pointers[..., :-1]).any():
        raise ValueError("expected an 'indptr' whose values never decrease")
    zeros = np.broadcast_to(np.int64(0), (*pointers.shape[:-1], length + 1))
    starts = core.scatter_elements(zeros, pointers, 1, -1, reduction="add", wrap_negative=False)
    return to_tensor(starts)[..., :length].cumsum(-1).sub_(1)


@_scatter.register_fake
def _(data: Tensor, *_: Any) -> Tensor:
    return data.new_empty(data.shape)


@_scatter_arg.register_fake
def _(data: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return data.new_empty(data.shape), data.new_empty(data.shape, dtype=torch.int64)


@_gather.register_fake
def _(data: Tensor, indices: Tensor, kind: str, axis: int, bounds: str) -> Tensor:
    if kind == "elements":
        return data.new_empty(indices.shape)
    axis %= data.dim()
    return data.new_empty((*data.shape[:axis], *indices.shape, *data.shape[axis + 1 :]))


@segment_ids.register_fake
def _(indptr: Tensor, length: int) -> Tensor:
    return indptr.new_empty((*indptr.shape[:-1], length), dtype=torch.int64)


def _describe_scatter(
    data: Tensor,
    indices: Tensor,
    updates: Tensor,
    kind: str,
    axis: int,
    *rest: Any,
    return_arg: bool = False,
) -> Call:
    options = _options(data, kind, int(axis), *rest)._replace(return_arg=return_arg)
    types = type_of(data), type_of(indices, static_last=kind == "nd"), type_of(updates)
    adds = options.reduction == "add" and options.include_self
    return Call(_scatter_text(options, *types), (data, indices, updates), range(3), adds)


def _describe_gather(data: Tensor, indices: Tensor, kind: str, axis: int, bounds: str) -> Call:
    options = GatherOptions(kind, int(axis), bounds, wrap_negative=False)
    return Call(_gather_text(options, type_of(data), type_of(indices)), (data, indices), range(2))


class ScatterInPlace(torch.autograd.Function):
    """``scatter_`` with gradients, which a custom op that mutates cannot have.

    It serves the reductions whose gradients do not read what the destination held.
    """

    @staticmethod
    def forward(ctx: Any, data: Tensor, *rest: Any) -> Tensor:
        scatter_(data, *rest)
        ctx.mark_dirty(data)
        record(ctx, _describe_scatter(data, *rest), [data])
        return data

    backward = staticmethod(pull_back)


scatter = differentiable(_scatter, _describe_scatter)
scatter_arg = differentiable(_scatter_arg, functools.partial(_describe_scatter, return_arg=True))
gather = differentiable(_gather, _describe_gather)
register_vmap(segment_ids)
