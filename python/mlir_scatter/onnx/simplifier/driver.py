"""Walks a model and replaces each scatter that can be replaced."""

from __future__ import annotations

import itertools
from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import onnx
from onnx import helper

from ..._ir import layout
from ..._ir.sizes import Expression, Shape, Size
from ..._ir.types import F32, Tensor
from ..errors import ModelError
from ..graphs import (
    DEFAULT_DOMAINS,
    SCATTER_OPS,
    all_graphs,
    all_nodes,
    default_opset,
    ordered_nodes,
    subgraphs,
)
from ..inlining import inline_functions
from ..node import node_label
from . import cleanup
from .inference import ShapeInference
from .rewrites import Rewrite, Scatter
from .structure import KeepError, analyze
from .writer import NodeWriter, Ref

_RESHAPES = ("Reshape", "Squeeze", "Unsqueeze", "Flatten", "Identity", "Expand")
_NEEDS_RANK = ("Reshape", "Transpose", "Expand", "ScatterND")
_LOOK_BACK = 8


@dataclass(frozen=True)
class Outcome:
    """What became of one scatter: it was ``removed``, made ``cheaper``, or it ``stays``."""

    node: str
    op: str
    output: str
    fate: str
    detail: str

    def __str__(self) -> str:
        verb = "stays:" if self.fate == "stays" else "became"
        return f"{self.op} {self.node!r} {verb} {self.detail}"


@dataclass(frozen=True)
class Simplification:
    model: onnx.ModelProto
    outcomes: list[Outcome]


def is_scatter(node: onnx.NodeProto) -> bool:
    return node.op_type in SCATTER_OPS and node.domain in DEFAULT_DOMAINS


