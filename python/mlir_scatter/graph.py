"""Message passing: fused gather, scale and scatter, a softmax over groups, and plans."""

from typing import Any

from ._arrays import Array, as_indices, as_operand, dtype_of
from ._graph_text import propagate_options as propagate_options
from ._graph_text import softmax_text
from ._graph_text import squeeze_weights as squeeze_weights
from ._kernels import Template
from ._plan import PROPAGATE, count_groups, operands
from ._plan import Plan as Plan
from ._plan import plan as plan

_SOFTMAX = Template(softmax_text)


def _resolve(
    indices: Any, size: Any, wrap_negative: bool, target: str
) -> tuple[Any, int, list[Array]]:
    """The indices as an array, the number of groups, and a plan's starts and order."""
    if not isinstance(indices, Plan):
        indices = as_indices(indices)
        return indices, count_groups(size, indices, target), []
    if size is not None and size != indices.size:
        raise ValueError(f"expected the plan's size {indices.size}, but got {size}")
    array, *planned = operands(indices, wrap_negative)
    return array, indices.size, planned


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
    ``schedule``, ``sorted``, ``unique`` and ``check_promises``.

    >>> propagate([[1.0], [2.0]], [0, 1, 1], [1, 1, 0], [1, 10, 100]).tolist()
    [[200.0], [21.0]]
    """
    features = as_operand(features)
    key = propagate_options(reduction, weights is not None, **options)
    targets, count, planned = _resolve(targets, size, key.scatter.wrap_negative, target)
    scales = []
    if weights is not None:
        scales.append(squeeze_weights(as_operand(weights, dtype_of(features), "the weights")))
    return PROPAGATE(target, key, features, as_indices(sources), targets, count, *scales, *planned)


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
    indices, count, planned = _resolve(indices, size, wrap_negative, target)
    return _SOFTMAX(target, wrap_negative, as_operand(values), indices, count, *planned)
