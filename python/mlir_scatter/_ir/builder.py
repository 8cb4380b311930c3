"""The text of one MLIR function, written an op at a time."""

from __future__ import annotations

import functools
import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any

from .._arrays import ArrayType
from . import sizes
from .errors import ModelError
from .sizes import Atom, Expression, Shape, Size
from .types import (
    BOOL,
    I64,
    INDEX,
    TRACKED_ELEMENTS,
    Array,
    Buffer,
    Element,
    Tensor,
    dense_literal,
    element_of,
    is_splat,
    scalar_literal,
    shape_text,
    string_literal,
)

# Above these counts a constant may become an argument. The optimizer reads integer constants,
# which may be indices, so they stay longer.
_INLINE_FLOATS = 256
_INLINE_INTEGERS = 1 << 16


@dataclass
class Block:
    """A list of ops, with those that later ops in it may reuse."""

    #: In the body of a loop or a kernel, sizes and constants are computed outside.
    is_body: bool = False
    lines: list[str] = field(default_factory=list)
    reusable: dict[Hashable, str] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return "{\n" + "".join(_indent(line) + "\n" for line in self.lines) + "}"


def _indent(text: str) -> str:
    return "  " + text.replace("\n", "\n  ")


class Builder:
    """Names values, shares pure ops, and turns sizes and constants into SSA values on demand.

    With ``weights_as_arguments``, large constants become trailing arguments of the function
    and collect in ``weights``, so that no compiler has to read them. ``label`` is the attribute,
    if any, that holds the name of each argument and result.
    """

    prefix = "%"

    def __init__(self, *, weights_as_arguments: bool = False, label: str = "") -> None:
        self._label = label
        self.weights: list[Array] = []
        #: The name that ops get as their location, and the one that their results start with.
        self.location = ""
        self.stem = "t"
        self._weights_as_arguments = weights_as_arguments
        self._arguments: list[str] = []
        self._weight_arguments: list[str] = []
        self._constants = Block()
        self._blocks = [Block()]
        self._suffixes: dict[str, int] = {}
        #: The position of each SSA name in the order of their making.
        self.serials: dict[str, int] = {}

    # Ops and blocks

    def fresh(self, stem: str) -> str:
        stem = re.sub(r"[^A-Za-z0-9_]+", "_", stem).strip("_")[-40:]
        stem = stem if stem[:1].isalpha() else f"t{stem}"
        suffix = self._suffixes[stem] = self._suffixes.get(stem, -1) + 1
        name = f"{self.prefix}{stem}.{suffix}" if suffix else f"{self.prefix}{stem}"
        self.serials[name] = len(self.serials)
        return name

    def statement(self, text: str) -> None:
        self._blocks[-1].lines.append(text)

    def located(self, text: str) -> str:
        if not self.location or self._blocks[-1].is_body:
            return text
        return f"{text} loc({string_literal(self.location)})"

    def results(self, text: str, count: int) -> list[str]:
        """Append an op that must not be shared."""
        names = [self.fresh(self.stem) for _ in range(count)]
        self.statement(self.located(f"{', '.join(names)} = {text}" if names else text))
        return names

    def pure(self, text: str, stem: str = "v") -> str:
        """The result of an op without effects, reusing an equal op that is in scope."""
        if name := self._find(text):
            return name
        name = self._blocks[-1].reusable[text] = self.fresh(stem)
        self.statement(f"{name} = {text}")
        return name

    def tensor(self, text: str, element: Element, shape: Shape, *, shared: bool = True) -> Tensor:
        """Append an op that yields a tensor. ``text`` stops before the result's type."""
        text = f"{text} {Tensor(element, shape).type}"
        name = self._find(text) if shared else None
        if name is None:
            name = self._blocks[-1].reusable[text] = self.results(text, 1)[0]
        return Tensor(element, shape, name)

    def _find(self, key: Hashable) -> str | None:
        return next((b.reusable[key] for b in self._blocks if key in b.reusable), None)

    @contextmanager
    def block(self, block: Block | None = None) -> Iterator[Block]:
        """Append ops to this block, or to a new body."""
        self._blocks.append(block or Block(is_body=True))
        try:
            yield self._blocks[-1]
        finally:
            self._blocks.pop()

    @contextmanager
    def _outside_bodies(self) -> Iterator[None]:
        blocks = self._blocks
        self._blocks = [block for block in blocks if not block.is_body]
        try:
            yield
        finally:
            self._blocks = blocks

    # The function

    def _declared(self, name: str, type_text: str) -> str:
        return (
            f"{type_text} {{{self._label} = {string_literal(name)}}}" if self._label else type_text
        )

    def argument(self, name: str, type_text: str) -> str:
        value = self.fresh(name)
        self._arguments.append(f"{value}: {self._declared(name, type_text)}")
        return value

    def tensor_argument(self, name: str, array: ArrayType) -> Tensor:
        """Its elements keep their signedness."""
        blank = Tensor(element_of(array.dtype).with_sign, _blank_shape(array))
        return with_own_sizes(blank, self.argument(name, blank.type))

    def memref_argument(self, name: str, array: ArrayType, *, is_apart: bool = False) -> Buffer:
        """With ``is_apart``, the caller sees to it that no other argument overlaps this one."""
        blank = Buffer(element_of(array.dtype), _blank_shape(array), strides=array.strides)
        value = self.argument(name, blank.type + " {llvm.noalias}" * is_apart)
        return replace(blank, shape=with_own_sizes(blank, value).shape, name=value)

    def size_argument(self, name: str) -> Expression:
        return sizes.make_atom("value", (), (self.argument(name, "index"), "index"), low=0)

    def writable_tensor(self, buffer: Buffer) -> str:
        """The tensor that an argument holds at first, and that may be written over."""
        types = f"{buffer.type} to {Tensor(buffer.element, buffer.shape).public_type}"
        return self.pure(f"bufferization.to_tensor {buffer.name} restrict writable : {types}")

    def store(self, tensor: Tensor, buffer: Buffer) -> None:
        """Leave a tensor in a buffer of its shape."""
        operands = f"{self.use_public(tensor)} in writable {buffer.name}"
        types = f"({tensor.public_type}, {buffer.type}) -> ()"
        self.statement(f"bufferization.materialize_in_destination {operands} : {types}")

    def copy(self, source: Buffer, target: Buffer) -> None:
        types = f"{source.type} to {target.type}"
        self.statement(f"memref.copy {source.name}, {target.name} : {types}")

    def finish(self, *outputs: Tensor | Expression, names: Sequence[str] = ()) -> str:
        """The text of a function that returns these tensors and sizes."""
        values = [self.use_public(x) if isinstance(x, Tensor) else self.index(x) for x in outputs]
        types = [x.public_type if isinstance(x, Tensor) else "index" for x in outputs]
        self.statement(f"return {', '.join(values)} : {', '.join(types)}" if outputs else "return")
        results = ", ".join(map(self._declared, names or [""] * len(types), types))
        arguments = ",".join(f"\n    {text}" for text in self._arguments + self._weight_arguments)
        body = Block(lines=self._constants.lines + self._blocks[0].lines)
        return f"func.func @main({arguments})\n    -> ({results}) {body.text}\n"

    # Constants and tensors

    def _hoisted(self, text: str, stem: str) -> str:
        if text not in self._constants.reusable:
            name = self._constants.reusable[text] = self.fresh(stem)
            self._constants.lines.append(f"{name} = {text}")
        return self._constants.reusable[text]

    def constant(self, value: Any, element: Element) -> str:
        literal = scalar_literal(value, element)
        if element == BOOL:
            return self._hoisted(f"arith.constant {literal}", literal)
        if element.kind == "c":
            part = f"f{element.bits // 2}"
            real, imaginary = literal.strip("()").split(", ")
            text = f"complex.constant [{real} : {part}, {imaginary} : {part}] : {element.mlir}"
            return self._hoisted(text, "cst")
        stem = "cst" if element.is_float else f"c{literal.replace('-', 'm')}"
        stem += "" if element.is_float or element == INDEX else f"_{element.mlir}"
        return self._hoisted(f"arith.constant {literal} : {element.mlir}", stem)

    def use(self, tensor: Tensor) -> str:
        """The SSA value of a tensor."""
        if tensor.name:
            return tensor.name
        with self._outside_bodies():
            if name := self._find(tensor):
                return name
            name = self._blocks[-1].reusable[tensor] = self._materialize(tensor)
            return name

    def use_public(self, tensor: Tensor) -> str:
        """The SSA value of a tensor, in the type that shows its signedness."""
        name = self.use(tensor)
        if tensor.type == tensor.public_type:
            return name
        return self.pure(f"tensor.bitcast {name} : {tensor.type} to {tensor.public_type}")

    def from_public(self, name: str, element: Element, shape: Shape) -> Tensor:
        tensor = Tensor(element, shape, name)
        if element.mlir == element.public:
            return tensor
        return self.tensor(f"tensor.bitcast {name} : {tensor.public_type} to", element, shape)

    def _materialize(self, tensor: Tensor) -> str:
        array, element = tensor.known, tensor.element
        assert array is not None
        if array.dtype == object:
            items = ", ".join(self.scalar(item, element) for item in array.flat)
            return self.pure(f"tensor.from_elements {items} : {tensor.type}", "sizes")
        if array.size > TRACKED_ELEMENTS and is_splat(array):
            return self.use(self.fill(self.constant(array.flat[0], element), element, tensor.shape))
        limit = _INLINE_FLOATS if element.is_float else _INLINE_INTEGERS
        if self._weights_as_arguments and array.size > limit:
            name = self.fresh("weight")
            self._weight_arguments.append(f"{name}: {tensor.public_type}")
            self.weights.append(array if array.flags.c_contiguous else array.copy())
            return self.use(self.from_public(name, element, tensor.shape))
        literal = dense_literal(array, element)
        return self._hoisted(f"arith.constant {literal} : {tensor.type}", "cst")

    def empty(self, element: Element, shape: Shape) -> Tensor:
        dynamic = ", ".join(self.index(size) for size in shape if not isinstance(size, int))
        text = f"tensor.empty({dynamic}) : {Tensor(element, shape).type}"
        name = self.fresh("empty")
        self.statement(self.located(f"{name} = {text}"))
        return Tensor(element, shape, name)

    def allocate(self, element: Element, shape: Shape) -> Buffer:
        dynamic = ", ".join(self.index(size) for size in shape if not isinstance(size, int))
        (name,) = self.results(f"memref.alloc({dynamic}) : {Buffer(element, shape).type}", 1)
        return Buffer(element, shape, name)

    def fill(self, value: str, element: Element, shape: Shape) -> Tensor:
        empty = self.empty(element, shape)
        text = f"linalg.fill ins({value} : {element.mlir}) outs({empty.name} : {empty.type}) ->"
        return self.tensor(text, element, shape)

    # Sizes

    def index(self, size: Size) -> str:
        """The SSA value of a size, of type ``index``."""
        if isinstance(size, int):
            return self.constant(size, INDEX)
        with self._outside_bodies():
            if name := self._find(size):
                return name
            name = self._blocks[-1].reusable[size] = self._polynomial(size)
            return name

    def mixed(self, items: Iterable[Size]) -> str:
        """A bracketed list of numbers and SSA values."""
        return "[" + ", ".join(str(x) if isinstance(x, int) else self.index(x) for x in items) + "]"

    def scalar(self, size: Size, element: Element) -> str:
        """The SSA value of a size, as a bool or an integer."""
        if isinstance(size, int):
            return self.constant(size, element)
        if element == BOOL:
            return self.condition(size)
        if element == INDEX:
            return self.index(size)
        with self._outside_bodies():
            return self.pure(f"arith.index_cast {self.index(size)} : index to {element.mlir}")

    def condition(self, size: Size) -> str:
        """The SSA value, of type ``i1``, that says whether a size is not 0."""
        if isinstance(size, int):
            return self.constant(size, BOOL)
        with self._outside_bodies():
            if name := self._find((BOOL, size)):
                return name
            name = self._blocks[-1].reusable[BOOL, size] = self._condition(size)
            return name

    def _condition(self, size: Expression) -> str:
        atom = size.atom
        if atom is None or atom.op not in sizes.CONDITIONS:
            return self.pure(f"arith.cmpi ne, {self.index(size)}, {self.index(0)} : index", "is")
        if atom.op in ("eq", "slt"):
            left, right = map(self.index, atom.operands)
            return self.pure(f"arith.cmpi {atom.op}, {left}, {right} : index", "is")
        op, operands = (
            ("xor", (*atom.operands, 1)) if atom.op == "not" else (atom.op, atom.operands)
        )
        return functools.reduce(
            lambda a, b: self.pure(f"arith.{op}i {a}, {b} : i1", "is"),
            map(self.condition, operands),
        )

    def _arith(self, op: str, left: str, right: str) -> str:
        return self.pure(f"arith.{op} {left}, {right} : index", "n")

    def _polynomial(self, size: Expression) -> str:
        if size.atom:
            return self._atom(size.atom)
        total = None
        for monomial, factor in sorted(size.terms, key=lambda term: term[1] < 0):
            scale = abs(factor) if total else factor
            names = [self.index(sizes.as_size(atom)) for atom in monomial]
            if scale != 1 or not names:
                names.append(self.index(scale))
            term = functools.reduce(functools.partial(self._arith, "muli"), names)
            total = self._arith("subi" if factor < 0 else "addi", total, term) if total else term
        assert total
        return total

    def _atom(self, atom: Atom) -> str:
        if atom.op in sizes.CONDITIONS:
            condition = self.condition(sizes.as_size(atom))
            return self.pure(f"arith.index_castui {condition} : i1 to index", "n")
        if atom.source:
            return self.read_atom(atom)
        if atom.op == "broadcast":
            result = self.index(atom.operands[-1])
            for size in reversed(atom.operands[:-1]):
                choice = f"{self.condition(sizes.equal(size, 1))}, {result}, {self.index(size)}"
                result = self.pure(f"arith.select {choice} : index", "n")
            return result
        if atom.op == "wrap64":
            return self.index(atom.operands[0])
        if atom.op == "wrap32":
            # Upstream folds away a cast from index to i32 and back, though it drops bits.
            narrow = self.pure(f"arith.trunci {self.scalar(atom.operands[0], I64)} : i64 to i32")
            return self.pure(f"arith.index_cast {narrow} : i32 to index", "n")
        if atom.op == "select":
            condition = self.condition(atom.operands[0])
            left, right = map(self.index, atom.operands[1:])
            return self.pure(f"arith.select {condition}, {left}, {right} : index", "n")
        return self._arith(atom.op, *map(self.index, atom.operands))

    def read_atom(self, atom: Atom) -> str:
        """The SSA value of a size that is read from the IR rather than computed."""
        name, type_text, *element = atom.source
        position = ", ".join(map(self.index, atom.operands))
        if atom.op == "dim":
            dialect = type_text.partition("<")[0]
            return self.pure(f"{dialect}.dim {name}, {position} : {type_text}", "dim")
        if atom.op == "element":
            value = self.pure(f"tensor.extract {name}[{position}] : {type_text}")
            cast = "index_castui" if atom.low == 0 else "index_cast"
            return self.pure(f"arith.{cast} {value} : {element[0]} to index", "n")
        return name

    # Run-time checks

    def require(self, condition: Size | str, kind: str, *message: Size | Shape | str) -> None:
        """Raise an error of this kind unless the condition, a size or an ``i1`` value, holds.

        The message is made of text, sizes and shapes. A condition that is known to be false
        raises ``ModelError`` now.
        """
        if condition == 1:
            return
        if condition == 0:
            raise ModelError("".join(_static_text(part) for part in message))
        value = condition if isinstance(condition, str) else self.condition(condition)
        if self._find(("required", value)):
            return
        self._blocks[-1].reusable["required", value] = value
        arguments: list[str] = []

        def text(part: Size | Shape | str) -> str:
            if isinstance(part, tuple):
                return "[" + ", ".join(map(text, part)) + "]"
            if isinstance(part, Expression):
                arguments.append(self.index(part))
                return "{}"
            return str(part).replace("{", "(").replace("}", ")")

        literal = string_literal("".join(map(text, message)))
        operands = f"({', '.join(arguments)})" if arguments else ""
        self.results(f"scatter.require {value}, {kind} {literal}{operands}", 0)


def _static_text(part: Size | Shape | str) -> str:
    if isinstance(part, tuple):
        return shape_text(part)
    return "?" if isinstance(part, Expression) else str(part)


def dimension(name: str, type_text: str, axis: int) -> Expression:
    """The size of a dimension of an SSA value, about which nothing else is known."""
    return sizes.make_atom("dim", (axis,), (name, type_text), low=0)


#: Stands for a size in a tensor that so far is only a type.
UNKNOWN = sizes.make_atom("unknown")


def _blank_shape(array: ArrayType) -> Shape:
    return tuple(UNKNOWN if size is None else size for size in array.shape)


def with_own_sizes(type_: Tensor, name: str) -> Tensor:
    """The SSA value of this type, whose unknown sizes are read from itself."""
    shape = tuple(
        dimension(name, type_.type, axis) if size == UNKNOWN else size
        for axis, size in enumerate(type_.shape)
    )
    return Tensor(type_.element, shape, name)
