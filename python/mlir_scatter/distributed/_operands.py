"""Reads and checks what a caller passes. Nothing here communicates."""

import operator
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from .. import _ops
from .._arrays import Array, as_array, as_indices
from ._agreement import Step
from ._engines import Group
from ._routes import Plan

_NO_INDICES = np.empty(0, np.int64)


def is_tensor(value: object) -> bool:
    return isinstance(value, getattr(sys.modules.get("torch"), "Tensor", ()))


def needs_gradient(value: Any) -> bool:
    return is_tensor(value) and value.requires_grad and sys.modules["torch"].is_grad_enabled()


def view(value: Any, dtype: Any = None) -> Array:
    array = as_array(value.detach() if is_tensor(value) else value, dtype)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def like(given: Any, result: Array) -> Any:
    if not is_tensor(given):
        return result
    from ._torch import to_tensor

    return to_tensor(result)


def as_tensor(value: Any, array: Array) -> Any:
    from ._torch import to_tensor

    return value if is_tensor(value) else to_tensor(array.copy())


def read_indices(step: Step, group: Group, given: Any, rows: int | None, name: str) -> Array:
    """``rows`` is the size of this rank's block, if the call says it."""
    if not isinstance(given, Plan):
        return view(as_indices(given))
    if given._route.group.comm != group.comm:
        raise ValueError("the plan was made for another communicator")
    if rows not in (None, given.local_size):
        raise ValueError(f"expected {given.local_size} rows, as the plan has, but got {rows}")
    step.common[f"plan of the {name}"] = given._token
    return given.indices


def require_shape(name: str, array: Array, shape: Sequence[int]) -> None:
    if array.shape != tuple(shape):
        raise ValueError(f"expected '{name}' of shape {list(shape)}, but got {list(array.shape)}")


def rows_first(name: str, array: Array, axis: int) -> Array:
    if not -array.ndim <= operator.index(axis) < array.ndim:
        raise ValueError(f"axis {axis} is out of range for '{name}' of rank {array.ndim}")
    return np.moveaxis(array, axis, 0) if axis else array


def writable(out: Any, data: Array) -> Array:
    if not hasattr(out, "__dlpack__"):
        raise TypeError(f"expected an array to write to as out, but got {type(out).__name__}")
    array = as_array(out)
    require_shape("out", array, data.shape)
    if array.dtype != data.dtype:
        raise TypeError(f"expected out of data's type {data.dtype}, but got {array.dtype}")
    # The usual errors of a destination, from a call that writes nothing.
    _ops.scatter_rows(array, _NO_INDICES, array[:0].copy(), out=array)
    return array
