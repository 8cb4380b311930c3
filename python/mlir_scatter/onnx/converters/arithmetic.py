"""Element-wise arithmetic, comparisons, logic and casts.

These ops also compute shapes, so each has a second form that works on sizes.
"""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._ir import kernels, layout, sizes
from ..._ir.builder import Builder
from ..._ir.scalars import Scalar
from ..._ir.sizes import Size
from ..._ir.types import (
    BOOL,
    F32,
    F64,
    I32,
    I64,
    TRACKED_ELEMENTS,
    Element,
    Tensor,
    accumulator,
    known_tensor,
)
from ..node import Node, element_from_onnx, normalize_axes
from .table import converts

_DIVISION_BY_ZERO = "integer division by zero"
_RING = (operator.add, operator.sub, operator.mul, operator.neg)


class _Rule(NamedTuple):
    """An op on scalars of the IR, on sizes, and on float constants where NumPy is exact."""

    on_scalars: Callable[..., Scalar]
    on_sizes: Callable[..., Size] | None = None
    on_floats: Callable[..., Any] | None = None
    yields_bool: bool = False


def _sign(x: Scalar) -> Scalar:
    return (x > 0).select(x.like(1), (x < 0).select(x.like(-1), x))


def _different(a: Size, b: Size) -> Size:
    return sizes.negate(sizes.equal(a, b))


_RULES = {
    "Add": _Rule(operator.add, operator.add, np.add),
    "Sub": _Rule(operator.sub, operator.sub, np.subtract),
    "Mul": _Rule(operator.mul, operator.mul, np.multiply),
    "Neg": _Rule(operator.neg, operator.neg, np.negative),
    "Abs": _Rule(abs, lambda a: sizes.maximum(a, sizes.wrap(-a, 64)), np.abs),
    "Sign": _Rule(_sign),
    "Floor": _Rule(lambda x: x.math("floor"), None, np.floor),
    "Ceil": _Rule(lambda x: x.math("ceil"), None, np.ceil),
    "Sqrt": _Rule(lambda x: x.math("sqrt"), None, np.sqrt),
    "Equal": _Rule(Scalar.equals, sizes.equal, np.equal, True),
    "Less": _Rule(operator.lt, sizes.less, np.less, True),
    "LessOrEqual": _Rule(operator.le, sizes.at_most, np.less_equal, True),
    "Greater": _Rule(operator.gt, lambda a, b: sizes.less(b, a), np.greater, True),
    "GreaterOrEqual": _Rule(operator.ge, lambda a, b: sizes.at_most(b, a), np.greater_equal, True),
    "IsNaN": _Rule(lambda x: x.differs(x), yields_bool=True),
    "Not": _Rule(operator.invert, sizes.negate),
    "And": _Rule(operator.and_, sizes.both),
    "Or": _Rule(operator.or_, sizes.either),
    "Xor": _Rule(operator.xor, _different),
    "BitwiseNot": _Rule(operator.invert),
    "BitwiseAnd": _Rule(operator.and_),
    "BitwiseOr": _Rule(operator.or_),
    "BitwiseXor": _Rule(operator.xor),
}
_VARIADIC = {
    "Sum": _RULES["Add"],
    "Min": _Rule(Scalar.minimum, sizes.minimum),
    "Max": _Rule(Scalar.maximum, sizes.maximum),
}


def _as_sizes(builder: Builder, operands: Sequence[Tensor]) -> bool:
    return all(
        t.element in (I64, I32, BOOL) and layout.tracked(builder, t) is not None for t in operands
    )


def _apply(
    builder: Builder, rule: _Rule, operands: Sequence[Tensor], element: Element | None = None
) -> Tensor:
    element = BOOL if rule.yields_bool else element or operands[0].element
    shape = kernels.broadcast_shapes(builder, *(tensor.shape for tensor in operands))
    count = Tensor(element, shape).count
    if isinstance(count, int) and count <= TRACKED_ELEMENTS:
        if rule.on_sizes and _as_sizes(builder, operands):
            arrays = [layout.elements(builder, tensor) for tensor in operands]
            result = kernels.wrapped(rule.on_sizes, arrays, element, is_ring=rule.on_sizes in _RING)
            return layout.with_short_sizes(builder, result)
        if rule.on_floats and all(
            t.element in (F32, F64) and t.known is not None for t in operands
        ):
            with np.errstate(all="ignore"):
                return known_tensor(rule.on_floats(*(t.known for t in operands)), element)
    return kernels.elementwise(builder, operands, element, rule.on_scalars, shape)


def _operands(node: Node) -> list[Tensor]:
    """Before opset 7, ``axis`` says where the second operand lines up with the first."""
    if not (node.has("axis") and node.integer("broadcast", 0)):
        return node.tensors
    left, right = node.tensors
    trailing = left.rank - right.rank - normalize_axes([node.integer("axis")], left.rank)[0]
    return [left, layout.reshape(node.builder, right, right.shape + (1,) * trailing)]


@converts(*_RULES)
def simple(node: Node) -> Tensor:
    return _apply(node.builder, _RULES[node.op], _operands(node))


@converts(*_VARIADIC)
def variadic(node: Node) -> Tensor:
    return functools.reduce(
        lambda a, b: _apply(node.builder, _VARIADIC[node.op], [a, b]), node.tensors
    )


@converts("Mean")
def mean(node: Node) -> Tensor:
    def average(*items: Scalar) -> Scalar:
        return functools.reduce(Scalar.__add__, items) / len(items)

    return kernels.elementwise(node.builder, node.tensors, node[0].element, average)


