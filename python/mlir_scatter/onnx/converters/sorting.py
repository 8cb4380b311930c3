"""TopK and Unique."""

from __future__ import annotations

from collections.abc import Callable

from ..._ir import kernels, layout, sizes
from ..._ir.builder import Builder
from ..._ir.loops import State, for_loop, update_in_loop
from ..._ir.scalars import Scalar, read, scalar, write
from ..._ir.sizes import Size
from ..._ir.types import BOOL, I64, INDEX, Tensor
from ..node import Node
from .ranking import Lines
from .sequential import true_positions
from .table import converts

#: Whether the item at one position comes before that at another, and whether they are equal.
Comparison = Callable[[Scalar, Scalar], tuple[Scalar, Scalar]]


def _compare(x: Scalar, y: Scalar) -> tuple[Scalar, Scalar]:
    """Whether ``x`` is less than ``y``, and whether it is equal. NaN is the largest value."""
    if not x.element.is_float:
        return x < y, x.equals(y)
    return (x < y) | (x.equals(x) & y.differs(y)), x.equals(y) | (x.differs(x) & y.differs(y))


@converts("TopK")
def top_k(node: Node) -> list[Tensor]:
    builder, data = node.builder, node.ranked(0, 1)
    axis = node.axis(data.rank)
    k, size = node.size(1, "k"), data.shape[axis]
    fits = sizes.both(sizes.at_most(0, k), sizes.at_most(k, size))
    builder.require(fits, "shape", "cannot take the top ", k, " of an axis of size ", size)
    k = sizes.maximum(k, 0)
    lines = layout.flatten(builder, data, axis, axis + 1)
    shape = layout.with_size(lines.shape, 1, k)

    def compare(outer: Scalar, inner: Scalar, a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
        x, y = (read(builder, lines, outer, i, inner) for i in (a, b))
        return _compare(y, x) if node.integer("largest", 1) else _compare(x, y)

    positions = Lines(builder, lines.shape, compare).first(k)

    def value(outer: Scalar, i: Scalar, inner: Scalar) -> Scalar:
        return read(
            builder, lines, outer, read(builder, positions, outer, i, inner).to(INDEX), inner
        )

    values = kernels.generate(builder, data.element, shape, value)
    result_shape = layout.with_size(data.shape, axis, k)
    return [layout.reshape(builder, tensor, result_shape) for tensor in (values, positions)]


def _sorted_order(builder: Builder, count: Size, compare: Comparison) -> Tensor:
    order = Lines(builder, (1, count, 1), lambda _, __, a, b: compare(a, b)).first(count)
    return layout.flatten(builder, order)


def _take(builder: Builder, vector: Tensor, positions: Tensor) -> Tensor:
    return kernels.elementwise(
        builder, [positions], I64, lambda i: read(builder, vector, i.to(INDEX))
    )


@converts("Unique")
def unique(node: Node) -> list[Tensor]:
    builder = node.builder
    data = node[0] if node.has("axis") else layout.flatten(builder, node[0])
    axis = node.axis(data.rank, default=0)
    slices = layout.flatten(builder, data, axis, axis + 1)
    before, count, after = slices.shape

    def compare(a: Scalar, b: Scalar) -> tuple[Scalar, Scalar]:
        def step(i: Scalar, less: Scalar, same: Scalar) -> State:
            width = sizes.maximum(after, 1)
            below, equal = _compare(
                *(read(builder, slices, i / width, at, i % width) for at in (a, b))
            )
            return less | (same & below), same & equal

        initial = [scalar(builder, flag, BOOL) for flag in (False, True)]
        less, same = for_loop(builder, 0, before * after, initial, step)
        return less, same

    order = _sorted_order(builder, count, compare)

    def mark(i: Scalar, flags: Tensor) -> Tensor:
        _, same = compare(*(read(builder, order, at).to(INDEX) for at in (i - 1, i)))
        return write(builder, ~same, flags, i)

    is_new = update_in_loop(builder, 1, count, kernels.fill(builder, 1, BOOL, (count,)), mark)
    # Each group of equal slices is the run of `order` from one of `starts` to one of `ends`.
    starts = true_positions(builder, is_new)
    (groups,) = starts.shape

    def end_of(group: Scalar) -> Scalar:
        following = read(builder, starts, (group + 1).minimum(groups - 1))
        return (group + 1 < groups).select(following, count)

    ends, firsts = kernels.generate(builder, I64, (groups,), end_of), _take(builder, order, starts)
    if not node.integer("sorted"):
        seen = _sorted_order(
            builder,
            groups,
            lambda a, b: _compare(read(builder, firsts, a), read(builder, firsts, b)),
        )
        starts, ends, firsts = [_take(builder, vector, seen) for vector in (starts, ends, firsts)]

    def label(group: Scalar, labels: Tensor) -> Tensor:
        def member(i: Scalar, labels: Tensor) -> Tensor:
            return write(builder, group.to(I64), labels, read(builder, order, i).to(INDEX))

        start, end = (read(builder, vector, group).to(INDEX) for vector in (starts, ends))
        return update_in_loop(builder, start, end, labels, member)

    def value(outer: Scalar, group: Scalar, inner: Scalar) -> Scalar:
        return read(builder, slices, outer, read(builder, firsts, group).to(INDEX), inner)

    values = kernels.generate(builder, data.element, (before, groups, after), value)
    return [
        layout.reshape(builder, values, layout.with_size(data.shape, axis, groups)),
        firsts,
        update_in_loop(builder, 0, groups, builder.empty(I64, (count,)), label),
        kernels.elementwise(builder, [ends, starts], I64, Scalar.__sub__),
    ]
