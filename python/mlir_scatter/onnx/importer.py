"""Turns an ONNX graph into one MLIR function."""

from __future__ import annotations

import re
from collections import ChainMap
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import onnx

from .._ir import layout, sizes
from .._ir.builder import UNKNOWN, Builder, dimension
from .._ir.types import Array, Buffer, Element, Tensor, check_rank, known_tensor
from .converters import CONVERTERS
from .errors import ModelError, ModelTypeError, NotStaticError, UnsupportedError
from .graphs import DEFAULT_DOMAINS, SCATTER_OPS, all_nodes, default_opset, ordered_nodes
from .node import LoopNotes, Node, Value, element_from_onnx, node_label, tensor_from_onnx
from .opsets import find_schema as find_schema

_NODES_LISTED = 3


@dataclass(frozen=True)
class InputType:
    """A graph input as the model declares it. A dimension is a size, a symbol or None."""

    element: Element
    dims: tuple[int | str | None, ...] | None

    def __str__(self) -> str:
        dims = ["..."] if self.dims is None else ["?" if d is None else str(d) for d in self.dims]
        return f"{self.element.dtype}[{', '.join(dims)}]"


@dataclass(frozen=True)
class Specialization:
    """What is fixed about the inputs, beyond what the model declares."""

    shapes: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    values: Mapping[str, Array] = field(default_factory=dict)
    #: Inputs that are given although an initializer holds a default for them.
    overridden: frozenset[str] = frozenset()
    #: For each output that is written into an input's array, that input.
    in_place: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class ImportedModel:
    """A function that takes ``inputs`` and then ``weights``, and returns ``outputs``."""

    text: str
    inputs: list[str]
    weights: list[Array]
    outputs: list[str]


def declared_type(info: onnx.ValueInfoProto) -> InputType:
    if not info.type.HasField("tensor_type"):
        kind = (info.type.WhichOneof("value") or "no_type").replace("_", " ")
        raise UnsupportedError(f"input '{info.name}' has {kind}, but only tensors are supported")
    tensor = info.type.tensor_type
    try:
        element = element_from_onnx(tensor.elem_type)
    except ModelError as error:
        raise type(error)(f"input '{info.name}': {error}") from None
    if not tensor.HasField("shape"):
        return InputType(element, None)
    return InputType(element, tuple(_declared_dimension(dim) for dim in tensor.shape.dim))


def _declared_dimension(dim: onnx.TensorShapeProto.Dimension) -> int | str | None:
    if dim.HasField("dim_value") and dim.dim_value >= 0:
        return int(dim.dim_value)
    # Some converters write "?", "-1" or "None" for sizes that have nothing to do with each other.
    symbol = str(dim.dim_param)
    return symbol if re.search(r"[^\W\d]", symbol) and symbol != "None" else None


def is_supported(node: onnx.NodeProto) -> bool:
    return node.domain in DEFAULT_DOMAINS and node.op_type in CONVERTERS


def check_supported(graph: onnx.GraphProto) -> None:
    """Raise one error that lists every op without a converter."""
    missing: dict[str, list[str]] = {}
    for node in all_nodes(graph):
        if not is_supported(node):
            domain = "" if node.domain in DEFAULT_DOMAINS else f"{node.domain}."
            missing.setdefault(f"{domain}{node.op_type}", []).append(f"'{node_label(node)}'")
    lines = []
    for op, labels in sorted(missing.items()):
        more = f" and {len(labels) - _NODES_LISTED} more" if len(labels) > _NODES_LISTED else ""
        lines.append(f"\n  {op}: {', '.join(labels[:_NODES_LISTED])}{more}")
    if lines:
        raise UnsupportedError("the model has ops that are not supported:" + "".join(lines))


