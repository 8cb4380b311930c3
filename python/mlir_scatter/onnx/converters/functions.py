"""Ops that ONNX defines as functions of simpler ops. Their definitions are imported."""

from __future__ import annotations

from typing import Any, cast

import onnx
from onnx import helper

from ..._ir import layout
from ..._ir.types import Tensor
from ..errors import ModelError
from ..graphs import DEFAULT_DOMAINS, all_nodes
from ..node import Node, Value, node_label
from .table import converts


def _type_of(tensor: Tensor | None) -> onnx.TypeProto:
    if tensor is None:
        return onnx.TypeProto()
    code = helper.np_dtype_to_tensor_dtype(tensor.element.dtype)
    return helper.make_tensor_type_proto(code, layout.static(tensor.shape) or [None] * tensor.rank)


def _definition(node: Node) -> onnx.FunctionProto:
    schema: Any = node.schema  # Its type stub lacks these members.
    if schema.has_function:
        return cast("onnx.FunctionProto", schema.function_body)
    types = [_type_of(node.optional(i)).SerializeToString() for i in range(len(node.values))]
    try:
        data = schema.get_context_dependent_function(node.proto.SerializeToString(), types)
    except (RuntimeError, ValueError):
        data = b""
    if not data:
        raise ModelError("the attributes or the types of the inputs are not valid for this op")
    definition = onnx.FunctionProto()
    definition.ParseFromString(data)
    return definition


@converts(
    "Attention",
    "GroupNormalization",
    "MeanVarianceNormalization",
    "NegativeLogLikelihoodLoss",
    "RotaryEmbedding",
    "SoftmaxCrossEntropyLoss",
)
def function(node: Node) -> list[Value]:
    definition = _definition(node)
    given = {
        name: value for name, value in zip(definition.input, node.values, strict=False) if value
    }
    absent = set(definition.input) - set(given)
    graph = onnx.GraphProto(node=definition.node)
    graph.input.extend(onnx.ValueInfoProto(name=name) for name in given)
    # An output that the node does not ask for may not be computed.
    outputs = [
        name if node.wants(i) else next(iter(given)) for i, name in enumerate(definition.output)
    ]
    graph.output.extend(onnx.ValueInfoProto(name=name) for name in outputs)
    defaults = [a.default_value for a in node.schema.attributes.values() if a.default_value.type]
    attributes = {attribute.name: attribute for attribute in [*defaults, *node.proto.attribute]}
    for inner in all_nodes(graph):
        inner.name = node_label(node.proto)
        inner.input[:] = ["" if name in absent else name for name in inner.input]
        for reference in [a for a in inner.attribute if a.ref_attr_name]:
            if actual := attributes.get(reference.ref_attr_name):
                name = reference.name
                reference.CopyFrom(actual)
                reference.name = name
            else:
                inner.attribute.remove(reference)
    opsets = [entry.version for entry in definition.opset_import if entry.domain in DEFAULT_DOMAINS]
    return node.convert_graph(graph, list(given.values()), *opsets[:1])
