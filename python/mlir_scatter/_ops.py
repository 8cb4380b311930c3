"""The scatters and gathers."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._arrays import ArrayType, as_indices, as_operand, dtype_of, is_same_view
from ._devices.arrays import DeviceArray
from ._ir.named import GatherOptions, ScatterOptions
from ._kernels import Template
from ._op_text import gather_text, scatter_in_place_text, scatter_text
from ._plan import Plan, operands

# A call's options stay in plain tuples until a kernel must be written, since naming them would
# take as long as a small kernel runs: the leading fields, and then the other keywords as pairs.
_Key = tuple[Any, ...]
_READY = (np.ndarray, DeviceArray)
_RARE_OPTIONS = ScatterOptions._fields[ScatterOptions._fields.index("wrap_negative") :]


def _scatter_options(key: _Key) -> ScatterOptions:
    if isinstance(key, ScatterOptions):
        return key
    rare = dict(key[5:])
    for name in rare:
        if name not in _RARE_OPTIONS:
            raise TypeError(f"scatter_{key[0]}() got an unexpected keyword argument {name!r}")
    return ScatterOptions(*key[:5], **rare)


def _scatter_into_text(options: ScatterOptions, *types: ArrayType) -> str:
    return scatter_text(options, *types[:-1], out=types[-1])


def _templates(write: Callable[..., str], name: Callable[[_Key], Any]) -> dict[str, Template]:
    return {
        kind: Template(
            lambda key, *types: write(name(key), *types),
            static_last=[1] if kind == "nd" else [],
            pipeline=lambda key: {"check_promises": bool(name(key).check_promises)},
        )
        for kind in ("nd", "elements", "rows")
    }


_SCATTER = _templates(scatter_text, _scatter_options)
_SCATTER_INTO = _templates(_scatter_into_text, _scatter_options)
_SCATTER_IN_PLACE = _templates(scatter_in_place_text, _scatter_options)
_GATHER = _templates(gather_text, GatherOptions._make)


def _split_plan(indices: Any, data: Any, key: _Key, name: Callable[[_Key], Any]) -> Sequence[Any]:
    """The indices as an array, then the starts and order of a plan that stands for them."""
    if not isinstance(indices, Plan):
        return (as_indices(indices),)
    kind, axis = key[:2]
    if kind != "rows":
        raise TypeError("a plan stands for the indices of scatter_rows and gather_rows only")
    if -data.ndim <= axis < data.ndim and data.shape[axis] != indices.size:
        raise ValueError(
            f"expected {indices.size} rows along axis {axis}, as the plan was made for, "
            f"but got 'data' of shape {list(data.shape)}"
        )
    return operands(indices, name(key).wrap_negative)


def _trim(updates: Any, indices: Any, out: Any) -> Any:
    """The part of ``updates`` that is read, so that no more is copied if it overlaps ``out``."""
    if type(updates) is type(out) is np.ndarray and updates.ndim == indices.ndim > 0:
        part = updates[tuple(map(slice, indices.shape))]
        if part.shape == tuple(indices.shape) and np.may_share_memory(updates, out):
            return part
    return updates


def _as_vector(array: Any) -> Any:
    return array.reshape(1) if array.ndim == 0 else array


def _as_destination(out: Any, data: Any) -> Any:
    # Anything else might hand over a copy, and the result would be lost.
    if not (isinstance(out, memoryview) or hasattr(out, "__dlpack__")):
        raise TypeError(f"expected an array to write to as out, but got {type(out).__name__}")
    destination = as_operand(out)
    if tuple(destination.shape) != tuple(data.shape):
        raise ValueError(
            f"expected 'out' of shape {list(data.shape)}, but got {list(destination.shape)}"
        )
    return destination


def scatter(key: _Key, data: Any, indices: Any, updates: Any, out: Any, target: str) -> Any:
    """Any of the scatters. A front end passes its ``ScatterOptions`` as ``key``."""
    kind = key[0]
    if type(data) is type(indices) is type(updates) in _READY and data.ndim and indices.ndim:
        if out is None:
            return _SCATTER[kind].run(target, key, (data, indices, updates))
        if out is data and (kind != "elements" or updates.shape == indices.shape):
            arg = _SCATTER_IN_PLACE[kind].run(target, key, (data, indices, updates))
            return out if arg is None else (out, arg)

    in_place = out is data
    data = as_operand(data)
    destination = None if out is None else _as_destination(out, data)
    in_place = in_place or is_same_view(destination, data)
    indices, *plan = _split_plan(indices, data, key, _scatter_options)
    updates = as_operand(updates, dtype_of(data), "the updates")
    # As in torch, a rank of 0 counts as one element along axis 0.
    squeeze = kind == "elements" and data.ndim == 0
    if kind == "elements" and data.ndim <= 1:
        data, indices = _as_vector(data), _as_vector(indices)
        destination = None if out is None else _as_vector(destination)

    if out is None:
        result = _SCATTER[kind].run(target, key, (data, indices, updates, *plan))
    elif in_place:
        updates = _trim(updates, indices, destination) if kind == "elements" else updates
        result = _SCATTER_IN_PLACE[kind].run(target, key, (destination, indices, updates))
    else:
        result = _SCATTER_INTO[kind].run(target, key, (data, indices, updates, *plan, destination))
    if squeeze and isinstance(result, tuple):
        result = tuple(array.reshape(()) for array in result)
    elif squeeze and result is not None:
        result = result.reshape(())
    if out is None:
        return result
    return out if result is None else (out, result)


def scatter_nd(
    data: Any,
    indices: Any,
    updates: Any,
    *,
    batch_dims: int = 0,
    reduction: str = "none",
    include_self: bool = True,
    bounds: str = "error",
    out: Any = None,
    target: str = "cpu",
    **options: Any,
) -> Any:
    """Combine slices into the places that index tuples name: ``data[indices[i]] op= updates[i]``.

    Updates are applied in row-major order. The result is a new array, or ``out``; ``out=data``,
    or an equal view of it, updates in place. An error leaves ``out`` as it was: ``IndexError`` for
    a bad index, ``ValueError`` for a bad shape, ``TypeError`` for a bad type.

    ``reduction`` is none, add, sub, mul, div, min, max or mean. ``bounds`` is error, drop, clamp or
    assume. Without ``include_self``, an element that is updated starts from its first update. The
    other options are ``wrap_negative``, ``unique``, ``sorted``, ``reassoc``, ``accumulator``,
    ``return_arg``, ``schedule`` and ``check_promises``.

    >>> scatter_nd([[0, 0], [0, 0]], [[0, 1], [1, 0]], [5, 7]).tolist()
    [[0, 5], [7, 0]]
    """
    key = ("nd", batch_dims, reduction, include_self, bounds, *options.items())
    return scatter(key, data, indices, updates, out, target)


def scatter_elements(
    data: Any,
    indices: Any,
    updates: Any,
    axis: int = 0,
    *,
    reduction: str = "none",
    include_self: bool = True,
    bounds: str = "error",
    out: Any = None,
    target: str = "cpu",
    **options: Any,
) -> Any:
    """Combine each element into its own position: ``data[i, indices[i, j]] op= updates[i, j]``.

    That is for axis 1. ``updates`` may be a scalar. The options are those of ``scatter_nd``.

    >>> scatter_elements([[0, 0, 0], [0, 0, 0]], [[2], [0]], 1, axis=1).tolist()
    [[0, 0, 1], [1, 0, 0]]
    """
    key = ("elements", axis, reduction, include_self, bounds, *options.items())
    return scatter(key, data, indices, updates, out, target)


def scatter_rows(
    data: Any,
    indices: Any,
    updates: Any,
    axis: int = 0,
    *,
    reduction: str = "none",
    include_self: bool = True,
    bounds: str = "error",
    out: Any = None,
    target: str = "cpu",
    **options: Any,
) -> Any:
    """Combine whole slices along an axis: ``data[indices[j]] op= updates[j]`` for axis 0.

    ``indices`` has one dimension, or is a ``Plan``. The options are those of ``scatter_nd``.

    >>> scatter_rows([0, 0, 0], [2, 0, 2], [1, 2, 3], reduction="add").tolist()
    [2, 0, 4]
    """
    key = ("rows", axis, reduction, include_self, bounds, *options.items())
    return scatter(key, data, indices, updates, out, target)


def gather(key: _Key, data: Any, indices: Any, target: str) -> Any:
    """Any of the gathers. ``key`` has the fields of ``GatherOptions``."""
    kind = key[0]
    if type(data) is type(indices) in _READY and data.ndim and indices.ndim:
        return _GATHER[kind].run(target, key, (data, indices))
    data = as_operand(data)
    indices, *plan = _split_plan(indices, data, key, GatherOptions._make)
    if kind == "elements" and data.ndim <= 1 and 0 in (data.ndim, indices.ndim):
        result = _GATHER[kind].run(target, key, (_as_vector(data), _as_vector(indices)))
        return result.reshape(indices.shape)
    return _GATHER[kind].run(target, key, (data, indices, *plan))


def gather_nd(
    data: Any,
    indices: Any,
    *,
    batch_dims: int = 0,
    bounds: str = "error",
    wrap_negative: bool = True,
    check_promises: bool = False,
    target: str = "cpu",
) -> Any:
    """Read the slices that index tuples name. With ``bounds="drop"``, a bad index reads zero.

    >>> gather_nd([[1, 2], [3, 4]], [[0, 1], [1, 0]]).tolist()
    [2, 3]
    """
    key = ("nd", batch_dims, bounds, wrap_negative, check_promises)
    return gather(key, data, indices, target)


def gather_elements(
    data: Any,
    indices: Any,
    axis: int = 0,
    *,
    bounds: str = "error",
    wrap_negative: bool = True,
    check_promises: bool = False,
    target: str = "cpu",
) -> Any:
    """Read one element for each index: ``data[i, indices[i, j]]`` for axis 1.

    >>> gather_elements([[1, 2], [3, 4]], [[1], [0]], axis=1).tolist()
    [[2], [3]]
    """
    key = ("elements", axis, bounds, wrap_negative, check_promises)
    return gather(key, data, indices, target)


def gather_rows(
    data: Any,
    indices: Any,
    axis: int = 0,
    *,
    bounds: str = "error",
    wrap_negative: bool = True,
    check_promises: bool = False,
    target: str = "cpu",
) -> Any:
    """Read whole slices along an axis, as ``numpy.take`` does. ``indices`` may be a ``Plan``.

    >>> gather_rows([[1, 2], [3, 4]], [1, 1, 0]).tolist()
    [[3, 4], [3, 4], [1, 2]]
    """
    key = ("rows", axis, bounds, wrap_negative, check_promises)
    return gather(key, data, indices, target)
