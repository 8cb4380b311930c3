"""The fused graph kernels as custom ops."""

import functools
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .. import graph
from .._graph_text import propagate_text, softmax_text
from .._plan import find_plan, operands
from . import _standard
from ._autograd import Call, custom_op, differentiable
from ._bridge import operands_of, type_of
from ._tensors import promote_under_autocast
from ._transforms import refuse_tangents

_propagate_text = functools.lru_cache(maxsize=1024)(propagate_text)
_softmax_text = functools.lru_cache(maxsize=1024)(softmax_text)


def _options(features: Tensor) -> dict[str, Any]:
    """Half types accumulate in f32, as in torch's ``index_add`` of rows."""
    return {"accumulator": np.float32} if features.dtype in (torch.float16, torch.bfloat16) else {}


def _propagate_kernel(
    features: Tensor,
    sources: Tensor,
    targets: Tensor,
    weights: Tensor | None,
    starts: Tensor | None,
    order: Tensor | None,
    reduction: str,
    size: int,
) -> Tensor:
    refuse_tangents(features)
    weighted = [] if weights is None else [weights]
    target, (table, origins, groups, *scales) = operands_of((features, sources, targets, *weighted))
    if starts is not None and order is not None and starts.is_cpu:
        # Anyone may call an op, so only the arrays of a live plan are believed.
        plan = find_plan(*operands_of((targets, starts, order))[1]) if targets.is_cpu else None
        groups = plan if plan and plan.size == size else groups
    arguments = table, origins, groups, scales[0] if scales else None, reduction, size
    result: Tensor = graph.propagate(*arguments, target=target, **_options(features))
    return result


_propagate_op = custom_op("mlir_scatter::propagate")(_propagate_kernel)


@_propagate_op.register_fake
def _(features: Tensor, *rest: Any) -> Tensor:
    return features.new_empty((rest[-1], *features.shape[1:]))


def _softmax_kernel(values: Tensor, indices: Tensor, size: int, wrap_negative: bool) -> Tensor:
    refuse_tangents(values)
    target, (scores, groups) = operands_of((values, indices))
    result: Tensor = graph.scatter_softmax(
        scores, groups, size, wrap_negative=wrap_negative, target=target
    )
    return result


_softmax_op = custom_op("mlir_scatter::softmax")(_softmax_kernel)


@_softmax_op.register_fake
def _(values: Tensor, *_: Any) -> Tensor:
    return values.new_empty(values.shape)


def _describe_propagate(*inputs: Any) -> Call:
    features, sources, targets, weights, _starts, _order, reduction, size = inputs
    # The backward pass scatters by source, so a plan of the targets would not help it.
    arguments = [features, sources, targets, torch.full((), size, dtype=torch.int64)]
    arguments += [] if weights is None else [weights]
    options = graph.propagate_options(reduction, weights is not None, **_options(features))
    text = _propagate_text(options, *map(type_of, arguments))
    return Call(text, arguments, (0, 1, 2, None, 3)[: len(arguments)])


def _describe_softmax(values: Tensor, indices: Tensor, size: int, wrap_negative: bool) -> Call:
    arguments = [values, indices, torch.full((), size, dtype=torch.int64)]
    return Call(_softmax_text(wrap_negative, *map(type_of, arguments)), arguments, (0, 1, None))


_propagate = differentiable(_propagate_op, _propagate_kernel, _describe_propagate)
softmax = differentiable(_softmax_op, _softmax_kernel, _describe_softmax)


def _indices(indices: Tensor | graph.Plan) -> Tensor:
    return torch.from_numpy(operands(indices)[0]) if isinstance(indices, graph.Plan) else indices


def _size(indices: Tensor | graph.Plan, size: int | None) -> int:
    if isinstance(indices, graph.Plan):
        if size not in (None, indices.size):
            raise ValueError(f"expected the plan's size {indices.size}, but got {size}")
        return indices.size
    if size is None:
        return max(int(indices.max()) + 1, 0) if indices.numel() else 0
    return size


@_standard.traceable(_standard.propagate)
def propagate(
    features: Tensor,
    sources: Tensor,
    targets: Tensor | graph.Plan,
    weights: Tensor | None = None,
    reduction: str = "add",
    size: int | None = None,
) -> Tensor:
    """``mlir_scatter.propagate``, with gradients for the features and the weights.

    The backward pass is fused too. ``"sum"`` is another name for ``"add"``.
    """
    size = _size(targets, size)
    if _standard.is_needed(features):
        targets = _indices(targets).to(sources.device)
        return _standard.propagate(features, sources, targets, weights, reduction, size)
    reduction = "add" if reduction == "sum" else reduction
    if weights is not None:
        features, weights = promote_under_autocast(features, graph.squeeze_weights(weights))
    starts = order = None
    if isinstance(targets, graph.Plan):
        targets, starts, order = map(torch.from_numpy, operands(targets))
    result: Tensor = _propagate(features, sources, targets, weights, starts, order, reduction, size)
    return result


@_standard.traceable(_standard.scatter_softmax)
def scatter_softmax(
    values: Tensor, indices: Tensor | graph.Plan, size: int | None = None
) -> Tensor:
    """``mlir_scatter.scatter_softmax``, with gradients."""
    size = _size(indices, size)
    if _standard.is_needed(values):
        return _standard.scatter_softmax(values, _indices(indices).to(values.device), size)
    result: Tensor = softmax(values, _indices(indices), size, True)
    return result
