"""Computations on whole tensors, as ``linalg`` ops."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from . import layout, sizes
from .builder import Builder
from .scalars import Operand, Scalar, read, scalar
from .sizes import Shape, Size
from .types import (
    BOOL,
    I32,
    I64,
    INDEX,
    TRACKED_ELEMENTS,
    Array,
    Element,
    Tensor,
    known_tensor,
)

Body = Callable[..., Scalar]
#: For each dimension of an operand, the loop that walks it, or None to read position 0.
Access = Sequence[int | None]


def loop_index(builder: Builder, loop: int) -> Scalar:
    return Scalar(builder, builder.pure(f"linalg.index {loop} : index", "i"), INDEX)


def generic(
    builder: Builder,
    inputs: Sequence[tuple[Tensor, Access]],
    init: Tensor,
    kept: Sequence[int],
    loops: int,
    body: Body,
) -> Tensor:
    """A ``linalg.generic`` whose result has the loops ``kept``; the others are reduced.

    ``body`` takes an element of each input and the old element of ``init``.
    """
    operands = [*inputs, (init, kept)]
    names = [builder.use(tensor) for tensor, _ in operands]
    arguments = [Scalar(builder, builder.fresh("a"), tensor.element) for tensor, _ in operands]
    with builder.block() as block:
        builder.statement(f"linalg.yield {body(*arguments).name} : {init.element.mlir}")
    dims = ", ".join(f"d{loop}" for loop in range(loops))
    maps = ", ".join(
        f"affine_map<({dims}) -> ({', '.join('0' if d is None else f'd{d}' for d in access)})>"
        for _, access in operands
    )
    iterators = ", ".join('"parallel"' if d in kept else '"reduction"' for d in range(loops))
    ins = (
        f"ins({', '.join(names[:-1])} : {', '.join(t.type for t, _ in inputs)}) " if inputs else ""
    )
    header = ", ".join(f"{argument.name}: {argument.element.mlir}" for argument in arguments)
    text = (
        f"linalg.generic {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}\n"
        f"    {ins}outs({names[-1]} : {init.type}) {{\n^bb0({header}):{block.text[1:]} ->"
    )
    return builder.tensor(text, init.element, init.shape, shared=False)


def generate(builder: Builder, element: Element, shape: Shape, body: Body) -> Tensor:
    """The tensor that holds ``body(*position)``."""
    rank = len(shape)

    def at_position(_: Scalar) -> Scalar:
        return body(*(loop_index(builder, loop) for loop in range(rank)))

    return generic(builder, [], builder.empty(element, shape), range(rank), rank, at_position)


def fill(builder: Builder, value: Operand, element: Element, shape: Shape) -> Tensor:
    return builder.fill(scalar(builder, value, element).name, element, shape)


def broadcast_shapes(builder: Builder, *shapes: Shape) -> Shape:
    """NumPy's rule, checked at run time where the sizes do not prove it."""
    rank = max(map(len, shapes))
    columns = list(zip(*((1,) * (rank - len(shape)) + shape for shape in shapes), strict=True))
    result = tuple(sizes.broadcast(column) for column in columns)
    fits = [
        sizes.either(sizes.equal(size, full), sizes.equal(size, 1))
        for column, full in zip(columns, result, strict=True)
        for size in column
    ]
    listed = [part for shape in shapes for part in (" and ", shape)][1:]
    builder.require(sizes.both(*fits), "shape", "cannot broadcast the shapes ", *listed)
    return result


def broadcast_access(own: Shape, full: Shape) -> Access | None:
    """How to read a broadcast operand, or None if only the run can tell which sizes are 1."""
    access: list[int | None] = []
    for loop, size in enumerate(own, len(full) - len(own)):
        never_one = sizes.equal(size, 1) == 0 and not isinstance(full[loop], int)
        if size == full[loop] or never_one:
            access.append(loop)
        elif size == 1:
            access.append(None)
        else:
            return None
    return access


def _read_broadcast(builder: Builder, tensor: Tensor, full: Shape) -> Scalar:
    position: list[Scalar | Size] = []
    for loop, size in enumerate(tensor.shape, len(full) - tensor.rank):
        step = 1 if size == full[loop] else sizes.negate(sizes.equal(size, 1))
        position.append(0 if step == 0 else loop_index(builder, loop) * step)
    return read(builder, tensor, *position)


