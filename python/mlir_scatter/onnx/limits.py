"""How large and how deep a model may be, measured before anything expands it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import onnx

from .errors import ModelError, UnsupportedError
from .graphs import FunctionKey, callee_key, function_key, subgraphs

MAX_NODES = 500_000
#: Protobuf itself reads only a few levels more.
MAX_NESTING = 30
MAX_CALL_DEPTH = 100
TOO_DEEP = f"nests its subgraphs more than {MAX_NESTING} levels deep, which is the limit"


class _Extent(NamedTuple):
    """What a list of nodes becomes once its calls are inlined."""

    nodes: int = 0
    nesting: int = 0
    calls: int = 0
    #: How many copies it makes of the graphs that its caller passes as attributes.
    graph_uses: int = 0


def _require_within(extent: _Extent) -> _Extent:
    if extent.nodes > MAX_NODES:
        raise UnsupportedError(
            f"the model has more than {MAX_NODES:,} nodes, with its functions inlined, "
            "which is the limit"
        )
    if extent.nesting > MAX_NESTING:
        raise UnsupportedError(f"the model {TOO_DEEP}")
    if extent.calls > MAX_CALL_DEPTH:
        raise UnsupportedError(
            f"the model nests its function calls more than {MAX_CALL_DEPTH} levels deep, "
            "which is the limit"
        )
    return extent


class _Measure:
    def __init__(self, model: onnx.ModelProto) -> None:
        self._functions = {function_key(function): function for function in model.functions}
        self._extents: dict[FunctionKey, _Extent | None] = {}

    def function(self, key: FunctionKey, nesting: int = 0, calls: int = 0) -> _Extent:
        if key not in self._extents:
            self._extents[key] = None
            function = self._functions[key]
            defaults = onnx.NodeProto(attribute=[a for a in function.attribute_proto if a.g.node])
            body = self.nodes(function.node, nesting, calls)
            self._extents[key] = self._with_graphs(body, defaults, nesting, calls)
        if (extent := self._extents[key]) is None:
            raise ModelError(f"the function '{key[1]}' calls itself")
        return extent

    def _with_graphs(self, op: _Extent, node: onnx.NodeProto, nesting: int, calls: int) -> _Extent:
        """Add the graphs that a node holds, of which a function may use each several times."""
        total, copies = op, max(op.graph_uses, 1)
        for graph in subgraphs(node):
            inner = self.nodes(graph.node, nesting + 1, calls)
            total = _Extent(
                total.nodes + copies * inner.nodes,
                max(total.nesting, op.nesting + inner.nesting + 1),
                max(total.calls, inner.calls),
                total.graph_uses + copies * inner.graph_uses,
            )
        return total

    def nodes(self, nodes: Iterable[onnx.NodeProto], nesting: int = 0, calls: int = 0) -> _Extent:
        """``nesting`` and ``calls`` say where the walk is, so that it stops at the limits."""
        _require_within(_Extent(0, nesting, calls))
        count = deepest = longest = graph_uses = 0
        for node in nodes:
            op = _Extent()
            if (key := callee_key(node)) in self._functions:
                op = self.function(key, nesting, calls + 1)
                op = op._replace(calls=op.calls + 1)
            own = self._with_graphs(op, node, nesting, calls)
            passed = sum(a.type == a.GRAPH and bool(a.ref_attr_name) for a in node.attribute)
            graph_uses += own.graph_uses - op.graph_uses + passed * max(op.graph_uses, 1)
            count += own.nodes + 1
            deepest, longest = max(deepest, own.nesting), max(longest, own.calls)
        return _require_within(_Extent(count, deepest, longest, graph_uses))


def check_limits(model: onnx.ModelProto) -> None:
    """Past this, walks over the model may recurse, and its functions may be inlined."""
    _require_within(_Extent(len(model.graph.node)))
    measure = _Measure(model)
    measure.nodes(model.graph.node)
    for function in model.functions:
        measure.function(function_key(function))
