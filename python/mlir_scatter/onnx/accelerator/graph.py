"""Puts a custom node in the place of each region, in a model and in its subgraphs."""

from __future__ import annotations

import contextlib
import functools
import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import onnx
from onnx import helper

from ..._ir.sizes import Expression
from ..._library import VERSION
from ..._progress import progress
from .. import sessions
from ..errors import ModelError
from ..graphs import (
    all_graphs,
    all_nodes,
    is_scatter,
    ordered_nodes,
    replace_nodes,
    standard_op,
    subgraphs,
)
from ..node import node_label
from ..simplifier import cleanup
from ..simplifier.inference import has_rank
from ..simplifier.structure import KeepError
from ..simplifier.walk import ModelWalk
from .functions import Form, Function, form_of, import_form, share_functions
from .regions import Partition, Region

DOMAIN = "mlir_scatter."


@dataclass(frozen=True)
class CustomNode:
    name: str
    #: The op and the name of each node that it took.
    members: list[tuple[str, str]]
    #: The values that those computed, and the ones that it yields.
    values: list[str]
    outputs: list[str]


class RegionTaker:
    """Rewrites the model that it is given."""

    def __init__(self, model: onnx.ModelProto, *, for_report: bool = False) -> None:
        """``for_report`` takes every region, and leaves the nodes' names in the functions."""
        #: Each distinct function, with its number.
        self.functions: dict[Function, int] = {}
        self.nodes: list[CustomNode] = []
        #: Why each scatter that stays does, by its result.
        self.reasons: dict[str, str] = {}
        self._model, self._for_report = model, for_report
        self._walk = ModelWalk(model, guesses=False)
        self._added: set[str] = set()
        self._import = functools.cache(import_form)
        #: A custom node has the position of its form as its op type, until all are known.
        self._forms: list[Form] = []
        used = set().union(*map(cleanup.used_names, all_graphs(model.graph)))
        self._learn_custom_types()
        self._visit(model.graph, is_main=True)
        shared = share_functions({form: self._import(form) for form in self._forms})
        for function in shared.values():
            self.functions.setdefault(function, len(self.functions))
        # ONNX Runtime allows a domain to one library only, and so tells a model's from another's.
        texts = "".join([VERSION, *(function.text for function in self.functions)])
        self.domain = DOMAIN + hashlib.sha256(texts.encode()).hexdigest()[:16]
        if self.nodes:
            for node in all_nodes(model.graph):
                if node.domain == DOMAIN:
                    number = self.functions[shared[self._forms[int(node.op_type)]]]
                    node.domain, node.op_type = self.domain, f"Region{number}"
            model.opset_import.add(domain=self.domain, version=1)
            cleanup.remove_unused(model.graph, used | self._added)

    def _learn_custom_types(self) -> None:
        graph = self._model.graph
        declared = {info.name for info in (*graph.value_info, *graph.output) if has_rank(info)}
        custom = [x for node in graph.node if not standard_op(node) for x in node.output if x]
        unknown = [name for name in custom if name not in declared]
        if unknown and any(map(is_scatter, all_nodes(graph))):
            self._walk.inference.declare(sessions.infer_types(self._model, unknown))

    def _visit(self, graph: onnx.GraphProto, is_main: bool = False) -> None:
        walk, nodes = self._walk, ordered_nodes(graph)
        results = [output.name for output in graph.output]
        with walk.entering(graph):
            for node in progress(nodes, "finding regions") if is_main else nodes:
                if is_scatter(node) and node.op_type != "TensorScatter" and len(node.input) == 3:
                    walk.inference.complete_operands(node)
                walk.visit(node)
                for subgraph in subgraphs(node):
                    self._visit(subgraph)
            self._note_reasons(nodes)
            # The first round finds what is taken, so that the second changes nothing else.
            shapes = self._detach_shapes(nodes, Partition(walk, nodes).indexed)
            regions = Partition(walk, _with(nodes, shapes)).regions(results, every=self._for_report)
            regions = list(filter(self._can_import, regions))
            if not regions:
                return
            owned = {node.output[0] for region in regions for node in region.owned}
            inside = {node.output[0] for region in regions for node in region.nodes}
            nodes = _with(nodes, {i: x for i, x in shapes.items() if nodes[i].input[0] in inside})
            regions = Partition(walk, nodes).regions(results, owned, every=True)
            self._replace(graph, nodes, regions)

    def _can_import(self, region: Region) -> bool:
        """It may need a size that only the rest of the model shows to be static."""
        try:
            self._import(form_of(region, self._walk.inference))
        except ModelError as error:
            self.reasons.update((node.output[0], str(error)) for node in region.owned)
            return False
        return True

    def _note_reasons(self, nodes: Sequence[onnx.NodeProto]) -> None:
        for node in filter(is_scatter, nodes):
            is_known = self._walk.inference.converted.issuperset(node.output)
            self.reasons["".join(node.output)] = (
                "a kernel of ours would not be clearly faster"
                if is_known
                else "the type or the rank of an operand is not known, or we do not compile for it"
            )

    def _detach_shapes(
        self, nodes: Sequence[onnx.NodeProto], values: Collection[str]
    ) -> dict[int, list[onnx.NodeProto]]:
        """Nodes that give the shapes of these values without them, since they may be fused away."""
        walk, replacements = self._walk, {}
        for position, node in enumerate(nodes):
            if standard_op(node) != "Shape" or node.input[0] not in values:
                continue
            shape = walk.inference.as_sizes(node.output[0])
            if shape is None or shape.known is None:
                continue
            dims = [x if isinstance(x, Expression) else int(x) for x in shape.known.flat]
            writer = walk.writer(node)
            with contextlib.suppress(KeepError):
                alias = helper.make_node("Identity", [writer.sizes(dims)], node.output, node.name)
                replacements[position] = [*writer.nodes, alias]
                for new in writer.nodes:
                    walk.visit(new)
                    self._added.add(new.output[0])
        return replacements

    def _replace(
        self, graph: onnx.GraphProto, nodes: list[onnx.NodeProto], regions: list[Region]
    ) -> None:
        described = {info.name for info in (*graph.value_info, *graph.output)}
        replacements: dict[str, list[onnx.NodeProto]] = {}
        for region in regions:
            number = len(self._forms)
            self._forms.append(form_of(region, self._walk.inference, named=self._for_report))
            function = self._import(self._forms[number])
            name = node_label(next(filter(is_scatter, region.owned), region.owned[0]))
            replacements.update((node.output[0], []) for node in region.owned)
            replacements[region.owned[-1].output[0]] = [
                helper.make_node(str(number), region.inputs, region.outputs, name, domain=DOMAIN)
            ]
            members = [(node.op_type, node_label(node)) for node in region.owned]
            values = [node.output[0] for node in region.owned]
            self.nodes.append(CustomNode(name, members, values, region.outputs))
            # ONNX Runtime cannot infer these, and its own fusions depend on them.
            for output, type_ in zip(region.outputs, function.outputs, strict=True):
                if output not in described:
                    code = helper.np_dtype_to_tensor_dtype(type_.element.dtype)
                    dims = [x if isinstance(x, int) else None for x in type_.dims or ()]
                    graph.value_info.append(helper.make_tensor_value_info(output, code, dims))
        replace_nodes(
            graph, (x for node in nodes for x in replacements.get("".join(node.output[:1]), [node]))
        )
        replace_nodes(graph, ordered_nodes(graph))


def _with(
    nodes: Sequence[onnx.NodeProto], replacements: dict[int, list[onnx.NodeProto]]
) -> list[onnx.NodeProto]:
    return [
        new for position, node in enumerate(nodes) for new in replacements.get(position, [node])
    ]
