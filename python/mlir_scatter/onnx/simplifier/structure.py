"""Asks the optimizer what a scatter's indices are.

The scatter and the nodes that compute its indices are imported as a small function, a probe,
on which ``scatter-describe-indices`` runs. Its answer is read back in terms of the model's sizes.
"""

from __future__ import annotations

import functools
import json
import math
import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import onnx

from ... import _compile
from ..._ir import sizes
from ..._ir.builder import Builder, dimension
from ..._ir.sizes import Atom, Expression, Shape, Size
from ..._ir.types import Array, Element, Tensor, known_tensor
from ..importer import GraphImporter, is_supported
from .inference import OUTER, ShapeInference

#: An expression as the pass prints it: a number, None, or a list that starts with an operator.
Term: TypeAlias = Any

#: Through these ops the probe follows indices that depend on the inputs' values.
_LAYOUT_OPS = frozenset(
    {"Concat", "Expand", "Flatten", "Identity", "Reshape", "Squeeze", "Transpose", "Unsqueeze"}
)
#: The sizes of their results are not expressions, so a probe could not speak of them.
_OPAQUE_OPS = frozenset({"Compress", "If", "Loop", "NonZero", "Scan", "Unique"})
#: Scatters may share the nodes behind their indices, so that following all would be quadratic.
_MAX_FOLLOWED = 256


COMPUTED_AT_RUN_TIME = "its indices are computed at run time"
#: The most entries in a table of positions that is computed or written into the model.
MAX_TABLE = 1 << 20


class KeepError(Exception):
    """The reason why a scatter stays."""


@dataclass(frozen=True)
class Stripe:
    """The positions ``offset + stride * i``, for ``i`` in a loop or only for 0."""

    offset: Size
    loop: int | None
    stride: int
    #: Whether some of them may be negative, and so count from the end, while others are not.
    wraps: bool = False


@dataclass(frozen=True)
class Access:
    """How the scatter addresses one dimension of its data."""

    index: Term
    loops: frozenset[int]
    stripe: Stripe | None
    whole: bool


@dataclass(frozen=True)
class Structure:
    """The scatter as loops over its updates, in row-major order."""

    summary: str
    loops: Shape
    dims: tuple[Access, ...]
    #: For each argument of the probe, the size that it carries or the ONNX value that it is.
    arguments: tuple[Expression | str, ...]

    def read(self, term: Term) -> tuple[str, list[Term]] | None:
        """The ONNX value and the position, if the term is just an element of one."""
        match term:
            case ["element", int(argument), *position]:
                return str(self.arguments[argument]), position
        return None


class _ProbeBuilder(Builder):
    """Takes the model's sizes and run-time values as arguments.

    The terms of ``shape`` are arguments too, so that the answer is in terms of that shape.
    """

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self._given = {atom for size in shape for atom in sizes.atoms_of(size)}
        self.meanings: list[Expression | str] = []
        self._carriers: dict[Atom, str] = {}

    def _atom(self, atom: Atom) -> str:
        is_outer = atom.source and atom.source[0].startswith(OUTER)
        if not (is_outer or atom in self._given or atom.op == "broadcast"):
            return super()._atom(atom)
        # A tensor's dimension tells the optimizer that the number is not negative.
        type_text = "tensor<?xi1>" if atom.low >= 0 else "index"
        if atom not in self._carriers:
            self._carriers[atom] = self.argument("size", type_text)
            self.meanings.append(sizes.as_size(atom))
        name = self._carriers[atom]
        return self.index(dimension(name, type_text, 0)) if atom.low >= 0 else name

    def leaf(self, name: str, element: Element, shape: Shape) -> Tensor:
        """An argument, sliced so that the optimizer sees how its sizes relate to others."""
        if 0 in shape:
            return self.empty(element, shape)
        whole = Tensor(element, shape)
        whole = self.from_public(self.argument(name, whole.public_type), element, shape)
        self.meanings.append(name)
        if all(isinstance(size, int) for size in shape):
            return whole
        window = " ".join(map(self.mixed, ([0] * len(shape), shape, [1] * len(shape))))
        text = f"tensor.extract_slice {whole.name}{window} : {whole.type} to"
        return self.tensor(text, element, shape)


