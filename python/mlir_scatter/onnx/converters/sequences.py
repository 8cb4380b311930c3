"""Sequences whose length is known at import."""

from __future__ import annotations

import numpy as np

from ..._ir import layout
from ..._ir.types import I64, Tensor, known_tensor
from ..errors import ModelError, ModelTypeError, NotStaticError, UnsupportedError
from ..limits import MAX_NODES
from ..node import Node, TensorList
from .slicing import split_tensor
from .table import converts


def _sequence(node: Node) -> TensorList:
    if not isinstance(node.values[0], TensorList):
        raise ModelTypeError("input 0 must be a sequence")
    return node.values[0]


def _position(node: Node, input_: int, limit: int) -> int:
    length = _sequence(node).length
    position, *rest = node.constants(input_) or [length]
    if rest or not -length <= position < limit:
        raise ModelError(f"position {position} is out of range for a sequence of {length}")
    return position


@converts("SequenceConstruct", "SequenceEmpty")
def sequence_construct(node: Node) -> TensorList:
    return TensorList(node.tensors)


@converts("SequenceLength")
def sequence_length(node: Node) -> Tensor:
    return known_tensor(np.array(_sequence(node).length), I64)


@converts("SequenceAt")
def sequence_at(node: Node) -> Tensor:
    sequence = _sequence(node)
    return sequence.at(_position(node, 1, sequence.length))


@converts("SequenceInsert")
def sequence_insert(node: Node) -> TensorList:
    sequence = _sequence(node)
    if sequence.length and sequence.at(0).element != node[1].element:
        raise ModelTypeError(f"the sequence holds {sequence.at(0).element.dtype}")
    return sequence.with_item(_position(node, 2, sequence.length + 1), node[1])


@converts("SplitToSequence")
def split_to_sequence(node: Node) -> TensorList:
    builder, data, split = node.builder, node[0], node.optional(1)
    axis = node.axis(data.rank)
    size = data.shape[axis]
    if split and split.rank:
        return TensorList(split_tensor(builder, data, axis, node.sizes(1) or []))
    (length,) = node.constants(1) or [1]
    if not isinstance(size, int):
        raise NotStaticError("the length of the sequence is not known before the run")
    if length < 1:
        raise ModelError(f"cannot split into parts of length {length}")
    if size > length * MAX_NODES:
        raise UnsupportedError(f"a sequence may have at most {MAX_NODES:,} items")
    parts = split_tensor(
        builder, data, axis, [min(length, size - i) for i in range(0, size, length)]
    )
    if not split and not node.integer("keepdims"):
        parts = [layout.reshape(builder, p, p.shape[:axis] + p.shape[axis + 1 :]) for p in parts]
    return TensorList(parts)


@converts("ConcatFromSequence")
def concat_from_sequence(node: Node) -> Tensor:
    builder, parts, stack = node.builder, _sequence(node).items, bool(node.integer("new_axis"))
    if not parts:
        raise ModelError("the sequence is empty")
    axis = node.axis(parts[0].rank + stack)
    if stack:
        parts = [layout.reshape(builder, p, (*p.shape[:axis], 1, *p.shape[axis:])) for p in parts]
    return layout.concatenate(builder, parts, axis)
