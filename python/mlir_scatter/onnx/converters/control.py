"""Identity, If, and sequences whose length is known at import."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..emit import kernels, layout, sizes
from ..emit.builder import Block, dimension
from ..emit.types import BOOL, I64, Tensor, known_tensor
from ..errors import ModelError, ModelTypeError, NotStaticError, UnsupportedError
from ..node import Node, TensorList, Value
from .slicing import split_tensor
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


def _convert_branch(node: Node, name: str) -> tuple[Block, list[Tensor]]:
    try:
        with node.builder.block(Block()) as block:
            results = node.convert_graph(node.attribute(name), [])
    except (UnsupportedError, ModelTypeError):
        raise
    except ModelError as error:
        # The branch may be one that these shapes never take.
        raise NotStaticError(f"{name}: {error}", node.proto.input[0]) from None
    tensors = [result for result in results if isinstance(result, Tensor)]
    if len(tensors) < len(results):
        raise node.not_static(0)
    if len(tensors) != len(node.proto.output):
        raise ModelError(f"{name} has {len(tensors)} outputs, not {len(node.proto.output)}")
    return block, tensors


@converts("If")
def if_(node: Node) -> list[Value]:
    builder = node.builder
    condition = kernels.single(builder, node[0])
    if (constant := node[0].constant) is not None:
        branch = "then_branch" if constant.all() else "else_branch"
        return node.convert_graph(node.attribute(branch), [])
    branches = [_convert_branch(node, name) for name in ("then_branch", "else_branch")]
    merged = []
    unknown = sizes.make_atom("unknown")
    for a, b in zip(branches[0][1], branches[1][1], strict=True):
        if a.element != b.element:
            raise ModelTypeError(f"the branches yield {a.element.dtype} and {b.element.dtype}")
        if a.rank != b.rank:
            message = f"the branches yield ranks {a.rank} and {b.rank}"
            raise NotStaticError(message, node.proto.input[0])
        shape = tuple(x if x == y else unknown for x, y in zip(a.shape, b.shape, strict=True))
        merged.append(Tensor(a.element, shape))
    types = ", ".join(tensor.type for tensor in merged)
    for block, results in branches:
        with builder.block(block):
            pairs = zip(results, merged, strict=True)
            names = [builder.use(layout.refine(builder, own, full.shape)) for own, full in pairs]
            builder.statement(f"scf.yield {', '.join(names)} : {types}")
    text = f"scf.if {condition.name} -> ({types}) {branches[0][0].text} else {branches[1][0].text}"
    outputs: list[Value] = []
    for name, tensor in zip(builder.results(text, len(merged)), merged, strict=True):
        shape = tuple(
            dimension(name, tensor.type, axis) if size == unknown else size
            for axis, size in enumerate(tensor.shape)
        )
        outputs.append(replace(tensor, name=name, shape=shape))
    return outputs


def _items(node: Node) -> tuple[Tensor, ...]:
    if not isinstance(node.values[0], TensorList):
        raise ModelTypeError("input 0 must be a sequence")
    return node.values[0].items


def _position(node: Node, input_: int, limit: int) -> int:
    length = len(_items(node))
    position, *rest = node.constants(input_) or [length]
    if rest or not -length <= position < limit:
        raise ModelError(f"position {position} is out of range for a sequence of {length}")
    return position


@converts("SequenceConstruct", "SequenceEmpty")
def sequence_construct(node: Node) -> TensorList:
    return TensorList(tuple(node.tensors))


@converts("SequenceLength")
def sequence_length(node: Node) -> Tensor:
    return known_tensor(np.array(len(_items(node))), I64)


@converts("SequenceAt")
def sequence_at(node: Node) -> Tensor:
    return _items(node)[_position(node, 1, len(_items(node)))]


@converts("SequenceInsert")
def sequence_insert(node: Node) -> TensorList:
    items = list(_items(node))
    if items and items[0].element != node[1].element:
        raise ModelTypeError(f"the sequence holds {items[0].element.dtype}")
    items.insert(_position(node, 2, len(items) + 1), node[1])
    return TensorList(tuple(items))


@converts("SplitToSequence")
def split_to_sequence(node: Node) -> TensorList:
    builder, data, split = node.builder, node[0], node.optional(1)
    axis = node.axis(data.rank)
    size = data.shape[axis]
    if split and split.rank:
        return TensorList(tuple(split_tensor(builder, data, axis, node.sizes(1) or [])))
    (length,) = node.constants(1) or [1]
    if not isinstance(size, int):
        raise NotStaticError("the length of the sequence is not known before the run")
    if length < 1:
        raise ModelError(f"cannot split into parts of length {length}")
    parts = split_tensor(
        builder, data, axis, [min(length, size - i) for i in range(0, size, length)]
    )
    if not split and not node.integer("keepdims"):
        parts = [layout.reshape(builder, p, p.shape[:axis] + p.shape[axis + 1 :]) for p in parts]
    return TensorList(tuple(parts))


@converts("ConcatFromSequence")
def concat_from_sequence(node: Node) -> Tensor:
    builder, parts, stack = node.builder, _items(node), bool(node.integer("new_axis"))
    if not parts:
        raise ModelError("the sequence is empty")
    axis = node.axis(parts[0].rank + stack)
    if stack:
        parts = tuple(
            layout.reshape(builder, p, (*p.shape[:axis], 1, *p.shape[axis:])) for p in parts
        )
    return layout.concatenate(builder, parts, axis)
