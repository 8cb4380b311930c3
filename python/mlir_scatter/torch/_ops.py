"""The scatters and gathers as ``torch.library`` custom ops.

``kind`` is ``nd``, ``elements`` or ``rows``, and the other options are those of the core package.
"""

import functools
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import _ops as core
from .._ir.named import GatherOptions, ScatterOptions
from .._kernels import Template
from .._op_text import gather_text, scatter_at_components_text, scatter_text
from ._autograd import Call, Recorded, custom_op, differentiable
from ._bridge import operands_of, type_of
from ._tensors import needs_gradient
from ._transforms import can_skip_dispatcher, count_write, refuse_tangents, register_vmap

_scatter_text = functools.lru_cache(maxsize=1024)(scatter_text)
_gather_text = functools.lru_cache(maxsize=1024)(gather_text)
_AT_COMPONENTS = Template(scatter_at_components_text)
_OPERANDS = (
    "Tensor indices, Tensor updates, str kind, SymInt axis, str reduction, bool include_self"
)
_ARGUMENTS = f"{_OPERANDS}, str bounds, bool wrap_negative, bool accumulate_f32"


@functools.lru_cache(maxsize=1024)
def _options(
    dtype: torch.dtype,
    kind: str,
    axis: int,
    reduction: str,
    include_self: bool,
    bounds: str,
    wrap_negative: bool = False,
    accumulate_f32: bool = False,
) -> ScatterOptions:
    rounds = dtype in (torch.float16, torch.bfloat16) and reduction in ("add", "mul", "mean")
    accumulator = np.float32 if accumulate_f32 and rounds else None
    return ScatterOptions(
        kind, axis, reduction, include_self, bounds, wrap_negative, accumulator=accumulator
    )


def _run(options: ScatterOptions, *tensors: Tensor, in_place: bool = False) -> Any:
    refuse_tangents(tensors[0])
    target, (data, indices, updates) = operands_of(tensors)
    return core.scatter(options, data, indices, updates, data if in_place else None, target)


def _scatter(data: Tensor, indices: Tensor, updates: Tensor, *rest: Any) -> Any:
    return _run(_options(data.dtype, *rest), data, indices, updates)


def _scatter_in_place(data: Tensor, indices: Tensor, updates: Tensor, *rest: Any) -> None:
    _run(_options(data.dtype, *rest), data, indices, updates, in_place=True)


def _scatter_arg(data: Tensor, indices: Tensor, updates: Tensor, *rest: Any) -> Any:
    """A minimum or maximum with the positions of the winners, which get all of the gradient."""
    return _run(_options(data.dtype, *rest)._replace(return_arg=True), data, indices, updates)


def _gather(data: Tensor, indices: Tensor, kind: str, axis: int, bounds: str) -> Tensor:
    refuse_tangents(data)
    options = GatherOptions(kind, axis, bounds, wrap_negative=False)
    target, (table, positions) = operands_of((data, indices))
    result: Tensor = core.gather(options, table, positions, target)
    return result


def scatter_at_components(
    data: Tensor, components: Sequence[Tensor], updates: Tensor, *rest: Any
) -> Tensor | None:
    """The ``nd`` scatter at the tuples that these indices of one shape form, as one kernel call.

    None if anything but the result would need the op.
    """
    tensors = data, updates, *components
    is_signed = {x.dtype for x in components} in ({torch.int64}, {torch.int32})
    if not (is_signed and can_skip_dispatcher(tensors)) or needs_gradient(data, updates):
        return None
    options = _options(data.dtype, "nd", 0, *rest)
    target, arrays = operands_of(tensors)
    result: Tensor = _AT_COMPONENTS.run(target, options, arrays)
    return result


_scatter_op = custom_op("mlir_scatter::scatter", schema=f"(Tensor data, {_ARGUMENTS}) -> Tensor")(
    _scatter
)
_scatter_in_place_op = custom_op(
    "mlir_scatter::scatter_",
    schema=f"(Tensor(a0!) data, {_ARGUMENTS}) -> ()",
    mutates_args=["data"],
)(_scatter_in_place)
_scatter_arg_op = custom_op(
    "mlir_scatter::scatter_arg",
    schema=f"(Tensor data, {_OPERANDS}, str bounds) -> (Tensor, Tensor)",
)(_scatter_arg)
_gather_op = custom_op("mlir_scatter::gather")(_gather)


@custom_op("mlir_scatter::segment_ids")
def segment_ids(indptr: Tensor, length: int) -> Tensor:
    """For each of ``length`` positions, the range of ``indptr`` that holds it.

    Before the first range that is -1, and after the last it is the number of ranges.
    """
    if (indptr[..., 1:] < indptr[..., :-1]).any():
        raise ValueError("expected an 'indptr' whose values never decrease")
    zero = indptr.new_zeros((), dtype=torch.int64)
    target, (zeros, pointers) = operands_of((zero.expand(*indptr.shape[:-1], length + 1), indptr))
    starts: Tensor = core.scatter_elements(
        zeros, pointers, 1, -1, reduction="add", wrap_negative=False, target=target
    )
    return starts[..., :length].cumsum(-1).sub_(1)


@_scatter_op.register_fake
def _(data: Tensor, *_: Any) -> Tensor:
    return data.new_empty(data.shape)


@_scatter_arg_op.register_fake
def _(data: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    return data.new_empty(data.shape), data.new_empty(data.shape, dtype=torch.int64)


@_gather_op.register_fake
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
    options = _options(data.dtype, kind, int(axis), *rest)._replace(return_arg=return_arg)
    types = type_of(data), type_of(indices, static_last=kind == "nd"), type_of(updates)
    adds = options.reduction == "add" and options.include_self
    return Call(_scatter_text(options, *types), (data, indices, updates), range(3), adds)


def _describe_gather(data: Tensor, indices: Tensor, kind: str, axis: int, bounds: str) -> Call:
    options = GatherOptions(kind, int(axis), bounds, wrap_negative=False)
    return Call(_gather_text(options, type_of(data), type_of(indices)), (data, indices), range(2))


def scatter_(*inputs: Any) -> None:
    """In place, with no gradient."""
    if can_skip_dispatcher(inputs[:3]):
        count_write(inputs[0])
        _scatter_in_place(*inputs)
    else:
        _scatter_in_place_op(*inputs)


def record_scatter_(*inputs: Any) -> None:
    """In place, for a reduction whose gradients do not read what the destination held."""
    Recorded.apply(*inputs, scatter_, _describe_scatter)  # type: ignore[no-untyped-call]


scatter = differentiable(_scatter_op, _scatter, _describe_scatter)
scatter_arg = differentiable(
    _scatter_arg_op, _scatter_arg, functools.partial(_describe_scatter, return_arg=True)
)
gather = differentiable(_gather_op, _gather, _describe_gather)
register_vmap(segment_ids)
