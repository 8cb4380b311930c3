"""Nearest and linear resizing, one axis after the other."""

from __future__ import annotations

from ..._ir import kernels, layout, sizes
from ..._ir.scalars import Scalar, read, scalar
from ..._ir.sizes import Size
from ..._ir.types import F32, INDEX, Tensor, accumulator
from ..errors import ModelError, UnsupportedError
from ..node import Node, normalize_axes
from .shapes import checked_shape
from .table import converts

_TRANSFORMS = ("asymmetric", "half_pixel", "pytorch_half_pixel", "align_corners")


def _source_position(node: Node, index: Scalar, old: Size, new: Size, scale: Scalar) -> Scalar:
    transform = node.attribute("coordinate_transformation_mode", b"asymmetric")
    transform = transform.decode(errors="replace")
    if transform not in _TRANSFORMS:
        raise UnsupportedError(f"the coordinate transformation '{transform}' is not supported")
    x = index.to(F32)
    if transform == "asymmetric":
        return x / scale
    if transform == "align_corners":
        return x * (old - 1) / sizes.maximum(new - 1, 1)
    centered = (x + 0.5) / scale - 0.5
    return centered if transform == "half_pixel" else (x.like(new) > 1).select(centered, 0)


def _nearest(node: Node, x: Scalar) -> Scalar:
    rounding = node.choice(
        "nearest_mode", "floor", "ceil", "round_prefer_floor", "round_prefer_ceil"
    )
    if rounding.startswith("round"):
        return (x - 0.5).math("ceil") if rounding.endswith("floor") else (x + 0.5).math("floor")
    return x.math(rounding)


def _resize_axis(node: Node, data: Tensor, axis: int, new: Size, scale: Scalar) -> Tensor:
    builder, old = node.builder, data.shape[axis]
    readable = sizes.either(sizes.less(0, old), sizes.equal(new, 0))
    builder.require(readable, "shape", f"cannot resize the empty axis {axis}")

    def element(*position: Scalar) -> Scalar:
        def at(x: Scalar) -> Scalar:
            index = x.to(INDEX).minimum(old - 1).maximum(0)
            return read(builder, data, *position[:axis], index, *position[axis + 1 :])

        x = _source_position(node, position[axis], old, new, scale)
        if node.choice("mode", "nearest", "linear", "cubic") == "nearest":
            return at(_nearest(node, x))
        below = x.math("floor")
        weight = (x - below).to(data.element)
        return at(below) * (-weight + 1) + at(below + 1) * weight

    return kernels.generate(builder, data.element, layout.with_size(data.shape, axis, new), element)


def _targets(node: Node, olds: list[Size]) -> list[tuple[Size, float | None]]:
    """The new size of each axis, and its scale where the node gives one."""
    if (requested := node.sizes(3)) and node.version >= 11:
        return [(size, None) for size in checked_shape(node.builder, requested)]
    position = 1 if node.version < 11 else 2
    if (scales := node[position].constant) is None:
        raise node.not_static(position)
    targets: list[tuple[Size, float | None]] = []
    for old, scale in zip(olds, scales.flatten().tolist(), strict=False):
        if not 0 < scale < 2**31:
            raise ModelError(f"a scale must be positive, but one is {scale}")
        numerator, denominator = scale.as_integer_ratio()
        if isinstance(old, int):  # Rounded to f32, as runtimes do, 0.7 of 10 is 7.
            targets.append((int(F32.dtype.type(old * scale)), scale))
        elif denominator <= 1024:
            targets.append((sizes.divide(old * numerator, denominator), scale))
        else:
            raise node.not_static(position)
    return targets


@converts("Resize")
def resize(node: Node) -> Tensor:
    builder, data = node.builder, node[0]
    mode = node.choice("mode", "nearest", "linear", "cubic")
    stretches = node.attribute("keep_aspect_ratio_policy", b"stretch") == b"stretch"
    if mode == "cubic" or node.integer("antialias", 0) or not stretches:
        raise UnsupportedError("cubic mode, antialiasing and aspect ratios are not supported")
    if mode == "linear" and not data.element.is_float:
        raise UnsupportedError("linear mode is supported for floats only")
    axes = normalize_axes(node.integers("axes", range(data.rank)), data.rank)
    targets = _targets(node, [data.shape[axis] for axis in axes])
    if len(targets) != len(axes):
        raise ModelError(f"expected {len(axes)} scales or sizes, but got {len(targets)}")
    result = kernels.convert(builder, data, accumulator(data.element))
    for axis, (new, scale) in zip(axes, targets, strict=True):
        old = data.shape[axis]
        if new != old or scale not in (None, 1):
            factor = scalar(builder, scale, F32) if scale else scalar(builder, new, F32) / old
            result = _resize_axis(node, result, axis, new, factor)
    return kernels.convert(builder, result, data.element)
