"""Chooses the custom op for a call: rows or elements, in place or not."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from . import _ops


class Options(NamedTuple):
    """The trailing arguments of the scatter ops, with torch's defaults."""

    reduction: str = "none"
    include_self: bool = True
    bounds: str = "error"
    wrap_negative: bool = False
    accumulate_f32: bool = True


def normalize_dim(dim: int, rank: int) -> int:
    """Map ``dim`` to ``[0, rank)``. As in torch, a tensor of rank 0 has the dimension 0."""
    rank = max(rank, 1)
    if not -rank <= dim < rank:
        raise IndexError(f"dimension {dim} is out of range [{-rank}, {rank - 1}]")
    return dim % rank


def choose(name: str, reductions: Mapping[str, str]) -> str:
    """Translate a framework's name for a reduction to ours."""
    if name not in reductions:
        raise ValueError(f"expected 'reduce' to be one of {list(reductions)}, but got {name!r}")
    return reductions[name]


def at_least_1d(tensor: Tensor) -> Tensor:
    return tensor if tensor.dim() else tensor.unsqueeze(0)


def splat(like: Tensor, shape: Sequence[int], value: complex) -> Tensor:
    """A tensor of one value that takes no memory, so that the kernel does the fill."""
    return torch.full((), value, dtype=like.dtype, device=like.device).expand(shape)


def with_size(shape: Sequence[int], dim: int, size: int) -> list[int]:
    return [*shape[:dim], size, *shape[dim + 1 :]]


def into(out: Tensor | None, result: Tensor) -> Tensor:
    """Deliver ``result`` as torch's ``out=`` does, which resizes the tensor."""
    if out is None:
        return result
    if out.dtype != result.dtype:
        raise TypeError(f"expected 'out' of type {result.dtype}, but got {out.dtype}")
    return (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)


def needs_gradient(*tensors: Tensor) -> bool:
    return torch.is_grad_enabled() and any(tensor.requires_grad for tensor in tensors)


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
    in_place: bool,
) -> Tensor:
    if not in_place:
        return _ops.scatter(data, index, updates, kind, dim, *options)  # type: ignore[no-any-return]
    if not needs_gradient(data, updates) and not (data.is_complex() and data.is_conj()):
        _ops.scatter_(data, index, updates, kind, dim, *options)
        return data
    # A custom op that mutates can have no gradient and no lazily conjugated destination.
    # These gradients read the old values.
    old = data.clone() if options.reduction in ("mul", "min", "max") else data
    return data.copy_(_ops.scatter(old, index, updates, kind, dim, *options))


def scatter_along(
    data: Tensor, dim: int, index: Tensor, updates: Tensor, options: Options, in_place: bool = False
) -> Tensor:
    """``data[..., index[..., j, ...], ...] op= updates[..., j, ...]``."""
    kind, lowered = lower_index(data, index, dim)
    if updates.shape != index.shape:
        kind, lowered = "elements", index
    return run_scatter(data, lowered, updates, kind, dim, options, in_place)


def gather_along(data: Tensor, dim: int, index: Tensor, bounds: str = "error") -> Tensor:
    kind, index = lower_index(data, index, dim)
    return _ops.gather(data, index, kind, dim, bounds)  # type: ignore[no-any-return]
