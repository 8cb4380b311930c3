"""The public calls: each checks its operands together with the other ranks, and then runs."""

import math
import operator
import secrets
import sys
from typing import Any

import numpy as np

from .. import _ops
from .._arrays import Array, as_indices, is_same_view
from .._ir.named import ScatterOptions
from ._agreement import together
from ._engines import Group
from ._graphs import as_vector
from ._keys import Bounds, Keys
from ._operands import (
    as_tensor,
    is_tensor,
    like,
    needs_gradient,
    read_indices,
    require_shape,
    rows_first,
    view,
    writable,
)
from ._routes import Plan, Route
from ._tables import PLANNED_ROW_BYTES, Indices, Scatter, make_route


def plan(
    indices: Any, local_size: int, *, comm: Any, bounds: str = "error", wrap_negative: bool = True
) -> Plan:
    """Check and route 1-D indices once, for a table of which this rank holds ``local_size`` rows.

    Pass the result in place of the indices or targets; its ``bounds`` and ``wrap_negative`` count.
    """
    group = Group(comm)
    with together(group) as step:
        own = np.array(view(as_indices(indices)))
        own.flags.writeable = False
        if own.ndim != 1:
            raise ValueError(f"expected indices of rank 1, but got rank {own.ndim}")
        if not 0 <= operator.index(local_size) < 2**63:
            raise ValueError(f"expected a size from 0 to 2**63 - 1, but got {local_size}")
        step.common = {"call": "plan", "bounds": bounds, "wrap_negative": bool(wrap_negative)}
        step.numbers = local_size, secrets.randbits(62)
    keys = Keys(step.table[:, 0].tolist(), (), Bounds(bounds, bool(wrap_negative)))
    route = make_route(group, keys, as_vector(own), PLANNED_ROW_BYTES * len(own)).keep()
    return Plan(own, operator.index(local_size), route, int(step.table[0, 1]))


def _scatter(
    kind: str, axis: int, operands: tuple[Any, Any, Any], comm: Any, keywords: dict[str, Any]
) -> Any:
    group, (data, indices, updates) = Group(comm), operands
    out, target = keywords.pop("out", None), keywords.pop("target", "cpu")
    with together(group) as step:
        step.common["call"] = f"scatter_{kind}"
        whole = view(data)
        table = rows_first("data", whole, axis)
        given = read_indices(step, group, indices, len(table), "indices")
        values = view(updates, table.dtype)
        if kind == "nd" and (isinstance(indices, Plan) or not given.ndim or not given.shape[-1]):
            raise ValueError("expected index tuples of one component or more")
        depth, leading = (given.shape[-1], given.shape[:-1]) if kind == "nd" else (1, given.shape)
        values = rows_first("updates", values, axis) if kind == "rows" else values
        # A call without updates has the errors of types, ranks and options.
        local = getattr(_ops, f"scatter_{kind}")
        none = np.empty((0, *given.shape[(-1 if kind == "nd" else 1) :]), given.dtype)
        rest = table.shape[depth:]
        local(table[:0], none, np.empty((0, *rest), values.dtype), target=target, **keywords)
        require_shape("updates", values, (*leading, *rest))
        options, count = ScatterOptions(kind, **keywords), math.prod(leading)
        has_gradients = needs_gradient(data), needs_gradient(updates)
        if any(has_gradients) and (out is not None or options.return_arg):
            raise TypeError("'out' and 'return_arg' have no gradients here; detach the tensors")
        written = None if out is None else rows_first("out", writable(out, whole), axis)
        if written is not None:
            table = written if is_same_view(written, table) else table
            values, given = (
                x.copy() if np.may_share_memory(x, written) else x for x in (values, given)
            )
        accumulator = None if options.accumulator is None else np.float32
        options = options._replace(accumulator=accumulator)
        step.common |= {"type": table.dtype, "shape of a row": table.shape[1:], "axis": axis}
        step.common |= {"tuple length": depth, "gradients": has_gradients, **options._asdict()}
        step.numbers = len(table), count
        spelled = Indices(given, given.reshape(count, depth), kind == "nd")

    route = indices._route if isinstance(indices, Plan) else None
    bounds = Bounds(options.bounds, bool(options.wrap_negative))
    keys = route.keys if route else Keys(step.table[:, 0].tolist(), table.shape[1:depth], bounds)
    if any(has_gradients):
        from . import _torch

        route = route or make_route(group, keys, spelled, table.nbytes + values.nbytes).keep()
        block = as_tensor(data, whole).movedim(axis, 0).flatten(0, depth - 1)
        rows = as_tensor(updates, view(updates, table.dtype))
        rows = (rows.movedim(axis, 0) if axis else rows).reshape(count, *rest)
        stream = _torch.linear(rows, route.deliver_all, route.reply_all)
        done = _torch.scatter_stream(block, route.stream_keys(), stream, options)
        return done.reshape(table.shape).movedim(0, axis)

    flat = values.reshape(count, *rest)
    call = Scatter(group, keys, spelled, flat, options, target, step.table[:, 1], route)
    result, arg = call.run(table, written)
    if is_tensor(out):
        sys.modules["torch"].autograd.graph.increment_version(out)
    answer = like(data, np.moveaxis(result, 0, axis)) if out is None else out
    return answer if arg is None else (answer, like(data, np.moveaxis(arg, 0, axis)))


