"""The public ``propagate``, and its gradients."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _ops, graph
from .._arrays import Array
from .._graph_text import squeeze_weights
from ._agreement import together
from ._calls import gather_rows, plan, scatter_rows
from ._engines import Group
from ._graphs import Graph, have_same_bits
from ._keys import Keys
from ._operands import (
    as_tensor,
    like,
    needs_gradient,
    read_indices,
    require_shape,
    rows_first,
    view,
)
from ._routes import Plan


def _propagate(
    routed: Plan,
    blocks: list[int],
    features: Array,
    sources: Array,
    weights: Array | None,
    **options: Any,
) -> Array:
    """Builds the graph unless all ranks have the sources of the last call."""
    group, keys = (
        routed._route.group,
        Keys(blocks, (), routed._route.keys.bounds._replace(mode="error")),
    )
    known: Graph | None = routed._graphs.get("forward")
    with together(group) as step:
        step.numbers = (False, False)
        if (
            known
            and np.array_equal(known.cuts, keys.cuts)
            and have_same_bits(known.sources, sources)
            and (known.weights is None or weights is not None)
        ):
            step.numbers = (True, have_same_bits(known.weights, weights))
        else:
            keys.check(sources, as_tuples=False)
    if not known or not step.table[:, 0].all():
        routed._graphs.clear()
        known = routed._graphs["forward"] = Graph(routed._route, keys, sources, weights)
        weights = None
    return known.propagate(features, None if step.table[:, 1].all() else weights, **options)


def propagate(
    features: Any,
    sources: Any,
    targets: Any,
    weights: Any = None,
    reduction: str = "add",
    size: int | None = None,
    *,
    comm: Any,
    wrap_negative: bool = True,
    **options: Any,
) -> Any:
    """``mlir_scatter.propagate`` over all ranks' edges. It returns this rank's block.

    That has ``size`` rows: by default the plan's, or else as many as ``features``. With a ``Plan``
    as ``targets``, calls with the same sources and weights exchange only rows of the features.
    """
    group = Group(comm)
    with together(group) as step:
        step.common["call"] = "propagate"
        table = rows_first("features", view(features), 0)
        origins = read_indices(step, group, sources, len(table), "sources")
        ends = read_indices(step, group, targets, size, "targets")
        if isinstance(targets, Plan) and targets._route.keys.bounds.mode in ("drop", "clamp"):
            raise ValueError("expected a plan that neither drops nor clamps")
        scales = None if weights is None else squeeze_weights(view(weights, table.dtype))
        reduction = "add" if reduction == "sum" else reduction
        # A call without edges has the errors of types, ranks and options.
        none = [x[:0] if x is not None and x.ndim else x for x in (origins, ends, scales)]
        graph.propagate(table, none[0], none[1], none[2], reduction, 0, **options)
        require_shape("targets", ends, origins.shape)
        if scales is not None:
            require_shape("weights", scales, (len(ends), *table.shape[1 : scales.ndim]))
        needs = needs_gradient(features), needs_gradient(weights)
        step.common |= {"type": table.dtype, "shape of a row": table.shape[1:], "gradients": needs}
        step.common |= {"reduction": reduction, "options": sorted(options.items())}
        step.common["shape of a weight"] = None if scales is None else scales.shape[1:]
        step.numbers = (len(table),)
    blocks = step.table[:, 0].tolist()
    options = {name: x for name, x in options.items() if name not in ("sorted", "unique")}
    if not isinstance(targets, Plan):
        size = len(table) if size is None else size
        targets = plan(ends, size, comm=comm, wrap_negative=wrap_negative)

    if any(needs) and reduction not in ("add", "mean"):
        # These gradients need each message.
        messages = gather_rows(
            as_tensor(features, table), origins, comm=comm, wrap_negative=wrap_negative
        )
        if scales is not None:
            shape = (*scales.shape, *[1] * (table.ndim - scales.ndim))
            messages = messages * as_tensor(weights, scales).reshape(shape)
        start = messages.new_full(
            (targets.local_size, *table.shape[1:]), reduction in ("mul", "div")
        )
        keywords = {"include_self": reduction not in ("min", "max"), **options}
        return scatter_rows(start, targets, messages, reduction=reduction, comm=comm, **keywords)
    result = _propagate(targets, blocks, table, origins, scales, reduction=reduction, **options)
    if not any(needs):
        return like(features, result)
    from ._torch import record

    inputs = [as_tensor(features, table), *([] if scales is None else [as_tensor(weights, scales)])]
    return record(result, _SumGradients(targets, len(table), reduction == "mean", options), *inputs)


class _SumGradients:
    """The backward pass of a sum is the same call along the reversed edges."""

    def __init__(self, targets: Plan, rows: int, averages: bool, options: dict[str, Any]) -> None:
        self._targets, self._rows, self._averages, self._options = targets, rows, averages, options
        self._sources = targets._graphs["forward"].sources
        self._reversed = targets._graphs.setdefault("reversed", [])

    def __call__(
        self, needs: Sequence[bool], cotangent: Array, features: Array, weights: Array | None = None
    ) -> list[Array | None]:
        targets, route = self._targets, self._targets._route
        if not self._reversed:
            self._reversed.append(plan(self._sources, self._rows, comm=route.group.comm))
        sources: Plan = self._reversed[0]
        if self._averages:
            ones, zeros = (
                np.ones(len(route.stream_keys()), np.int64),
                np.zeros(len(cotangent), np.int64),
            )
            counts = _ops.scatter_rows(zeros, route.stream_keys(), ones, reduction="add").clip(1)
            wide = np.result_type(cotangent.dtype, np.float32)
            cotangent = (cotangent.T.astype(wide) / counts.astype(wide)).T.astype(cotangent.dtype)
        scales = None if weights is None else squeeze_weights(weights)
        gradients: list[Array | None] = [None] * len(needs)
        if needs[0]:
            blocks = np.diff(route.keys.cuts).tolist()
            conjugates = None if scales is None else scales.conj()
            gradients[0] = _propagate(
                sources, blocks, cotangent, targets.indices, conjugates, **self._options
            )
        if weights is not None and scales is not None and needs[1]:
            products = route.fetch(cotangent) * sources._route.fetch(features).conj()
            gradients[1] = products.sum(tuple(range(scales.ndim, features.ndim))).reshape(
                weights.shape
            )
        return gradients
