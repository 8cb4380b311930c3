"""Ops that move elements without computing: reshapes, slices, transposes, concatenation.

Each keeps track of the elements of small tensors, which is how shapes stay known.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from . import sizes
from .builder import Builder
from .errors import ModelError
from .sizes import Shape, Size
from .types import I64, TRACKED_ELEMENTS, Array, Tensor, known_tensor, shape_text


def static(items: Sequence[Size]) -> tuple[int, ...] | None:
    return cast("tuple[int, ...]", tuple(items)) if all(isinstance(x, int) for x in items) else None


def with_size(shape: Shape, axis: int, size: Size) -> Shape:
    return (*shape[:axis], size, *shape[axis + 1 :])


def elements(builder: Builder, tensor: Tensor) -> Array:
    """The elements of an integer tensor of static shape, as an array of sizes."""
    if tensor.known is not None:
        values = tensor.known
        return (values.astype(np.int64) if values.dtype == bool else values).astype(object)
    shape = static(tensor.shape)
    assert shape is not None
    source = (builder.use(tensor), tensor.type, tensor.element.mlir)
    low = -math.inf if tensor.element.kind == "i" else 0
    result = np.empty(shape, object)
    for position in np.ndindex(shape):
        result[position] = sizes.make_atom("element", position, source, low=low)
    return result


def tracked(builder: Builder, tensor: Tensor) -> Array | None:
    """The elements, if they are known or the tensor is one int64, which is often a size."""
    if tensor.known is None and tensor.element == I64 and tensor.shape in ((), (1,)):
        return elements(builder, tensor)
    return tensor.tracked


def with_short_sizes(builder: Builder, tensor: Tensor) -> Tensor:
    """Forget how long sizes came about, so that a chain of ops costs the same at each link."""

    def shorten(size: Size) -> Size:
        return sizes.named(size, builder.index(size)) if sizes.is_long(size) else size

    if (values := tensor.known) is None:
        is_long = any(map(sizes.is_long, tensor.shape))
        return replace(tensor, shape=tuple(map(shorten, tensor.shape))) if is_long else tensor
    if values.dtype != object or not any(map(sizes.is_long, values.flat)):
        return tensor
    return replace(tensor, known=np.asarray(np.frompyfunc(shorten, 1, 1)(values), object))


def refine(builder: Builder, tensor: Tensor, shape: Shape) -> Tensor:
    """The same tensor, with a shape that is known to be equal to its own."""
    result = replace(tensor, shape=shape)
    if tensor.shape == shape:
        return tensor
    if result.type == tensor.type:
        return result
    if any(
        isinstance(new, int) and new != old for new, old in zip(shape, tensor.shape, strict=True)
    ):
        # Upstream folds a cast into a linalg producer, which would then use the static size
        # before the check that justifies it. A slice stays where it is.
        return _slice(builder, tensor, (0,) * tensor.rank, shape, (1,) * tensor.rank)
    text = f"tensor.cast {builder.use(tensor)} : {tensor.type} to"
    return builder.tensor(text, tensor.element, shape)


def expect_shape(builder: Builder, tensor: Tensor, shape: Shape, role: str) -> Tensor:
    """Check a tensor's shape, now or at run time, and give it the sharper of each two sizes."""
    same = sizes.both(*map(sizes.equal, tensor.shape, shape)) if tensor.rank == len(shape) else 0
    builder.require(same, "shape", f"expected {role} of shape ", shape, ", but got ", tensor.shape)
    pairs = zip(tensor.shape, shape, strict=True)
    return refine(builder, tensor, tuple(a if isinstance(a, int) else b for a, b in pairs))


def reshape(builder: Builder, tensor: Tensor, shape: Shape) -> Tensor:
    """Collapse and expand dimensions to reach a shape that has the same number of elements."""
    if tensor.shape == shape:
        return tensor
    if (values := tracked(builder, tensor)) is not None and (fixed := static(shape)) is not None:
        return known_tensor(values.reshape(fixed), tensor.element)
    if 0 in shape or 0 in tensor.shape:
        return builder.empty(tensor.element, shape)
    if not shape or not tensor.shape:
        ones = refine(builder, tensor, (1,) * tensor.rank)
        if not shape:
            return _collapse(builder, ones, [])
        return refine(builder, _expand(builder, ones, [], (1,) * len(shape)), shape)
    sources, targets = _match_groups(tensor.shape, shape)
    if len(sources) < tensor.rank:
        tensor = _collapse(builder, tensor, sources)
    tensor = refine(builder, tensor, _group_sizes(shape, targets))
    return _expand(builder, tensor, targets, shape) if len(targets) < len(shape) else tensor


def _group_sizes(shape: Shape, groups: list[list[int]]) -> Shape:
    return tuple(math.prod(shape[axis] for axis in group) for group in groups)


def _match_groups(source: Shape, target: Shape) -> tuple[list[list[int]], list[list[int]]]:
    """Cut both shapes wherever the sizes before the cut, or after it, have equal products."""
    cuts = [(0, 0)]
    for i in range(1, len(source)):
        for j in range(cuts[-1][1] + 1, len(target)):
            before = math.prod(source[:i]) == math.prod(target[:j])
            after = static(source[i:]) and math.prod(source[i:]) == math.prod(target[j:])
            if before or after:
                cuts.append((i, j))
                break
    spans = list(zip(cuts, [*cuts[1:], (len(source), len(target))], strict=True))
    sources, targets = ([list(range(a[side], b[side])) for a, b in spans] for side in (0, 1))
    return sources, targets


