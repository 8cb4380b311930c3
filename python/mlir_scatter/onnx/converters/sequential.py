"""Ops whose steps depend on each other: NonZero and running sums."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable

from ..._ir import kernels, layout, sizes
from ..._ir.builder import Builder
from ..._ir.loops import State, for_loop, update_in_loop
from ..._ir.scalars import Scalar, read, scalar, write
from ..._ir.types import BOOL, I64, INDEX, Tensor, accumulator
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


def along_lines(
    builder: Builder, shape: sizes.Shape, result: Tensor, row: Callable[..., Tensor]
) -> Tensor:
    """Run ``result = row(outer, inner, result)`` for each line along the middle of three axes."""

    def plane(outer: Scalar, partial: Tensor) -> Tensor:
        return update_in_loop(builder, 0, shape[2], partial, lambda i, t: row(outer, i, t))

    return update_in_loop(builder, 0, shape[0], result, plane)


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

        initial = [result, scalar(builder, identity, wide)]
        filled: Tensor = for_loop(builder, 0, length, initial, step)[0]
        return filled

    result = along_lines(builder, lines.shape, builder.empty(data.element, lines.shape), row)
    return layout.reshape(builder, result, data.shape)
