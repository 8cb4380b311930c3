"""Convolution and pooling: reductions over a window that slides along the spatial axes."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Sequence

from ..._ir import kernels, layout, sizes
from ..._ir.scalars import Scalar, read, scalar
from ..._ir.sizes import Shape, Size
from ..._ir.types import I64, Tensor, accumulator
from ..errors import ModelError
from ..node import Node
from .slicing import pad_constant
from .table import converts


class _Window:
    """Where a window lies at each position of the output."""

    def __init__(self, node: Node, kernel: Sequence[Size]) -> None:
        self.builder, self.input = node.builder, node[0].shape[2:]
        rank = len(self.input)
        self.kernel = tuple(kernel)
        self.strides = node.integers("strides", [1] * rank)
        self.dilations = node.integers("dilations", [1] * rank)
        pads: list[Size] = [*node.integers("pads", [0] * 2 * rank)]
        if not len(kernel) == len(self.strides) == len(self.dilations) == len(pads) / 2 == rank:
            raise ModelError(f"the kernel, strides, dilations and pads must describe {rank} axes")
        positive = [*self.kernel, *self.strides, *self.dilations, *(pad + 1 for pad in pads)]
        valid = sizes.both(*(sizes.both(sizes.less(0, n), sizes.less(n, 2**31)) for n in positive))
        self.builder.require(valid, "shape", "the kernel, a stride or a pad is out of range")
        self.before, self.after = pads[:rank], pads[rank:]
        self.output: list[Size] = []
        self.padded: list[Size] = []
        for axis in range(rank):
            self._place(node, axis)

    def _place(self, node: Node, axis: int) -> None:
        size, stride = self.input[axis], self.strides[axis]
        span = (self.kernel[axis] - 1) * self.dilations[axis] + 1
        auto = node.choice("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
        if auto.startswith("SAME"):
            total = sizes.maximum((sizes.count_steps(size, stride) - 1) * stride + span - size, 0)
            self.before[axis] = sizes.divide(total + (auto == "SAME_LOWER"), 2)
            self.after[axis] = sizes.divide(total + (auto == "SAME_UPPER"), 2)
        room = size + self.before[axis] + self.after[axis] - span
        count = sizes.count_steps(room + 1, stride)
        if auto == "NOTSET" and node.integer("ceil_mode", 0):
            # The last window may stick out, but must start before the trailing padding.
            starts = sizes.count_steps(size + self.before[axis], stride)
            count = sizes.minimum(sizes.count_steps(room + stride, stride), starts)
        self.builder.require(
            sizes.less(0, count), "shape", "a window of ", span, " does not fit a size of ", size
        )
        self.output.append(count)
        self.padded.append(sizes.maximum((count - 1) * stride + span, 0))

    def pad(self, x: Tensor, value: float) -> Tensor:
        filler = scalar(self.builder, value, x.element)
        shape = (*x.shape[:2], *self.padded)
        return pad_constant(self.builder, x, [0, 0, *self.before], shape, filler)

    def reduce(
        self,
        init: Tensor,
        extra: Shape,
        combine: Callable[[Scalar, Scalar], Scalar],
        term: Callable[[list[Scalar], list[Scalar], list[Scalar]], Scalar],
    ) -> Tensor:
        """Combine ``term(output position, extra and kernel position, padded position)``."""
        builder, rank = self.builder, len(self.input)
        inner = (*extra, *self.kernel)
        loops = init.rank + len(inner)

        def body(_: Scalar, old: Scalar) -> Scalar:
            position = [kernels.loop_index(builder, loop) for loop in range(loops)]
            outer, within = position[: init.rank], position[init.rank :]
            steps = zip(outer[-rank:], within[-rank:], self.strides, self.dilations, strict=True)
            return combine(old, term(outer, within, [o * s + k * d for o, k, s, d in steps]))

        # As in linalg's own pooling ops, an operand that is never read gives the window's shape.
        extent = (builder.empty(init.element, inner), range(init.rank, loops))
        return kernels.generic(builder, [extent], init, range(init.rank), loops, body)

    def pool(
        self, padded: Tensor, initial: float, combine: Callable[[Scalar, Scalar], Scalar]
    ) -> Tensor:
        shape = (*padded.shape[:2], *self.output)
        init = kernels.fill(self.builder, initial, padded.element, shape)
        return self.reduce(
            init, (), combine, lambda outer, _, at: read(self.builder, padded, *outer[:2], *at)
        )


@converts("Conv")
def convolution(node: Node) -> Tensor:
    builder, x, groups = node.builder, node.ranked(0, 3), node.integer("group")
    element = accumulator(x.element)
    weights = node.ranked(1, x.rank)
    filters, channels, *kernel = weights.shape
    window = _Window(node, kernel)
    if groups < 1:
        raise ModelError(f"expected a positive number of groups, but got {groups}")
    x = layout.expect_shape(builder, x, layout.with_size(x.shape, 1, channels * groups), "an input")
    per_group = sizes.divide(filters, groups)
    whole = (per_group * groups, channels, *node.attribute("kernel_shape", kernel))
    weights = layout.expect_shape(builder, weights, whole, "weights")
    padded = window.pad(kernels.convert(builder, x, element), 0)

    def product(outer: list[Scalar], within: list[Scalar], at: list[Scalar]) -> Scalar:
        channel = within[0]
        if groups > 1:
            channel += outer[1] / sizes.maximum(per_group, 1) * channels
        weight = read(builder, weights, outer[1], *within).to(element)
        return read(builder, padded, outer[0], channel, *at) * weight

    shape = (x.shape[0], filters, *window.output)
    init = kernels.fill(builder, 0, element, shape)
    result = window.reduce(init, (channels,), operator.add, product)
    if not (bias := node.optional(2)):
        return kernels.convert(builder, result, x.element)
    bias = layout.expect_shape(builder, bias, (filters,), "a bias")
    bias = layout.reshape(builder, bias, bias.shape + (1,) * len(kernel))
    return kernels.elementwise(
        builder, [result, bias], x.element, lambda a, b: (a + b.to(element)).to(x.element), shape
    )


@converts("AveragePool")
def average_pool(node: Node) -> Tensor:
    builder, x = node.builder, node.ranked(0, 3)
    element, window = accumulator(x.element), _Window(node, node.integers("kernel_shape"))
    totals = window.pool(window.pad(kernels.convert(builder, x, element), 0), 0, operator.add)
    if node.integer("count_include_pad", 0):
        counted = map(sum, zip(window.before, window.input, window.after, strict=True))
        ones = kernels.fill(builder, 1, element, (1, 1, *counted))
        zero = scalar(builder, 0, element)
        ones = pad_constant(builder, ones, [0] * x.rank, (1, 1, *window.padded), zero)
    else:
        ones = window.pad(kernels.fill(builder, 1, element, (1, 1, *window.input)), 0)
    counts = window.pool(ones, 0, operator.add)
    return kernels.elementwise(
        builder, [totals, counts], x.element, lambda total, count: (total / count).to(x.element)
    )


@converts("MaxPool")
def max_pool(node: Node) -> list[Tensor]:
    builder, x = node.builder, node.ranked(0, 3)
    window, lowest = _Window(node, node.integers("kernel_shape")), x.element.limits[0]
    padded = window.pad(x, lowest)
    values = window.pool(padded, lowest, Scalar.maximum)
    if not node.wants(1):
        return [values]
    plane, none = math.prod(window.input), I64.limits[1]
    order = list(range(len(window.input)))

    def flatten(position: list[Scalar], axes: list[int]) -> Scalar:
        flat = position[axes[0]]
        for axis in axes[1:]:
            flat = flat * window.input[axis] + position[axis]
        return flat

    def candidate(outer: list[Scalar], _: list[Scalar], at: list[Scalar]) -> Scalar:
        value = read(builder, padded, *outer[:2], *at)
        wins = value.equals(read(builder, values, *outer)) | value.differs(value)
        position = [i - pad for i, pad in zip(at, window.before, strict=True)]
        for i, size in zip(position, window.input, strict=True):
            wins &= (i >= 0) & (i < size)
        return wins.select(flatten(position, order).to(I64), none)

    first = window.reduce(
        kernels.fill(builder, none, I64, values.shape), (), Scalar.minimum, candidate
    )

    def index(*outer: Scalar) -> Scalar:
        flat = read(builder, first, *outer)
        if node.integer("storage_order"):
            strides = [sizes.maximum(math.prod(window.input[d + 1 :]), 1) for d in order]
            position = [flat / strides[d] % sizes.maximum(window.input[d], 1) for d in order]
            flat = flatten(position, order[::-1])
        return ((outer[0] * x.shape[1] + outer[1]) * plane).to(I64) + flat

    return [values, kernels.generate(builder, I64, values.shape, index)]
