"""Writes ONNX nodes for the model's own opset, knowing the shape of each value."""

from __future__ import annotations

import functools
import math
from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from ..._ir import layout, sizes
from ..._ir.sizes import Atom, Expression, Shape, Size
from .structure import KeepError

_END = 2**63 - 1


@dataclass(frozen=True)
class Ref:
    """An ONNX value. If it only rearranges another, ``source`` is that one."""

    name: str
    shape: Shape
    source: Ref | None = None
    #: How ``source`` is transposed, or None where it is reshaped.
    permutation: tuple[int, ...] | None = None


class NodeWriter:
    """Collects the nodes that replace one scatter.

    ``written`` has the nodes and sizes of earlier replacements. Sizes are expressed in those of
    ``anchors`` where they can be. ``holder`` finds an existing value that has a size as one of its
    dimensions (it gives the axis) or as an element (it gives the position).
    """

    def __init__(
        self,
        opset: int,
        written: ChainMap[Any, str],
        anchors: Shape,
        fresh_name: Callable[[str], str],
        holder: Callable[[Size], tuple[str, int | tuple[Size, ...]] | None],
    ) -> None:
        self.opset = opset
        self.nodes: list[onnx.NodeProto] = []
        self._fresh_name, self._holder = fresh_name, holder
        self._written = written.new_child()
        self._anchors = [size for size in anchors if isinstance(size, Expression) and not size.atom]

    def needed_for(self, name: str) -> list[onnx.NodeProto]:
        """The nodes that this value is computed by."""
        needed, kept = {name}, []
        for node in reversed(self.nodes):
            if node.output[0] in needed:
                needed.update(node.input)
                kept.append(node)
        return kept[::-1]

    def commit(self) -> list[onnx.NodeProto]:
        """The nodes, which later replacements may now reuse."""
        self._written.maps[1].update(self._written.maps[0])
        return self.nodes

    def node(self, op: str, *inputs: str, **attributes: Any) -> str:
        if not onnx.defs.has(op, self.opset):
            raise KeepError(f"its replacement needs {op}, which opset {self.opset} lacks")
        node = helper.make_node(op, inputs, [], **attributes)
        key = node.SerializeToString()
        if key not in self._written:
            node.name = self._written[key] = self._fresh_name(op)
            node.output.append(node.name)
            self.nodes.append(node)
        return self._written[key]

    def constant(self, values: Any) -> str:
        return self.node("Constant", value=numpy_helper.from_array(np.asarray(values, np.int64)))

    def _with_axes(self, op: str, name: str, axes: list[int]) -> str:
        if not axes:
            return name
        if self.opset < 13:
            return self.node(op, name, axes=axes)
        return self.node(op, name, self.constant(axes))

    # Sizes, each as an int64 tensor of shape [1]

    def size(self, size: Size) -> str:
        if isinstance(size, int):
            return self.constant([size])
        if size not in self._written:
            self._written[size] = self._read_size(size) or self._polynomial(size)
        return self._written[size]

    def scalar(self, size: Size) -> str:
        if isinstance(size, int):
            return self.constant(size)
        return self._with_axes("Squeeze", self.size(size), [0])

    def sizes(self, shape: Sequence[Size]) -> str:
        if (fixed := layout.static(shape)) is not None:
            return self.constant(fixed)
        parts = [self.size(size) for size in shape]
        return self.node("Concat", *parts, axis=0) if len(parts) > 1 else parts[0]

    def _read_size(self, size: Expression) -> str | None:
        if (found := self._holder(size)) is None:
            return None
        name, place = found
        if isinstance(place, int):
            return self.node("Gather", self.node("Shape", name), self.size(place))
        for index in place:
            name = self.node("Gather", name, self.scalar(index))
        return self._with_axes("Unsqueeze", self.node("Cast", name, to=TensorProto.INT64), [0])

    def _polynomial(self, size: Expression) -> str:
        if size.atom:
            return self._atom(size.atom)
        for anchor in self._anchors:
            monomial, factor = anchor.terms[0]
            times, left = divmod(dict(size.terms).get(monomial, 0), factor)
            rest = size - anchor * times
            if times and not left and not set(sizes.atoms_of(rest)) & set(sizes.atoms_of(anchor)):
                name = self.size(anchor)
                name = name if times == 1 else self.node("Mul", name, self.size(times))
                return name if rest == 0 else self.node("Add", name, self.size(rest))
        products = []
        for monomial, factor in size.terms:
            names = [self.size(sizes.as_size(atom)) for atom in monomial]
            names += [self.size(factor)] if factor != 1 or not names else []
            products.append(functools.reduce(functools.partial(self.node, "Mul"), names))
        return functools.reduce(functools.partial(self.node, "Add"), products)

    def _condition(self, size: Size) -> str:
        atom = size.atom if isinstance(size, Expression) else None
        if atom is None or atom.op not in sizes.CONDITIONS:
            return self.node("Cast", self.size(size), to=TensorProto.BOOL)
        if atom.op in ("eq", "slt"):
            return self.node("Equal" if atom.op == "eq" else "Less", *map(self.size, atom.operands))
        operands = map(self._condition, atom.operands)
        if atom.op == "not":
            return self.node("Not", *operands)
        return functools.reduce(functools.partial(self.node, atom.op.capitalize()), operands)

    def _atom(self, atom: Atom) -> str:
        if atom.source:
            raise KeepError("a size that its replacement needs is not at hand")
        a, b = atom.operands[0], atom.operands[-1]
        if atom.op in sizes.CONDITIONS:
            condition = self._condition(sizes.as_size(atom))
            return self.node("Cast", condition, to=TensorProto.INT64)
        if atom.op == "wrap64":
            return self.size(a)
        if atom.op == "wrap32":
            narrow = self.node("Cast", self.size(a), to=TensorProto.INT32)
            return self.node("Cast", narrow, to=TensorProto.INT64)
        if atom.op == "select":
            return self.node("Where", self._condition(a), *map(self.size, atom.operands[1:]))
        if atom.op == "broadcast":
            return self.size(sizes.select(sizes.equal(a, 1), sizes.broadcast(atom.operands[1:]), a))
        if atom.op in ("minsi", "maxsi"):  # Min and Max take integers only from opset 12 on.
            test = self.node(
                "Less" if atom.op == "minsi" else "Greater", self.size(a), self.size(b)
            )
            return self.node("Where", test, self.size(a), self.size(b))
        dividend = a + b - 1 if atom.op == "ceildivsi" else a
        return self.node("Mul" if atom.op == "muli" else "Div", self.size(dividend), self.size(b))

    def positions(self, count: Size) -> str:
        """0, 1, ... ``count - 1``."""
        return self.node("Range", self.scalar(0), self.scalar(count), self.scalar(1))

    # Tensors

    def reshape(self, value: Ref, shape: Shape) -> Ref:
        chain = [value]
        while (source := chain[-1].source) and chain[-1].permutation is None:
            chain.append(source)
        if same := [link for link in chain if link.shape == shape]:
            return same[-1]
        value = chain[-1]
        if _without_ones(value.shape) == _without_ones(shape):
            name = self._with_axes("Squeeze", value.name, _ones(value.shape))
            return Ref(self._with_axes("Unsqueeze", name, _ones(shape)), shape, value)
        if len(shape) == 1:
            name = self.node("Reshape", value.name, self.constant([-1]))
        else:
            literal = {"allowzero": 1} if self.opset >= 14 and not layout.static(shape) else {}
            name = self.node("Reshape", value.name, self.sizes(shape), **literal)
        return Ref(name, shape, value)

    def transpose(self, value: Ref, permutation: Sequence[int]) -> Ref:
        shape = tuple(value.shape[axis] for axis in permutation)
        if value.source and value.permutation is not None:
            return self.transpose(value.source, [value.permutation[axis] for axis in permutation])
        moved = [axis for axis in permutation if value.shape[axis] != 1]
        if moved == sorted(moved):
            return self.reshape(value, shape)
        name = self.node("Transpose", value.name, perm=permutation)
        return Ref(name, shape, value, tuple(permutation))

    def slice(
        self, value: Ref, axis: int, start: Size, end: Size, count: Size, step: Size = 1
    ) -> Ref:
        """``count`` elements from ``start`` up to ``end``, neither of which is negative."""
        full = value.shape[axis]
        if count == full:
            return value
        bounds = [_slice_bound(start, full), _slice_bound(end, full), axis]
        if self.opset >= 10:
            name = self.node("Slice", value.name, *map(self.size, bounds + [step] * (step != 1)))
        elif step == 1 and layout.static(bounds):
            name = self.node("Slice", value.name, starts=bounds[:1], ends=bounds[1:2], axes=[axis])
        else:
            raise KeepError("its replacement needs the Slice of opset 10")
        return Ref(name, layout.with_size(value.shape, axis, count))

    def flip(self, value: Ref, axis: int) -> Ref:
        if self.opset < 10:
            raise KeepError("its replacement needs the Slice of opset 10")
        return Ref(
            self.node("Slice", value.name, *map(self.size, (-1, -_END, axis, -1))), value.shape
        )

    def concat(self, parts: Sequence[Ref], axis: int) -> Ref:
        kept = [part for part in parts if part.shape[axis] != 0] or parts[:1]
        if len(kept) == 1:
            return kept[0]
        shape = layout.with_size(kept[0].shape, axis, sum(part.shape[axis] for part in kept))
        return Ref(self.node("Concat", *(part.name for part in kept), axis=axis), shape)

    def gather(self, value: Ref, axis: int, table: str, count: Size) -> Ref:
        name = self.node("Gather", value.name, table, axis=axis)
        return Ref(name, layout.with_size(value.shape, axis, count))

    def merge(self, value: Ref, first: int, count: int) -> Ref:
        """Make one dimension of ``count`` adjacent ones."""
        shape = value.shape
        merged = math.prod(shape[first : first + count])
        return self.reshape(value, (*shape[:first], merged, *shape[first + count :]))


def _ones(shape: Shape) -> list[int]:
    return [axis for axis, size in enumerate(shape) if size == 1]


def _without_ones(shape: Shape) -> list[Size]:
    return [size for size in shape if size != 1]


def _slice_bound(bound: Size, full: Size) -> Size:
    """Slice clamps its bounds and counts negative ones from the end, which spares arithmetic."""
    if isinstance(bound, int):
        return bound
    if sizes.is_nonnegative(bound - full):
        return _END
    if isinstance(distance := bound - full, int):
        return distance
    atom = bound.atom
    if (
        atom is None
        or (limit := {"minsi": full, "maxsi": 0}.get(atom.op, _END)) not in atom.operands
    ):
        return bound
    unclamped = _slice_bound(sum(atom.operands) - limit, full)
    return unclamped if isinstance(unclamped, int) else bound
