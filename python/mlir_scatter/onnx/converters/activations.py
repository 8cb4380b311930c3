"""Functions of one element: transcendental functions and activations."""

from __future__ import annotations

import math
from collections.abc import Callable

from ..._ir import kernels, layout
from ..._ir.scalars import Scalar
from ..._ir.types import F64, Tensor, accumulator
from ..node import Node
from .table import converts

_MATH = ("Exp", "Log", "Erf", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan")
_HYPERBOLIC = ("Sinh", "Cosh", "Tanh", "Asinh", "Acosh", "Atanh")


def _sigmoid(x: Scalar) -> Scalar:
    return x.like(1) / ((-x).math("exp") + 1)


def _softplus(x: Scalar) -> Scalar:
    return x.maximum(0) + (-abs(x)).math("exp").math("log1p")


def _hard_sigmoid(x: Scalar, alpha: float, beta: float) -> Scalar:
    return (x * alpha + beta).maximum(0).minimum(1)


def _elu(x: Scalar, exponent: Scalar, alpha: float) -> Scalar:
    return (x < 0).select((exponent.math("exp") - 1) * alpha, x)


def _gelu(x: Scalar, node: Node) -> Scalar:
    if node.choice("approximate", "none", "tanh") == "none":
        return x * 0.5 * ((x * math.sqrt(0.5)).math("erf") + 1)
    return x * 0.5 * (((x + x * x * x * 0.044715) * math.sqrt(2 / math.pi)).math("tanh") + 1)


def _shrink(x: Scalar, node: Node) -> Scalar:
    limit, bias = node.real("lambd"), node.real("bias")
    return (x < -limit).select(x + bias, (x > limit).select(x - bias, 0))


_FUNCTIONS: dict[str, Callable[[Scalar, Node], Scalar]] = {
    **dict.fromkeys(_MATH + _HYPERBOLIC, lambda x, node: x.math(node.op.lower())),
    "Round": lambda x, _: x.math("roundeven"),
    "Reciprocal": lambda x, _: x.like(1) / x,
    "Sigmoid": lambda x, _: _sigmoid(x),
    "Swish": lambda x, node: x * _sigmoid(x * node.real("alpha")),
    "Softplus": lambda x, _: _softplus(x),
    "Softsign": lambda x, _: x / (abs(x) + 1),
    "Mish": lambda x, _: x * _softplus(x).math("tanh"),
    "LeakyRelu": lambda x, node: (x < 0).select(x * node.real("alpha"), x),
    "ThresholdedRelu": lambda x, node: (x > node.real("alpha")).select(x, 0),
    "Elu": lambda x, node: _elu(x, x, node.real("alpha")),
    "Celu": lambda x, node: _elu(x, x / node.real("alpha"), node.real("alpha")),
    "Selu": lambda x, node: _elu(x, x, node.real("alpha")) * node.real("gamma"),
    "HardSigmoid": lambda x, node: _hard_sigmoid(x, node.real("alpha"), node.real("beta")),
    "HardSwish": lambda x, _: x * _hard_sigmoid(x, 1 / 6, 0.5),
    "Gelu": _gelu,
    "Shrink": _shrink,
}


@converts(*_FUNCTIONS)
def function(node: Node) -> Tensor:
    element = node[0].element
    wide = accumulator(element) if element.is_float else F64
    return kernels.elementwise(
        node.builder,
        [node[0]],
        element,
        lambda x: _FUNCTIONS[node.op](x.to(wide), node).to(element),
    )


@converts("Relu")
def relu(node: Node) -> Tensor:
    return kernels.elementwise(node.builder, [node[0]], node[0].element, lambda x: x.maximum(0))


@converts("PRelu")
def parametric_relu(node: Node) -> Tensor:
    x, slope = node.tensors
    if node.version < 7 and slope.rank == 1 and x.rank > 2:  # One slope for each channel.
        slope = layout.reshape(node.builder, slope, slope.shape + (1,) * (x.rank - 2))
    return kernels.elementwise(
        node.builder, [x, slope], x.element, lambda a, b: (a < 0).select(a * b, a)
    )