def scatter_rows(
    data: Any, indices: Any, updates: Any, axis: int = 0, *, comm: Any, **options: Any
) -> Any:
    """``mlir_scatter.scatter_rows`` into blocks along ``axis``. It returns this rank's block.

    ``indices`` may be a ``Plan``. With ``return_arg``, positions count all ranks' updates.
    """
    return _scatter("rows", axis, (data, indices, updates), comm, options)


def scatter_nd(
    data: Any, indices: Any, updates: Any, *, comm: Any, batch_dims: int = 0, **options: Any
) -> Any:
    """``mlir_scatter.scatter_nd`` into blocks along dimension 0. It returns this rank's block.

    With ``batch_dims``, each rank has the updates of its own rows, and nothing is sent.
    """
    if not batch_dims:
        return _scatter("nd", 0, (data, indices, updates), comm, options)
    out = options.pop("out", None)
    with together(Group(comm)) as step:
        step.common = {"call": "scatter_nd", "batch_dims": batch_dims}
        if options.get("return_arg"):
            raise TypeError("'return_arg' does not go with 'batch_dims' here")
        written = None if out is None else writable(out, view(data))
        result = _ops.scatter_nd(data, indices, updates, batch_dims=batch_dims, **options)
    if written is None:
        return like(data, result)
    written[...] = result
    return out


def _add_at(route: Route, rows: Array, size: int) -> Array:
    """The transpose of ``route.fetch``."""
    sums = np.zeros((size, *rows.shape[1:]), rows.dtype)
    for step in route.rounds():
        arrived = route.deliver(step, route.parts(rows), rows)
        _ops.scatter_rows(sums, step.keys, arrived, reduction="add", bounds="assume", out=sums)
    return sums


def gather_rows(data: Any, indices: Any, axis: int = 0, *, comm: Any, **options: Any) -> Any:
    """The rows, along ``axis`` of the whole table, that this rank's indices or ``Plan`` name."""
    group = Group(comm)
    with together(group) as step:
        step.common["call"] = "gather_rows"
        table = rows_first("data", view(data), axis)
        given = read_indices(step, group, indices, len(table), "indices")
        _ops.gather_rows(table, np.empty(0, given.dtype), **options)
        bounds = Bounds(options.get("bounds", "error"), bool(options.get("wrap_negative", True)))
        step.common |= {"type": table.dtype, "shape of a row": table.shape[1:], "axis": axis}
        step.common |= {"gradients": needs_gradient(data), "bounds": bounds}
        step.numbers = (len(table),)
    if isinstance(indices, Plan):
        route = indices._route
    else:
        share = table.nbytes + given.size * table.itemsize * math.prod(table.shape[1:])
        keys = Keys(step.table[:, 0].tolist(), (), bounds)
        route = make_route(group, keys, as_vector(given), share)

    shape, axis = (*given.shape, *table.shape[1:]), axis % table.ndim
    moves = tuple(range(given.ndim)), tuple(range(axis, axis + given.ndim))
    if not needs_gradient(data):
        return like(data, np.moveaxis(route.fetch(table).reshape(shape), *moves))
    from ._torch import linear

    route.keep()
    rows = linear(data.movedim(axis, 0), route.fetch, lambda x: _add_at(route, x, len(table)))
    return rows.reshape(shape).movedim(*moves)
