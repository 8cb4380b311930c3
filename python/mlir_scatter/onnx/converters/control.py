"""Ops that pass values on: Identity, Dropout and If."""

from __future__ import annotations

from collections.abc import Sequence

from ..._ir import kernels, layout
from ..._ir.builder import UNKNOWN, Block, Builder, with_own_sizes
from ..._ir.types import BOOL, Tensor
from ..errors import ModelError, ModelTypeError, NotStaticError, UnsupportedError
from ..node import Node, Value
from .table import converts


@converts("Identity")
def identity(node: Node) -> Value:
    return node.values[0] or node[0]


@converts("Dropout")
def dropout(node: Node) -> list[Tensor]:
    if training := node.optional(2):
        if training.constant is None:
            raise node.not_static(2)
        if training.constant.any():
            raise UnsupportedError("training mode is not supported")
    if not node.wants(1):
        return [node[0]]
    element = BOOL if node.version >= 10 else node[0].element
    return [node[0], kernels.fill(node.builder, 1, element, node[0].shape)]


def common_type(a: Tensor, b: Tensor, decider: str | None) -> Tensor:
    """A type for either tensor. ``decider`` names the value that chooses between them."""
    if a.element != b.element:
        raise ModelTypeError(f"one value is both {a.element.dtype} and {b.element.dtype}")
    if a.rank != b.rank:
        raise NotStaticError(f"one value has both rank {a.rank} and rank {b.rank}", decider)
    shape = tuple(x if x == y else UNKNOWN for x, y in zip(a.shape, b.shape, strict=True))
    return Tensor(a.element, shape)


def _as_types(builder: Builder, values: Sequence[Tensor], types: Sequence[Tensor]) -> list[str]:
    pairs = zip(values, types, strict=True)
    return [builder.use(layout.refine(builder, value, type_.shape)) for value, type_ in pairs]


def only_tensors(values: Sequence[Value | None], decider: str | None) -> list[Tensor]:
    tensors = [value for value in values if isinstance(value, Tensor)]
    if len(tensors) < len(values):
        raise NotStaticError("the length of a sequence is not known before the run", decider)
    return tensors


def _convert_branch(node: Node, name: str) -> tuple[Block, list[Tensor]]:
    try:
        with node.builder.block(Block()) as block:
            results = node.convert_graph(node.attribute(name), [])
    except (UnsupportedError, ModelTypeError):
        raise
    except ModelError as error:
        # The branch may be one that these shapes never take.
        raise NotStaticError(f"{name}: {error}", node.proto.input[0]) from None
    if len(results) != len(node.proto.output):
        raise ModelError(f"{name} has {len(results)} outputs, not {len(node.proto.output)}")
    return block, only_tensors(results, node.proto.input[0])


@converts("If")
def if_(node: Node) -> Sequence[Value]:
    builder = node.builder
    condition = kernels.single(builder, node[0])
    if (constant := node[0].constant) is not None:
        branch = "then_branch" if constant.all() else "else_branch"
        return node.convert_graph(node.attribute(branch), [])
    branches = [_convert_branch(node, name) for name in ("then_branch", "else_branch")]
    (taken, if_true), (skipped, if_false) = branches
    merged = [
        common_type(a, b, node.proto.input[0]) for a, b in zip(if_true, if_false, strict=True)
    ]
    types = ", ".join(tensor.type for tensor in merged)
    for block, results in branches:
        with builder.block(block):
            builder.statement(
                f"scf.yield {', '.join(_as_types(builder, results, merged))} : {types}"
            )
    text = f"scf.if {condition.name} -> ({types}) {taken.text} else {skipped.text}"
    return list(map(with_own_sizes, merged, builder.results(text, len(merged))))
