"""The functions that take one index for each slice."""

from collections.abc import Sequence

import torch
from torch import Tensor

from . import _ops
from ._dispatch import Options, run_scatter
from ._standard import drop_in
from ._tensors import at_least_1d, choose, into, normalize_dim, promote_under_autocast

_REDUCTIONS = {"prod": "mul", "mean": "mean", "amax": "max", "amin": "min"}


def _scatter_rows(
    input: Tensor, dim: int, index: Tensor, source: Tensor, options: Options, out: Tensor | None
) -> Tensor:
    dim = normalize_dim(dim, input.dim())
    return run_scatter(input, at_least_1d(index), at_least_1d(source), "rows", dim, options, out)


@drop_in
def index_add(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    *,
    alpha: complex = 1,
    out: Tensor | None = None,
) -> Tensor:
    """``torch.index_add``."""
    # torch sums half types in f32 only in the cases that it hands to scatter_add.
    outermost = dim in (0, -1, -input.dim(), input.dim() - 1)
    wide = input.dim() > 1 and outermost and alpha == 1 and index.dtype == torch.int64
    if alpha != 1:
        source = source * torch.full((), alpha, dtype=source.dtype, device=source.device)
    return _scatter_rows(input, dim, index, source, Options("add", accumulate_f32=wide), out)


@drop_in
def index_add_(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, alpha: complex = 1
) -> Tensor:
    """``Tensor.index_add_``."""
    return index_add(input, dim, index, source, alpha=alpha, out=input)


@drop_in
def index_copy(
    input: Tensor, dim: int, index: Tensor, source: Tensor, *, out: Tensor | None = None
) -> Tensor:
    """``torch.index_copy``. Of duplicate indices, the last wins."""
    if out is None:
        input, source = promote_under_autocast(input, source)
    return _scatter_rows(input, dim, index, source, Options(), out)


@drop_in
def index_copy_(input: Tensor, dim: int, index: Tensor, source: Tensor) -> Tensor:
    """``Tensor.index_copy_``."""
    return _scatter_rows(input, dim, index, source, Options(), input)


@drop_in
def index_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """``torch.index_reduce``, with ``prod``, ``mean``, ``amax`` or ``amin``."""
    options = Options(choose(reduce, _REDUCTIONS), include_self, accumulate_f32=False)
    return _scatter_rows(input, dim, index, source, options, out)


@drop_in
def index_reduce_(
    input: Tensor,
    dim: int,
    index: Tensor,
    source: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
) -> Tensor:
    """``Tensor.index_reduce_``."""
    return index_reduce(input, dim, index, source, reduce, include_self=include_self, out=input)


@drop_in
def index_select(input: Tensor, dim: int, index: Tensor, *, out: Tensor | None = None) -> Tensor:
    """``torch.index_select``."""
    if index.dim() > 1:
        raise ValueError(f"expected 'index' of rank 0 or 1, but got shape {list(index.shape)}")
    dim = normalize_dim(dim, input.dim())
    result: Tensor = _ops.gather(at_least_1d(input), at_least_1d(index), "rows", dim, "error")
    return into(out, result if input.dim() else result.squeeze(0))


def _indexed_dims(input: Tensor, indices: Sequence[Tensor | None]) -> dict[int, Tensor]:
    """The integer index of each dimension that has one. A mask indexes as many as it has."""
    by_dim: dict[int, Tensor] = {}
    dim = 0
    for index in indices:
        if index is not None and index.dtype in (torch.bool, torch.uint8):
            covered = input.shape[dim : dim + index.dim()]
            if index.shape != covered:
                raise IndexError(
                    f"expected a mask of shape {list(covered)} at dimension {dim}, "
                    f"but got {list(index.shape)}"
                )
            by_dim.update(enumerate(index.nonzero().unbind(1), dim))
            dim += index.dim()
            continue
        if index is not None:
            by_dim[dim] = index
        dim += 1
    if dim > input.dim():
        raise IndexError(f"got indices for {dim} dimensions of a tensor of rank {input.dim()}")
    if not by_dim:
        raise ValueError("expected at least one index of rank 1 or more, or of integer type")
    return by_dim


def _broadcast(indices: list[Tensor]) -> list[Tensor]:
    if all(index.shape == indices[0].shape for index in indices[1:]):
        return indices
    return list(torch.broadcast_tensors(*indices))


def _index_put(
    input: Tensor,
    indices: Sequence[Tensor | None],
    values: Tensor,
    accumulate: bool,
    in_place: bool,
) -> Tensor:
    if isinstance(indices, Tensor):
        raise TypeError("expected a tuple of index tensors, but got one tensor")
    options = Options("add" if accumulate else "none", wrap_negative=True, accumulate_f32=False)
    out = input if in_place else None
    if len(indices) == 1 and (mask := indices[0]) is not None and _is_scalar_mask(mask):
        # It selects all or nothing along a new dimension.
        result = _index_put(input[None], [mask[None]], values, accumulate, in_place)
        return input if in_place else result[0]

    by_dim = _indexed_dims(input, indices)
    dims = list(by_dim)
    rest = [d for d in range(input.dim()) if d not in by_dim]
    try:
        components = _broadcast(list(by_dim.values()))
    except RuntimeError:
        shapes = [list(index.shape) for index in by_dim.values()]
        raise IndexError(f"indices of shapes {shapes} do not broadcast together") from None
    listed = components[0].shape

    # As in NumPy, the list takes the place of adjacent indexed dimensions, else it comes first.
    place = dims[0] if dims[-1] - dims[0] == len(dims) - 1 else 0
    shape = [input.size(d) for d in rest]
    shape[place:place] = listed
    try:
        values = values if list(values.shape) == shape else values.expand(shape)
    except RuntimeError:
        raise ValueError(
            f"expected 'values' that broadcast to shape {shape}, but got {list(values.shape)}"
        ) from None
    if len(dims) == 1 and len(listed) == 1:
        return run_scatter(input, components[0], values, "rows", place, options, out)

    order = dims + rest
    if place:
        values = values.movedim(list(range(place, place + len(listed))), list(range(len(listed))))
    if order == sorted(order) and not in_place:
        direct = _ops.scatter_at_components(input, components, values, *options)
        if direct is not None:
            return direct
    tuples = torch.stack(components, dim=-1)
    if order == sorted(order):
        return run_scatter(input, tuples, values, "nd", 0, options, out)
    result = input if in_place else input.clone()
    permuted = result.permute(order)
    run_scatter(permuted, tuples, values, "nd", 0, options, permuted)
    return result


def _is_scalar_mask(index: Tensor) -> bool:
    return index.dim() == 0 and index.dtype == torch.bool


@drop_in
def index_put(
    input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False
) -> Tensor:
    """``torch.index_put``. Indices broadcast, may be masks, and wrap if they are negative.

    ``None`` skips a dimension, as ``:`` does in a subscript.
    """
    return _index_put(input, indices, values, accumulate, False)


@drop_in
def index_put_(
    input: Tensor, indices: Sequence[Tensor | None], values: Tensor, accumulate: bool = False
) -> Tensor:
    """``Tensor.index_put_``."""
    return _index_put(input, indices, values, accumulate, True)
