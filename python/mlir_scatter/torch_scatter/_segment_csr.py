"""Reductions over the ranges ``indptr[i]:indptr[i + 1]``. These overwrite ``out``."""

import torch
from torch import Tensor

from ..torch._dispatch import segment_ids
from ..torch._tensors import choose, into
from ._groups import Groups
from ._operators import scriptable
from ._segment_coo import SEGMENT_REDUCTIONS, gather_segments, segment_dim
from .utils import broadcast


def _segments(src: Tensor, indptr: Tensor) -> Groups:
    dim = segment_dim(src, indptr)
    index = segment_ids(indptr, src.size(dim))
    return Groups(src, index, dim, size=max(indptr.size(dim) - 1, 0), bounds="drop")


def _winners(
    reduction: str, src: Tensor, indptr: Tensor, out: Tensor | None
) -> tuple[Tensor, Tensor]:
    segments = _segments(src, indptr)
    values, arg = segments.extremum_and_arg(reduction, segments.filled(0), include_self=False)
    return into(out, values, resize=False), arg


@scriptable
def segment_sum_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Sum each range."""
    return into(out, _segments(src, indptr).sum(src), resize=False)


segment_add_csr = segment_sum_csr


@scriptable
def segment_mean_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Average each range. An empty one gives 0, and integers round towards zero."""
    return into(out, _segments(src, indptr).mean(None, "trunc"), resize=False)


@scriptable
def segment_min_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Each range's minimum and its position."""
    return _winners("min", src, indptr, out)


@scriptable
def segment_max_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    """Each range's maximum and its position."""
    return _winners("max", src, indptr, out)


@scriptable
def segment_csr(
    src: Tensor, indptr: Tensor, out: Tensor | None = None, reduce: str = "sum"
) -> Tensor:
    """Reduce each range, with ``sum``, ``mean``, ``min`` or ``max``."""
    reduction = choose(reduce, SEGMENT_REDUCTIONS)
    if reduction in ("min", "max"):
        return _winners(reduction, src, indptr, out)[0]
    function = segment_sum_csr if reduction == "add" else segment_mean_csr
    return function(src, indptr, out)


@scriptable
def gather_csr(src: Tensor, indptr: Tensor, out: Tensor | None = None) -> Tensor:
    """Repeat each value over its range. Outside all ranges, ``out`` is left as it was."""
    dim = segment_dim(src, indptr)
    ranges = max(indptr.size(dim) - 1, 0)
    if src.size(dim) not in (0, ranges):
        raise ValueError(
            f"expected 'src' of size {ranges} in dimension {dim}, but got shape {list(src.shape)}"
        )
    if out is not None:
        length = out.size(dim)
    elif src.numel():
        length = int(indptr.flatten()[-1])
    else:
        length = 0
    index = segment_ids(indptr if src.numel() else indptr[..., :0], length)
    result = gather_segments(src, index, "drop")
    if out is not None and (out.shape, out.dtype) == (result.shape, result.dtype):
        result = torch.where(broadcast((index >= 0) & (index < ranges), out, dim), result, out)
    return into(out, result, resize=False)
