"""Removes what a rewrite left unused, and nothing that the model's author left."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

import onnx

from ..graphs import all_graphs, names_read, ordered_nodes, subgraphs


def used_names(graph: onnx.GraphProto) -> set[str]:
    names = {output.name for output in graph.output}
    return names.union(*(names_read(node) for node in graph.node))


def _remove(items: Any, positions: Collection[int]) -> None:
    """Sorting a repeated field copies nothing, and deleting from its end moves nothing."""
    if positions:
        held = list(items)
        unwanted = {id(held[position]) for position in positions}
        items.sort(key=lambda item: id(item) in unwanted)
        del items[len(held) - len(unwanted) :]


def remove_unused(graph: onnx.GraphProto, candidates: Collection[str]) -> None:
    """Drop the nodes and initializers of ``candidates`` that nothing reads any more."""
    needed = {output.name for output in graph.output}
    dead: set[str] = set()
    for node in reversed(ordered_nodes(graph)):
        if needed.isdisjoint(node.output) and any(name in candidates for name in node.output):
            dead.update(filter(None, node.output))
            continue
        for subgraph in subgraphs(node):
            remove_unused(subgraph, candidates)
        needed.update(names_read(node))
    needed.update(info.name for info in graph.input)
    dead.update(t.name for t in graph.initializer if t.name in candidates and t.name not in needed)
    _remove(graph.node, [i for i, node in enumerate(graph.node) if dead.intersection(node.output)])
    for items in (graph.initializer, graph.value_info):
        _remove(items, [i for i, item in enumerate(items) if item.name in dead])


def remove_identities(main: onnx.GraphProto, added: Collection[str]) -> None:
    """Where an added Identity only renames an added value, give that value the name."""
    for graph in all_graphs(main):
        local = {name for node in graph.node for name in node.output if name in added}
        renamed: dict[str, str] = {}
        redundant = []
        for position, node in enumerate(graph.node):
            if node.op_type == "Identity" and node.input[0] in local:
                local.remove(node.input[0])
                renamed[node.input[0]] = node.output[0]
                redundant.append(position)
        _remove(graph.node, redundant)
        for inner in all_graphs(graph) if renamed else ():
            for node in inner.node:
                for names in (node.input, node.output):
                    names[:] = [renamed.get(name, name) for name in names]
