"""Scatters and gathers, as the named ops of the dialect."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..._ir import kernels, layout, named, sizes
from ..._ir.named import GatherOptions, ScatterOptions
from ..._ir.types import I64, TRACKED_ELEMENTS, Array, Tensor, known_tensor, shape_text
from ..errors import ModelError, ModelTypeError, NotStaticError
from ..node import Node
from .sequential import true_positions
from .shapes import checked_shape
from .table import converts


def _reduction(node: Node) -> str:
    reduction = node.choice("reduction", "none", "add", "mul", "min", "max")
    if node[0].element.kind == "c" and reduction in ("min", "max"):
        raise ModelTypeError(f"complex numbers have no {reduction}")
    return reduction


def _tuple_length(indices: Tensor, most: int) -> int:
    depth = indices.shape[-1]
    if not isinstance(depth, int):
        raise NotStaticError("the last dimension of the indices is not known before the run")
    if depth > most:
        raise ModelError(f"index tuples have {depth} components, but the data only {most} axes")
    return depth


def _valid_constant(indices: Tensor, size: sizes.Size) -> Array | None:
    """Small constant indices, if all are in range. Others are left to the op's own check."""
    values = indices.constant
    if values is None or values.size > TRACKED_ELEMENTS or not isinstance(size, int):
        return None
    return values if all(-size <= index < size for index in values.flat) else None


def _expect_within(data: Tensor, indices: Tensor, axis: int) -> None:
    """Off the axis, the indices of an element-wise op may not be larger than the data."""
    pairs = [(indices.shape[d], n) for d, n in enumerate(data.shape[: indices.rank]) if d != axis]
    if indices.rank != data.rank or any(sizes.less(n, own) == 1 for own, n in pairs):
        raise ModelError(
            f"indices of shape {shape_text(indices.shape)} do not fit data of shape "
            f"{shape_text(data.shape)} along axis {axis}"
        )


def _with_tracked_elements(node: Node, result: Tensor, indices: Array | None) -> Tensor:
    """Exporters edit shapes with scatters. The op stays, and its result is known too."""
    data, updates = node[0], node[2]
    if indices is None or data.rank != 1 or data.element != I64 or _reduction(node) != "none":
        return result
    if data.tracked is None or layout.tracked(node.builder, updates) is None:
        return result
    values = layout.elements(node.builder, data).copy()
    for index, size in zip(indices.flat, layout.elements(node.builder, updates).flat, strict=True):
        values[index] = size
    return replace(known_tensor(values, I64), name=result.name)


@converts("ScatterND")
def scatter_nd(node: Node) -> Tensor:
    builder, data, indices = node.builder, node[0], node.ranked(1, 1)
    depth = _tuple_length(indices, data.rank)
    updates = layout.expect_shape(
        builder, node[2], indices.shape[:-1] + data.shape[depth:], "'updates'"
    )
    options = ScatterOptions("nd", 0, _reduction(node))
    (result,) = named.scatter(builder, options, data, indices, updates)
    constant = _valid_constant(indices, data.shape[0]) if depth == 1 else None
    return _with_tracked_elements(node, result, constant)


@converts("ScatterElements", "Scatter")
def scatter_elements(node: Node) -> Tensor:
    builder, data, indices = node.builder, node.ranked(0, 1), node[1]
    axis = node.axis(data.rank)
    _expect_within(data, indices, axis)
    updates = layout.expect_shape(builder, node[2], indices.shape, "'updates'")
    options = ScatterOptions("elements", axis, _reduction(node))
    (result,) = named.scatter(builder, options, data, indices, updates)
    return _with_tracked_elements(node, result, _valid_constant(indices, data.shape[0]))


@converts("TensorScatter")
def tensor_scatter(node: Node) -> Tensor:
    builder, cache, updates = node.builder, node.ranked(0, 2), node[1]
    axis = node.axis(cache.rank)
    if axis == 0:
        raise ModelError("the sequence axis cannot be the batch axis, 0")
    length = updates.shape[axis] if updates.rank == cache.rank else cache.shape[axis]
    shape = layout.with_size(cache.shape, axis, length)
    updates = layout.expect_shape(builder, updates, shape, "'update'")
    builder.require(
        sizes.at_most(length, cache.shape[axis]),
        "shape",
        *("an update of shape ", updates.shape, " does not fit a cache of shape ", cache.shape),
    )
    starts = node.optional(2) or kernels.fill(builder, 0, I64, cache.shape[:1])
    starts = layout.expect_shape(builder, starts, cache.shape[:1], "'write_indices'")
    circular = node.choice("mode", "linear", "circular") == "circular"
    return named.window(builder, cache, starts, updates, axis, circular)


