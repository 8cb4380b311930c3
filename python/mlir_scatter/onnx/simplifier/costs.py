"""Estimates how long nodes take on ONNX Runtime's CPU provider, on one thread.

Dynamic axes get stand-in sizes, so an estimate is only good for comparing two forms.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Collection, Iterable, Iterator
from typing import NamedTuple

import onnx

from ..._ir import sizes
from ..._ir.sizes import Atom, Shape, Size
from ..graphs import reduction_of
from .inference import ShapeInference
from .walk import RESHAPES, ModelWalk

# Nanoseconds, from models of one node and a million floats on ONNX Runtime 1.24.
NODE = 500
BYTE = 0.055
#: Starting on a run of adjacent elements.
_RUN = {"Slice": 5, "Concat": 3, "Gather": 8, "GatherND": 10, "Transpose": 10}
#: Each element of the largest operand or result, beyond its bytes.
_ELEMENT = {"CumSum": 1, "NonZero": 1.4, "Where": 0.4, "Expand": 0.2, "GatherElements": 1.5}
_INTEGER_DIVISION = 2
#: Following an index of a scatter, and each of its components.
_INDEX, _COMPONENT = 5, 1.5

#: The stand-ins give the largest value about this many elements, unless an axis passes the limit.
_LARGE_COUNT, _LARGE_AXIS = 1 << 20, 1024
_MAX_FOLLOWED = 256
_OPERATORS: dict[str, Callable[..., int]] = {
    "minsi": min,
    "maxsi": max,
    "broadcast": lambda *parts: max(parts),
    "muli": operator.mul,
    "divsi": lambda a, b: a // (b or 1),
    "ceildivsi": lambda a, b: -(-a // (b or 1)),
    "wrap32": int,
    "wrap64": int,
    "select": lambda condition, a, b: a if condition else b,
    "eq": operator.eq,
    "slt": operator.lt,
    "not": operator.not_,
    "and": lambda *parts: all(parts),
    "or": lambda *parts: any(parts),
}


class Operand(NamedTuple):
    shape: tuple[int, ...] = ()
    width: int = 0

    @property
    def count(self) -> int:  # type: ignore[override]
        return math.prod(self.shape)

    @property
    def bytes(self) -> int:
        return self.count * self.width


class Estimate:
    """Times under one choice of the sizes that are not known."""

    def __init__(self, inference: ShapeInference, stand_in: Callable[[Atom], int]) -> None:
        self._inference, self._stand_in = inference, stand_in
        self._values: dict[Atom, int] = {}

    def _atom(self, atom: Atom) -> int:
        if atom not in self._values:
            if atom.source:
                self._values[atom] = 1 if atom.op == "element" else self._stand_in(atom)
            else:
                self._values[atom] = int(_OPERATORS[atom.op](*map(self.size, atom.operands)))
        return self._values[atom]

    def size(self, size: Size) -> int:
        return sum(n * math.prod(map(self._atom, atoms)) for atoms, n in sizes.terms_of(size))

    def operand(self, name: str) -> Operand:
        if (tensor := self._inference.tensor(name)) is None:
            return Operand()
        shape = tuple(max(self.size(size), 0) for size in tensor.shape)
        return Operand(shape, tensor.element.dtype.itemsize)

    def node(self, node: onnx.NodeProto) -> float:
        if self._inference.constants.issuperset(node.output) or node.op_type == "Identity":
            return 0
        if node.op_type in (*RESHAPES, "Shape", "Size"):
            return NODE
        inputs, result = [self.operand(x) for x in node.input], self.operand(node.output[0])
        if node.op_type in ("ScatterND", "ScatterElements", "Scatter"):
            return NODE + _scatter(node, *inputs)
        if node.op_type in _RUN:
            runs = _count_runs(node, inputs, result)
            return NODE + BYTE * result.bytes + _RUN[node.op_type] * runs
        read = [] if node.op_type in ("GatherElements", "Pad") else inputs
        largest = max([*read, result], key=lambda operand: operand.count)
        is_integer = (x := self._inference.tensor(node.output[0])) and not x.element.is_float
        divides = is_integer and node.op_type in ("Div", "Mod")
        each = _INTEGER_DIVISION if divides else _ELEMENT.get(node.op_type, 0)
        return NODE + BYTE * max(largest.bytes, result.bytes) + each * largest.count


def _scatter(node: onnx.NodeProto, data: Operand, indices: Operand, updates: Operand) -> float:
    depth = indices.shape[-1] if node.op_type == "ScatterND" and indices.shape else len(data.shape)
    count = indices.count / max(depth, 1) if node.op_type == "ScatterND" else indices.count
    passes = 1 if reduction_of(node) == "none" else 2
    return BYTE * (data.bytes + passes * updates.bytes) + count * (_INDEX + _COMPONENT * depth)


def _count_runs(node: onnx.NodeProto, inputs: list[Operand], result: Operand) -> float:
    source, rank = inputs[0].shape, len(result.shape)
    given = {attribute.name: attribute for attribute in node.attribute}
    axis = given["axis"].i % max(len(source), 1) if "axis" in given else 0
    if node.op_type == "Concat":  # It has a loop of its own for runs of one element.
        return math.prod(result.shape[:axis]) * sum(math.prod(x.shape[axis:]) > 1 for x in inputs)
    if node.op_type == "Gather":
        return math.prod(source[:axis]) * inputs[1].count
    if node.op_type == "GatherND":
        return math.prod(inputs[1].shape[:-1])
    if node.op_type == "Slice":
        cut = [d for d in range(min(rank, len(source))) if source[d] != result.shape[d]]
        if cut and len(inputs) > 4:  # With steps. Its loop over single elements is a tight one.
            return math.prod(result.shape[: cut[-1] + 1]) * (0.2 if cut[-1] == rank - 1 else 1)
        return math.prod(result.shape[: cut[-1]]) if cut else 0
    order = given["perm"].ints if "perm" in given else range(rank)[::-1]
    moved = max((d + 1 for d in range(min(rank, len(order))) if order[d] != d), default=0)
    return math.prod(result.shape[:moved]) * (0.1 if moved == rank else 1)


def _large_axis(inference: ShapeInference, shapes: Collection[Shape]) -> int:
    def largest(axis: int) -> int:
        estimate = at_axis(inference, axis)
        return max(math.prod(map(estimate.size, shape)) for shape in shapes)

    axis = _LARGE_AXIS
    while axis > 8 and largest(axis) > max(_LARGE_COUNT, largest(8)):
        axis //= 2
    return axis


def at_axis(inference: ShapeInference, axis: int = _LARGE_AXIS) -> Estimate:
    """Every dynamic axis has this size."""
    return Estimate(inference, lambda _: axis)


def when_large(inference: ShapeInference, names: Iterable[str]) -> Estimate:
    """Every dynamic axis is long, so that these values are large."""
    axis = _large_axis(inference, [(), *(x.shape for x in map(inference.tensor, names) if x)])
    return at_axis(inference, axis)


def when_sparse(inference: ShapeInference, data: Shape) -> Estimate:
    """The data is large, and the axes that only the updates have are short."""
    axis, own = _large_axis(inference, [data]), set().union(*map(sizes.sources_of, data))
    return Estimate(inference, lambda atom: axis if atom.source[0] in own else 1)


def freed_by(
    walk: ModelWalk, node: onnx.NodeProto, kept: Collection[str]
) -> Iterator[tuple[onnx.NodeProto, float]]:
    """The node and those behind it, short of the ``kept`` values, each with its share in them."""
    pending = [(node, 1.0)]
    for _ in range(_MAX_FOLLOWED):
        if not pending:
            return
        current, share = pending.pop(0)
        yield current, share
        for name in dict.fromkeys(current.input) if current.op_type != "Shape" else ():
            if name not in kept and name in walk.producers and name not in walk.replaced:
                pending.append((walk.producers[name], share / max(walk.uses.get(name, 1), 1)))
