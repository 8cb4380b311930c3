"""Reductions, and the softmaxes and normalizations that are built from them."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence

import numpy as np

from ..._ir import kernels, layout, sizes
from ..._ir.builder import Builder
from ..._ir.scalars import Scalar
from ..._ir.types import F64, I64, Element, Tensor, accumulator, known_tensor
from ..errors import ModelError, UnsupportedError
from ..node import Node, element_from_onnx, normalize_axes
from .table import converts


class _Reducer:
    """Reductions over fixed axes. Results keep their rank, so that they broadcast back."""

    def __init__(self, builder: Builder, axes: Sequence[int]) -> None:
        self.builder, self.axes = builder, axes

    def map(self, body: Callable[..., Scalar], *operands: Tensor) -> Tensor:
        return kernels.elementwise(self.builder, operands, operands[0].element, body)

    def _reduce(self, x: Tensor, initial: float, op: Callable[[Scalar, Scalar], Scalar]) -> Tensor:
        return kernels.reduce(self.builder, x, self.axes, initial, op, keep_dims=True)

    def sum(self, x: Tensor) -> Tensor:
        return self._reduce(x, 0, operator.add)

    def product(self, x: Tensor) -> Tensor:
        return self._reduce(x, 1, operator.mul)

    def minimum(self, x: Tensor) -> Tensor:
        return self._reduce(x, x.element.limits[1], Scalar.minimum)

    def maximum(self, x: Tensor) -> Tensor:
        return self._reduce(x, x.element.limits[0], Scalar.maximum)

    def mean(self, x: Tensor) -> Tensor:
        count = math.prod(x.shape[axis] for axis in self.axes)
        divisor = count if x.element.is_float else sizes.maximum(count, 1)
        return self.map(lambda total: total / divisor, self.sum(x))

    def sum_of_squares(self, x: Tensor) -> Tensor:
        return self.sum(self.map(lambda a: a * a, x))

    def math(self, function: str, x: Tensor) -> Tensor:
        return self.map(lambda a: a.math(function), x)

    def log_sum_exp(self, x: Tensor) -> Tensor:
        shift = self.map(lambda top: (abs(top) < math.inf).select(top, 0), self.maximum(x))
        total = self.sum(self.map(lambda a, top: (a - top).math("exp"), x, shift))
        return self.map(lambda a, top: a.math("log") + top, total, shift)

    def first_extreme(self, x: Tensor, *, largest: bool, last: bool = False) -> Tensor:
        """The position of the winner along the one axis. NaN wins, as in NumPy."""
        (axis,) = self.axes
        size = x.shape[axis]
        self.builder.require(sizes.less(0, size), "shape", f"axis {axis} is empty")

        def candidate(a: Scalar, best: Scalar) -> Scalar:
            position = kernels.loop_index(self.builder, axis).to(I64)
            return (a.equals(best) | a.differs(a)).select(position, -1 if last else size)

        best = self.maximum(x) if largest else self.minimum(x)
        candidates = kernels.elementwise(self.builder, [x, best], I64, candidate)
        return self.maximum(candidates) if last else self.minimum(candidates)

    def standardize(self, x: Tensor, epsilon: float) -> tuple[Tensor, Tensor, Tensor]:
        """``x`` with mean 0 and variance 1, its mean, and 1 over its standard deviation."""
        mean = self.mean(x)
        centered = self.map(operator.sub, x, mean)
        scale = self.inverse_root_mean_square(centered, epsilon)
        return self.map(operator.mul, centered, scale), mean, scale

    def inverse_root_mean_square(self, x: Tensor, epsilon: float) -> Tensor:
        variance = self.mean(self.map(lambda a: a * a, x))
        return self.map(lambda a: a.like(1) / (a + epsilon).math("sqrt"), variance)


_REDUCTIONS: dict[str, Callable[[_Reducer, Tensor], Tensor]] = {
    "ReduceSum": _Reducer.sum,
    "ReduceProd": _Reducer.product,
    "ReduceMin": _Reducer.minimum,
    "ReduceMax": _Reducer.maximum,
    "ReduceMean": _Reducer.mean,
    "ReduceSumSquare": _Reducer.sum_of_squares,
    "ReduceL1": lambda r, x: r.sum(r.map(abs, x)),
    "ReduceL2": lambda r, x: r.math("sqrt", r.sum_of_squares(x)),
    "ReduceLogSum": lambda r, x: r.math("log", r.sum(x)),
    "ReduceLogSumExp": _Reducer.log_sum_exp,
}
_NEEDS_FLOATS = ("ReduceL2", "ReduceLogSum", "ReduceLogSumExp")
_ON_SIZES: dict[str, Callable[[sizes.Size, sizes.Size], sizes.Size]] = {
    "ReduceSum": operator.add,
    "ReduceProd": operator.mul,
    "ReduceMin": sizes.minimum,
    "ReduceMax": sizes.maximum,
}


def _widened(node: Node, element: Element | None = None) -> Tensor:
    return kernels.convert(node.builder, node[0], element or accumulator(node[0].element))


def _drop_axes(node: Node, result: Tensor, axes: Sequence[int]) -> Tensor:
    if node.integer("keepdims"):
        return result
    shape = tuple(size for axis, size in enumerate(result.shape) if axis not in axes)
    return layout.reshape(node.builder, result, shape)


@converts(*_REDUCTIONS)
def reduce(node: Node) -> Tensor:
    builder, data = node.builder, node[0]
    axes = normalize_axes(node.constants(1, "axes") or [], data.rank)
    if not axes and not node.integer("noop_with_empty_axes", 0):
        axes = list(range(data.rank))
    is_shape = data.element == I64 and data.tracked is not None and data.rank == len(axes) == 1
    if is_shape and data.count != 0 and node.op in _ON_SIZES:
        total = functools.reduce(
            lambda a, b: sizes.wrap(_ON_SIZES[node.op](a, b), 64),
            layout.elements(builder, data).flat,
        )
        return _drop_axes(node, known_tensor(np.array([total], object), I64), axes)
    wide = F64 if node.op in _NEEDS_FLOATS and not data.element.is_float else None
    result = _REDUCTIONS[node.op](_Reducer(builder, axes), _widened(node, wide))
    return _drop_axes(node, kernels.convert(builder, result, data.element), axes)


@converts("ArgMax", "ArgMin")
def arg_extreme(node: Node) -> Tensor:
    axes = [node.axis(node[0].rank)]
    positions = _Reducer(node.builder, axes).first_extreme(
        node[0], largest=node.op == "ArgMax", last=bool(node.integer("select_last_index", 0))
    )
    return _drop_axes(node, positions, axes)


@converts("GlobalAveragePool", "GlobalMaxPool")
def global_pool(node: Node) -> Tensor:
    reducer = _Reducer(node.builder, range(2, node.ranked(0, 2).rank))
    pool = reducer.mean if node.op == "GlobalAveragePool" else reducer.maximum
    return kernels.convert(node.builder, pool(_widened(node)), node[0].element)


@converts("Softmax", "LogSoftmax", "Hardmax")
def softmax(node: Node) -> Tensor:
    builder, x = node.builder, _widened(node)
    axis = node.axis(x.rank)
    if node.version < 13:  # The axis and all after it count as one.
        x = layout.flatten(builder, x, *range(1, axis + 1))
    reducer = _Reducer(builder, [axis])
    if node.op == "Hardmax":
        result = kernels.elementwise(
            builder,
            [reducer.first_extreme(x, largest=True)],
            x.element,
            lambda best: kernels.loop_index(builder, axis).to(I64).equals(best).to(x.element),
            x.shape,
        )
    else:
        shifted = reducer.map(operator.sub, x, reducer.maximum(x))
        powers = reducer.math("exp", shifted)
        if node.op == "Softmax":
            result = reducer.map(operator.truediv, powers, reducer.sum(powers))
        else:
            result = reducer.map(operator.sub, shifted, reducer.math("log", reducer.sum(powers)))
    return layout.reshape(builder, kernels.convert(builder, result, node[0].element), node[0].shape)


def _scale_and_shift(node: Node, x: Tensor, scale: Tensor, bias: Tensor | None) -> Tensor:
    element = node[0].element

    def affine(a: Scalar, factor: Scalar, *shift: Scalar) -> Scalar:
        scaled = a * factor.to(a.element)
        return (scaled + shift[0].to(a.element) if shift else scaled).to(element)

    return kernels.elementwise(node.builder, [x, scale, *([bias] if bias else [])], element, affine)


def _per_channel(node: Node, position: int, x: Tensor) -> Tensor:
    vector = layout.expect_shape(node.builder, node[position], x.shape[1:2], f"input {position}")
    return layout.reshape(node.builder, vector, vector.shape + (1,) * (x.rank - 2))


@converts("LayerNormalization", "RMSNormalization")
def layer_normalization(node: Node) -> list[Tensor]:
    x, epsilon = _widened(node), node.real("epsilon")
    reducer = _Reducer(node.builder, range(node.axis(x.rank), x.rank))
    if node.op == "RMSNormalization":
        scaled = reducer.map(operator.mul, x, reducer.inverse_root_mean_square(x, epsilon))
        return [_scale_and_shift(node, scaled, node[1], None)]
    standard, *statistics = reducer.standardize(x, epsilon)
    stash = element_from_onnx(node.integer("stash_type"))
    return [
        _scale_and_shift(node, standard, node[1], node.optional(2)),
        *(kernels.convert(node.builder, tensor, stash) for tensor in statistics),
    ]


@converts("InstanceNormalization")
def instance_normalization(node: Node) -> Tensor:
    reducer = _Reducer(node.builder, range(2, node.ranked(0, 2).rank))
    x, _, _ = reducer.standardize(_widened(node), node.real("epsilon"))
    return _scale_and_shift(node, x, _per_channel(node, 1, x), _per_channel(node, 2, x))


@converts("BatchNormalization")
def batch_normalization(node: Node) -> Tensor:
    if node.integer("training_mode", 0) or node.wants(1) or not node.integer("spatial", 1):
        raise UnsupportedError("only inference, with one statistic for each channel, is supported")
    x, epsilon = node.ranked(0, 2), node.real("epsilon")
    wide = accumulator(x.element)
    scale, bias, mean, variance = (_per_channel(node, position, x) for position in range(1, 5))
    factor = kernels.elementwise(
        node.builder,
        [scale, variance],
        wide,
        lambda a, b: a.to(wide) / (b.to(wide) + epsilon).math("sqrt"),
    )
    centered = kernels.elementwise(
        node.builder, [x, mean], wide, lambda a, b: a.to(wide) - b.to(wide)
    )
    return _scale_and_shift(node, centered, factor, bias)


@converts("LpNormalization")
def lp_normalization(node: Node) -> Tensor:
    x, p = _widened(node), node.integer("p")
    if p not in (1, 2):
        raise ModelError(f"expected p to be 1 or 2, but got {p}")
    reducer = _Reducer(node.builder, [node.axis(x.rank)])
    norm = _REDUCTIONS[f"ReduceL{p}"](reducer, x)
    result = reducer.map(lambda a, n: n.equals(0).select(n, a / n), x, norm)
    return kernels.convert(node.builder, result, node[0].element)
