"""The symbolic shape of every value in a model, also behind ops that are not imported."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

import onnx
from onnx import helper, numpy_helper, shape_inference

from ..emit import layout
from ..emit.builder import Builder, dimension
from ..emit.sizes import Size
from ..emit.types import Element, Tensor, known_tensor
from ..errors import ModelError
from ..graphs import DEFAULT_DOMAINS, names_read
from ..importer import GraphImporter, declared_type, find_schema, is_supported
from ..node import element_from_onnx, tensor_from_onnx

#: Starts the SSA names of this walk, so that no size of it is mistaken for one of a probe.
OUTER = "%model."
_INFERENCE_ERRORS = (
    ValueError,
    RuntimeError,
    IndexError,
    shape_inference.InferenceError,
    onnx.checker.ValidationError,
)


class _SilentBuilder(Builder):
    def fresh(self, stem: str) -> str:
        return OUTER + super().fresh(stem)[1:]

    def statement(self, text: str) -> None:
        """Only the shapes are wanted."""


class ShapeInference(GraphImporter):
    """Imports what it can and drops the text. A value of unknown rank is not in ``scope``."""

    def __init__(self, opset: int, overridable: bool) -> None:
        super().__init__(_SilentBuilder(weights_as_arguments=True), opset)
        self._overridable = overridable
        self._declared: dict[str, onnx.TypeProto] = {}
        #: The values that are computed from constants and shapes alone.
        self.from_shapes: set[str] = set()

    @contextlib.contextmanager
    def entering(self, graph: onnx.GraphProto) -> Iterator[None]:
        outer, is_main = self.scope, len(self.scope.maps) == 1
        self.scope = outer.new_child()
        self._declared.update({i.name: i.type for i in [*graph.value_info, *graph.output]})
        inputs = {info.name for info in graph.input}
        for initializer in graph.initializer:
            if not (self._overridable and initializer.name in inputs):
                with contextlib.suppress(ModelError):
                    self.scope[initializer.name] = tensor_from_onnx(initializer)
                    self.from_shapes.add(initializer.name)
        for info in graph.input:
            if info.name in self.scope.maps[0]:
                continue
            self.from_shapes.discard(info.name)
            if not is_main:  # The sizes of a loop's state may change from step to step.
                self._adopt(info.name, info.type, None)
                continue
            with contextlib.suppress(ModelError):
                self.scope[info.name] = self.add_input(info.name, declared_type(info))
        try:
            yield
        finally:
            self.scope = outer

    def tensor(self, name: str) -> Tensor | None:
        value = self.scope.get(name)
        return value if isinstance(value, Tensor) else None

    def as_size(self, tensor: Tensor) -> Tensor:
        """A tensor of one integer, as the size that the shapes of this walk would hold for it."""
        return known_tensor(layout.elements(self.builder, tensor), tensor.element)

    def _add_opaque(self, name: str, element: Element, dims: list[Size | None]) -> None:
        value = self.builder.fresh(name)
        shape = tuple(dimension(value, "", axis) if d is None else d for axis, d in enumerate(dims))
        self.scope[name] = Tensor(element, shape, value)

    def visit(self, node: onnx.NodeProto) -> None:
        self.from_shapes.difference_update(node.output)
        try:
            if not is_supported(node):
                raise ModelError("no converter")
            self.convert_node(node)
        except ModelError:
            self._infer_with_onnx(node)
            return
        all_static = self.from_shapes.issuperset(names_read(node))
        for name in node.output:
            if all_static or ((tensor := self.tensor(name)) and tensor.known is not None):
                self.from_shapes.add(name)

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
            else:
                types[name] = self._element_type_only(name)
        inferred = {}
        if node.domain in DEFAULT_DOMAINS:
            with contextlib.suppress(*_INFERENCE_ERRORS):
                schema = find_schema(node.op_type, self.opset)
                imports = [helper.make_opsetid("", self.opset)]
                inferred = shape_inference.infer_node_outputs(
                    schema, node, types, data, opset_imports=imports
                )
        if node.op_type == "STFT" and inferred and (signal := self.tensor(node.input[0])):
            # ONNX infers either every size of it, or not even the rank.
            self._add_opaque(node.output[0], signal.element, [*signal.shape[:1], None, None, 2])
        sizes = {symbol: size for size, symbol in symbols.items()}
        for name in filter(None, node.output):
            if name in inferred:
                self._adopt(name, inferred[name], sizes)
            if name not in self.scope.maps[0] and name in self._declared:
                self._adopt(name, self._declared[name], None)
            if name in inferred:
                self._declared.setdefault(name, inferred[name])

    def _element_type_only(self, name: str) -> onnx.TypeProto:
        code = self._declared[name].tensor_type.elem_type if name in self._declared else 0
        return helper.make_tensor_type_proto(code, None) if code else onnx.TypeProto()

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
