"""Chooses the custom op for a call: rows or elements, in place or not."""

from typing import NamedTuple

import torch
from torch import Tensor

from . import _ops, _standard
from ._tensors import at_least_1d, into, is_lazy, is_same_view, needs_gradient
from ._transforms import is_transformed

#: Our reductions, by their names in ``scatter_reduce``.
REDUCTIONS = {
    "sum": "add",
    "prod": "mul",
    "mean": "mean",
    "amax": "max",
    "amin": "min",
    "max": "max",
    "min": "min",
}


class Options(NamedTuple):
    """The trailing arguments of the scatter ops, with torch's defaults."""

    reduction: str = "none"
    include_self: bool = True
    bounds: str = "error"
    wrap_negative: bool = False
    accumulate_f32: bool = True


def lower_index(data: Tensor, index: Tensor, dim: int) -> tuple[str, Tensor]:
    """The kind of op for an element-wise index: rows, where it only varies along ``dim``."""
    sizes, full = index.shape, data.shape
    if len(sizes) != len(full):
        return "elements", index
    others = [d for d in range(len(sizes)) if d != dim]
    for d in others:
        if not (sizes[d] == full[d] != 0 and (sizes[d] == 1 or index.stride(d) == 0)):
            return "elements", index
    for d in reversed(others):
        index = index.select(d, 0)
    return "rows", index


def _records_in_place(out: Tensor, reduction: str) -> bool:
    """Whether autograd takes a write to ``out``. It would refuse only after that is done."""
    if torch.compiler.is_compiling() or is_transformed() or reduction not in ("none", "add"):
        return False
    is_parameter = out.is_leaf and out.requires_grad
    return out.dim() > 0 and not (is_parameter or out._is_view() or is_lazy(out))


def run_scatter(
    data: Tensor,
    index: Tensor,
    updates: Tensor,
    kind: str,
    dim: int,
    options: Options,
    out: Tensor | None = None,
) -> Tensor:
    """Every scatter comes here. It is in place if ``out`` is ``data``, or an equal view of it."""
    in_place = out is not None and is_same_view(out, data)
    # A custom op that mutates can have no gradient, and no destination with a lazy sign.
    if out is not None and in_place and not (needs_gradient(out, data, updates) or is_lazy(out)):
        _ops.scatter_(at_least_1d(out), index, updates, kind, dim, *options)
        return out
    if out is data and _records_in_place(data, options.reduction):
        _ops.record_scatter_(data, index, updates, kind, dim, *options)
        return data
    if in_place and (options.reduction in ("mul", "min", "max") or is_transformed()):
        data = data.clone()  # These gradients read the old values.
    result = _ops.scatter(at_least_1d(data), index, updates, kind, dim, *options)
    return into(out, result if data.dim() else result.squeeze(0))


def scatter_along(
    data: Tensor,
    dim: int,
    index: Tensor,
    updates: Tensor,
    options: Options,
    out: Tensor | None = None,
) -> Tensor:
    """``data[..., index[..., j, ...], ...] op= updates[..., j, ...]``."""
    if _standard.is_needed(data):
        start = data if out is None else data.clone()  # A gradient may read the old values.
        return into(out, _standard.scatter(start, dim, index, updates, *options[:3]))
    kind, lowered = lower_index(data, index, dim)
    if updates.shape != index.shape:
        kind, lowered = "elements", index
    return run_scatter(data, lowered, updates, kind, dim, options, out)


def scatter_arg_along(
    data: Tensor, dim: int, index: Tensor, updates: Tensor, options: Options
) -> tuple[Tensor, Tensor]:
    """``scatter_along`` for a minimum or maximum, with the positions of the winners."""
    if _standard.is_needed(data):
        return _standard.scatter_arg(data, dim, index, updates, *options[:3])
    kind, index = lower_index(data, index, dim)
    values, arg = _ops.scatter_arg(data, index, updates, kind, dim, *options[:3])
    return values, arg


def gather_along(data: Tensor, dim: int, index: Tensor, bounds: str = "error") -> Tensor:
    if _standard.is_needed(data):
        return _standard.gather(data, dim, index, bounds)
    kind, index = lower_index(data, index, dim)
    return _ops.gather(data, index, kind, dim, bounds)  # type: ignore[no-any-return]


def segment_ids(indptr: Tensor, length: int) -> Tensor:
    """For each of ``length`` positions, the range of ``indptr`` that holds it."""
    if _standard.is_needed(indptr):
        return _standard.segment_ids(indptr, length)
    return _ops.segment_ids(indptr, length)  # type: ignore[no-any-return]
