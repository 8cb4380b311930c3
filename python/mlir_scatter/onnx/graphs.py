"""Walks over ONNX graphs and their subgraphs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from graphlib import CycleError, TopologicalSorter

import onnx

from .errors import ModelError
from .opsets import DEFAULT_DOMAINS as DEFAULT_DOMAINS
from .opsets import NEWEST_OPSET, imported_opset

#: The domain, the name and the overload.
FunctionKey = tuple[str, str, str]
SCATTER_OPS = ("ScatterND", "ScatterElements", "Scatter", "TensorScatter")


def default_opset(model: onnx.ModelProto) -> int:
    if opset := imported_opset(model):
        return opset
    if any(node.domain in DEFAULT_DOMAINS for node in model.graph.node):
        raise ModelError("the model does not say which ONNX opset it uses")
    return NEWEST_OPSET


def subgraphs(node: onnx.NodeProto) -> Iterator[onnx.GraphProto]:
    for attribute in node.attribute:
        if attribute.HasField("g"):
            yield attribute.g
        yield from attribute.graphs


def all_graphs(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for subgraph in subgraphs(node):
            yield from all_graphs(subgraph)


def all_nodes(graph: onnx.GraphProto | onnx.FunctionProto) -> Iterator[onnx.NodeProto]:
    yield from graph.node
    for node in graph.node:
        for subgraph in subgraphs(node):
            yield from all_nodes(subgraph)


def is_scatter(node: onnx.NodeProto) -> bool:
    return node.op_type in SCATTER_OPS and node.domain in DEFAULT_DOMAINS


def standard_op(node: onnx.NodeProto | None) -> str:
    """The op type, or "" for a custom op."""
    return str(node.op_type) if node and node.domain in DEFAULT_DOMAINS else ""


def reduction_of(node: onnx.NodeProto) -> str:
    given = (a.s.decode(errors="replace") for a in node.attribute if a.name == "reduction")
    return str(next(given, "none"))


def replace_nodes(graph: onnx.GraphProto, nodes: Iterable[onnx.NodeProto]) -> None:
    """Some of the nodes may be the graph's own."""
    copies = onnx.GraphProto(node=nodes)
    graph.ClearField("node")
    graph.node.extend(copies.node)


def function_key(function: onnx.FunctionProto) -> FunctionKey:
    return function.domain, function.name, function.overload


def callee_key(node: onnx.NodeProto) -> FunctionKey:
    return node.domain, node.op_type, node.overload


def names_read(node: onnx.NodeProto) -> list[str]:
    """The node's inputs, and the names that its subgraphs take from outside."""
    names = [name for name in node.input if name]
    for subgraph in subgraphs(node):
        own = {x.name for x in (*subgraph.input, *subgraph.initializer)}
        own.update(name for inner in subgraph.node for name in inner.output)
        read = [name for inner in subgraph.node for name in names_read(inner)]
        names += [name for name in (*read, *(x.name for x in subgraph.output)) if name not in own]
    return list(dict.fromkeys(names))


def ordered_nodes(graph: onnx.GraphProto) -> list[onnx.NodeProto]:
    """The nodes with producers first. ONNX asks for that order, but graph editors break it."""
    nodes = list(graph.node)
    given = {x.name for x in (*graph.input, *graph.initializer)}
    producer: dict[str, int] = {}
    for position, node in enumerate(nodes):
        for name in filter(None, node.output):
            if name in producer or name in given:
                raise ModelError(f"the graph defines the value '{name}' twice")
            producer[name] = position
    needs = {
        i: sorted({producer[name] for name in names_read(node) if name in producer})
        for i, node in enumerate(nodes)
    }
    if all(earlier < i for i, before in needs.items() for earlier in before):
        return nodes
    try:
        return [nodes[i] for i in TopologicalSorter(needs).static_order()]
    except CycleError as error:
        names = ", ".join(f"'{nodes[i].name or nodes[i].op_type}'" for i in error.args[1][1:])
        raise ModelError(f"the graph has a cycle through the nodes {names}") from None