def _collapse(builder: Builder, tensor: Tensor, groups: list[list[int]]) -> Tensor:
    text = f"tensor.collapse_shape {builder.use(tensor)} {groups} : {tensor.type} into"
    return builder.tensor(text, tensor.element, _group_sizes(tensor.shape, groups))


def _expand(builder: Builder, tensor: Tensor, groups: list[list[int]], shape: Shape) -> Tensor:
    text = f"tensor.expand_shape {builder.use(tensor)} {groups} output_shape {builder.mixed(shape)}"
    return builder.tensor(f"{text} : {tensor.type} into", tensor.element, shape)


def flatten(builder: Builder, tensor: Tensor, *cuts: int) -> Tensor:
    """Merge the dimensions between each two cuts."""
    edges = zip((0, *cuts), (*cuts, tensor.rank), strict=True)
    return reshape(builder, tensor, tuple(math.prod(tensor.shape[a:b]) for a, b in edges))


def transpose(builder: Builder, tensor: Tensor, permutation: Sequence[int]) -> Tensor:
    if sorted(permutation) != list(range(tensor.rank)):
        raise ModelError(f"{list(permutation)} is not a permutation of {tensor.rank} axes")
    if list(permutation) == sorted(permutation):
        return tensor
    if tensor.known is not None:
        return known_tensor(tensor.known.transpose(permutation), tensor.element)
    empty = builder.empty(tensor.element, tuple(tensor.shape[axis] for axis in permutation))
    text = (
        f"linalg.transpose ins({builder.use(tensor)} : {tensor.type}) "
        f"outs({empty.name} : {empty.type}) permutation = {list(permutation)}"
    )
    return replace(empty, name=builder.results(text, 1)[0])


def extract_slice(
    builder: Builder, tensor: Tensor, offsets: Shape, shape: Shape, strides: Shape | None = None
) -> Tensor:
    """A strided slice, which the caller keeps in range. Strides are positive."""
    strides = strides or (1,) * tensor.rank
    if shape == tensor.shape:
        return tensor
    starts, counts, steps = static(offsets), static(shape), static(strides)
    if counts and 0 in counts:
        return known_tensor(np.empty(counts), tensor.element)
    if tensor.tracked is not None and starts and counts and steps:
        window = (slice(a, a + n * s, s) for a, n, s in zip(starts, counts, steps, strict=True))
        return known_tensor(tensor.tracked[tuple(window)], tensor.element)
    if _is_empty_window(tensor, offsets, shape):
        return builder.empty(tensor.element, shape)
    return _slice(builder, tensor, offsets, shape, strides)


def _is_empty_window(tensor: Tensor, offsets: Shape, shape: Shape) -> bool:
    """Upstream's verifier rejects a slice that starts at the end, though it holds nothing."""
    return 0 in shape or 1 in map(sizes.at_most, tensor.shape, offsets)


def _slice(builder: Builder, tensor: Tensor, offsets: Shape, shape: Shape, steps: Shape) -> Tensor:
    window = " ".join(builder.mixed(items) for items in (offsets, shape, steps))
    text = f"tensor.extract_slice {builder.use(tensor)}{window} : {tensor.type} to"
    return builder.tensor(text, tensor.element, shape)


def insert_slice(builder: Builder, part: Tensor, tensor: Tensor, offsets: Shape) -> Tensor:
    """The tensor with a block replaced, which the caller keeps in range."""
    if _is_empty_window(tensor, offsets, part.shape):
        return tensor
    window = " ".join(builder.mixed(items) for items in (offsets, part.shape, (1,) * part.rank))
    text = f"tensor.insert_slice {builder.use(part)} into {builder.use(tensor)}{window}"
    return builder.tensor(f"{text} : {part.type} into", tensor.element, tensor.shape)


def narrow(builder: Builder, tensor: Tensor, axis: int, start: Size, length: Size) -> Tensor:
    offsets = with_size((0,) * tensor.rank, axis, start)
    return extract_slice(builder, tensor, offsets, with_size(tensor.shape, axis, length))


def concatenate(builder: Builder, parts: Sequence[Tensor], axis: int) -> Tensor:
    element, rank = parts[0].element, parts[0].rank
    # As in ONNX Runtime, the other sizes of a part that adds nothing do not matter.
    parts = [p for p in parts if p.rank != rank or p.shape[axis] != 0] or parts[:1]
    if any(part.rank != rank for part in parts):
        shapes = ", ".join(shape_text(part.shape) for part in parts)
        raise ModelError(f"cannot concatenate tensors of different ranks: {shapes}")
    shape = tuple(
        next((p.shape[d] for p in parts if isinstance(p.shape[d], int)), parts[0].shape[d])
        for d in range(rank)
    )
    parts = [
        expect_shape(builder, part, with_size(shape, axis, part.shape[axis]), "an input")
        for part in parts
    ]
    if len(parts) == 1:
        return parts[0]
    shape = with_size(shape, axis, sizes.total(part.shape[axis] for part in parts))
    if (fixed := static(shape)) and math.prod(fixed) <= TRACKED_ELEMENTS:
        if all(part.constant is not None for part in parts):
            return known_tensor(np.concatenate([part.known for part in parts], axis), element)
        if all(part.known is not None for part in parts) or (element == I64 and rank == 1):
            return known_tensor(
                np.concatenate([elements(builder, p) for p in parts], axis), element
            )
    if 0 in shape:  # Upstream would make slices of it that its own verifier rejects.
        return builder.empty(element, shape)
    names = ", ".join(builder.use(part) for part in parts)
    types = ", ".join(part.type for part in parts)
    return builder.tensor(f"tensor.concat dim({axis}) {names} : ({types}) ->", element, shape)