def elementwise(
    builder: Builder,
    operands: Sequence[Tensor],
    element: Element,
    body: Body,
    shape: Shape | None = None,
) -> Tensor:
    """Apply ``body`` to the operands, broadcast to each other or to ``shape``."""
    full = broadcast_shapes(builder, *(t.shape for t in operands)) if shape is None else shape
    mapped = {
        position: (tensor, access)
        for position, tensor in enumerate(operands)
        if not (tensor.known is not None and tensor.known.size == 1)
        and (access := broadcast_access(tensor.shape, full)) is not None
    }

    def with_all_operands(*arguments: Scalar) -> Scalar:
        given = dict(zip(mapped, arguments, strict=False))
        return body(
            *(
                given.get(position)
                or (single(builder, t) if t.count == 1 else _read_broadcast(builder, t, full))
                for position, t in enumerate(operands)
            )
        )

    init, rank = builder.empty(element, full), len(full)
    return generic(builder, list(mapped.values()), init, range(rank), rank, with_all_operands)


def single(builder: Builder, tensor: Tensor) -> Scalar:
    """The element of a tensor that has exactly one."""
    builder.require(
        sizes.equal(tensor.count, 1), "shape", "expected one element, but got shape ", tensor.shape
    )
    if tensor.known is not None and tensor.known.dtype == object:
        return scalar(builder, tensor.known.flat[0], tensor.element)
    return read(builder, tensor, *(0,) * tensor.rank)


def broadcast_to(builder: Builder, tensor: Tensor, shape: Shape) -> Tensor:
    """Expand a tensor to a shape that it is known to broadcast to."""
    if tensor.shape == shape:
        return tensor
    fixed = layout.static(shape)
    if tensor.known is not None and fixed and math.prod(fixed) <= TRACKED_ELEMENTS:
        return known_tensor(np.broadcast_to(tensor.known, fixed), tensor.element)
    if tensor.count == 1:
        return fill(builder, single(builder, tensor), tensor.element, shape)
    if (1,) * (len(shape) - tensor.rank) + tensor.shape == shape:
        return layout.reshape(builder, tensor, shape)
    return elementwise(builder, [tensor], tensor.element, lambda x: x, shape)


def convert(builder: Builder, tensor: Tensor, element: Element) -> Tensor:
    if tensor.element == element:
        return tensor
    if (values := tensor.tracked) is not None:
        if values.dtype != object and _converts_exactly(tensor, element):
            return known_tensor(values.astype(element.dtype), element)
        if values.dtype == object and element in (I64, I32):
            return wrapped(lambda size: size, [values], element, is_ring=True)
    if tensor.element.mlir == element.mlir and tensor.known is None:
        return replace(tensor, element=element)
    return elementwise(builder, [tensor], element, lambda x: x.to(element))


def wrapped(
    function: Callable[..., Size], operands: Sequence[Array], element: Element, *, is_ring: bool
) -> Tensor:
    """Apply a function to arrays of sizes, overflowing as the element type does.

    A function of a ring, such as a sum or a product, needs only the low bits of its operands.
    """

    def apply(*items: Size) -> Size:
        if element == BOOL:
            return function(*items)
        if not is_ring:
            return sizes.wrap(function(*items), element.bits)
        return sizes.wrap(function(*(sizes.unwrap(x, element.bits) for x in items)), element.bits)

    return known_tensor(
        np.asarray(np.frompyfunc(apply, len(operands), 1)(*operands), object), element
    )


def _converts_exactly(tensor: Tensor, element: Element) -> bool:
    """Whether NumPy's cast of this constant is sure to equal the compiled one."""
    assert tensor.known is not None
    if any(x.kind == "c" or x.is_only_moved for x in (tensor.element, element)):
        return False
    if element.is_float and element.bits < 32:
        return False
    low, high = element.limits if element != BOOL else (-math.inf, math.inf)
    if element.is_float:
        low, high = -3e38, 3e38
    return not tensor.element.is_float or all(low <= float(x) < high for x in tensor.known.flat)


def reduce(
    builder: Builder,
    tensor: Tensor,
    axes: Sequence[int],
    initial: float,
    combine: Callable[[Scalar, Scalar], Scalar],
    *,
    keep_dims: bool = False,
) -> Tensor:
    kept = [axis for axis in range(tensor.rank) if axis not in axes]
    init = fill(builder, initial, tensor.element, tuple(tensor.shape[axis] for axis in kept))
    inputs = [(tensor, range(tensor.rank))]
    result = generic(builder, inputs, init, kept, tensor.rank, lambda x, old: combine(old, x))
    if not keep_dims:
        return result
    shape = tuple(size if axis in kept else 1 for axis, size in enumerate(tensor.shape))
    return layout.reshape(builder, result, shape)


def require_all(builder: Builder, tensor: Tensor, test: Body, kind: str, message: str) -> None:
    """Raise an error at run time unless every element passes."""
    passed = elementwise(builder, [tensor], BOOL, test)
    every = reduce(builder, passed, range(tensor.rank), 1, Scalar.minimum)
    builder.require(read(builder, every).name, kind, message)