@converts("OneHot")
def one_hot(node: Node) -> Tensor:
    builder = node.builder
    indices = kernels.convert(builder, node[0], I64)
    depth = kernels.convert(builder, node[1], I64)
    depth = layout.expect_shape(builder, depth, (1,) * depth.rank, "'depth'")
    values = layout.expect_shape(builder, node[2], (2,), "'values'")
    off, on = (
        layout.reshape(builder, layout.narrow(builder, values, 0, i, 1), ()) for i in range(2)
    )
    axis = node.axis(indices.rank + 1)
    (classes,) = checked_shape(builder, layout.elements(builder, depth).flatten().tolist())
    column = (*indices.shape[:axis], 1, *indices.shape[axis:])
    data = kernels.broadcast_to(builder, off, layout.with_size(column, axis, classes))
    options = ScatterOptions("elements", axis, bounds="drop", wrap_negative=node.version >= 11)
    return named.scatter(builder, options, data, layout.reshape(builder, indices, column), on)[0]


@converts("MaxUnpool")
def max_unpool(node: Node) -> Tensor:
    builder, values = node.builder, node.ranked(0, 3)
    indices = layout.expect_shape(builder, node[1], values.shape, "indices")
    spatial = values.rank - 2
    kernel = node.integers("kernel_shape")
    strides = node.integers("strides", [1] * spatial)
    pads = node.integers("pads", [0] * 2 * spatial)
    if not len(kernel) == len(strides) == len(pads) / 2 == spatial:
        raise ModelError(f"kernel_shape, strides and pads must describe {spatial} axes")
    natural = checked_shape(
        builder,
        [
            *values.shape[:2],
            *(
                (size - 1) * strides[d] + kernel[d] - pads[d] - pads[d + spatial]
                for d, size in enumerate(values.shape[2:])
            ),
        ],
    )
    shape = checked_shape(builder, node.sizes(2) or natural)
    zeros = kernels.fill(builder, 0, values.element, (math.prod(natural),))
    (flat,) = named.scatter(
        builder,
        ScatterOptions("rows", wrap_negative=False),
        zeros,
        layout.flatten(builder, indices),
        layout.flatten(builder, values),
    )
    result = layout.reshape(builder, flat, natural)
    if shape == natural:
        return result
    # The indices address the natural shape; a larger `output_shape` pads it at the end.
    fits = sizes.both(*map(sizes.at_most, natural, shape)) if len(shape) == len(natural) else 0
    builder.require(fits, "shape", "'output_shape' ", shape, " cannot hold the shape ", natural)
    padded = kernels.fill(builder, 0, values.element, shape)
    return layout.insert_slice(builder, result, padded, (0,) * len(shape))


@converts("Gather")
def gather(node: Node) -> Tensor:
    builder, data, indices = node.builder, node.ranked(0, 1), node[1]
    axis = node.axis(data.rank)
    shape = data.shape[:axis] + indices.shape + data.shape[axis + 1 :]
    size = data.shape[axis]
    if (constant := _valid_constant(indices, size)) is not None:
        if data.tracked is not None:
            taken = np.asarray(data.tracked.take(constant, axis), data.tracked.dtype)
            return known_tensor(taken, data.element)
        if constant.size == 1 and isinstance(size, int):
            row = layout.narrow(builder, data, axis, int(constant.flat[0]) % size, 1)
            return layout.reshape(builder, row, shape)
    return named.gather(builder, GatherOptions("rows", axis), data, indices)


@converts("GatherElements")
def gather_elements(node: Node) -> Tensor:
    data, indices = node.ranked(0, 1), node[1]
    axis = node.axis(data.rank)
    _expect_within(data, indices, axis)
    return named.gather(node.builder, GatherOptions("elements", axis), data, indices)


@converts("GatherND")
def gather_nd(node: Node) -> Tensor:
    builder, batch = node.builder, node.integer("batch_dims", 0)
    if batch < 0:
        raise ModelError(f"batch_dims is negative: {batch}")
    data, indices = node.ranked(0, batch), node.ranked(1, batch + 1)
    _tuple_length(indices, data.rank - batch)
    indices = layout.expect_shape(
        builder, indices, data.shape[:batch] + indices.shape[batch:], "'indices'"
    )
    return named.gather(builder, GatherOptions("nd", batch), data, indices)


@converts("Compress")
def compress(node: Node) -> Tensor:
    builder, data = node.builder, node[0]
    if not node.has("axis"):
        data = layout.flatten(builder, data)
    axis = node.axis(data.rank, default=0)
    chosen = true_positions(builder, layout.flatten(builder, node[1]))
    return named.gather(builder, GatherOptions("rows", axis), data, chosen)