class GraphImporter:
    """Converts nodes in order, and remembers the value of each name."""

    def __init__(self, builder: Builder, opset: int) -> None:
        self.builder = builder
        self.opset = opset
        self.scope: ChainMap[str, Value] = ChainMap()
        #: The buffer argument of each input that is written.
        self.buffers: dict[str, Buffer] = {}
        #: The results of the scatters that take a copy of their updates.
        self.isolated: set[str] = set()
        self._symbols: dict[str, sizes.Size] = {}
        self._loops = LoopNotes()

    def add_input(self, name: str, declared: InputType, *, written: bool = False) -> Tensor:
        """Make an argument. Dimensions with one symbol get one size, and a check of that."""
        if declared.dims is None:
            raise NotStaticError(f"the model does not declare the rank of input '{name}'")
        check_rank(len(declared.dims))
        blank = Tensor(
            declared.element, tuple(d if isinstance(d, int) else UNKNOWN for d in declared.dims)
        )
        if written:
            buffer = Buffer(blank.element, blank.shape)
            self.buffers[name] = replace(buffer, name=self.builder.argument(name, buffer.type))
            value = self.builder.writable_tensor(self.buffers[name])
        else:
            value = self.builder.argument(name, blank.public_type)
        own = tuple(
            d if isinstance(d, int) else dimension(value, blank.public_type, axis)
            for axis, d in enumerate(declared.dims)
        )
        shared = tuple(
            self._symbols.setdefault(d, size) if isinstance(d, str) else size
            for d, size in zip(declared.dims, own, strict=True)
        )
        tensor = self.builder.from_public(value, declared.element, own)
        return layout.expect_shape(self.builder, tensor, shared, f"input '{name}'")

    def lookup(self, name: str) -> Value:
        if name not in self.scope:
            raise ModelError(f"nothing defines the value '{name}'")
        return self.scope[name]

    def convert_graph(self, graph: onnx.GraphProto, given: Mapping[str, Value]) -> list[Value]:
        outer = self.scope, self.builder.location, self.builder.stem
        self.scope = self.scope.new_child(dict(given))
        try:
            if graph.sparse_initializer:
                raise UnsupportedError("sparse initializers are not supported")
            for initializer in graph.initializer:
                if initializer.name not in given:
                    self.scope[initializer.name] = tensor_from_onnx(initializer)
            for node in ordered_nodes(graph):
                self.convert_node(node)
            return [self.lookup(output.name) for output in graph.output]
        finally:
            self.scope, self.builder.location, self.builder.stem = outer

    def _convert_subgraph(
        self, graph: onnx.GraphProto, inputs: Sequence[Value], opset: int = 0
    ) -> list[Value]:
        if len(graph.input) != len(inputs):
            raise ModelError(f"expected {len(inputs)} inputs in a subgraph, not {len(graph.input)}")
        given = {info.name: value for info, value in zip(graph.input, inputs, strict=True)}
        outer, self.opset = self.opset, opset or self.opset
        try:
            return self.convert_graph(graph, given)
        finally:
            self.opset = outer

    def convert_node(self, proto: onnx.NodeProto) -> None:
        self.builder.location = node_label(proto)
        self.builder.stem = re.sub(r"_output_0$", "", proto.output[0]) if proto.output else "t"
        try:
            inputs = [self.lookup(name) if name else None for name in proto.input]
            schema = find_schema(proto.op_type, self.opset)
            node = Node(proto, schema, inputs, self.builder, self._convert_subgraph, self._loops)
            self._loops.converted += 1
            if proto.op_type in SCATTER_OPS and proto.output[0] in self.isolated:
                updates = 1 if proto.op_type == "TensorScatter" else 2
                inputs[updates] = _copy(self.builder, node[updates])
            converted = CONVERTERS[proto.op_type](node)
            results = converted if isinstance(converted, Sequence) else [converted]
            for position, name in enumerate(proto.output):
                if name and position >= len(results):
                    raise ModelError(f"the op does not yield an output {position}")
                if name:
                    value = results[position]
                    if isinstance(value, Tensor):
                        check_rank(value.rank)
                        value = layout.with_short_sizes(self.builder, value)
                    self.scope[name] = value
        except ModelError as error:
            error.args = (f"node '{node_label(proto)}' ({proto.op_type}): {error}",)
            raise


