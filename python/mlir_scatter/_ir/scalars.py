"""Scalar SSA values with operators, for the bodies of kernels and loops."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

from .builder import Builder
from .errors import UnsupportedError
from .sizes import Expression, Size
from .types import BOOL, F32, I32, I64, INDEX, Element, Tensor

Operand: TypeAlias = "Scalar | Expression | float"


@dataclass(frozen=True, eq=False)
class Scalar:
    """An SSA value. Each operator appends the ``arith`` op that fits the element type."""

    builder: Builder
    name: str
    element: Element

    def like(self, other: Operand) -> Scalar:
        return scalar(self.builder, other, self.element)

    def apply(self, op: str, *others: Operand, result: Element | None = None) -> Scalar:
        if self.element.kind == "c":
            raise UnsupportedError("arithmetic on complex tensors is not supported")
        if self.element.is_only_moved:
            raise UnsupportedError(f"tensors of {self.element.dtype} can only be moved")
        operands = ", ".join([self.name, *(self.like(other).name for other in others)])
        name = self.builder.pure(f"{op} {operands} : {self.element.mlir}")
        return Scalar(self.builder, name, result or self.element)

    def _by_kind(self, floating: str, signed: str, unsigned: str | None = None) -> str:
        return {"f": floating, "i": signed}.get(self.element.kind, unsigned or signed)

    def _arith(self, other: Operand, *ops: str) -> Scalar:
        return self.apply(f"arith.{self._by_kind(*ops)}", other)

    def _compare(self, other: Operand, *predicates: str) -> Scalar:
        op = f"arith.{self._by_kind('cmpf', 'cmpi')} {self._by_kind(*predicates)},"
        return self.apply(op, other, result=BOOL)

    def __add__(self, other: Operand) -> Scalar:
        if other == 0 and not self.element.is_float:
            return self
        return self._arith(other, "addf", "addi")

    def __sub__(self, other: Operand) -> Scalar:
        return self if other == 0 else self._arith(other, "subf", "subi")

    def __mul__(self, other: Operand) -> Scalar:
        if self.element.kind == "c":
            text = f"complex.mul {self.name}, {self.like(other).name} : {self.element.mlir}"
            return Scalar(self.builder, self.builder.pure(text), self.element)
        return self if other == 1 else self._arith(other, "mulf", "muli")

    def __truediv__(self, other: Operand) -> Scalar:
        """Integers truncate, and trap on a divisor of 0."""
        return self if other == 1 else self._arith(other, "divf", "divsi", "divui")

    def __mod__(self, other: Operand) -> Scalar:
        """The remainder with the dividend's sign."""
        return self._arith(other, "remf", "remsi", "remui")

    def __neg__(self) -> Scalar:
        return self.apply("arith.negf") if self.element.is_float else self.like(0) - self

    def __abs__(self) -> Scalar:
        if self.element.is_float:
            return self.math("absf")
        return self.maximum(-self) if self.element.kind == "i" else self

    def __and__(self, other: Operand) -> Scalar:
        return self.apply("arith.andi", other)

    def __or__(self, other: Operand) -> Scalar:
        return self.apply("arith.ori", other)

    def __xor__(self, other: Operand) -> Scalar:
        return self.apply("arith.xori", other)

    def __lshift__(self, other: Operand) -> Scalar:
        return self.apply("arith.shli", other)

    def __rshift__(self, other: Operand) -> Scalar:
        """Shifts zeros in."""
        return self.apply("arith.shrui", other)

    def __invert__(self) -> Scalar:
        return self ^ -1

    def __lt__(self, other: Operand) -> Scalar:
        return self._compare(other, "olt", "slt", "ult")

    def __le__(self, other: Operand) -> Scalar:
        return self._compare(other, "ole", "sle", "ule")

    def __gt__(self, other: Operand) -> Scalar:
        return self._compare(other, "ogt", "sgt", "ugt")

    def __ge__(self, other: Operand) -> Scalar:
        return self._compare(other, "oge", "sge", "uge")

    def equals(self, other: Operand) -> Scalar:
        return self._compare(other, "oeq", "eq")

    def differs(self, other: Operand) -> Scalar:
        return self._compare(other, "une", "ne")

    def minimum(self, other: Operand) -> Scalar:
        return self._arith(other, "minimumf", "minsi", "minui")

    def maximum(self, other: Operand) -> Scalar:
        return self._arith(other, "maximumf", "maxsi", "maxui")

    def math(self, function: str, *others: Operand) -> Scalar:
        return self.apply(f"math.{function}", *others)

    def select(self, if_true: Scalar, if_false: Operand) -> Scalar:
        operands = f"{self.name}, {if_true.name}, {if_true.like(if_false).name}"
        name = self.builder.pure(f"arith.select {operands} : {if_true.element.mlir}")
        return Scalar(self.builder, name, if_true.element)

    def _convert(self, op: str, target: Element) -> Scalar:
        name = self.builder.pure(f"arith.{op} {self.name} : {self.element.mlir} to {target.mlir}")
        return Scalar(self.builder, name, target)

    def to(self, target: Element) -> Scalar:
        source = self.element
        if source.mlir == target.mlir:
            return Scalar(self.builder, self.name, target)
        if "c" in (source.kind, target.kind):
            raise UnsupportedError("casts of complex tensors are not supported")
        for each in (source, target):
            if each.is_only_moved:
                raise UnsupportedError(f"tensors of {each.dtype} can only be moved, not cast")
        if target == BOOL:
            return self.differs(0)
        if INDEX in (source, target):
            if source.is_float or target.is_float:
                return self.to(I64).to(target)
            return self._convert("index_cast" if source.kind == "i" else "index_castui", target)
        if source.is_float and target.is_float:
            if source.bits == target.bits:
                return self.to(F32).to(target)
            return self._convert("extf" if source.bits < target.bits else "truncf", target)
        if source.is_float:
            return self._truncate(target)
        if target.is_float:
            if target.bits < 32:
                return self.to(F32).to(target)
            return self._convert("sitofp" if source.kind == "i" else "uitofp", target)
        if source.bits > target.bits:
            return self._convert("trunci", target)
        return self._convert("extsi" if source.kind == "i" else "extui", target)

    def _truncate(self, target: Element) -> Scalar:
        """Out of range, arith gives poison, which no bounds check could be trusted to catch.

        Such values become the least integer instead, as on x86.
        """
        value = self.to(F32) if self.element.bits < 32 else self
        if target.kind == "u" and target.bits == 64:
            fits = (value > -1) & (value < 2.0**64)
            return fits.select(value._convert("fptoui", target), value.to(I64).to(target))
        wide = I32 if target.limits[1] <= I32.limits[1] else I64
        fits = abs(value) < -wide.limits[0]
        return fits.select(value._convert("fptosi", wide), wide.limits[0]).to(target)


