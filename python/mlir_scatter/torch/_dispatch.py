"""Chooses the custom op for a call: rows or elements, in place or not."""

from typing import NamedTuple

from torch import Tensor

from . import _ops
from ._tensors import at_least_1d, into, is_lazy, is_same_view, needs_gradient


class Options(NamedTuple):
    """The trailing arguments of the scatter ops, with torch's defaults."""

    reduction: str = "none"
    include_self: bool = True
    bounds: str = "error"
    wrap_negative: bool = False
    accumulate_f32: bool = True


def lower_index(data: Tensor, index: Tensor, dim: int) -> tuple[str, Tensor]:
    """The kind of op for an element-wise index: rows, where it only varies along ``dim``."""
    others = [d for d in range(index.dim()) if d != dim]
    if index.dim() != data.dim() or not all(
        index.size(d) == data.size(d) != 0 and (index.size(d) == 1 or index.stride(d) == 0)
        for d in others
    ):
        return "elements", index
    for d in reversed(others):
        index = index.select(d, 0)
    return "rows", index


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
    if in_place and options.reduction in ("mul", "min", "max"):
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
    kind, lowered = lower_index(data, index, dim)
    if updates.shape != index.shape:
        kind, lowered = "elements", index
    return run_scatter(data, lowered, updates, kind, dim, options, out)


def gather_along(data: Tensor, dim: int, index: Tensor, bounds: str = "error") -> Tensor:
    kind, index = lower_index(data, index, dim)
    return _ops.gather(data, index, kind, dim, bounds)  # type: ignore[no-any-return]
