"""Ops whose steps depend on each other: NonZero, running sums and TopK."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from ..emit import kernels, layout, sizes
from ..emit.builder import Builder
from ..emit.loops import State, for_loop, while_loop
from ..emit.scalars import Scalar, read, scalar, write
from ..emit.sizes import Size
from ..emit.types import BOOL, I64, INDEX, Tensor, accumulator
from ..errors import ModelError
from ..node import Node, normalize_axes
from .table import converts


def true_positions(builder: Builder, mask: Tensor) -> Tensor:
    """The positions, ascending, at which a 1-D tensor is not zero."""
    flags = kernels.elementwise(builder, [mask], I64, lambda x: x.to(BOOL).to(I64))
    total = read(builder, kernels.reduce(builder, flags, [0], 0, operator.add)).to(INDEX)
    count = sizes.make_atom("value", (), (total.name, "index"), low=0)

    # Writing every position, and advancing past the true ones only, needs no branch.
    def append(i: Scalar, found: Tensor, end: Scalar) -> State:
        return write(builder, i.to(I64), found, end), end + read(builder, mask, i).to(BOOL).to(
            INDEX
        )

    initial = [builder.empty(I64, (count + 1,)), scalar(builder, 0)]
    found, _ = for_loop(builder, 0, mask.shape[0], initial, append)
    return layout.narrow(builder, found, 0, 0, count)


@converts("NonZero")
def nonzero(node: Node) -> Tensor:
    builder, data = node.builder, node[0]
    flat = true_positions(builder, layout.flatten(builder, data))
    row = layout.reshape(builder, flat, (1, *flat.shape))
    if data.rank == 0:
        return builder.empty(I64, (0, *flat.shape))

    def coordinates(axis: int) -> Tensor:
        stride = sizes.maximum(math.prod(data.shape[axis + 1 :]), 1)
        size = sizes.maximum(data.shape[axis], 1)
        return kernels.elementwise(
            builder, [row], I64, lambda i: i / stride % size if axis else i / stride
        )

    return layout.concatenate(builder, [coordinates(axis) for axis in range(data.rank)], 0)


def _along_rows(
    builder: Builder, shape: sizes.Shape, result: Tensor, row: Callable[..., Tensor]
) -> Tensor:
    """Run ``result = row(outer, inner, result)`` for each line along the middle of three axes."""

    def plane(outer: Scalar, partial: Tensor) -> State:
        return for_loop(builder, 0, shape[2], [partial], lambda i, t: [row(outer, i, t)])

    (result,) = for_loop(builder, 0, shape[0], [result], plane)
    return result


@converts("CumSum", "CumProd")
def cumulative(node: Node) -> Tensor:
    builder, data = node.builder, node.ranked(0, 1)
    axes = normalize_axes(node.constants(1) or [], data.rank)
    if len(axes) != 1:
        raise ModelError(f"expected one axis, but got {len(axes)}")
    lines = layout.flatten(builder, data, axes[0], axes[0] + 1)
    length, wide = lines.shape[1], accumulator(data.element)
    identity, combine = (0, operator.add) if node.op == "CumSum" else (1, operator.mul)

    def row(outer: Scalar, inner: Scalar, result: Tensor) -> Tensor:
        def step(i: Scalar, partial: Tensor, before: Scalar) -> State:
            position = (outer, -i + (length - 1) if node.integer("reverse") else i, inner)
            after = combine(before, read(builder, lines, *position).to(wide))
            value = before if node.integer("exclusive") else after
            return write(builder, value.to(data.element), partial, *position), after

        result, _ = for_loop(builder, 0, length, [result, scalar(builder, identity, wide)], step)
        return result

    result = _along_rows(builder, lines.shape, builder.empty(data.element, lines.shape), row)
    return layout.reshape(builder, result, data.shape)


class _Heap:
    """The best positions of one line so far, as a binary heap with the worst at the root."""

    def __init__(
        self, builder: Builder, lines: Tensor, outer: Scalar, inner: Scalar, largest: bool
    ) -> None:
        self.builder, self.lines, self.largest = builder, lines, largest
        self.outer, self.inner = outer, inner

    def get(self, heap: Tensor, slot: Scalar | Size) -> Scalar:
        return read(self.builder, heap, self.outer, slot, self.inner).to(INDEX)

    def put(self, heap: Tensor, slot: Scalar | Size, item: Scalar) -> Tensor:
        return write(self.builder, item.to(I64), heap, self.outer, slot, self.inner)

    def is_better(self, a: Scalar, b: Scalar) -> Scalar:
        """NaN is the largest value, and the first of equals wins."""
        x, y = (read(self.builder, self.lines, self.outer, i, self.inner) for i in (a, b))
        x, y = (x, y) if self.largest else (y, x)
        wins, ties = x > y, x.equals(y)
        if x.element.is_float:
            wins |= x.differs(x) & y.equals(y)
            ties |= x.differs(x) & y.differs(y)
        return wins | (ties & (a < b))

    def sift(self, heap: Tensor, item: Scalar, start: Scalar, size: Scalar) -> Tensor:
        """Place ``item`` at or below the slot ``start``, in a heap of ``size`` slots."""

        def test(heap: Tensor, slot: Scalar) -> tuple[Scalar, State]:
            left, right = ((slot * 2 + side).minimum(size - 1) for side in (1, 2))
            child = self.is_better(self.get(heap, left), self.get(heap, right)).select(right, left)
            worst = self.get(heap, child)
            return (slot * 2 + 1 < size) & self.is_better(item, worst), [heap, slot, child, worst]

        def descend(heap: Tensor, slot: Scalar, child: Scalar, worst: Scalar) -> State:
            return self.put(heap, slot, worst), child

        heap, slot, _, _ = while_loop(self.builder, [heap, start], test, descend)
        return self.put(heap, slot, item)

    def select(self, heap: Tensor, k: Size) -> Tensor:
        """Turn the positions 0 to ``k - 1`` into the best ``k`` of the line, best first."""
        builder = self.builder
        root, full = scalar(builder, 0), scalar(builder, k)

        def build(i: Scalar, heap: Tensor) -> State:
            slot = full - 1 - i
            return [self.sift(heap, slot, slot, full)]

        def offer(i: Scalar, heap: Tensor) -> State:
            worst = self.get(heap, 0)
            enters = self.is_better(i, worst)
            return [self.sift(heap, enters.select(i, worst), root, enters.select(full, 1))]

        def drain(i: Scalar, heap: Tensor) -> State:
            end = full - i
            worst, last = self.get(heap, 0), self.get(heap, end)
            return [self.sift(self.put(heap, end, worst), last, root, end)]

        length = sizes.select(sizes.equal(k, 0), 0, self.lines.shape[1])
        (heap,) = for_loop(builder, 0, k, [heap], build)
        (heap,) = for_loop(builder, k, length, [heap], offer)
        (heap,) = for_loop(builder, 1, k, [heap], drain)
        return heap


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

    def row(outer: Scalar, inner: Scalar, heap: Tensor) -> Tensor:
        return _Heap(builder, lines, outer, inner, bool(node.integer("largest", 1))).select(heap, k)

    first = kernels.generate(builder, I64, shape, lambda _, i, __: i.to(I64))
    positions = _along_rows(builder, shape, first, row)

    def value(outer: Scalar, i: Scalar, inner: Scalar) -> Scalar:
        return read(
            builder, lines, outer, read(builder, positions, outer, i, inner).to(INDEX), inner
        )

    values = kernels.generate(builder, data.element, shape, value)
    result_shape = layout.with_size(data.shape, axis, k)
    return [layout.reshape(builder, tensor, result_shape) for tensor in (values, positions)]