class _Simplifier:
    def __init__(self, model: onnx.ModelProto) -> None:
        self.inference = ShapeInference(default_opset(model), overridable=model.ir_version >= 4)
        self.outcomes: list[Outcome] = []
        #: The names of the values that replacements define.
        self.added: set[str] = set()
        self._producers: ChainMap[str, onnx.NodeProto] = ChainMap()
        self._replaced: ChainMap[str, Ref] = ChainMap()
        self._written: ChainMap[Any, str] = ChainMap()
        #: Operands of the current scatter whose rank is only a stand-in.
        self._guessed: set[str] = set()
        #: For a size or an SSA name, the first value in scope that has it, and on which axis.
        self._holders: ChainMap[Size | str, tuple[str, int]] = ChainMap()
        self._numbers: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)
        self._taken: set[str] = set()
        for graph in all_graphs(model.graph):
            self._taken.update(x.name for x in [*graph.input, *graph.initializer, *graph.node])
            self._taken.update(name for node in graph.node for name in node.output)

    def visit(self, graph: onnx.GraphProto) -> None:
        nodes = ordered_nodes(graph)
        transposed = {node.input[0] for node in nodes if node.op_type == "Transpose" and node.input}
        scoped: list[ChainMap[Any, Any]] = [
            self._producers,
            self._replaced,
            self._written,
            self._holders,
        ]
        for names in scoped:
            names.maps.insert(0, {})
        replacements: dict[int, list[onnx.NodeProto]] = {}
        with self.inference.entering(graph):
            self._note_holders(self.inference.scope.maps[0])
            for position, node in enumerate(nodes):
                if is_scatter(node):
                    replacements[position] = self._visit_scatter(node, transposed)
                self.inference.visit(node)
                self._note_holders([*node.input, *node.output])
                for subgraph in subgraphs(node):
                    self.visit(subgraph)
                self._producers.update(dict.fromkeys(node.output, node))
                if node.op_type == "Transpose" and node.input and node.input[0] in self._replaced:
                    replacements[position] = self._merge_transposes(node)
        for names in scoped:
            del names.maps[0]
        if any(replacements.values()):
            kept = [new for i, node in enumerate(nodes) for new in replacements.get(i) or [node]]
            copies = onnx.GraphProto(node=kept)
            graph.ClearField("node")
            graph.node.extend(copies.node)

    def _note_holders(self, names: Iterable[str]) -> None:
        for name in names:
            if tensor := self.inference.tensor(name):
                for axis, size in enumerate(tensor.shape):
                    self._holders.setdefault(size, (name, axis))
                self._holders.setdefault(tensor.name or "", (name, 0))

    def _visit_scatter(self, node: onnx.NodeProto, transposed: set[str]) -> list[onnx.NodeProto]:
        summary, nodes = "", []
        try:
            scatter = self._analyze(node)
            summary = scatter.structure.summary
            writer = self._writer(node, scatter.data)
            # Exporters transpose an axis to the front and back again. Work before that instead.
            data = scatter.data
            order = data.permutation if node.output[0] in transposed else None
            if order and data.source:
                dims = tuple(scatter.structure.dims[order.index(d)] for d in range(len(order)))
                structure = replace(scatter.structure, dims=dims)
                scatter = replace(scatter, data=data.source, structure=structure)
            rewrite = Rewrite(scatter, writer, lambda x: (self._ref(x), self._producers.get(x)))
            result = replace(rewrite.run(), shape=scatter.data.shape)
            if self._guessed and any(new.op_type in _NEEDS_RANK for new in writer.nodes):
                raise KeepError("the rank of its data is not known")
            nodes = self._finish(node, writer, writer.transpose(result, order) if order else result)
            fate = "cheaper" if any(map(is_scatter, nodes)) else "removed"
            detail = rewrite.description
        except (KeepError, ModelError) as reason:
            fate, detail = "stays", f"{reason} ({summary})" if summary else str(reason)
        output = node.output[0] if node.output else ""
        while self._guessed:
            del self.inference.scope[self._guessed.pop()]
            self._replaced.pop(output, None)
        self.outcomes.append(Outcome(node_label(node), node.op_type, output, fate, detail))
        return nodes

    def _analyze(self, node: onnx.NodeProto) -> Scatter:
        if node.op_type == "TensorScatter":
            raise KeepError("it already writes one run of positions, which runtimes do in place")
        if len(node.input) != 3 or len(node.output) != 1:
            raise ModelError("it does not have three inputs and one output")
        indices = self.inference.tensor(node.input[1])
        if indices is None:
            raise KeepError("the rank of its indices is not known")
        rows, depth, addressed = indices.shape, 1, indices.rank
        if node.op_type == "ScatterND":
            if not rows or not isinstance(last := rows[-1], int):
                raise KeepError("the length of its index tuples is not known")
            rows, depth, addressed = rows[:-1], last, last
        data, updates = self._operands(node, addressed, len(rows))
        shape = rows + data.shape[addressed:]
        if len(shape) != updates.rank or any(
            a != b and layout.static([a, b]) for a, b in zip(shape, updates.shape, strict=True)
        ):
            raise KeepError("the shapes of its operands do not fit")
        structure = analyze(node, data, shape, self.inference, self._producers)
        reduction = next(
            (a.s.decode(errors="replace") for a in node.attribute if a.name == "reduction"), "none"
        )
        values = replace(self._ref(node.input[2]), shape=shape)
        return Scatter(
            node, data.element, reduction, self._ref(node.input[0]), values, structure, depth
        )

    def _operands(
        self, node: onnx.NodeProto, addressed: int, leading: int
    ) -> tuple[Tensor, Tensor]:
        """The data and the updates. The rank of either tells that of the other."""
        inference, names = self.inference, (node.input[0], node.input[2])
        data, updates = map(inference.tensor, names)
        known = data or updates
        # With no rank to go by, one dimension stands for all that the indices do not address.
        rest = known.rank - (addressed if data else leading) if known else 1
        if node.op_type != "ScatterND":
            rest = 0
        elif not known:
            self._guessed.update(names)
        for name, rank in zip(names, (addressed + rest, leading + rest), strict=True):
            inference.assume_rank(name, rank, known.element if known else F32)
        data, updates = map(inference.tensor, names)
        if data is None or updates is None:
            raise KeepError("the shapes of its operands do not fit")
        return data, updates

    def _merge_transposes(self, node: onnx.NodeProto) -> list[onnx.NodeProto]:
        if self._replaced[node.input[0]].permutation is None or not self.inference.tensor(
            node.output[0]
        ):
            return []
        merged = self._ref(node.output[0])
        if merged.source is None or merged.permutation is None:
            return []
        writer = self._writer(node, merged.source)
        return self._finish(node, writer, writer.transpose(merged.source, merged.permutation))

    def _finish(
        self, node: onnx.NodeProto, writer: NodeWriter, result: Ref
    ) -> list[onnx.NodeProto]:
        self.added.update(new.output[0] for new in writer.nodes)
        self._replaced[node.output[0]] = result
        return [
            *writer.commit(),
            helper.make_node("Identity", [result.name], node.output, node.name),
        ]

    def _ref(self, name: str, depth: int = _LOOK_BACK) -> Ref:
        """A value of the model, with the reshapes and transposes that lead to it."""
        if name in self._replaced:
            return self._replaced[name]
        tensor, node = self.inference.tensor(name), self._producers.get(name)
        if tensor is None:
            raise KeepError(f"the rank of '{name}' is not known")
        ref = Ref(name, tensor.shape)
        if not (node and depth and node.domain in DEFAULT_DOMAINS and node.input):
            return ref
        if (source := self.inference.tensor(node.input[0])) is None:
            return ref
        if node.op_type == "Transpose":
            given = next((a.ints for a in node.attribute if a.name == "perm"), None)
            order = tuple(given or reversed(range(tensor.rank)))
            if sorted(order) == list(range(source.rank)):
                return Ref(name, tensor.shape, self._ref(node.input[0], depth - 1), order)
        if node.op_type in _RESHAPES and (node.op_type != "Expand" or source.count == tensor.count):
            return replace(ref, source=self._ref(node.input[0], depth - 1))
        return ref

    def _writer(self, node: onnx.NodeProto, data: Ref) -> NodeWriter:
        def fresh_name(op: str) -> str:
            stem = f"{node.name or node.output[0]}/{op}"
            names = (f"{stem}_{number}" if number else stem for number in self._numbers[stem])
            name = next(name for name in names if name not in self._taken)
            self._taken.add(name)
            return name

        def holder(size: Size) -> tuple[str, int | Shape] | None:
            nearest = data.source if data.source and size in data.source.shape else data
            if size in nearest.shape:
                return nearest.name, nearest.shape.index(size)
            for name in node.input:  # Their ranks may have been found only now.
                if (x := self.inference.tensor(name)) and size in x.shape:
                    return name, x.shape.index(size)
            atom = size.atom if isinstance(size, Expression) else None
            if atom and atom.source and size in self._holders:
                return self._holders[size]
            if atom and atom.op == "element" and atom.source[0] in self._holders:
                return self._holders[atom.source[0]][0], atom.operands
            return None

        return NodeWriter(self.inference.opset, self._written, data.shape, fresh_name, holder)


def simplify_model(original: onnx.ModelProto) -> Simplification:
    """Rewrite a copy of the model, and say what became of each scatter."""
    model = onnx.ModelProto()
    # A scatter in a function may be a slice write for one caller and not for another.
    model.CopyFrom(inline_functions(original, holding=is_scatter))
    if not any(map(is_scatter, all_nodes(model.graph))):
        return Simplification(model, [])
    used = set().union(*(cleanup.used_names(graph) for graph in all_graphs(model.graph)))
    simplifier = _Simplifier(model)
    simplifier.visit(model.graph)
    if any(outcome.fate != "stays" for outcome in simplifier.outcomes):
        cleanup.remove_unused(model.graph, used | simplifier.added)
        cleanup.remove_identities(model.graph, simplifier.added)
        return Simplification(model, simplifier.outcomes)
    model.CopyFrom(original)
    return Simplification(model, simplifier.outcomes)
