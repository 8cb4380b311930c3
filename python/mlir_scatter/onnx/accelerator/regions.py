"""Finds the groups of gathers, element-wise ops and scatters that become one node each.

A region *owns* the nodes that do work, which then leave the graph. The nodes that only arrange
values or compute sizes are *free*: each region that needs one has a copy, so that a broadcast
index that several layers share is never stored.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

import onnx

from ..._ir.types import TRACKED_ELEMENTS, Array, Tensor, is_splat
from ..graphs import is_scatter, names_read, standard_op
from ..simplifier import costs
from ..simplifier.outcomes import may_race
from ..simplifier.walk import RESHAPES, ModelWalk

_GATHERS = ("Gather", "GatherND", "GatherElements")
_MAKING = ("Shape", "Size", "Constant", "ConstantOfShape", "Range")
_ARRANGING = (*RESHAPES, *_MAKING, "Expand", "Slice", "Transpose")
_INDEX_ARITHMETIC = ("Add", "Sub", "Mul", "Cast", "Concat")
#: Those that our kernels vectorize. ONNX Runtime is faster at the others.
_ELEMENTWISE = frozenset(
    "Abs Add And Cast Clip Div Elu Equal Erf Exp Greater GreaterOrEqual LeakyRelu Less LessOrEqual "  # noqa: SIM905
    "Log Max Min Mul Neg Not Or Reciprocal Relu Sigmoid Sqrt Sub Sum Tanh Where".split()
)
#: Chains are cut at these lengths, so that equal layers give equal regions, compiled once.
_MAX_FREE_CHAIN, _MAX_CHAIN, _SCATTER_LENGTH = 48, 64, 12

# Nanoseconds of our kernels: a call, an element that is computed, and a row that is looked up.
_CALL, _ELEMENT, _ROW = 3000, 0.05, 1.5
#: The estimates are rough, so a region must promise this many times the speed. ONNX Runtime
#: runs a scatter on one thread, but a gather on all.
_LEAST_GAIN, _LEAST_GAIN_OF_GATHERS = 1.25, 2


@dataclass
class Region:
    #: The owned nodes and the free ones, in order.
    nodes: list[onnx.NodeProto]
    owned: list[onnx.NodeProto]
    inputs: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    #: The values that become part of the code.
    constants: dict[str, Array] = field(default_factory=dict)


def _is_passable(tensor: Tensor | None) -> bool:
    return bool(tensor and tensor.element.kind != "c" and not tensor.element.is_only_moved)


class Partition:
    """The regions among the nodes of one graph, which are in order and have been visited."""

    def __init__(self, walk: ModelWalk, nodes: Sequence[onnx.NodeProto]) -> None:
        self._walk, self._inference, self._nodes = walk, walk.inference, nodes
        self._reads = [names_read(node) for node in nodes]
        self._producer = {x: i for i, node in enumerate(nodes) for x in node.output if x}
        self._free: dict[int, int] = {}
        self._working: set[int] = set()
        #: The values that come from a gather or a scatter through nodes that we could take.
        self.indexed: set[str] = set()
        for position, node in enumerate(nodes):
            self._classify(position, node)

    def _sources(self, position: int) -> list[int]:
        return [self._producer[name] for name in self._reads[position] if name in self._producer]

    def _classify(self, position: int, node: onnx.NodeProto) -> None:
        inference, op, reads = self._inference, standard_op(node), self._reads[position]
        if len(node.output) != 1 or node.output[0] not in inference.converted:
            return
        result, *operands = map(inference.tensor, [node.output[0], *reads])
        if not (result and _is_passable(result) and all(map(_is_passable, operands))):
            return
        is_indexed = op not in ("Shape", "Size") and not self.indexed.isdisjoint(reads)
        # ONNX Runtime fuses what follows a dequantization into integer ops.
        is_quantized = any(
            standard_op(self._walk.producers.get(name)) == "DequantizeLinear" for name in reads
        )
        is_sizes = op in (*_ELEMENTWISE, "Concat", "Gather") and inference.as_sizes(node.output[0])
        if (
            op in _ARRANGING
            or is_sizes
            or (
                op in _INDEX_ARITHMETIC and result.element.kind == "i" and result.element.bits >= 32
            )
            or (op == "Gather" and operands[-1] and operands[-1].count == 1)
        ):
            length = 1 + max((self._free.get(x, 0) for x in self._sources(position)), default=0)
            if length > _MAX_FREE_CHAIN:
                return
            self._free[position] = length
        elif node.output[0] in inference.constants and not may_race(node):
            return
        elif is_scatter(node) or (op in _GATHERS and not is_quantized):
            self._working.add(position)
            is_indexed = True
        elif is_indexed and not is_quantized and self._is_vectorized(node, result):
            self._working.add(position)
        else:
            return
        if is_indexed:
            self.indexed.add(node.output[0])

    def _is_vectorized(self, node: onnx.NodeProto, result: Tensor) -> bool:
        if node.op_type == "Pow":
            exponent = self._inference.tensor(node.input[1])
            return bool(
                exponent and exponent.constant is not None and (exponent.constant == 2).all()
            )
        if node.op_type == "ReduceSum":
            source = self._inference.tensor(node.input[0])
            return bool(source and result.shape in (source.shape[:-1], (*source.shape[:-1], 1)))
        return node.op_type in _ELEMENTWISE

    def _levels(self, working: Collection[int]) -> list[int]:
        """Each node as late as it can be. Ours have even levels, which no path reenters."""
        places = [(0, 0)] * len(self._nodes)
        for position in reversed(range(len(self._nodes))):
            level, length = places[position]
            if position in working:
                if level % 2 or length >= _MAX_CHAIN:
                    level, length = level + 2 - level % 2, 0
                length += _SCATTER_LENGTH if is_scatter(self._nodes[position]) else 1
            elif position not in self._free:
                level, length = level | 1, 0
            places[position] = level, length
            for source in self._sources(position):
                places[source] = max(places[source], (level, length))
        return [level for level, _ in places]

    def _groups(self, working: Collection[int]) -> list[list[int]]:
        """The working nodes that are connected within a level."""
        levels, leaders = self._levels(working), dict[int, int]()

        def leader(position: int) -> int:
            while leaders[position] != position:
                leaders[position] = leaders[leaders[position]]
                position = leaders[position]
            return position

        for position, level in enumerate(levels):
            if position in working or position in self._free:
                joined = [x for x in self._sources(position) if x in leaders and levels[x] == level]
                if joined or position in working:
                    leaders[position] = position
                for source in joined:
                    leaders[leader(source)] = position
        groups = defaultdict(list)
        for position in sorted(working):
            groups[leader(position)].append(position)
        return list(groups.values())

    def _constant(self, name: str) -> Array | None:
        """Weights are inputs, so that layers that differ only in them share their code."""
        tensor = self._inference.tensor(name)
        if tensor is None or (values := tensor.constant) is None:
            return None
        is_small = values.size <= (1 if tensor.element.is_float else TRACKED_ELEMENTS)
        return values if is_small or is_splat(values) else None

    def _region(self, owned: list[int]) -> Region:
        """In the order of a search from the owned nodes, which is the same for equal layers."""
        region = Region([], [self._nodes[position] for position in owned])
        members, seen = set(owned), set[str]()

        def add(position: int) -> None:
            for name in self._reads[position]:
                source = self._producer.get(name, -1)
                if name in seen or source in members:
                    continue
                seen.add(name)
                if (constant := self._constant(name)) is not None:
                    region.constants[name] = constant
                elif source in self._free and self._nodes[source].op_type != "Constant":
                    add(source)
                else:
                    region.inputs.append(name)
            region.nodes.append(self._nodes[position])

        for position in owned:
            add(position)
        return region

    def _is_worth_taking(self, region: Region, outputs: Collection[str]) -> bool:
        if any(map(may_race, region.owned)):
            return True
        if not any(is_scatter(node) or node.op_type in _GATHERS for node in region.owned):
            return False
        estimate = costs.when_large(self._inference, (x for n in region.owned for x in n.input))
        ours = _CALL + costs.BYTE * sum(estimate.operand(name).bytes for name in outputs)
        for node in region.owned:
            moved = estimate.operand(node.input[-1] if is_scatter(node) else node.output[0])
            if is_scatter(node) or node.op_type in _GATHERS:
                indices = estimate.operand(node.input[1])
                rows = (
                    indices.count / max(indices.shape[-1], 1)
                    if node.op_type.endswith("ND")
                    else indices.count
                )
                ours += costs.BYTE * moved.bytes + _ROW * rows
            else:
                ours += _ELEMENT * moved.count
        least = _LEAST_GAIN if any(map(is_scatter, region.owned)) else _LEAST_GAIN_OF_GATHERS
        return sum(map(estimate.node, region.nodes)) > least * ours

    def _set_outputs(self, regions: list[Region], results: Collection[str]) -> None:
        needed = {*results, *(name for region in regions for name in region.inputs)}
        owned = {node.output[0] for region in regions for node in region.owned}
        read = {name for names in self._reads for name in names}
        needed.update(self._producer.keys() - read)  # What the model's author left unused stays.
        for node, reads in zip(reversed(self._nodes), reversed(self._reads), strict=True):
            if not needed.isdisjoint(node.output) and owned.isdisjoint(node.output):
                needed.update(reads)
        for region in regions:
            region.outputs = [x.output[0] for x in region.owned if x.output[0] in needed]

    def regions(
        self, results: Collection[str], among: Collection[str] | None = None, every: bool = False
    ) -> list[Region]:
        """Those worth taking, or ``every`` one. ``among`` has the values that may be owned."""
        working = {x for x in self._working if among is None or self._nodes[x].output[0] in among}
        regions = [self._region(group) for group in self._groups(working)]
        self._set_outputs(regions, results)
        regions = [
            x for x in regions if x.outputs and (every or self._is_worth_taking(x, x.outputs))
        ]
        self._set_outputs(regions, results)
        return regions
