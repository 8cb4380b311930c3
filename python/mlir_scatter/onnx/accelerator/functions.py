"""A region as an MLIR function, in which nothing of the model's names is left."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from dataclasses import dataclass, replace

import onnx
from onnx import numpy_helper

from ..._ir.builder import Builder
from ..._ir.sizes import Size
from ..._ir.types import Tensor
from ..errors import ModelError
from ..importer import GraphImporter, InputType
from ..node import node_label
from ..simplifier.inference import ShapeInference
from .regions import Region

#: Past this many regions that differ only in their sizes, one function serves them all.
_MAX_SPECIALIZED = 3
#: Smaller sizes are often what an op must know, such as the length of an index tuple.
_LEAST_GENERAL_SIZE = 7


@dataclass(frozen=True)
class Function:
    text: str
    inputs: tuple[InputType, ...]
    outputs: tuple[InputType, ...]


@dataclass(frozen=True)
class Form:
    """All that a region's function depends on, which is the same for equal layers."""

    #: A ``GraphProto``, whose first values are the inputs.
    graph: bytes
    inputs: tuple[InputType, ...]
    opset: int


def _type_of(tensor: object, symbols: dict[Size, str]) -> InputType:
    """Sizes that the whole model proves equal get one symbol."""
    assert isinstance(tensor, Tensor)
    dims = (
        size if isinstance(size, int) else symbols.setdefault(size, f"n{len(symbols)}")
        for size in tensor.shape
    )
    return InputType(tensor.element, tuple(dims))


def form_of(region: Region, inference: ShapeInference, *, named: bool = False) -> Form:
    """An op's location is its type, or with ``named`` the name of its node."""
    names = {"": ""} | {name: f"v{number}" for number, name in enumerate(region.inputs)}

    def rename(name: str) -> str:
        return names.setdefault(name, f"v{len(names)}")

    graph = onnx.GraphProto()
    for name, constant in region.constants.items():
        graph.initializer.append(numpy_helper.from_array(constant, rename(name)))
    for node in region.nodes:
        graph.node.add(
            op_type=node.op_type,
            name=node_label(node) if named else node.op_type,
            input=map(rename, node.input),
            output=map(rename, node.output),
            attribute=node.attribute,
        )
    graph.output.extend(onnx.ValueInfoProto(name=names[name]) for name in region.outputs)
    symbols: dict[Size, str] = {}
    inputs = tuple(_type_of(inference.tensor(name), symbols) for name in region.inputs)
    return Form(graph.SerializeToString(), inputs, inference.opset)


def import_form(form: Form) -> Function:
    importer = GraphImporter(Builder(), form.opset)
    given = {f"v{i}": importer.add_input(str(i), type_) for i, type_ in enumerate(form.inputs)}
    values = importer.convert_graph(onnx.GraphProto.FromString(form.graph), given)
    results = [value for value in values if isinstance(value, Tensor)]
    outputs = tuple(_type_of(result, {}) for result in results)
    return Function(importer.builder.finish(*results), form.inputs, outputs)


def _without_sizes(form: Form) -> Form:
    symbols: dict[int, str] = {}

    def loosen(size: int | str | None) -> int | str | None:
        is_large = isinstance(size, int) and size >= _LEAST_GENERAL_SIZE
        return symbols.setdefault(int(size or 0), f"s{len(symbols)}") if is_large else size

    inputs = (replace(x, dims=tuple(map(loosen, x.dims or ()))) for x in form.inputs)
    return replace(form, inputs=tuple(inputs))


def share_functions(functions: dict[Form, Function]) -> dict[Form, Function]:
    """Static sizes give faster code, but a model may have hundreds of them."""
    families = defaultdict(list)
    for form in functions:
        families[_without_sizes(form)].append(form)
    shared = dict(functions)
    for general, members in families.items():
        if len(members) > _MAX_SPECIALIZED:
            with contextlib.suppress(ModelError):
                shared.update(dict.fromkeys(members, import_form(general)))
    return shared