class _Probe:
    def __init__(
        self, inference: ShapeInference, producers: Mapping[str, onnx.NodeProto], shape: Shape
    ) -> None:
        self._inference, self._producers = inference, producers
        self._followed: set[str] = set()
        self.builder = _ProbeBuilder(shape)
        self.importer = GraphImporter(self.builder, inference.opset)

    def _producer_to_follow(self, name: str) -> onnx.NodeProto | None:
        node = self._producers.get(name)
        if node is None or not is_supported(node) or node.op_type in _OPAQUE_OPS:
            return None
        if name not in self._followed and len(self._followed) == _MAX_FOLLOWED:
            return None
        self._followed.add(name)
        if not all(self._inference.tensor(source) for source in node.input if source):
            return None
        return node if name in self._inference.from_shapes or node.op_type in _LAYOUT_OPS else None

    def define(self, root: str) -> Tensor:
        """Import the nodes behind a value, as far back as they can tell anything."""
        scope, pending = self.importer.scope, [root]
        while pending:
            name = pending.pop()
            if name in scope:
                continue
            tensor = self._inference.tensor(name)
            assert tensor is not None
            if known := self._inference.as_sizes(name):
                scope[name] = known
            elif (node := self._producer_to_follow(name)) is None:
                scope[name] = self.builder.leaf(name, tensor.element, tensor.shape)
            elif missing := [source for source in node.input if source and source not in scope]:
                pending += [name, *missing]
            else:
                self.importer.convert_node(node)
        result = scope[root]
        assert isinstance(result, Tensor)
        return result


def _run(text: str) -> Array:
    try:
        return np.asarray(_compile.compile(text, target="loops")())
    except (ValueError, IndexError, ZeroDivisionError, MemoryError) as error:
        raise KeepError(f"computing its indices fails: {error}") from None


def analyze(
    scatter: onnx.NodeProto,
    data: Tensor,
    updates: Shape,
    inference: ShapeInference,
    producers: Mapping[str, onnx.NodeProto],
) -> Structure:
    """The structure of a scatter whose updates have the shape ``updates``."""
    probe = _Probe(inference, producers, data.shape)
    indices = probe.define(scatter.input[1])
    is_small = isinstance(indices.count, int) and indices.count <= MAX_TABLE
    if indices.known is None and not probe.builder.meanings and is_small:
        # The indices depend on nothing, so any op may take part: the compiler works them out.
        constant = known_tensor(_run(probe.builder.finish(indices)))
        probe = _Probe(inference, producers, data.shape)
        probe.importer.scope[scatter.input[1]] = constant
    node = onnx.NodeProto(op_type=scatter.op_type, name=scatter.name, output=["#result"])
    node.attribute.extend(scatter.attribute)
    node.input.extend(["#data", scatter.input[1], "#updates"])
    for name, shape in (("#data", data.shape), ("#updates", updates)):
        probe.importer.scope[name] = probe.builder.leaf(name, data.element, shape)
    probe.importer.convert_node(node)
    try:
        remarks = _compile.run_passes(probe.builder.finish(), "scatter-describe-indices").remarks
    except (ValueError, IndexError, ZeroDivisionError) as error:
        raise KeepError(f"computing its indices fails: {error}") from None
    answer = json.loads(remarks[-1].message)
    if answer is None:
        raise KeepError("the shapes of its operands do not fit")
    arguments = tuple(probe.builder.meanings)
    loops: list[Size] = []
    for size, parts in zip(updates, answer["loops"], strict=True):
        loops += [size] if len(parts) == 1 else [evaluate(part, arguments) for part in parts]
    dims = tuple(
        Access(dim["index"], frozenset(dim["loops"]), _stripe(dim, size, arguments), dim["whole"])
        for dim, size in zip(answer["dims"], data.shape, strict=True)
    )
    return Structure(answer["summary"], tuple(loops), dims, arguments)