def _copy(builder: Builder, tensor: Tensor) -> Tensor:
    """The tensor in memory of its own."""
    text = f"bufferization.alloc_tensor() copy({builder.use(tensor)}) :"
    return builder.tensor(text, tensor.element, tensor.shape, shared=False)


def _scatter_chains(graph: onnx.GraphProto, outputs: Collection[str]) -> dict[str, list[str]]:
    """For each output, the values back to the one from which scatters alone lead to it."""
    passed_on = {
        node.output[0]: node.input[0]
        for node in (ordered_nodes(graph) if outputs else ())
        if node.op_type in (*SCATTER_OPS, "Identity") and node.input and node.output
    }
    chains = {name: [name] for name in outputs}
    for chain in chains.values():
        while chain[-1] and chain[-1] in passed_on:
            chain.append(passed_on[chain[-1]])
    return chains


def _store_outputs(
    importer: GraphImporter,
    outputs: dict[str, Tensor],
    inputs: Mapping[str, Value],
    in_place: Mapping[str, str],
    chains: Mapping[str, list[str]],
) -> list[tuple[str, Tensor]]:
    """Write outputs into the buffers of inputs, and return the other outputs."""
    builder = importer.builder
    # Bufferization does not see that a store changes the tensors that live in that buffer.
    for name, tensor in outputs.items():
        if name not in chains or chains[name][-1] != in_place[name]:
            outputs[name] = _copy(builder, tensor)
    for name, source in in_place.items():
        result, before = outputs.pop(name), inputs[source]
        if source not in importer.buffers or not isinstance(before, Tensor):
            raise UnsupportedError(f"input '{source}' decides a shape, so it cannot be written")
        if result.element != before.element:
            raise ModelTypeError(f"output '{name}' does not have the type of input '{source}'")
        result = layout.expect_shape(builder, result, before.shape, f"output '{name}'")
        builder.store(layout.refine(builder, result, before.shape), importer.buffers[source])
    return list(outputs.items())


def import_graph(
    model: onnx.ModelProto,
    specialization: Specialization | None = None,
    *,
    weights_as_arguments: bool = False,
) -> ImportedModel:
    fixed = specialization or Specialization()
    graph = model.graph
    check_supported(graph)
    builder = Builder(weights_as_arguments=weights_as_arguments, label="onnx.name")
    importer = GraphImporter(builder, default_opset(model))
    defaults = {initializer.name for initializer in graph.initializer} - fixed.overridden
    given: dict[str, Value] = {name: known_tensor(array) for name, array in fixed.values.items()}
    inputs, written = [], set(fixed.in_place.values())
    for info in graph.input:
        if info.name not in defaults and info.name not in given:
            declared = declared_type(info)
            own = InputType(declared.element, fixed.shapes.get(info.name, declared.dims))
            given[info.name] = importer.add_input(info.name, own, written=info.name in written)
            inputs.append(info.name)
    outputs = []
    chains = _scatter_chains(graph, fixed.in_place)
    if len(chains) > 1:
        # A scatter that overwrites everything folds to its updates, which may lie in the buffer
        # of another output.
        importer.isolated.update(name for chain in chains.values() for name in chain)
    for info, value in zip(graph.output, importer.convert_graph(graph, given), strict=True):
        if not isinstance(value, Tensor):
            raise UnsupportedError(f"output '{info.name}' is a sequence, which is not supported")
        outputs.append((info.name, value))
    if fixed.in_place:
        outputs = _store_outputs(importer, dict(outputs), given, fixed.in_place, chains)
    text = builder.finish(*(tensor for _, tensor in outputs), names=[name for name, _ in outputs])
    return ImportedModel(text, inputs, builder.weights, [name for name, _ in outputs])
