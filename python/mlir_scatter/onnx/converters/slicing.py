"""Ops that cut, join and pad tensors."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

from ..._ir import kernels, layout, sizes
from ..._ir.builder import Builder
from ..._ir.scalars import Scalar, read, scalar
from ..._ir.sizes import Size
from ..._ir.types import Tensor, known_tensor
from ..errors import ModelError
from ..node import Node, normalize_axes
from .shapes import checked_shape
from .table import converts

#: No dimension is this long, so a slice bound beyond it means "to the end".
_FAR = 2**60


def _wrap(bound: Size, size: Size) -> Size:
    if isinstance(bound, int) and abs(bound) >= _FAR:
        return size if bound > 0 else -1
    return sizes.select(sizes.less(bound, 0), bound + size, bound)


def _forward(start: Size, end: Size, step: Size, size: Size) -> tuple[Size, Size]:
    first = sizes.maximum(start, 0)
    last = sizes.minimum(end, size)
    if not sizes.is_nonnegative(last + _FAR):  # The subtraction below must not wrap around.
        last = sizes.maximum(last, 0)
    return sizes.minimum(first, size), sizes.count_steps(last - first, step)


def _backward(start: Size, end: Size, step: Size, size: Size) -> tuple[Size, Size]:
    first = sizes.minimum(sizes.maximum(start, 0), size - 1)
    return first, sizes.count_steps(first - sizes.maximum(end, -1), -step)


@converts("Slice")
def slice_(node: Node) -> Tensor:
    builder, data = node.builder, node[0]
    starts, ends = node.sizes(1, "starts") or [], node.sizes(2, "ends") or []
    axes = normalize_axes(node.constants(3, "axes") or range(len(starts)), data.rank)
    steps = node.sizes(4) or [1] * len(starts)
    if not len(starts) == len(ends) == len(axes) == len(steps):
        raise ModelError("starts, ends, axes and steps differ in length")
    offsets: list[Size] = [0] * data.rank
    strides: list[Size] = [1] * data.rank
    shape = list(data.shape)
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        builder.require(sizes.negate(sizes.equal(step, 0)), "value", "a step is 0")
        size = shape[axis]
        stride = sizes.maximum(sizes.minimum(step, _FAR), -_FAR)
        window = (_wrap(start, size), _wrap(end, size), stride, size)
        offsets[axis], shape[axis] = (
            sizes.select(sizes.less(step, 0), back, forth)
            for back, forth in zip(_backward(*window), _forward(*window), strict=True)
        )
        strides[axis] = 1 if shape[axis] == 1 else stride
    if all(sizes.is_nonnegative(stride) for stride in strides):
        return layout.extract_slice(builder, data, tuple(offsets), tuple(shape), tuple(strides))
    return strided_copy(builder, data, offsets, shape, strides)


def strided_copy(
    builder: Builder, data: Tensor, offsets: list[Size], shape: list[Size], strides: list[Size]
) -> Tensor:
    """A slice whose strides may be negative, which ``tensor.extract_slice`` does not allow."""
    starts, counts, steps = layout.static(offsets), layout.static(shape), layout.static(strides)
    if data.tracked is not None and starts and counts and steps:
        values = data.tracked
        for axis, (start, count, step) in enumerate(zip(starts, counts, steps, strict=True)):
            values = values.take([start + i * step for i in range(count)], axis)
        return known_tensor(values, data.element)

    def element(*position: Scalar) -> Scalar:
        steps = zip(position, strides, offsets, strict=True)
        return read(builder, data, *(i * stride + offset for i, stride, offset in steps))

    return kernels.generate(builder, data.element, tuple(shape), element)


@converts("Concat")
def concat(node: Node) -> Tensor:
    return layout.concatenate(node.builder, node.tensors, node.axis(node[0].rank, default=1))


def split_tensor(
    builder: Builder, data: Tensor, axis: int, lengths: Sequence[Size]
) -> list[Tensor]:
    lengths = checked_shape(builder, lengths)
    size = data.shape[axis]
    fits = sizes.equal(sizes.total(lengths), size)
    if not all(isinstance(length, int) for length in lengths) and fits != 1:
        fits = sizes.both(fits, *(sizes.at_most(length, size) for length in lengths))
    builder.require(fits, "shape", "cannot split an axis of size ", size, " into ", lengths)
    starts = itertools.accumulate(lengths, initial=0)
    return [
        layout.narrow(builder, data, axis, *part) for part in zip(starts, lengths, strict=False)
    ]


@converts("Split")
def split(node: Node) -> list[Tensor]:
    data, parts = node[0], len(node.proto.output)
    axis = node.axis(data.rank, default=0)
    lengths = node.sizes(1, "split")
    if not lengths:
        size = data.shape[axis]
        length = sizes.count_steps(size, parts)
        lengths = [length] * parts
        if node.version >= 18:
            lengths[-1] = size - length * (parts - 1)
    if len(lengths) != parts or node.integer("num_outputs", parts) != parts:
        raise ModelError(f"the split does not have one part for each of the {parts} outputs")
    return split_tensor(node.builder, data, axis, lengths)


def _fold_into_range(index: Scalar, size: Size, mode: str) -> Scalar:
    """The position that a mode of padding reads for one outside ``[0, size)``."""
    if mode == "edge":
        return index.minimum(size - 1).maximum(0)
    period = sizes.maximum(size if mode == "wrap" else 2 * size - 2, 1)
    inside = (index % period + period) % period
    return inside if mode == "wrap" else inside.minimum(-inside + period)


@converts("Pad")
def pad(node: Node) -> Tensor:
    builder, data = node.builder, node[0]
    mode = node.choice("mode", "constant", "edge", "reflect", "wrap")
    axes = normalize_axes(node.constants(3) or range(data.rank), data.rank)
    pads = node.sizes(1, "paddings" if node.version == 1 else "pads") or []
    if len(pads) != 2 * len(axes):
        raise ModelError(f"expected {2 * len(axes)} pads, but got {len(pads)}")
    before = dict(zip(axes, pads, strict=False))
    after = dict(zip(axes, pads[len(axes) :], strict=True))
    shape = checked_shape(
        builder, [n + before.get(axis, 0) + after.get(axis, 0) for axis, n in enumerate(data.shape)]
    )
    changed = [axis for axis in axes if before[axis] != 0 or after[axis] != 0]
    if not changed:
        return data
    if mode == "constant":
        given = node.optional(2)
        value = scalar(builder, node.real("value", 0), data.element)
        filler = kernels.single(builder, given) if given and given.count != 0 else value
        return pad_constant(
            builder, data, [before.get(d, 0) for d in range(data.rank)], shape, filler
        )
    for axis in changed:
        readable = sizes.either(sizes.less(0, data.shape[axis]), sizes.equal(shape[axis], 0))
        builder.require(readable, "shape", f"cannot pad the empty axis {axis} in mode {mode}")

    def element(*position: Scalar) -> Scalar:
        source = list(position)
        for axis in changed:
            source[axis] = _fold_into_range(source[axis] - before[axis], data.shape[axis], mode)
        return read(builder, data, *source)

    return kernels.generate(builder, data.element, shape, element)


def pad_constant(
    builder: Builder, data: Tensor, before: Sequence[Size], shape: sizes.Shape, filler: Scalar
) -> Tensor:
    """Place ``data`` at the offsets ``before``, which may be negative, in a filled tensor."""
    skipped = [sizes.maximum(-pad, 0) for pad in before]
    offsets = [sizes.maximum(pad, 0) for pad in before]
    kept = tuple(
        sizes.maximum(sizes.minimum(own - skip, full - offset), 0)
        for own, skip, full, offset in zip(data.shape, skipped, shape, offsets, strict=True)
    )
    part = layout.extract_slice(builder, data, tuple(map(sizes.minimum, skipped, data.shape)), kept)
    if kept == shape:
        return part
    filled = kernels.fill(builder, filler, data.element, shape)
    return layout.insert_slice(builder, part, filled, tuple(map(sizes.minimum, offsets, shape)))