def _require_nonzero(builder: Builder, divisor: Tensor) -> bool:
    """Report a divisor of 0. Returns whether the division could still trap."""
    constant = divisor.constant
    if constant is not None and constant.all():
        return bool((constant == -1).any())
    if constant is None and layout.tracked(builder, divisor) is not None:
        nonzero = [_different(size, 0) for size in layout.elements(builder, divisor).flat]
        builder.require(sizes.both(*nonzero), "zero_division", _DIVISION_BY_ZERO)
    else:
        kernels.require_all(
            builder, divisor, lambda x: x.differs(0), "zero_division", _DIVISION_BY_ZERO
        )
    return True


def _safe_divisor(divisor: Scalar) -> Scalar:
    """1 in place of 0, which is reported before, and of -1, which traps on the least integer."""
    unsafe = divisor.equals(0)
    if divisor.element.kind == "i":
        unsafe |= divisor.equals(-1)
    return unsafe.select(divisor.like(1), divisor)


@converts("Div")
def divide(node: Node) -> Tensor:
    operands = _operands(node)
    may_trap = not operands[1].element.is_float and _require_nonzero(node.builder, operands[1])

    def quotient(a: Scalar, b: Scalar) -> Scalar:
        if not may_trap:
            return a / b
        result = a / _safe_divisor(b)
        return b.equals(-1).select(-a, result) if a.element.kind == "i" else result

    return _apply(node.builder, _Rule(quotient, sizes.divide, np.divide), operands)


@converts("Mod")
def modulo(node: Node) -> Tensor:
    floors = not node.integer("fmod")
    may_trap = not node[1].element.is_float and _require_nonzero(node.builder, node[1])

    def on_scalars(a: Scalar, b: Scalar) -> Scalar:
        wide = accumulator(a.element)
        rest = (a.to(wide) % (_safe_divisor(b) if may_trap else b.to(wide))).to(a.element)
        if not floors or a.element.kind == "u":
            return rest
        return (rest.differs(0) & ((rest < 0) ^ (b < 0))).select(rest + b, rest)

    def on_sizes(a: Size, b: Size) -> Size:
        rest = a - sizes.divide(a, b) * b
        if sizes.is_nonnegative(a) and sizes.is_nonnegative(b):
            return sizes.maximum(rest, 0)
        opposite = sizes.both(
            _different(rest, 0), _different(sizes.less(rest, 0), sizes.less(b, 0))
        )
        return sizes.select(opposite, rest + b, rest) if floors else rest

    return _apply(node.builder, _Rule(on_scalars, on_sizes), node.tensors)


def _integer_power(x: Scalar, exponent: Scalar) -> Scalar:
    """By squaring. Past 63 only the powers of 0, 1 and -1 fit, and for those parity decides."""
    bits = ((exponent >= 0) & (exponent < 64)).select(exponent, (exponent & 1) + 62)
    result, square = x.like(1), x
    for bit in range(6):
        result = (bits & (1 << bit)).differs(0).select(result * square, result)
        square *= square
    return ((exponent >= 0) | abs(x).equals(1)).select(result, 0)


@converts("Pow")
def power(node: Node) -> Tensor:
    base, exponent = _operands(node)
    constant = exponent.constant
    small = float(constant.flat[0]) if constant is not None and constant.size == 1 else None

    def raised(x: Scalar, y: Scalar) -> Scalar:
        if small in (1, 2, 3):
            factors = [x.to(accumulator(x.element))] * int(small)
            return functools.reduce(Scalar.__mul__, factors).to(x.element)
        if not x.element.is_float and not y.element.is_float:
            return _integer_power(x, y.to(I64))
        wide = accumulator(x.element) if x.element.is_float and y.element != F64 else F64
        return x.to(wide).math("powf", y.to(wide)).to(x.element)

    return kernels.elementwise(node.builder, [base, exponent], base.element, raised)


@converts("BitShift")
def bit_shift(node: Node) -> Tensor:
    op = "arith.shli" if node.choice("direction", "LEFT", "RIGHT") == "LEFT" else "arith.shrui"
    element = node[0].element
    return kernels.elementwise(
        node.builder,
        node.tensors,
        element,
        lambda x, n: (n < element.bits).select(x.apply(op, n), 0),
    )


@converts("IsInf")
def is_infinite(node: Node) -> Tensor:
    def test(x: Scalar) -> Scalar:
        negative = x.equals(-np.inf) & node.integer("detect_negative")
        return negative | (x.equals(np.inf) & node.integer("detect_positive"))

    return kernels.elementwise(node.builder, node.tensors, BOOL, test)


@converts("Where")
def where(node: Node) -> Tensor:
    return _apply(node.builder, _Rule(Scalar.select, sizes.select), node.tensors, node[1].element)


@converts("Clip")
def clip(node: Node) -> Tensor:
    result = node[0]
    for position, name, op in ((1, "min", "Max"), (2, "max", "Min")):
        limit = known_tensor(node.real(name), result.element) if node.has(name) else None
        if limit := limit or node.optional(position):
            limit = layout.expect_shape(node.builder, limit, (1,) * limit.rank, f"'{name}'")
            result = _apply(
                node.builder, _VARIADIC[op], [result, layout.reshape(node.builder, limit, ())]
            )
    return result


@converts("Cast", "CastLike")
def cast(node: Node) -> Tensor:
    element = node[1].element if node.op == "CastLike" else element_from_onnx(node.integer("to"))
    if element == BOOL and _as_sizes(node.builder, [node[0]]):
        rule = _Rule(lambda x: x.to(BOOL), lambda size: _different(size, 0), yields_bool=True)
        return _apply(node.builder, rule, [node[0]])
    return kernels.convert(node.builder, node[0], element)
