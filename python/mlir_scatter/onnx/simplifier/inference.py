"""The symbolic shape of every value in a model, also behind ops that are not imported."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import replace

import onnx
from onnx import helper, numpy_helper, shape_inference

from ... import _isolation
from ..._ir import layout
from ..._ir.builder import Builder, dimension
from ..._ir.sizes import Size
from ..._ir.types import F32, I64, TRACKED_ELEMENTS, Element, Tensor, known_tensor
from ..errors import ModelError, UnsupportedError
from ..graphs import DEFAULT_DOMAINS, all_nodes, names_read, subgraphs
from ..importer import GraphImporter, InputType, declared_type, is_supported
from ..node import element_from_onnx, tensor_from_onnx
from ..opsets import find_schema

#: Starts the SSA names of this walk, so that no size of it is mistaken for one of a probe.
OUTER = "%model."
_INFERENCE_ERRORS = (
    ValueError,
    RuntimeError,
    LookupError,
    shape_inference.InferenceError,
    onnx.checker.ValidationError,
)


def _infer_node(
    node: onnx.NodeProto,
    opset: int,
    types: dict[str, onnx.TypeProto],
    data: dict[str, onnx.TensorProto],
) -> dict[str, onnx.TypeProto]:
    try:
        schema, imports = find_schema(node.op_type, opset), [helper.make_opsetid("", opset)]
        return shape_inference.infer_node_outputs(schema, node, types, data, opset_imports=imports)
    except _INFERENCE_ERRORS:
        return {}


def has_rank(info: onnx.ValueInfoProto) -> bool:
    return bool(info.type.tensor_type.HasField("shape"))


def _unnamed(declared: InputType) -> InputType:
    """Runtimes let two axes with one name differ, so the name proves nothing."""
    if declared.dims is None:
        return declared
    return replace(declared, dims=tuple(d if isinstance(d, int) else None for d in declared.dims))


class _SilentBuilder(Builder):
    prefix = OUTER

    def statement(self, text: str) -> None:
        """Only the shapes are wanted."""


class ShapeInference(GraphImporter):
    """Imports what it can and drops the text. A value of unknown rank is not in ``scope``."""

    def __init__(self, opset: int, overridable: bool, *, guesses: bool = True) -> None:
        """With ``guesses``, a value whose users tell only its rank is taken to hold floats."""
        super().__init__(_SilentBuilder(weights_as_arguments=True), opset)
        self._overridable = overridable
        self._guesses = guesses
        self._declared: dict[str, onnx.TypeProto] = {}
        #: The values that are computed from constants and sizes alone.
        self.from_shapes: set[str] = set()
        #: Those that a runtime computes once, when it loads the model.
        self.constants: set[str] = set()
        #: The results of the nodes that the importer took.
        self.converted: set[str] = set()

    def declare(self, infos: Iterable[onnx.ValueInfoProto]) -> None:
        self._declared.update({info.name: info.type for info in infos})

    @contextlib.contextmanager
    def entering(self, graph: onnx.GraphProto) -> Iterator[None]:
        outer, is_main = self.scope, len(self.scope.maps) == 1
        self.scope = outer.new_child()
        self.declare(x for x in [*graph.value_info, *graph.output] if has_rank(x))
        inputs = {info.name for info in graph.input}
        for initializer in graph.initializer:
            if not (self._overridable and initializer.name in inputs):
                with contextlib.suppress(ModelError):
                    self._add_initializer(initializer)
        for info in graph.input:
            if info.name in self.scope.maps[0]:
                continue
            if not is_main:  # The sizes of a loop's state may change from step to step.
                self._adopt(info.name, info.type, None)
                continue
            with contextlib.suppress(ModelError):
                self.scope[info.name] = self.add_input(info.name, _unnamed(declared_type(info)))
        try:
            yield
        finally:
            self.scope = outer

    def _add_initializer(self, initializer: onnx.TensorProto) -> None:
        if initializer.data_location == initializer.EXTERNAL:
            element = element_from_onnx(initializer.data_type)
            self._add_opaque(initializer.name, element, list(initializer.dims))
        else:
            self.scope[initializer.name] = tensor_from_onnx(initializer)
        self.constants.add(initializer.name)

    def tensor(self, name: str) -> Tensor | None:
        value = self.scope.get(name)
        return value if isinstance(value, Tensor) else None

    def as_sizes(self, name: str) -> Tensor | None:
        """The value without its SSA name, if each of its elements is a constant or a size."""
        if (tensor := self.tensor(name)) is None:
            return None
        values = tensor.known if tensor.known is not None else layout.tracked(self.builder, tensor)
        return None if values is None else known_tensor(values, tensor.element)

    def _add_opaque(self, name: str, element: Element, dims: list[Size | None]) -> None:
        value = self.builder.fresh(name)
        shape = tuple(dimension(value, "", axis) if d is None else d for axis, d in enumerate(dims))
        self.scope[name] = Tensor(element, shape, value)

    def visit(self, node: onnx.NodeProto) -> None:
        for facts in (self.from_shapes, self.constants, self.converted):
            facts.difference_update(node.output)
        is_standard = node.domain in DEFAULT_DOMAINS
        if is_standard and node.input and self._guesses:
            self._recover_ranks(node)
        if is_standard and all(name in self.scope for name in node.input if name):
            try:
                self._convert(node)
            except UnsupportedError:
                self._infer_with_onnx(node)
            except ModelError:
                pass  # The node is broken, and so is what follows from it.
        for name in node.output:
            if name not in self.scope.maps[0] and name in self._declared:
                self._adopt(name, self._declared[name], None)

    def _convert(self, node: onnx.NodeProto) -> None:
        inner = (each for graph in subgraphs(node) for each in all_nodes(graph))
        if not (is_supported(node) and all(map(is_supported, inner))):
            raise UnsupportedError(node.op_type)
        self.convert_node(node)
        self.converted.update(node.output)
        is_folded = self.constants.issuperset(names_read(node))
        for name in node.output:
            if is_folded or ((x := self.tensor(name)) and x.constant is not None):
                self.constants.add(name)
        if all(name in self.from_shapes or self.as_sizes(name) for name in names_read(node)):
            self.from_shapes.update(node.output)

    def assume_rank(self, name: str, rank: int, element: Element = F32) -> None:
        """Give a value the rank that its user implies. No size rests on the guessed type."""
        if name not in self.scope and rank >= 0:
            self._add_opaque(name, element, [None] * rank)

    def complete_operands(self, scatter: onnx.NodeProto) -> None:
        """The data, the updates and the result have one type, and the rank of one tells all."""
        data, indices, updates = scatter.input
        if (result := scatter.output[0]) in self._declared and data not in self.scope:
            self._adopt(data, self._declared[result], None)
        known, positions = self.tensor(data) or self.tensor(updates), self.tensor(indices)
        if not (known and positions and positions.rank):
            return
        excess = positions.rank - 1 - positions.shape[-1] if scatter.op_type == "ScatterND" else 0
        if isinstance(excess, int):
            rank = known.rank if data in self.scope else known.rank - excess
            self.assume_rank(data, rank, known.element)
            self.assume_rank(updates, rank + excess, known.element)

    def _recover_ranks(self, node: onnx.NodeProto) -> None:
        """Behind a custom op, only the users of a value tell its rank."""
        operands = [self.tensor(name) for name in node.input]
        if node.op_type == "Transpose" and node.attribute:
            self.assume_rank(node.input[0], len(node.attribute[0].ints))
        elif node.op_type == "Shape" and not operands[0] and node.output:
            self.assume_rank(node.output[0], 1, I64)
        elif node.op_type == "Reshape" and not operands[0] and operands[-1] and node.output:
            length = operands[-1].count
            if isinstance(length, int) and length <= TRACKED_ELEMENTS:
                self.assume_rank(node.output[0], length)

    def _infer_with_onnx(self, node: onnx.NodeProto) -> None:
        symbols: dict[Size, str] = {}
        types, data = {}, {}
        for name in names_read(node):
            if tensor := self.tensor(name):
                code = helper.np_dtype_to_tensor_dtype(tensor.element.dtype)
                dims = [
                    size if isinstance(size, int) else symbols.setdefault(size, f"#{len(symbols)}")
                    for size in tensor.shape
                ]
                types[name] = helper.make_tensor_type_proto(code, dims)
                if tensor.tracked is not None and tensor.constant is not None:
                    data[name] = numpy_helper.from_array(tensor.constant, name)
        try:
            inferred = _isolation.call(_infer_node, node, self.opset, types, data)
        except _isolation.CrashError:
            return
        if not inferred:
            return
        if node.op_type == "STFT" and (signal := self.tensor(node.input[0])):
            # ONNX infers either every size of it, or not even the rank.
            self._add_opaque(node.output[0], signal.element, [*signal.shape[:1], None, None, 2])
        # For a node with subgraphs, ONNX believes the sizes that they declare.
        sizes = None if any(subgraphs(node)) else {x: size for size, x in symbols.items()}
        for name in node.output:
            if name in inferred:
                self._adopt(name, inferred[name], sizes)

    def _adopt(self, name: str, type_: onnx.TypeProto, symbols: dict[str, Size] | None) -> None:
        """Without ``symbols`` only the rank is taken: the sizes that files note go stale."""
        if not type_.tensor_type.HasField("shape"):
            return
        dims: list[Size | None] = [
            None
            if symbols is None
            else (symbols.get(d.dim_param, d.dim_value if d.dim_value > 0 else None))
            for d in type_.tensor_type.shape.dim
        ]
        with contextlib.suppress(ModelError):
            self._add_opaque(name, element_from_onnx(type_.tensor_type.elem_type), dims)
