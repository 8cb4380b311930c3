"""``torch.compile(model, backend="mlir_scatter")``: Inductor, with our kernels for its scatters.

The pass sees the forward and backward graphs as one, before they are split. So what a kernel
computes again from the gathered tables is never saved for the backward pass.
"""

import ast
import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch._inductor.compile_fx import compile_fx
from torch._inductor.custom_graph_pass import CustomGraphPass, get_hash_for_files
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.symbolic_shapes import statically_known_true, sym_eq

from .. import _message_text
from .._message_text import FUNCTIONS, Program, Read
from ._autograd import custom_op
from ._dispatch import REDUCTIONS
from ._messages import FUSED_TYPES, MAX_TERMS, Term, aggregate, linearize

aten = torch.ops.aten
_NAMES = {getattr(aten, name): name for name in FUNCTIONS}
_COPIES = (aten.alias.default, aten.clone.default, aten.detach.default)
_RESHAPES = (*_COPIES, aten.view.default, aten.unsqueeze.default, aten.expand.default)


def _serialize(program: Program) -> str:
    """A cached graph has to hold the program itself."""
    return repr((tuple(map(tuple, program.reads)), *program[1:]))


@functools.lru_cache(maxsize=1024)
def _parse(text: str) -> Program:
    reads, *rest = ast.literal_eval(text)
    return Program(tuple(map(Read._make, reads)), *rest)


@custom_op("mlir_scatter_compiled::aggregate")
def _aggregate(
    data: Tensor, shape: Sequence[int] | None, arguments: Sequence[Tensor], program: str
) -> Tensor:
    """With a ``shape``, ``data`` is the one value that the destination starts from."""
    with torch.no_grad():
        return aggregate(_parse(program), data if shape is None else data.expand(shape), arguments)


def _value(node: Any) -> Tensor:
    return node.meta["val"]  # type: ignore[no-any-return]


@_aggregate.register_fake
def _(data: Tensor, shape: Sequence[int] | None, *_: Any) -> Tensor:
    return data.new_empty(data.shape if shape is None else shape)


def _equal(one: Any, other: Any) -> bool:
    return statically_known_true(sym_eq(tuple(one), tuple(other)))


def _is_index_vector(node: Any) -> bool:
    value = _value(node) if isinstance(node, Node) else None
    return value is not None and value.dim() == 1 and value.dtype in (torch.int32, torch.int64)


def _row_index(data: Node, dim: int, index: Any) -> Node | None:
    """The vector that an element-wise index repeats along whole rows."""
    spread = _value(index)
    if dim not in (0, -spread.dim()) or not _equal(spread.shape[1:], _value(data).shape[1:]):
        return None
    while not _is_index_vector(index) and index.target in _RESHAPES:
        index = index.args[0]
        if not _equal(_value(index).shape[:1], spread.shape[:1]):
            return None
    return index if _is_index_vector(index) and spread.dim() else None


def _first_index(indices: Any) -> Node | None:
    return indices[0] if len(indices) == 1 and _is_index_vector(indices[0]) else None


def _match_scatter(node: Node) -> tuple[Any, Any, str, bool, bool] | None:
    """The targets, the messages, the reduction, ``include_self`` and whether indices wrap."""
    args: Any = node.args
    if node.target is aten.scatter_add.default:
        return _row_index(*args[:3]), args[3], "add", True, False
    if node.target is aten.scatter_reduce.two and args[4] in REDUCTIONS:
        include_self = bool(node.kwargs.get("include_self", True))
        return _row_index(*args[:3]), args[3], REDUCTIONS[args[4]], include_self, False
    if node.target is aten.index_put.default and args[3:] == (True,):
        return _first_index(args[1]), args[2], "add", True, True
    return None


class _Region:
    """The gathers and element-wise ops that feed one scatter."""

    def __init__(self, graph: Graph, messages: Tensor) -> None:
        self._graph, self._messages = graph, messages
        self._terms: dict[Node, Term] = {}

    def constant(self, number: Any) -> Node:
        keywords: dict[str, Any] = {"dtype": self._messages.dtype, "device": self._messages.device}
        node = self._graph.call_function(aten.full.default, ([], number), keywords)
        node.meta["val"] = self._messages.new_empty([])
        return node

    def term(self, node: Any, depth: int = 0) -> Term:
        if not isinstance(node, Node):
            return Term((), self.constant(node))
        if node not in self._terms:
            fused = self._fuse(node, depth + 1) if depth < MAX_TERMS else None
            self._terms[node] = fused or Term(_value(node).shape, node)
        return self._terms[node]

    def _is_operand(self, value: Any) -> bool:
        if not isinstance(value, Node):
            return isinstance(value, int | float)
        tensor = value.meta.get("val")
        return isinstance(tensor, Tensor) and tensor.dtype == self._messages.dtype

    def _fuse(self, node: Node, depth: int) -> Term | None:
        args: Any = node.args
        shape, full = _value(node).shape, self._messages.shape
        if len(shape) != len(full) or not _equal(shape[:1], full[:1]):
            return None
        if node.target in _COPIES:
            return self.term(args[0], depth)
        if node.target is aten.index.Tensor and (index := _first_index(args[1])):
            return Term(shape, args[0], index, wrap_negative=True)
        if node.target is aten.gather.default and (index := _row_index(*args[:3])):
            return Term(shape, args[0], index)
        name = _NAMES.get(getattr(node.target, "overloadpacket", None), "")
        if not name or node.kwargs or len(args) != FUNCTIONS[name].__code__.co_argcount:
            return None
        if not all(map(self._is_operand, args)):
            return None
        term = Term(shape, function=name, operands=[self.term(x, depth) for x in args])
        terms = term.walk()
        # What has no gather beneath is Inductor's to compute.
        return term if len(terms) <= MAX_TERMS and any(x.index for x in terms) else None


def _replace_scatter(node: Node) -> None:
    match = _match_scatter(node)
    if match is None or match[0] is None:
        return
    targets, messages, *options = match
    data: Any = node.args[0]
    result, values = _value(node), _value(messages)
    if not (result.is_cpu and result.dtype == values.dtype and result.dtype in FUSED_TYPES):
        return
    # Later views count on the layout.
    if not result.is_contiguous():
        return
    if not _equal(values.shape, _value(targets).shape + result.shape[1:]):
        return
    with node.graph.inserting_before(node):
        region, shape = _Region(node.graph, values), None
        if data.target is aten.full.default and not isinstance(data.args[1], Node):
            data, shape = region.constant(data.args[1]), data.args[0]
        program, arguments = linearize(region.term(messages), targets, *options)  # type: ignore[arg-type]
    node.target = torch.ops.mlir_scatter_compiled.aggregate.default
    node.args, node.kwargs = (data, shape, arguments, _serialize(program)), {}
    node.meta.pop("original_aten", None)
    node.meta.pop("eager_input_vals", None)


class _FuseScatters(CustomGraphPass):
    def __call__(self, graph: Graph) -> None:
        for node in list(graph.nodes):
            _replace_scatter(node)
        graph.eliminate_dead_code()

    def uuid(self) -> Any:
        files = (__file__, Path(__file__).with_name("_messages.py"), _message_text.__file__)
        return get_hash_for_files(tuple(map(str, files)))


def backend(
    graph: GraphModule,
    inputs: Sequence[Any],
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> Any:
    """``mode`` and ``options`` are Inductor's."""
    patches = torch._inductor.list_mode_options(mode) if mode else {}
    patches = patches | (options or {}) | {"joint_custom_pre_pass": _FuseScatters()}
    return compile_fx(graph, inputs, config_patches=patches)
