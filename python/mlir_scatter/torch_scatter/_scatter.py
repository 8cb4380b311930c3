"""Reductions by an index in any order."""

from torch import Tensor

from ..torch._tensors import choose
from ._groups import Groups
from ._operators import scriptable

_REDUCTIONS = {"sum": "add"} | {name: name for name in ("add", "mul", "mean", "min", "max")}


@scriptable
def scatter_sum(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Sum each group, into ``out`` if it is given. An empty group gives 0."""
    return Groups(src, index, dim, out, dim_size).sum(src, out)


scatter_add = scatter_sum


@scriptable
def scatter_mul(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Multiply each group. An empty group gives 1, but an empty ``src`` gives zeros."""
    groups = Groups(src, index, dim, out, dim_size)
    start = groups.filled(1 if src.numel() else 0) if out is None else out
    return groups.reduce("mul", src, start, out=out)


@scriptable
def scatter_mean(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> Tensor:
    """Average each group. An empty group gives 0, and integers round down."""
    return Groups(src, index, dim, out, dim_size).mean(out, "floor")


@scriptable
def scatter_min(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Each group's minimum and its position. An empty group gives 0 and ``src.size(dim)``."""
    return Groups(src, index, dim, out, dim_size).winners("min", out)


@scriptable
def scatter_max(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
) -> tuple[Tensor, Tensor]:
    """Each group's maximum and its position. An empty group gives 0 and ``src.size(dim)``."""
    return Groups(src, index, dim, out, dim_size).winners("max", out)


@scriptable
def scatter(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    reduce: str = "sum",
) -> Tensor:
    """Reduce the elements of ``src`` that share an index, along ``dim``.

    ``index`` is broadcast to ``src``. The result has size ``dim_size`` along ``dim``, by default
    ``index.max() + 1``. ``reduce`` is ``sum``, ``mul``, ``mean``, ``min`` or ``max``.
    """
    reduction = choose(reduce, _REDUCTIONS)
    if reduction in ("min", "max"):
        return Groups(src, index, dim, out, dim_size).extremum(reduction, out)
    function = {"add": scatter_sum, "mul": scatter_mul, "mean": scatter_mean}[reduction]
    return function(src, index, dim, out, dim_size)
