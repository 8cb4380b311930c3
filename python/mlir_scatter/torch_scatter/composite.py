"""Statistics of groups that take several reductions."""

import math

import torch
from torch import Tensor

from ..torch import _graph, _standard
from ..torch._dispatch import lower_index
from ..torch._tensors import into
from ._groups import Groups
from ._operators import scriptable


def _require_floats(function: str, src: Tensor) -> None:
    if not src.is_floating_point():
        raise ValueError(f"{function} needs floating-point values, but got {src.dtype}")


def _below_maximum(groups: Groups) -> tuple[Tensor, Tensor]:
    """The elements less their group's maximum, and those maxima, which count as constants."""
    maxima = groups.reduce("max", groups.src.detach(), groups.filled(-math.inf))
    return groups.src - groups.spread(maxima), maxima


@scriptable
def scatter_softmax(
    src: Tensor, index: Tensor, dim: int = -1, dim_size: int | None = None
) -> Tensor:
    """The softmax of each element within its group."""
    _require_floats("scatter_softmax", src)
    groups = Groups(src, index, dim, size=dim_size)
    if groups.dim == 0 and not _standard.is_needed(src):
        kind, rows = lower_index(src, groups.index, 0)
        if kind == "rows":
            fused: Tensor = _graph.softmax(src, rows, groups.shape[0], False)
            return fused
    powers = _below_maximum(groups)[0].exp()
    return powers / groups.spread(groups.sum(powers))


@scriptable
def scatter_log_softmax(
    src: Tensor, index: Tensor, dim: int = -1, eps: float = 1e-12, dim_size: int | None = None
) -> Tensor:
    """The logarithm of ``scatter_softmax``. ``eps`` is added to each group's sum."""
    _require_floats("scatter_log_softmax", src)
    groups = Groups(src, index, dim, size=dim_size)
    shifted = _below_maximum(groups)[0]
    return shifted - groups.spread((groups.sum(shifted.exp()) + eps).log())


@scriptable
def scatter_logsumexp(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    eps: float = 1e-12,
) -> Tensor:
    """``log(sum(exp(x)))`` of each group, which ``out`` joins.

    An empty group gives 0, or keeps what ``out`` held.
    """
    _require_floats("scatter_logsumexp", src)
    groups = Groups(src, index, dim, out, dim_size)
    shifted, maxima = _below_maximum(groups)
    # An infinite maximum less itself is NaN, and should add nothing.
    powers = torch.where(shifted.isnan(), -math.inf, shifted).exp()
    if out is None:
        return ((groups.sum(powers) + eps).log() + maxima).nan_to_num(neginf=0.0)
    held = (out - maxima).masked_fill(maxima.isinf(), -math.inf).exp()
    result = (groups.sum(powers, held.clone()) + eps).log() + maxima
    return into(out, torch.where(result.isfinite(), result, out), resize=False)


@scriptable
def scatter_std(
    src: Tensor,
    index: Tensor,
    dim: int = -1,
    out: Tensor | None = None,
    dim_size: int | None = None,
    unbiased: bool = True,
) -> Tensor:
    """The standard deviation of each group. The squared deviations are added into ``out``."""
    groups = Groups(src, index, dim, out, dim_size)
    counts = groups.counts().to(src.dtype)
    deviations = src - groups.spread(groups.sum(src) / counts)
    squares = groups.sum(deviations * deviations, out)
    freedom = (counts - 1).clamp(min=1) if unbiased else counts
    return (squares / (freedom + 1e-6)).sqrt()
