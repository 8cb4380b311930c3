"""Walks a model and replaces each scatter that can be replaced."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, replace

import onnx
from onnx import helper

from ..._ir import layout
from ..._ir.types import F32, Tensor
from ..._progress import progress
from .. import sessions
from ..errors import ModelError
from ..graphs import (
    all_graphs,
    all_nodes,
    is_scatter,
    ordered_nodes,
    reduction_of,
    replace_nodes,
    subgraphs,
)
from ..inlining import inline_functions
from ..node import node_label
from . import cleanup, costs, masks, overlaps
from .outcomes import Outcome, list_names, may_race, source_line
from .rewrites import Rewrite, Scatter
from .structure import KeepError, analyze
from .walk import ModelWalk
from .writer import NodeWriter, Ref

_NEEDS_RANK = ("Reshape", "Transpose", "Expand", "ScatterND")
#: Within this factor and these nanoseconds, the form that every runtime has is the better one.
_NOISE_FACTOR, _NOISE_TIME = 1.1, 20_000


@dataclass(frozen=True)
class Simplification:
    model: onnx.ModelProto
    outcomes: list[Outcome]

    @property
    def is_changed(self) -> bool:
        return any(outcome.fate != "stays" for outcome in self.outcomes)


@dataclass(frozen=True)
class _Replacement:
    writer: NodeWriter
    result: Ref
    description: str
    #: Whether it ends in a transpose that the next node undoes.
    is_transposed: bool = False


class _Simplifier:
    def __init__(self, model: onnx.ModelProto, forbid: Collection[str]) -> None:
        self.walk = ModelWalk(model, avoided=forbid)
        self.inference = self.walk.inference
        self.outcomes: list[Outcome] = []
        #: The names of the values that replacements define.
        self.added: set[str] = set()
        self._forbid = forbid
        #: Operands of the current scatter whose rank is only a stand-in.
        self._guessed: set[str] = set()

    def visit(self, graph: onnx.GraphProto, is_main: bool = False) -> None:
        nodes, walk = ordered_nodes(graph), self.walk
        transposed = {node.input[0] for node in nodes if node.op_type == "Transpose" and node.input}
        replacements: dict[int, list[onnx.NodeProto]] = {}
        with walk.entering(graph):
            for position, node in enumerate(progress(nodes, "simplifying") if is_main else nodes):
                if is_scatter(node):
                    replacements[position] = self._visit_scatter(node, transposed)
                for subgraph in subgraphs(node):
                    self.visit(subgraph)
                walk.visit(node)
                if node.op_type == "Transpose" and node.input and node.input[0] in walk.replaced:
                    replacements[position] = self._merge_transposes(node)
        if any(replacements.values()):
            kept = [new for i, node in enumerate(nodes) for new in replacements.get(i) or [node]]
            replace_nodes(graph, kept)

    def _visit_scatter(self, node: onnx.NodeProto, transposed: set[str]) -> list[onnx.NodeProto]:
        summary, nodes = "", []
        try:
            scatter = self._analyze(node)
            summary = scatter.structure.summary
            new = self._rewrite(scatter, node.output[0] in transposed)
            needed = new.writer.needed_for(new.result.name)
            if self._guessed and any(each.op_type in _NEEDS_RANK for each in needed):
                raise KeepError("the rank of its data is not known")
            self._require_gain(scatter, new, needed)
            nodes = self._finish(node, new.writer, new.result)
            fate, detail = "cheaper" if any(map(is_scatter, needed)) else "removed", new.description
        except (KeepError, ModelError) as reason:
            fate, detail = "stays", f"{reason} ({summary})" if summary else str(reason)
        output = node.output[0] if node.output else ""
        while self._guessed:
            del self.inference.scope[self._guessed.pop()]
            self.walk.replaced.pop(output, None)
        facts = source_line(node), fate == "stays" and may_race(node)
        self.outcomes.append(Outcome(node_label(node), node.op_type, output, fate, detail, *facts))
        return nodes

    def _rewrite(self, scatter: Scatter, is_transposed: bool) -> _Replacement:
        walk, node, data = self.walk, scatter.node, scatter.data
        writer = walk.writer(node, data)
        if not self._guessed and (result := masks.as_selection(walk, node, writer)):
            return _Replacement(writer, result, "Where (a masked update)")
        # Exporters transpose an axis to the front and back again. Work before that instead.
        order = data.permutation if is_transposed else None
        if order and data.source:
            dims = tuple(scatter.structure.dims[order.index(d)] for d in range(len(order)))
            structure = replace(scatter.structure, dims=dims)
            scatter = replace(scatter, data=data.source, structure=structure)
        result, parts = scatter.data, list(overlaps.split_into_shifts(scatter, writer))
        for part in parts or [scatter]:
            rewrite = Rewrite(
                replace(part, data=result), writer, lambda x: (walk.ref(x), walk.producers.get(x))
            )
            result = replace(rewrite.run(), shape=scatter.data.shape)
        description = f"{len(parts)} shifted slices (a fold)" if parts else rewrite.description
        result = writer.transpose(result, order) if order else result
        return _Replacement(writer, result, description, bool(order))

    def _require_gain(self, old: Scatter, new: _Replacement, nodes: list[onnx.NodeProto]) -> None:
        for node in new.writer.nodes:
            self.inference.visit(node)
        kept = {new.result.name, *(name for node in nodes for name in node.input)}
        freed = list(costs.freed_by(self.walk, old.node, kept))
        if any(node.op_type in self._forbid for node, _ in freed):
            return
        large = costs.when_large(self.inference, old.node.input)
        for estimate in (large, costs.when_sparse(self.inference, old.data.shape)):
            before = sum(estimate.node(node) * share for node, share in freed)
            after = sum(map(estimate.node, nodes))
            if new.is_transposed and nodes and nodes[-1].op_type == "Transpose":
                undone = estimate.node(nodes[-1])
                before, after = before + undone, after - undone
            if after > _NOISE_FACTOR * before + _NOISE_TIME:
                raise KeepError(
                    f"as {new.description} it could take {after / max(before, costs.NODE):.1f} "
                    f"times as long; --forbid {old.node.op_type} rewrites it anyway"
                )

    def _has_cache_op(self) -> bool:
        """The installed runtime is the best guess at the target."""
        op = "TensorScatter"
        is_allowed = op not in self._forbid and onnx.defs.has(op, self.inference.opset)
        return is_allowed and not sessions.lacks(op)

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
        structure = analyze(node, data, shape, self.inference, self.walk.producers)
        operands = self.walk.ref(node.input[0]), replace(self.walk.ref(node.input[2]), shape=shape)
        return Scatter(
            node, data.element, reduction_of(node), *operands, structure, depth, self._has_cache_op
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
        source, result = node.input[0], node.output[0]
        if self.walk.replaced[source].permutation is None or not self.inference.tensor(result):
            return []
        merged = self.walk.ref(result)
        if merged.source is None or merged.permutation is None:
            return []
        writer = self.walk.writer(node, merged.source)
        try:
            return self._finish(node, writer, writer.transpose(merged.source, merged.permutation))
        except KeepError:
            return []

    def _finish(
        self, node: onnx.NodeProto, writer: NodeWriter, result: Ref
    ) -> list[onnx.NodeProto]:
        self.added.update(new.output[0] for new in writer.nodes)
        self.walk.replaced[node.output[0]] = result
        return [
            *writer.commit(),
            helper.make_node("Identity", [result.name], node.output, node.name),
        ]


def _require_absent(result: Simplification, forbid: Collection[str]) -> None:
    model, reasons = result.model, {x.output: str(x) for x in result.outcomes if x.fate == "stays"}
    staying = [
        reasons.get("".join(node.output), f"{node.op_type} {node_label(node)!r} stays")
        for graph in (model.graph, *model.functions)
        for node in all_nodes(graph)
        if node.op_type in forbid
    ]
    if staying:
        raise ModelError(f"the model needs forbidden ops: {list_names(staying)}")


def simplify_model(original: onnx.ModelProto, forbid: Collection[str] = ()) -> Simplification:
    """Rewrite a copy of the model, and say what became of each scatter.

    The ops in ``forbid`` go whatever that costs, and one that has to stay raises ``ModelError``.
    """
    forbid = frozenset(forbid.split(",") if isinstance(forbid, str) else forbid)
    present = {node.op_type for x in (original.graph, *original.functions) for node in all_nodes(x)}
    if unknown := sorted(op for op in forbid - present if not onnx.defs.has(op)):
        raise ValueError(f"cannot forbid {unknown[0]!r}: ONNX has no op of that name")
    model = onnx.ModelProto()
    # A scatter in a function may be a slice write for one caller and not for another.
    model.CopyFrom(inline_functions(original, holding=is_scatter))
    result = Simplification(model, [])
    if any(map(is_scatter, all_nodes(model.graph))):
        used = set().union(*(cleanup.used_names(graph) for graph in all_graphs(model.graph)))
        simplifier = _Simplifier(model, forbid)
        simplifier.visit(model.graph, is_main=True)
        result = Simplification(model, simplifier.outcomes)
        if result.is_changed:
            cleanup.remove_unused(model.graph, used | simplifier.added)
            cleanup.remove_identities(model.graph, simplifier.added)
        elif original.functions:
            model.CopyFrom(original)
    _require_absent(result, forbid)
    return result
