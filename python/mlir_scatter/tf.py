"""TensorFlow's scatter functions for any array, with no TensorFlow. They return NumPy arrays.

As there, a negative index is out of range, and ``bad_indices_policy="IGNORE"`` skips bad indices.
``name`` is accepted and ignored.
"""

import operator
from typing import Any

import numpy as np

from . import _ops as core
from ._arrays import Array, as_array, is_untyped

__all__ = [
    "scatter_nd",
    "tensor_scatter_nd_add",
    "tensor_scatter_nd_max",
    "tensor_scatter_nd_min",
    "tensor_scatter_nd_sub",
    "tensor_scatter_nd_update",
]

_BOUNDS = {"": "error", "DEFAULT": "error", "ERROR": "error", "IGNORE": "drop"}


def _as_tensor(value: Any) -> Array:
    """Python's numbers become float32, and int32 where they fit, as in TensorFlow."""
    array = as_array(value)
    if not is_untyped(value):
        return array
    if array.dtype.kind == "f":
        return array.astype(np.float32)
    if array.dtype.kind == "i" and np.array_equal(narrow := array.astype(np.int32), array):
        return narrow
    return array


def _scatter(reduction: str, tensor: Any, indices: Any, updates: Any, policy: str) -> Array:
    if policy not in _BOUNDS:
        raise ValueError(f"expected a bad_indices_policy from {list(_BOUNDS)}, but got {policy!r}")
    if is_untyped(tensor) and not is_untyped(updates):
        tensor = as_array(tensor, as_array(updates).dtype, "the tensor")
    result: Array = core.scatter_nd(
        _as_tensor(tensor),
        indices,
        updates,
        reduction=reduction,
        bounds=_BOUNDS[policy],
        wrap_negative=False,
    )
    return result


def tensor_scatter_nd_update(
    tensor: Any, indices: Any, updates: Any, bad_indices_policy: str = "", name: str | None = None
) -> Array:
    """Overwrite slices of a copy of ``tensor``. Of duplicate indices, the last wins."""
    return _scatter("none", tensor, indices, updates, bad_indices_policy)


def tensor_scatter_nd_add(
    tensor: Any, indices: Any, updates: Any, bad_indices_policy: str = "", name: str | None = None
) -> Array:
    """Add to slices of a copy of ``tensor``."""
    return _scatter("add", tensor, indices, updates, bad_indices_policy)


def tensor_scatter_nd_sub(
    tensor: Any, indices: Any, updates: Any, bad_indices_policy: str = "", name: str | None = None
) -> Array:
    """Subtract from slices of a copy of ``tensor``."""
    return _scatter("sub", tensor, indices, updates, bad_indices_policy)


def tensor_scatter_nd_min(
    tensor: Any, indices: Any, updates: Any, bad_indices_policy: str = "", name: str | None = None
) -> Array:
    """Take the minimum with slices of a copy of ``tensor``."""
    return _scatter("min", tensor, indices, updates, bad_indices_policy)


def tensor_scatter_nd_max(
    tensor: Any, indices: Any, updates: Any, bad_indices_policy: str = "", name: str | None = None
) -> Array:
    """Take the maximum with slices of a copy of ``tensor``."""
    return _scatter("max", tensor, indices, updates, bad_indices_policy)


def scatter_nd(
    indices: Any, updates: Any, shape: Any, bad_indices_policy: str = "", name: str | None = None
) -> Array:
    """Add ``updates`` into zeros of this shape.

    >>> scatter_nd([[2], [0], [2]], [1, 2, 3], [4])
    array([2, 0, 4, 0], dtype=int32)
    """
    sizes = [operator.index(size) for size in shape]
    if any(size < 0 for size in sizes):
        raise ValueError(f"expected a shape of sizes of 0 or more, but got {sizes}")
    updates = _as_tensor(updates)
    zeros = np.broadcast_to(np.zeros((), updates.dtype), sizes)
    return _scatter("add", zeros, indices, updates, bad_indices_policy)
