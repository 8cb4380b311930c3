"""One ONNX node as a converter sees it: checked against its schema, with typed attributes."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, TypeAlias

import onnx
from onnx import TensorProto, helper, numpy_helper

from .._ir import layout, sizes
from .._ir.builder import Builder
from .._ir.sizes import Size
from .._ir.types import TRACKED_ELEMENTS, Element, Tensor, element_of, known_tensor, shape_text
from .errors import ModelError, ModelTypeError, NotStaticError


class TensorList:
    """An ONNX sequence whose length is known at import.

    One that was made by appending shares the list of its parent, so that a chain is not quadratic.
    """

    def __init__(self, items: list[Tensor]) -> None:
        self._items, self.length = items, len(items)

    @property
    def items(self) -> list[Tensor]:
        return self._items[: self.length]

    def at(self, position: int) -> Tensor:
        return self._items[position % self.length]

    def with_item(self, position: int, item: Tensor) -> TensorList:
        items = self._items if position == self.length == len(self._items) else self.items
        items.insert(position, item)
        return TensorList(items)


@dataclass(eq=False)
class LoopFacts:
    """What converting a loop has shown, so that no later conversion has to find it again."""

    #: Held so that its ``id`` stays its own.
    body: onnx.GraphProto
    #: Each carried value and axis whose size changes from step to step.
    varying: set[tuple[int, int]] = field(default_factory=set)
    must_unroll: bool = False


@dataclass
class LoopNotes:
    """The facts of each loop of one import, by the ``id`` of its body, and the work so far."""

    facts: dict[int, LoopFacts] = field(default_factory=dict)
    converted: int = 0
    #: The nodes converted for loops that had to be written out.
    unrolled: int = 0

    def about(self, body: onnx.GraphProto) -> LoopFacts:
        return self.facts.setdefault(id(body), LoopFacts(body))


Value: TypeAlias = Tensor | TensorList


class GraphConverter(Protocol):
    """Converts a subgraph in the current scope, by default at the model's opset."""

    def __call__(
        self, graph: onnx.GraphProto, inputs: Sequence[Value], opset: int = 0
    ) -> list[Value]: ...


def node_label(proto: onnx.NodeProto) -> str:
    """The node's name or, for one without, its op and first output."""
    return str(proto.name or f"{proto.op_type}:{proto.output[0] if proto.output else ''}")


def element_from_onnx(code: int) -> Element:
    try:
        return element_of(helper.tensor_dtype_to_np_dtype(code))
    except KeyError:
        raise ModelError(f"{code} is not an ONNX element type") from None


def tensor_from_onnx(proto: TensorProto) -> Tensor:
    element = element_from_onnx(proto.data_type)
    if proto.data_location == TensorProto.EXTERNAL:
        raise ModelError(
            f"the data of tensor '{proto.name}' is in another file: pass the model's path, "
            "or load its external data first"
        )
    try:
        if any(size < 0 for size in proto.dims):
            raise ValueError("a size is negative")
        return known_tensor(numpy_helper.to_array(proto), element)
    except (ValueError, TypeError) as error:
        raise ModelError(
            f"the data of tensor '{proto.name}' does not fit its shape {list(proto.dims)}: {error}"
        ) from None