def _stripe(
    dim: dict[str, Any], size: Size, arguments: tuple[Expression | str, ...]
) -> Stripe | None:
    if stripe := dim["stripe"]:
        form = affine_form(stripe["offset"], arguments)
        return form and Stripe(form[0], stripe["loop"], stripe["stride"])
    # What is left starts at a run-time offset, whose sign is not known.
    match affine_form(dim["index"], arguments):
        case (Expression() as offset, factors) if [*factors.values()] in ([], [1]):
            start = sizes.select(sizes.less(offset, 0), offset + size, offset)
            wraps = bool(factors) and not sizes.is_nonnegative(offset)
            return Stripe(start, next(iter(factors), None), 1, wraps)
    return None


def affine_form(
    term: Term, arguments: tuple[Expression | str, ...]
) -> tuple[Size, dict[int, int]] | None:
    """The offset and each loop's factor."""
    offset: Size = 0
    factors: dict[int, int] = {}
    pending = [term]
    try:
        while pending:
            match part := pending.pop():
                case ["sum" | "arith.addi", *terms]:
                    pending += terms
                case ["loop", int(loop)]:
                    factors[loop] = factors.get(loop, 0) + 1
                case ["product", int(factor), ["loop", int(loop)]]:
                    factors[loop] = factors.get(loop, 0) + factor
                case _:
                    offset += evaluate(part, arguments)
    except KeepError:
        return None
    return offset, factors


def _floor_divide(a: Size, b: Size) -> Size:
    """For a positive divisor."""
    return sizes.divide(sizes.select(sizes.less(a, 0), a - b + 1, a), b)


_OPERATORS: dict[str, Callable[..., Size]] = {
    "sum": lambda *terms: sum(terms),
    "product": lambda *factors: math.prod(factors),
    "min": lambda *terms: functools.reduce(sizes.minimum, terms),
    "max": lambda *terms: functools.reduce(sizes.maximum, terms),
    "floordiv": _floor_divide,
    "mod": lambda a, b: a - _floor_divide(a, b) * b,
    "eq": sizes.equal,
    "slt": sizes.less,
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.ceildivsi": lambda a, b: _floor_divide(a + b - 1, b),
    "arith.divsi": sizes.divide,
    "arith.andi": sizes.both,
    "arith.ori": sizes.either,
    "arith.xori": lambda a, b: sizes.negate(sizes.equal(a, b)),
    "arith.select": sizes.select,
}
#: The same ops also work on the bits of integers, which is not what these functions compute.
_ON_CONDITIONS = ("arith.andi", "arith.ori", "arith.xori")


def evaluate(term: Term, arguments: tuple[Expression | str, ...]) -> Size:
    """A term that no loop changes, as a size of the model."""
    match term:
        case int():
            return term
        case ["size" | "scalar", int(argument), *_]:
            if isinstance(size := arguments[argument], Expression):
                return size
        case [str(op), *terms] if op in _OPERATORS:
            operands = [evaluate(operand, arguments) for operand in terms]
            ranges = map(sizes.bounds, operands)
            if op not in _ON_CONDITIONS or all(low >= 0 and high <= 1 for low, high in ranges):
                return _OPERATORS[op](*operands)
    raise KeepError(COMPUTED_AT_RUN_TIME)


_ON_ARRAYS: dict[str, np.ufunc] = {
    "sum": np.add,
    "product": np.multiply,
    "min": np.minimum,
    "max": np.maximum,
    "floordiv": np.floor_divide,
    "mod": np.mod,
}


def tabulate(term: Term, counters: Mapping[int, Array]) -> Array:
    """The values of a term of constants and loops, where the loops take the given values."""
    match term:
        case int():
            return np.array(term)
        case ["loop", int(loop)] if loop in counters:
            return counters[loop]
        case ["element", {"shape": shape, "values": values}, *position]:
            return np.asarray(
                np.reshape(values, shape)[tuple(tabulate(i, counters) for i in position)]
            )
        case [str(op), *terms] if op in _ON_ARRAYS:
            return functools.reduce(_ON_ARRAYS[op], (tabulate(x, counters) for x in terms))
    raise KeepError(COMPUTED_AT_RUN_TIME)
