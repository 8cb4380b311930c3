"""Message passing: fused gather, scale and scatter, a softmax over groups, and plans."""

import functools
import operator
from dataclasses import dataclass
from typing import Any

from ._arrays import Array, as_indices, as_operand, dtype_of
from ._graph_text import PropagateOptions, extent_text, plan_text, propagate_text, softmax_text
from ._kernels import Template
from ._op_text import ScatterOptions

_PROPAGATE = Template(propagate_text)
_SOFTMAX = Template(softmax_text)
_EXTENT = Template(extent_text)
_PLAN = Template(plan_text)
_MAX_PLAN_LENGTH = 2**31 - 2


@dataclass(frozen=True, eq=False)
class Plan:
    """Indices, checked and sorted once by ``plan``. Its arrays are its own, and read-only.

    Kernels trust it, so make one only with ``plan``.
    The positions whose index is ``k`` are ``order[starts[k] : starts[k + 1]]``, ascending.
    """

    indices: Array
    starts: Array
    order: Array
    size: int


def _size(size: Any, indices: Any, target: str) -> int:
    if size is None:
        return int(_EXTENT(target, None, indices))
    count = operator.index(size)
    if not 0 <= count < 2**63:
        raise ValueError(f"expected a size from 0 to 2**63 - 1, but got {count}")
    return count


def _resolve(indices: Any, size: Any, target: str) -> tuple[Any, int, tuple[Array, ...]]:
    """The indices as an array, the number of groups, and a plan's starts and order."""
    if not isinstance(indices, Plan):
        indices = as_indices(indices)
        return indices, _size(size, indices, target), ()
    if size is not None and size != indices.size:
        raise ValueError(f"expected the plan's size {indices.size}, but got {size}")
    return indices.indices, indices.size, (indices.starts, indices.order)


def plan(indices: Any, size: int | None = None) -> Plan:
    """Check and sort 1-D indices into ``size`` rows, for a graph that is used again and again.

    Pass the result in place of the indices or targets. It keeps its own copy of them.
    """
    indices = as_indices(indices)
    count = _size(size, indices, "cpu")
    if max((count, *indices.shape)) > _MAX_PLAN_LENGTH:
        raise ValueError(f"a plan holds at most {_MAX_PLAN_LENGTH} indices and as many rows")
    copy, starts, order = (array.view() for array in _PLAN("cpu", None, indices, count))
    for array in (copy, starts, order):
        array.flags.writeable = False
    return Plan(copy, starts, order, count)


@functools.cache
def propagate_options(
    reduction: str, weighted: bool, wrap_negative: bool = True, **options: Any
) -> PropagateOptions:
    for name in options:
        if name not in ("accumulator", "reassoc", "schedule", "sorted", "unique"):
            raise TypeError(f"propagate() got an unexpected keyword argument {name!r}")
    include_self = reduction not in ("mean", "min", "max")
    scatter = ScatterOptions("rows", 0, reduction, include_self, "error", wrap_negative, **options)
    return PropagateOptions(scatter, weighted)


def squeeze_weights(weights: Any) -> Any:
    """Drop trailing dimensions of size 1, as in ``w[:, None]``: weights broadcast there anyway."""
    while weights.ndim > 1 and weights.shape[-1] == 1:
        weights = weights.reshape(tuple(weights.shape[:-1]))
    return weights


def propagate(
    features: Any,
    sources: Any,
    targets: Any,
    weights: Any = None,
    reduction: str = "add",
    size: int | None = None,
    *,
    target: str = "cpu",
    **options: Any,
) -> Any:
    """``out[targets[e]] op= weights[e] * features[sources[e]]``, with no array of messages.

    ``targets`` may be a ``Plan``. ``weights`` has one entry for each edge, and may go on to span
    further dimensions of the features, such as attention heads. The result has ``size`` rows: by
    default the plan's, or else ``max(targets) + 1``. A row that no edge reaches is 0, or 1 under
    ``mul`` and ``div``. The options are ``wrap_negative``, ``accumulator``, ``reassoc``,
    ``schedule``, ``sorted`` and ``unique``.

    >>> propagate([[1.0], [2.0]], [0, 1, 1], [1, 1, 0], [1, 10, 100]).tolist()
    [[200.0], [21.0]]
    """
    features = as_operand(features)
    targets, count, planned = _resolve(targets, size, target)
    scales = () if weights is None else (squeeze_weights(as_operand(weights, dtype_of(features))),)
    key = propagate_options(reduction, weights is not None, **options)
    return _PROPAGATE(target, key, features, as_indices(sources), targets, count, *scales, *planned)


def scatter_softmax(
    values: Any,
    indices: Any,
    size: int | None = None,
    *,
    wrap_negative: bool = True,
    target: str = "cpu",
) -> Any:
    """The softmax of each row of ``values`` among the rows with the same index.

    ``indices`` may be a ``Plan``. ``size`` counts the groups, by default ``max(indices) + 1``.

    >>> scatter_softmax([0.0, 3.0, 0.0], [1, 0, 1]).tolist()
    [0.5, 1.0, 0.5]
    """
    indices, count, planned = _resolve(indices, size, target)
    return _SOFTMAX(target, wrap_negative, as_operand(values), indices, count, *planned)
