"""A walk over a model that knows each value's shape and producer, and can write nodes."""

from __future__ import annotations

import contextlib
import itertools
from collections import ChainMap, Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import onnx

from ..._ir.sizes import Expression, Shape, Size
from ..graphs import all_graphs, default_opset, names_read, standard_op
from .inference import ShapeInference
from .structure import KeepError
from .writer import NodeWriter, Ref

RESHAPES = ("Reshape", "Squeeze", "Unsqueeze", "Flatten", "Identity")
_LOOK_BACK = 8


class ModelWalk:
    def __init__(
        self, model: onnx.ModelProto, *, guesses: bool = True, avoided: Collection[str] = ()
    ) -> None:
        """``avoided`` lists the ops that no writer may use."""
        overridable = model.ir_version >= 4
        self.inference = ShapeInference(default_opset(model), overridable, guesses=guesses)
        self.producers: ChainMap[str, onnx.NodeProto] = ChainMap()
        #: How many nodes and outputs of its graph read the elements of each value.
        self.uses: ChainMap[str, int] = ChainMap()
        #: For the result of each node that was replaced, the value that it now is.
        self.replaced: ChainMap[str, Ref] = ChainMap()
        #: For a size or an SSA name, the first value in scope that has it, and on which axis.
        self.holders: ChainMap[Size | str, tuple[str, int]] = ChainMap()
        self._written: ChainMap[Any, str] = ChainMap()
        self._avoided = avoided
        self._numbers: defaultdict[str, Iterator[int]] = defaultdict(itertools.count)
        self._taken: set[str] = set()
        for graph in all_graphs(model.graph):
            self._taken.update(x.name for x in [*graph.input, *graph.initializer, *graph.node])
            self._taken.update(name for node in graph.node for name in node.output)

    @contextlib.contextmanager
    def entering(self, graph: onnx.GraphProto) -> Iterator[None]:
        scoped: list[ChainMap[Any, Any]]
        scoped = [self.producers, self.uses, self.replaced, self.holders, self._written]
        for names in scoped:
            names.maps.insert(0, {})
        readers = (node for node in graph.node if node.op_type != "Shape")
        read = [*(x for node in readers for x in names_read(node)), *(x.name for x in graph.output)]
        self.uses.update(Counter(read))
        with self.inference.entering(graph):
            self._note_holders(self.inference.scope.maps[0])
            yield
        for names in scoped:
            del names.maps[0]

    def visit(self, node: onnx.NodeProto) -> None:
        self.inference.visit(node)
        self._note_holders([*node.input, *node.output])
        self.producers.update(dict.fromkeys(node.output, node))

    def _note_holders(self, names: Iterable[str]) -> None:
        for name in names:
            if tensor := self.inference.tensor(name):
                for axis, size in enumerate(tensor.shape):
                    self.holders.setdefault(size, (name, axis))
                self.holders.setdefault(tensor.name or "", (name, 0))

    def fresh_name(self, stem: str) -> str:
        names = (f"{stem}_{number}" if number else stem for number in self._numbers[stem])
        name = next(name for name in names if name not in self._taken)
        self._taken.add(name)
        return name

    def ref(self, name: str, depth: int = _LOOK_BACK) -> Ref:
        """A value of the model, with the reshapes and transposes that lead to it."""
        if name in self.replaced:
            return self.replaced[name]
        tensor, node = self.inference.tensor(name), self.producers.get(name)
        if tensor is None:
            raise KeepError(f"the rank of '{name}' is not known")
        op = standard_op(node)
        if (
            node
            and op
            and depth
            and node.input
            and (source := self.inference.tensor(node.input[0]))
        ):
            if op == "Transpose":
                given = next((a.ints for a in node.attribute if a.name == "perm"), None)
                order = tuple(given or reversed(range(tensor.rank)))
                if sorted(order) == list(range(source.rank)):
                    return Ref(name, tensor.shape, self.ref(node.input[0], depth - 1), order)
            if op in RESHAPES or (op == "Expand" and source.count == tensor.count):
                return Ref(name, tensor.shape, self.ref(node.input[0], depth - 1))
        return Ref(name, tensor.shape)

    def writer(self, node: onnx.NodeProto, data: Ref | None = None) -> NodeWriter:
        """For nodes in place of ``node``. With ``data``, sizes are read from near that value."""

        def holder(size: Size) -> tuple[str, int | Shape] | None:
            if data is None:
                return self.holders.get(size)
            nearest = data.source if data.source and size in data.source.shape else data
            if size in nearest.shape:
                return nearest.name, nearest.shape.index(size)
            for name in node.input:  # Their ranks may have been found only now.
                if (x := self.inference.tensor(name)) and size in x.shape:
                    return name, x.shape.index(size)
            atom = size.atom if isinstance(size, Expression) else None
            if atom and atom.source and size in self.holders:
                return self.holders[size]
            if atom and atom.op == "element" and atom.source[0] in self.holders:
                return self.holders[atom.source[0]][0], atom.operands
            return None

        def fresh_name(op: str) -> str:
            if op in self._avoided:
                raise KeepError(f"its replacement needs {op}, which is forbidden")
            return self.fresh_name(f"{node.name or node.output[0]}/{op}")

        anchors = data.shape if data else ()
        return NodeWriter(self.inference.opset, self._written, anchors, fresh_name, holder)
