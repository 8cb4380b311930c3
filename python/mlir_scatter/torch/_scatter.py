"""The functions that take one index for each element."""

import torch
from torch import Tensor

from ._dispatch import REDUCTIONS, Options, gather_along, scatter_along
from ._standard import drop_in
from ._tensors import at_least_1d, choose, into, normalize_dim, splat

_LEGACY_REDUCTIONS = {"add": "add", "multiply": "mul"}


def _scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor | complex,
    options: Options,
    out: Tensor | None,
) -> Tensor:
    dim = normalize_dim(dim, input.dim())
    index = at_least_1d(index)
    updates = at_least_1d(src) if isinstance(src, Tensor) else splat(input, index.shape, src)
    if index.numel() == 0:
        # torch then checks neither the shapes nor the type of the index.
        index = index.new_empty([0] * max(input.dim(), 1), dtype=torch.int64)
        updates = updates[:0].reshape(index.shape)
    return scatter_along(input, dim, index, updates, options, out)


def _source(src: Tensor | complex | None, value: complex | None) -> Tensor | complex:
    if src is not None and value is None:
        return src
    if src is None and value is not None:
        return value
    raise TypeError("expected exactly one of 'src' and 'value'")


def _legacy_options(reduce: str | None) -> Options:
    return Options("none" if reduce is None else choose(reduce, _LEGACY_REDUCTIONS))


@drop_in
def scatter(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor | complex | None = None,
    *,
    value: complex | None = None,
    reduce: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """``torch.scatter``. ``src`` may be a number. Of duplicate indices, the last wins."""
    return _scatter(input, dim, index, _source(src, value), _legacy_options(reduce), out)


@drop_in
def scatter_(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor | complex | None = None,
    *,
    value: complex | None = None,
    reduce: str | None = None,
) -> Tensor:
    """``Tensor.scatter_``."""
    return _scatter(input, dim, index, _source(src, value), _legacy_options(reduce), input)


@drop_in
def scatter_add(
    input: Tensor, dim: int, index: Tensor, src: Tensor, *, out: Tensor | None = None
) -> Tensor:
    """``torch.scatter_add``."""
    return _scatter(input, dim, index, src, Options("add"), out)


@drop_in
def scatter_add_(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    """``Tensor.scatter_add_``."""
    return _scatter(input, dim, index, src, Options("add"), input)


@drop_in
def scatter_reduce(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Tensor,
    reduce: str,
    *,
    include_self: bool = True,
    out: Tensor | None = None,
) -> Tensor:
    """``torch.scatter_reduce``, with ``sum``, ``prod``, ``mean``, ``amax`` or ``amin``."""
    options = Options(choose(reduce, REDUCTIONS), include_self)
    return _scatter(input, dim, index, src, options, out)


@drop_in
def scatter_reduce_(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """``Tensor.scatter_reduce_``."""
    return scatter_reduce(input, dim, index, src, reduce, include_self=include_self, out=input)


@drop_in
def gather(input: Tensor, dim: int, index: Tensor, *, out: Tensor | None = None) -> Tensor:
    """``torch.gather``."""
    result = gather_along(at_least_1d(input), normalize_dim(dim, input.dim()), at_least_1d(index))
    return into(out, result if index.dim() else result.squeeze(0))


@drop_in
def one_hot(tensor: Tensor, num_classes: int = -1) -> Tensor:
    """``torch.nn.functional.one_hot``."""
    if tensor.dtype != torch.int64:
        raise TypeError(f"expected classes of type torch.int64, but got {tensor.dtype}")
    if num_classes == -1:
        if tensor.numel() == 0:
            raise ValueError("cannot infer the number of classes from an empty tensor")
        num_classes = max(int(tensor.max()) + 1, 0)
    if num_classes < 0:
        raise ValueError(f"expected 'num_classes' of -1 or more, but got {num_classes}")
    zeros = splat(tensor, (*tensor.shape, num_classes), 0)
    return scatter(zeros, -1, tensor.unsqueeze(-1), 1)
