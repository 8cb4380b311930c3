"""Ops whose steps depend on each other: NonZero and running sums."""

from __future__ import annotations

import math
import operator

from ..._ir import kernels, layout, sizes
from ..._ir.builder import Builder
from ..._ir.loops import State, doublings, for_loop, update_in_loop
from ..._ir.scalars import Scalar, read, scalar, write
from ..._ir.types import BOOL, I64, INDEX, Tensor, accumulator
from ..errors import ModelError
from ..node import Node, normalize_axes
from .table import converts

#: How many elements of a mask are counted at once, as the bits of an integer.
_WORD = 64


def _running_totals(builder: Builder, counts: Tensor) -> Tensor:
    """Each round adds what lies twice as far back, so that no step waits for its neighbour."""

    def add_earlier(number: Scalar, totals: Tensor) -> Tensor:
        distance = scalar(builder, 1) << number

        def total(i: Scalar) -> Scalar:
            earlier = read(builder, totals, (i - distance).maximum(0))
            return read(builder, totals, i) + (i >= distance).select(earlier, 0)

        return kernels.generate(builder, I64, counts.shape, total)

    return update_in_loop(builder, 0, doublings(builder, counts.shape[0]), counts, add_earlier)


def _find_set_bit(word: Scalar, rank: Scalar) -> Scalar:
    """The bit of ``word`` that is set and has ``rank`` set ones below it."""
    bit = word.like(0)
    for width in (32, 16, 8, 4, 2, 1):
        below = ((word >> bit) & (2**width - 1)).math("ctpop")
        is_above = rank >= below
        bit, rank = is_above.select(bit + width, bit), is_above.select(rank - below, rank)
    return bit


def true_positions(builder: Builder, mask: Tensor) -> Tensor:
    """The positions, ascending, at which a 1-D tensor is not zero.

    Each is found by a search of its own, as a loop that appends them could not be tiled.
    """
    (length,) = mask.shape
    size = sizes.maximum(sizes.count_steps(length, _WORD), 1)

    def pack(number: Scalar) -> Scalar:
        def add_bit(i: Scalar, word: Scalar) -> State:
            return [word | (read(builder, mask, i).to(BOOL).to(I64) << (i & (_WORD - 1)).to(I64))]

        start, empty = number * _WORD, scalar(builder, 0, I64)
        word: Scalar = for_loop(builder, start, (start + _WORD).minimum(length), [empty], add_bit)[
            0
        ]
        return word

    words = kernels.generate(builder, I64, (size,), pack)
    counts = kernels.elementwise(builder, [words], I64, lambda word: word.math("ctpop"))
    ends, steps = _running_totals(builder, counts), doublings(builder, size)
    total = read(builder, ends, size - 1).to(INDEX)

    def position(i: Scalar) -> Scalar:
        def advance(step: Scalar, skipped: Scalar) -> State:
            further = (skipped + ((scalar(builder, 1) << steps) >> (step + 1))).minimum(size)
            return [(read(builder, ends, further - 1) <= i.to(I64)).select(further, skipped)]

        number: Scalar = for_loop(builder, 0, steps, [scalar(builder, 0)], advance)[0]
        word = read(builder, words, number)
        rank = i.to(I64) - read(builder, ends, number) + word.math("ctpop")
        return number.to(I64) * _WORD + _find_set_bit(word, rank)

    count = sizes.make_atom("value", (), (total.name, "index"), low=0)
    return kernels.generate(builder, I64, (count,), position)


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


@converts("CumSum", "CumProd")
def cumulative(node: Node) -> Tensor:
    builder, data = node.builder, node.ranked(0, 1)
    axes = normalize_axes(node.constants(1) or [], data.rank)
    if len(axes) != 1:
        raise ModelError(f"expected one axis, but got {len(axes)}")
    lines = layout.flatten(builder, data, axes[0], axes[0] + 1)
    length, wide = lines.shape[1], accumulator(data.element)
    identity, combine = (0, operator.add) if node.op == "CumSum" else (1, operator.mul)

    inners = lines.shape[2]

    # One loop over a flat result: IREE can neither nest loops that carry a tensor of dynamic shape
    # nor write one element at a higher rank.
    def step(_: Scalar, result: Tensor, before: Scalar, *counters: Scalar) -> State:
        outer, i, inner = counters
        at = -i + (length - 1) if node.integer("reverse") else i
        after = combine(before, read(builder, lines, outer, at, inner).to(wide))
        value = (before if node.integer("exclusive") else after).to(data.element)
        result = write(builder, value, result, (outer * length + at) * inners + inner)
        goes_on = i + 1 < length
        inner = goes_on.select(inner, inner + 1)
        stays = inner < inners
        following = stays.select(outer, outer + 1), goes_on.select(i + 1, 0), stays.select(inner, 0)
        return result, goes_on.select(after, identity), *following

    flat = builder.empty(data.element, (data.count,))
    initial = [flat, scalar(builder, identity, wide), *[scalar(builder, 0)] * 3]
    return layout.reshape(builder, for_loop(builder, 0, data.count, initial, step)[0], data.shape)
