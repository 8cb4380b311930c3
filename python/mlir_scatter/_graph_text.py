"""Writes the MLIR functions behind ``graph.py``. Fusing their ops is left to the compiler."""

import functools
import math
from typing import Any, NamedTuple

from ._arrays import ArrayType
from ._ir import kernels, named, sizes
from ._ir.builder import Builder
from ._ir.named import GatherOptions, ScatterOptions
from ._ir.sizes import Size
from ._ir.types import I32, I64, Element, Tensor, accumulator, element_of
from ._op_text import check_arithmetic, checked, with_plan


class PropagateOptions(NamedTuple):
    scatter: ScatterOptions
    weighted: bool


def _check_indices(name: str, indices: ArrayType) -> None:
    if indices.dtype.kind not in "iu":
        raise TypeError(f"expected {name} of an integer type, but got {indices.dtype}")
    if indices.rank != 1:
        raise ValueError(f"expected {name} of rank 1, but got rank {indices.rank}")


def _signless(builder: Builder, tensor: Tensor) -> Tensor:
    return builder.from_public(builder.use(tensor), element_of(tensor.element.dtype), tensor.shape)


def require_size(builder: Builder, name: str, tensor: Tensor, dim: int, expected: Size) -> None:
    message = f"expected '{name}' of size ", expected, f" in dimension {dim}, but got "
    size = tensor.shape[dim]
    builder.require(sizes.equal(size, expected), "shape", *message, size)


def _map(builder: Builder, element: Element, body: kernels.Body, *inputs: Tensor) -> Tensor:
    """Of the first input's shape. An input of lower rank spans the first dimensions."""
    init, rank = builder.empty(element, inputs[0].shape), inputs[0].rank
    accesses = [(tensor, range(tensor.rank)) for tensor in inputs]
    return kernels.generic(builder, accesses, init, range(rank), rank, lambda *x: body(*x[:-1]))


@functools.cache
def propagate_options(
    reduction: str, weighted: bool, wrap_negative: bool = True, **options: Any
) -> PropagateOptions:
    for name in options:
        if name not in ("accumulator", "check_promises", "reassoc", "schedule", "sorted", "unique"):
            raise TypeError(f"propagate() got an unexpected keyword argument {name!r}")
    include_self = reduction not in ("mean", "min", "max")
    scatter = ScatterOptions("rows", 0, reduction, include_self, "error", wrap_negative, **options)
    return PropagateOptions(scatter, weighted)


def squeeze_weights(weights: Any) -> Any:
    """Drop trailing dimensions of size 1, as in ``w[:, None]``: weights broadcast there anyway."""
    while weights.ndim > 1 and weights.shape[-1] == 1:
        weights = weights.reshape(tuple(weights.shape[:-1]))
    return weights


def propagate_text(options: PropagateOptions, *types: ArrayType) -> str:
    """A function of features, sources, targets, a size, weights, and a plan's starts and order."""
    table, rest = types[0], types[4:]
    _check_indices("sources", types[1])
    _check_indices("targets", types[2])
    if table.rank == 0:
        raise ValueError("expected features of rank 1 or more, but got a scalar")
    check_arithmetic("propagate", table)
    builder, scatter = Builder(), checked(options.scatter, table, types[2], table)
    names = "features", "sources", "targets"
    features, sources, targets = map(builder.tensor_argument, names, types)
    features, size = _signless(builder, features), builder.size_argument("size")
    element, shape = features.element, sources.shape + features.shape[1:]
    require_size(builder, "targets", targets, 0, shape[0])
    if options.weighted:
        scales, rest = rest[0], rest[1:]
        if scales.dtype != table.dtype:
            raise TypeError(f"expected weights of type {table.dtype}, but got {scales.dtype}")
        if not 1 <= scales.rank <= table.rank:
            raise ValueError(
                f"expected weights of rank 1 to {table.rank}, but got rank {scales.rank}"
            )
        weights = _signless(builder, builder.tensor_argument("weights", scales))
        for dim in range(weights.rank):
            require_size(builder, "weights", weights, dim, shape[dim])

    gather = GatherOptions("rows", 0, scatter.bounds, scatter.wrap_negative)
    updates = named.gather(builder, gather, features, sources)
    if options.weighted:
        updates = _map(builder, element, lambda x, weight: x * weight, updates, weights)
    targets = with_plan(builder, targets, rest)
    start = 1 if scatter.reduction in ("mul", "div") else 0
    data = kernels.fill(builder, start, element, (size, *shape[1:]))
    return builder.finish(*named.scatter(builder, scatter, data, targets, updates))


def softmax_text(wrap_negative: bool, *types: ArrayType) -> str:
    """A function of values, indices, a size, and a plan's starts and order."""
    _check_indices("indices", types[1])
    if types[0].element not in ("f16", "bf16", "f32", "f64"):
        raise TypeError(f"expected floating-point values, but got {types[0].dtype}")
    if types[0].rank == 0:
        raise ValueError("expected values of rank 1 or more, but got a scalar")
    builder = Builder()
    values, groups = map(builder.tensor_argument, ("values", "groups"), types)
    shape = (builder.size_argument("size"), *values.shape[1:])
    require_size(builder, "values", values, 0, groups.shape[0])
    groups = with_plan(builder, groups, types[3:])
    # Half types are computed in f32 and rounded once.
    narrow, wide = values.element, accumulator(values.element)

    def spread(reduction: str, updates: Tensor, start: float, *, detach: bool = False) -> Tensor:
        options = ScatterOptions("rows", 0, reduction, wrap_negative=wrap_negative)
        data = kernels.fill(builder, start, wide, shape)
        (reduced,) = named.scatter(builder, options, data, groups, updates, detach=detach)
        gather = GatherOptions("rows", wrap_negative=wrap_negative)
        return named.gather(builder, gather, reduced, groups)

    scores = kernels.convert(builder, values, wide)
    # The result does not depend on the shift, so no gradient need go through it.
    shift = spread("max", scores, -math.inf, detach=True)
    powers = _map(builder, wide, lambda top, x: (x - top).math("exp"), shift, scores)
    total = spread("add", powers, 0)
    return builder.finish(_map(builder, narrow, lambda x, y: (x / y).to(narrow), powers, total))


def permute_text(narrows: bool, values: ArrayType, order: ArrayType) -> str:
    """A function of rows and their new order. With ``narrows``, integers become 32 bits."""
    builder = Builder()
    rows, positions = map(builder.tensor_argument, ("rows", "order"), (values, order))
    options = GatherOptions("rows", 0, "assume", wrap_negative=False)
    moved = named.gather(builder, options, _signless(builder, rows), positions)
    return builder.finish(kernels.convert(builder, moved, I32) if narrows else moved)


def extent_text(_options: None, indices: ArrayType) -> str:
    _check_indices("indices", indices)
    builder = Builder()
    return builder.finish(named.extent(builder, builder.tensor_argument("indices", indices)))


def plan_text(_options: None, indices: ArrayType, _size: ArrayType) -> str:
    """A function of indices and a size that gives a copy of them, the starts and the order."""
    _check_indices("indices", indices)
    builder = Builder()
    given, size = builder.tensor_argument("indices", indices), builder.size_argument("size")
    valid = _signless(builder, named.check(builder, given, size))
    copy = _map(builder, I64, lambda index: named.key(index, size).to(I64), valid)
    return builder.finish(copy, *named.sort(builder, copy, size))