def scalar(builder: Builder, value: Operand, element: Element = INDEX) -> Scalar:
    if isinstance(value, Scalar):
        return value
    if not isinstance(value, Expression):
        return Scalar(builder, builder.constant(value, element), element)
    if element.is_float:
        return scalar(builder, value, I64).to(element)
    return Scalar(builder, builder.scalar(value, element), element)


def _position(builder: Builder, position: Sequence[Scalar | Size]) -> str:
    return "[" + ", ".join(scalar(builder, index).name for index in position) + "]"


def read(builder: Builder, tensor: Tensor, *position: Scalar | Size) -> Scalar:
    """One element. The caller keeps the position in range."""
    if (constant := tensor.constant) is not None and constant.size == 1:
        return Scalar(builder, builder.constant(constant.flat[0], tensor.element), tensor.element)
    text = f"tensor.extract {builder.use(tensor)}{_position(builder, position)} : {tensor.type}"
    return Scalar(builder, builder.pure(text), tensor.element)


def write(builder: Builder, value: Scalar, tensor: Tensor, *position: Scalar | Size) -> Tensor:
    """The tensor with one element replaced."""
    text = f"tensor.insert {value.name} into {builder.use(tensor)}{_position(builder, position)} :"
    return builder.tensor(text, tensor.element, tensor.shape)