class Node:
    """The inputs and attributes of a node. Attributes that it omits have their opset's default."""

    def __init__(
        self,
        proto: onnx.NodeProto,
        schema: onnx.defs.OpSchema,
        values: Sequence[Value | None],
        builder: Builder,
        convert_graph: GraphConverter,
        loops: LoopNotes | None = None,
    ) -> None:
        self.proto = proto
        self.schema = schema
        self.op = str(proto.op_type)
        #: The opset that introduced this form of the op.
        self.version = int(schema.since_version)
        self.values = values
        self.builder = builder
        self.convert_graph = convert_graph
        self.loops = loops or LoopNotes()
        self._attributes = _checked_attributes(proto, schema)
        _check_inputs(proto, schema, values)

    # Inputs

    def optional(self, position: int) -> Tensor | None:
        value = self.values[position] if position < len(self.values) else None
        if isinstance(value, TensorList):
            raise ModelTypeError(f"input {position} must be a tensor, but is a sequence")
        return value

    def __getitem__(self, position: int) -> Tensor:
        tensor = self.optional(position)
        if tensor is None:
            raise ModelError(f"input {position} is missing")
        return tensor

    @property
    def tensors(self) -> list[Tensor]:
        return [self[position] for position in range(len(self.values))]

    def ranked(self, position: int, least: int) -> Tensor:
        tensor = self[position]
        if tensor.rank < least:
            raise ModelError(
                f"expected input {position} to have rank {least} or more, "
                f"but got shape {shape_text(tensor.shape)}"
            )
        return tensor

    def wants(self, output: int) -> bool:
        return output < len(self.proto.output) and bool(self.proto.output[output])

    def sizes(self, position: int, attribute: str = "") -> list[Size] | None:
        """A short list of integers: an attribute in old opsets, and later an input."""
        if attribute in self._attributes:
            given = self._attributes[attribute]
            return list(given) if isinstance(given, list) else [given]
        tensor = self.optional(position)
        if tensor is None:
            return None
        name = self.proto.input[position]
        if tensor.element.kind not in "iu":
            raise ModelTypeError(f"expected integers in '{name}', but got {tensor.element.dtype}")
        if not isinstance(tensor.count, int):
            raise NotStaticError(f"the length of '{name}' is not known before the run")
        if tensor.rank > 1 or (tensor.known is None and tensor.count > TRACKED_ELEMENTS):
            raise ModelError(
                f"expected a short list in '{name}', but got {shape_text(tensor.shape)}"
            )
        return [self._unnarrowed(size) for size in layout.elements(self.builder, tensor).flat]

    def _unnarrowed(self, size: Size) -> Size:
        """Exporters pass shapes through int32. A check that each size fits keeps them known."""
        wide = sizes.unwrap(size, 32)
        if wide == size or not sizes.is_dimension(wide):
            return size
        self.builder.require(sizes.less(wide, 2**31), "shape", "int32 cannot hold the size ", wide)
        return wide

    def size(self, position: int, attribute: str = "") -> Size:
        values = self.sizes(position, attribute) or []
        if len(values) != 1:
            raise ModelError(f"expected one number in input {position}, but got {len(values)}")
        return values[0]

    def constants(self, position: int, attribute: str = "") -> list[int] | None:
        """Like ``sizes``, for numbers that decide the form of the code."""
        values = self.sizes(position, attribute)
        if values is None:
            return None
        fixed = layout.static(values)
        if fixed is None:
            raise self.not_static(position)
        return list(fixed)

    def not_static(self, position: int) -> NotStaticError:
        name = self.proto.input[position]
        return NotStaticError(f"the value of '{name}' is not known before the run", name)

    # Attributes

    def has(self, name: str) -> bool:
        return name in self._attributes

    def attribute(self, name: str, default: Any = None) -> Any:
        value = self._attributes.get(name, default)
        if value is None:
            raise ModelError(f"attribute '{name}' is missing")
        return value

    def integer(self, name: str, default: int | None = None) -> int:
        return int(self.attribute(name, default))

    def integers(self, name: str, default: Sequence[int] | None = None) -> list[int]:
        return list(self.attribute(name, default))

    def real(self, name: str, default: float | None = None) -> float:
        return float(self.attribute(name, default))

    def choice(self, name: str, *choices: str) -> str:
        """A string attribute, which is the first choice where the opset lacks it."""
        value = str(self.attribute(name, choices[0].encode()).decode(errors="replace"))
        if value not in choices:
            raise ModelError(
                f"expected {name} to be one of {', '.join(choices)}, but got '{value}'"
            )
        return value

    def axis(self, rank: int, default: int | None = None) -> int:
        return normalize_axes([self.integer("axis", default)], rank)[0]


def normalize_axes(axes: Sequence[int], rank: int) -> list[int]:
    for axis in axes:
        if not -rank <= axis < rank:
            raise ModelError(f"axis {axis} is out of range for rank {rank}")
    result = [axis % rank for axis in axes]
    if len(set(result)) < len(result):
        raise ModelError(f"the axes {list(axes)} name one axis twice")
    return result


class _Formal(NamedTuple):
    name: str
    types: set[str]
    #: Inputs with the same one have the same type.
    variable: str | None


@functools.cache
def _formals(schema: onnx.defs.OpSchema) -> list[_Formal]:
    """Each read of a schema's member makes a copy of it."""
    return [
        _Formal(x.name, x.types, x.type_str if x.is_homogeneous else None) for x in schema.inputs
    ]


@functools.cache
def _onnx_type(element: Element) -> str:
    name = TensorProto.DataType.Name(helper.np_dtype_to_tensor_dtype(element.dtype))
    return f"tensor({name.lower()})"


def _checked_attributes(proto: onnx.NodeProto, schema: onnx.defs.OpSchema) -> dict[str, Any]:
    declared = schema.attributes
    given = [a.default_value for a in declared.values() if a.default_value.type]
    for attribute in proto.attribute:
        if attribute.name not in declared:
            raise ModelError(f"the op has no attribute '{attribute.name}' in the model's opset")
        expected: Any = declared[attribute.name].type
        if attribute.type != int(expected) or attribute.ref_attr_name:
            raise ModelError(f"attribute '{attribute.name}' must be of type {expected.name}")
        given.append(attribute)
    return {attribute.name: helper.get_attribute_value(attribute) for attribute in given}


def _check_inputs(
    proto: onnx.NodeProto, schema: onnx.defs.OpSchema, values: Sequence[Value | None]
) -> None:
    for what, count, least, most in (
        ("inputs", len(values), schema.min_input, schema.max_input),
        ("outputs", len(proto.output), schema.min_output, schema.max_output),
    ):
        if not least <= count <= most:
            bound = f"at least {least}" if count < least else f"at most {most}"
            raise ModelError(f"expected {bound} {what}, but got {count}")
    formals = _formals(schema)
    bound_types: dict[str | None, Element] = {}
    for position, value in enumerate(values):
        formal = formals[min(position, len(formals) - 1)]
        if not isinstance(value, Tensor):
            continue
        dtype = value.element.dtype
        if _onnx_type(value.element) not in formal.types:
            raise ModelTypeError(f"input '{formal.name}' cannot be a tensor of {dtype}")
        first = bound_types.setdefault(formal.variable, value.element)
        if formal.variable and first != value.element:
            raise ModelTypeError(
                f"expected input '{formal.name}' of {first.dtype}, but got {dtype}"
            )
