"""Ops that read a shape or give a tensor another one."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..._ir import kernels, layout, sizes
from ..._ir.builder import Builder
from ..._ir.sizes import Shape, Size
from ..._ir.types import I64, Tensor, known_tensor
from ..errors import ModelError, NotStaticError
from ..node import Node, normalize_axes
from .table import converts


def checked_shape(builder: Builder, requested: Sequence[Size]) -> Shape:
    """A shape from numbers that the model computed, none of which may be negative."""
    shape = tuple(requested)
    valid = sizes.both(*(sizes.at_most(0, size) for size in shape))
    builder.require(valid, "shape", "a size is negative in ", shape)
    return tuple(sizes.maximum(size, 0) for size in shape)


@converts("Shape")
def shape_of(node: Node) -> Tensor:
    shape = node[0].shape
    part = shape[node.integer("start", 0) : node.integer("end", len(shape))]
    return known_tensor(np.array(part, object), I64)


@converts("Size")
def size_of(node: Node) -> Tensor:
    return known_tensor(np.array(node[0].count, object), I64)


def _fill_in(requested: Sequence[Size], count: Size) -> Shape:
    """Replace -1, wherever it may turn out to be, by the size that makes the count."""
    inferred = [sizes.equal(size, -1) for size in requested]
    rest = math.prod(sizes.select(flag, 1, s) for flag, s in zip(inferred, requested, strict=True))
    missing = sizes.divide(count, rest)
    return tuple(
        sizes.select(flag, missing, s) for flag, s in zip(inferred, requested, strict=True)
    )


@converts("Reshape")
def reshape(node: Node) -> Tensor:
    builder, data = node.builder, node[0]
    requested = tuple(node.sizes(1, "shape") or ())
    # Sizes that divide the number of elements cannot have overflowed.
    plain = tuple(sizes.unwrap(size, 64) for size in requested)
    if sizes.exact_quotient(data.count, math.prod(plain)) is not None:
        requested = plain
    message = ("cannot reshape a tensor of shape ", data.shape, " to ", requested)
    builder.require(
        sizes.at_most(sum(sizes.equal(size, -1) for size in requested), 1), "shape", *message
    )
    shape = _fill_in(requested, data.count)
    # A 0 copies the input's size. Sizes that provably keep the count are taken as they are,
    # since they can be 0 only for an empty tensor.
    if not node.integer("allowzero", 0) and (0 in requested or math.prod(shape) != data.count):
        copied = [
            sizes.select(sizes.equal(size, 0), own, size)
            for size, own in zip(requested, data.shape, strict=False)
        ]
        shape = _fill_in([*copied, *requested[data.rank :]], data.count)
    valid = sizes.both(*(sizes.at_most(0, size) for size in shape))
    shape = tuple(sizes.maximum(size, 0) for size in shape)
    # Bounding each size keeps the product from wrapping around to the right count.
    bounded = [sizes.at_most(size, sizes.maximum(data.count, 1)) for size in shape]
    if math.prod(shape) != data.count:
        small = sizes.either(sizes.equal(data.count, 0), sizes.both(*bounded))
        valid = sizes.both(valid, small, sizes.equal(math.prod(shape), data.count))
    builder.require(valid, "shape", *message)
    return layout.reshape(builder, data, shape)


@converts("Flatten")
def flatten(node: Node) -> Tensor:
    rank = node[0].rank
    axis = rank if node.integer("axis") == rank else node.axis(rank)
    return layout.flatten(node.builder, node[0], axis)


@converts("Squeeze")
def squeeze(node: Node) -> Tensor:
    data = node[0]
    axes = node.constants(1, "axes")
    if not axes:
        if any(not isinstance(sizes.equal(size, 1), int) for size in data.shape):
            raise NotStaticError(
                "without axes, the rank of the result depends on the input's sizes"
            )
        axes = [axis for axis, size in enumerate(data.shape) if size == 1]
    axes = normalize_axes(axes, data.rank)
    ones = tuple(1 if axis in axes else size for axis, size in enumerate(data.shape))
    data = layout.expect_shape(node.builder, data, ones, "an input")
    kept = tuple(size for axis, size in enumerate(data.shape) if axis not in axes)
    return layout.reshape(node.builder, data, kept)


@converts("Unsqueeze")
def unsqueeze(node: Node) -> Tensor:
    axes = node.constants(1, "axes") or []
    shape = list(node[0].shape)
    for axis in sorted(normalize_axes(axes, len(shape) + len(axes))):
        shape.insert(axis, 1)
    return layout.reshape(node.builder, node[0], tuple(shape))


@converts("Transpose")
def transpose(node: Node) -> Tensor:
    permutation = node.integers("perm", range(node[0].rank)[::-1])
    return layout.transpose(node.builder, node[0], permutation)


@converts("Expand")
def expand(node: Node) -> Tensor:
    requested = checked_shape(node.builder, node.sizes(1) or [])
    shape = kernels.broadcast_shapes(node.builder, node[0].shape, requested)
    return kernels.broadcast_to(node.builder, node[0], shape)


@converts("Tile")
def tile(node: Node) -> Tensor:
    builder, data = node.builder, node[0]
    repeats = checked_shape(builder, node.sizes(1) or [])
    if len(repeats) != data.rank:
        raise ModelError(f"expected {data.rank} repeats, but got {len(repeats)}")
    narrow: list[Size] = []
    wide: list[Size] = []
    for repeat, size in zip(repeats, data.shape, strict=True):
        narrow += [size] if 1 in (repeat, size) else [1, size]
        wide += [repeat * size] if 1 in (repeat, size) else [repeat, size]
    tiled = kernels.broadcast_to(builder, layout.reshape(builder, data, tuple(narrow)), tuple(wide))
    shape = tuple(repeat * size for repeat, size in zip(repeats, data.shape, strict=True))
    return layout.reshape(builder, tiled, shape)


@converts("DepthToSpace", "SpaceToDepth")
def move_blocks(node: Node) -> Tensor:
    builder, data, block = node.builder, node[0], node.integer("blocksize")
    if data.rank != 4 or block < 1:
        raise ModelError(f"expected rank 4 and a positive block size, not {data.rank} and {block}")
    n, c, h, w = data.shape
    split: Shape
    if node.op == "SpaceToDepth":
        h, w = sizes.divide(h, block), sizes.divide(w, block)
        whole, split = (n, c, h * block, w * block), (n, c, h, block, w, block)
        order, result = [0, 3, 5, 1, 2, 4], (n, c * block * block, h, w)
    else:
        c = sizes.divide(c, block * block)
        whole, result = (n, c * block * block, h, w), (n, c, h * block, w * block)
        if node.choice("mode", "DCR", "CRD") == "DCR":
            split, order = (n, block, block, c, h, w), [0, 3, 4, 1, 5, 2]
        else:
            split, order = (n, c, block, block, h, w), [0, 1, 4, 2, 5, 3]
    blocks = layout.reshape(builder, layout.expect_shape(builder, data, whole, "an input"), split)
    return layout.reshape(builder, layout.transpose(builder, blocks, order), result)
