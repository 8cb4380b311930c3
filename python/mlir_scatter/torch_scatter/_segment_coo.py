"""Reductions along the last dimension of a sorted index."""

from torch import Tensor

from ..torch._dispatch import gather_along
from ..torch._tensors import choose, into, splat, with_size
from ._groups import Groups
from ._operators import scriptable
from .utils import broadcast

SEGMENT_REDUCTIONS = {"sum": "add"} | {name: name for name in ("add", "mean", "min", "max")}


def segment_dim(src: Tensor, index: Tensor) -> int:
    if not 1 <= index.dim() <= src.dim():
        raise ValueError(
            f"expected an index of rank 1 to {src.dim()}, but got shape {list(index.shape)}"
        )
    return index.dim() - 1


def _segments(src: Tensor, index: Tensor, out: Tensor | None, dim_size: int | None) -> Groups:
    # The kernels notice sorted indices themselves, so no unchecked promise is made.
    return Groups(src, index, segment_dim(src, index), out, dim_size)


def gather_segments(src: Tensor, index: Tensor, bounds: str) -> Tensor:
    dim = segment_dim(src, index)
    result = splat(src, with_size(src.shape, dim, index.size(dim)), 0)
    return gather_along(src, dim, broadcast(index, result, dim), bounds)


@scriptable
def segment_sum_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """Sum each segment, into ``out`` if it is given."""
    return _segments(src, index, out, dim_size).sum(src, out)


segment_add_coo = segment_sum_coo


@scriptable
def segment_mean_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> Tensor:
    """Average each segment. Integers round towards zero."""
    return _segments(src, index, out, dim_size).mean(out, "trunc")


@scriptable
def segment_min_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """Each segment's minimum and its position."""
    return _segments(src, index, out, dim_size).winners("min", out)


@scriptable
def segment_max_coo(
    src: Tensor, index: Tensor, out: Tensor | None = None, dim_size: int | None = None
) -> tuple[Tensor, Tensor]:
    """Each segment's maximum and its position."""
    return _segments(src, index, out, dim_size).winners("max", out)


@scriptable
def segment_coo(
    src: Tensor,
    index: Tensor,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduce the runs of equal indices, with ``sum``, ``mean``, ``min`` or ``max``."""
    reduction = choose(reduce, SEGMENT_REDUCTIONS)
    if reduction in ("min", "max"):
        return _segments(src, index, out, dim_size).extremum(reduction, out)
    function = segment_sum_coo if reduction == "add" else segment_mean_coo
    return function(src, index, out, dim_size)


@scriptable
def gather_coo(src: Tensor, index: Tensor, out: Tensor | None = None) -> Tensor:
    """Repeat the value of each segment for each of its indices."""
    return into(out, gather_segments(src, index, "error"), resize=False)
