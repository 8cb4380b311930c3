"""Checks the options of each scatter and gather call, and writes the function that it runs."""

import operator
from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from ._arrays import STORAGE_TYPES, ArrayType
from ._ir import kernels, named
from ._ir.builder import Builder
from ._ir.named import GatherOptions, ScatterOptions
from ._ir.scalars import Scalar
from ._ir.types import Tensor

REDUCTIONS = ("none", "add", "sub", "mul", "div", "min", "max", "mean")
BOUNDS = ("error", "drop", "clamp", "assume")
SCHEDULES = ("auto", "sequential", "split", "ownership", "segments", "privatized", "atomic")

_Options = TypeVar("_Options", ScatterOptions, GatherOptions)


def _check_choice(name: str, value: object, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ValueError(f"expected {name} from {', '.join(choices)}, but got {value!r}")


def _check_same_type(name: str, array: ArrayType, data: ArrayType) -> None:
    if array.dtype != data.dtype:
        raise TypeError(f"expected {name} of data's type {data.dtype}, but got {array.dtype}")


def check_arithmetic(what: str, array: ArrayType) -> None:
    if array.dtype.name in STORAGE_TYPES:
        raise TypeError(f"{what} is not defined for {array.dtype}, whose elements are only moved")


def _placed(options: _Options, data: ArrayType, indices: ArrayType) -> _Options:
    if indices.dtype.kind not in "iu":
        raise TypeError(f"expected indices of an integer type, but got {indices.dtype}")
    axis = operator.index(options.axis)
    _check_choice("bounds", options.bounds, BOUNDS)
    if options.kind == "nd" and not 0 <= axis <= data.rank:
        raise ValueError(f"expected from 0 to {data.rank} batch dimensions, but got {axis}")
    if options.kind != "nd" and not -data.rank <= axis < data.rank:
        raise ValueError(f"axis {axis} is out of range for 'data' of rank {data.rank}")
    return options._replace(axis=axis)


def checked(
    options: ScatterOptions, data: ArrayType, indices: ArrayType, updates: ArrayType
) -> ScatterOptions:
    options = _placed(options, data, indices)
    _check_same_type("updates", updates, data)
    _check_choice("a reduction", options.reduction, REDUCTIONS)
    if options.reduction != "none":
        check_arithmetic(f"reduction '{options.reduction}'", data)
    _check_choice("a schedule", options.schedule or "auto", SCHEDULES)
    if (accumulator := options.accumulator) is not None:
        if np.dtype(accumulator) != np.float32:
            raise ValueError(f"expected an accumulator of None or float32, but got {accumulator!r}")
        if data.element not in ("f16", "bf16", "f32"):
            raise TypeError(f"data of type {data.dtype} cannot accumulate in float32")
    return options._replace(schedule=options.schedule or "auto")


def with_plan(builder: Builder, indices: Tensor, plan: Sequence[ArrayType]) -> Tensor:
    """Takes a plan's starts and order as the next arguments, if there is one."""
    arrays = list(map(builder.tensor_argument, ("starts", "order"), plan))
    return named.planned(builder, indices, *arrays) if plan else indices


def _trusting(options: _Options, plan: Sequence[ArrayType]) -> _Options:
    """A plan's indices are in range, and none is negative."""
    return options._replace(bounds="assume", wrap_negative=False) if plan else options


_OPERANDS = ("data", "indices", "updates")


def scatter_text(options: ScatterOptions, *types: ArrayType, out: ArrayType | None = None) -> str:
    """A function of data, indices, updates, a plan's starts and order, and ``out``, on tensors."""
    builder, options = Builder(), checked(options, *types[:3])
    options = _trusting(options, types[3:])
    data, indices, updates = map(builder.tensor_argument, _OPERANDS, types)
    indices = with_plan(builder, indices, types[3:])
    results = named.scatter(builder, options, data, indices, updates)
    if out is not None:
        _check_same_type("out", out, types[0])
        builder.store(results.pop(0), builder.memref_argument("out", out))
    return builder.finish(*results)


def scatter_at_components_text(options: ScatterOptions, *types: ArrayType) -> str:
    """A function of data, updates, and one index array for each component of the tuples.

    Negative indices wrap, and a bad one is an error.
    """
    builder, options = Builder(), checked(options, types[0], types[2], types[1])
    data, updates = map(builder.tensor_argument, ("data", "updates"), types)
    parts = [builder.tensor_argument("indices", part) for part in types[2:]]
    shape, rank = (*parts[0].shape, len(parts)), parts[0].rank
    # A check of the tuples would have them built in memory.
    parts = [named.check(builder, x, data.shape[axis], axis) for axis, x in enumerate(parts)]
    options = options._replace(bounds="assume")

    def pick(*values: Scalar) -> Scalar:
        component, picked = kernels.loop_index(builder, rank), values[0]
        for number, value in enumerate(values[1:-1], 1):
            picked = component.equals(number).select(value, picked)
        return picked

    accesses = [(part, range(rank)) for part in parts]
    empty = builder.empty(parts[0].element, shape)
    tuples = kernels.generic(builder, accesses, empty, range(rank + 1), rank + 1, pick)
    return builder.finish(*named.scatter(builder, options, data, tuples, updates))


def scatter_in_place_text(options: ScatterOptions, *types: ArrayType) -> str:
    """A function of data, indices and updates, on buffers that do not overlap."""
    builder, options = Builder(), checked(options, *types)
    data, indices, updates = (
        builder.memref_argument(name, array, is_apart=True)
        for name, array in zip(_OPERANDS, types, strict=True)
    )
    return builder.finish(*named.scatter(builder, options, data, indices, updates))


def gather_text(options: GatherOptions, *types: ArrayType) -> str:
    """A function of data, indices, and a plan's starts and order, on tensors."""
    builder, options = Builder(), _trusting(_placed(options, *types[:2]), types[2:])
    data, indices = map(builder.tensor_argument, _OPERANDS, types[:2])
    indices = with_plan(builder, indices, types[2:])
    return builder.finish(named.gather(builder, options, data, indices))
