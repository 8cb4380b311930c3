"""Ops that make a tensor from numbers."""

from __future__ import annotations

import numpy as np

from ..._ir import kernels, layout, sizes
from ..._ir.scalars import Scalar, read, scalar
from ..._ir.types import (
    F32,
    F64,
    I64,
    INDEX,
    TRACKED_ELEMENTS,
    Tensor,
    accumulator,
    known_tensor,
)
from ..errors import ModelError, UnsupportedError
from ..node import Node, element_from_onnx, tensor_from_onnx
from .shapes import checked_shape
from .table import converts


@converts("Constant")
def constant(node: Node) -> Tensor:
    if len(node.proto.attribute) != 1:
        raise ModelError(f"expected one attribute, but got {len(node.proto.attribute)}")
    name = node.proto.attribute[0].name
    if name == "value":
        return tensor_from_onnx(node.attribute(name))
    if not name.startswith(("value_int", "value_float")):
        raise UnsupportedError(f"attribute '{name}' is not supported")
    return known_tensor(node.attribute(name), I64 if name.startswith("value_int") else F32)


@converts("ConstantOfShape")
def constant_of_shape(node: Node) -> Tensor:
    value = tensor_from_onnx(node.attribute("value")) if node.has("value") else known_tensor(0, F32)
    if value.count != 1:
        raise ModelError(f"expected one element in 'value', but got {value.count}")
    shape = checked_shape(node.builder, node.sizes(0) or [])
    return kernels.broadcast_to(node.builder, layout.reshape(node.builder, value, ()), shape)


@converts("Range")
def range_(node: Node) -> Tensor:
    builder, element = node.builder, node[0].element
    if element.is_float:
        return _float_range(node)
    start, limit, step = (node.size(position) for position in range(3))
    builder.require(sizes.negate(sizes.equal(step, 0)), "value", "the step is 0")
    ahead = sizes.unwrap(limit, 64) - sizes.unwrap(start, 64)
    distance = sizes.select(sizes.less(step, 0), -ahead, ahead)
    if not isinstance(distance, int):
        distance = sizes.wrap(distance, 64)
    count = sizes.count_steps(distance, sizes.maximum(step, -step))
    if isinstance(count, int) and count <= TRACKED_ELEMENTS and layout.static([start, step]):
        return known_tensor(np.array([start + i * step for i in range(count)], object), element)
    return kernels.generate(builder, element, (count,), lambda i: (i * step + start).to(element))


def _float_range(node: Node) -> Tensor:
    builder, element = node.builder, node[0].element
    start, limit, step = (kernels.single(builder, tensor) for tensor in node.tensors)
    known = [float(t.known.flat[0]) for t in node.tensors if t.known is not None]
    with np.errstate(all="ignore"):
        steps = np.ceil(np.divide(known[1] - known[0], known[2])) if len(known) == 3 else np.nan
    count: sizes.Size
    if np.isfinite(steps):
        count = max(int(steps), 0)
    else:
        quotient = ((limit.to(F64) - start.to(F64)) / step.to(F64)).math("ceil")
        builder.require((abs(quotient) < 2.0**62).name, "value", "the range has no end")
        count = sizes.make_atom("value", (), (quotient.maximum(0).to(INDEX).name, "index"), low=0)
    wide = accumulator(element)

    def value(i: Scalar) -> Scalar:
        return (i.to(wide) * step.to(wide) + start.to(wide)).to(element)

    return kernels.generate(builder, element, (count,), value)


@converts("EyeLike")
def eye_like(node: Node) -> Tensor:
    if node[0].rank != 2:
        raise ModelError(f"expected a matrix, but got rank {node[0].rank}")
    element = element_from_onnx(node.integer("dtype")) if node.has("dtype") else node[0].element
    diagonal = node.integer("k")
    return kernels.generate(
        node.builder, element, node[0].shape, lambda i, j: (j - i).equals(diagonal).to(element)
    )


@converts("Trilu")
def triangle(node: Node) -> Tensor:
    builder, data = node.builder, node.ranked(0, 2)
    diagonal = scalar(builder, node.size(1) if node.optional(1) else 0)

    def masked(*position: Scalar) -> Scalar:
        distance = position[-1] - position[-2]
        inside = distance >= diagonal if node.integer("upper") else distance <= diagonal
        return inside.select(read(builder, data, *position), 0)

    return kernels.generate(builder, data.element, data.shape, masked)
