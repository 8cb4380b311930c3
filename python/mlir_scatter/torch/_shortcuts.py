"""Remembers which kernel call a drop-in call came down to, for the next with the same shapes.

Applying torch's conventions takes longer than a small kernel runs, and depends on no element.
"""

from collections.abc import Callable, Hashable, Sequence
from contextvars import ContextVar
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._library import native
from ._bridge import to_array
from ._transforms import count_write, is_unobserved

_MAX_SHORTCUTS = 4096


class _View(NamedTuple):
    """An argument, or with a layout, a view that starts where it does."""

    position: int
    layout: tuple[Sequence[int], Sequence[int]] | None


class _Shortcut(NamedTuple):
    kernel: Callable[..., Any]
    tensors: Sequence[_View]
    options: object
    writes: bool


_shortcuts: dict[Hashable, _Shortcut | None] = {}
_kernel_calls: ContextVar[list[Any] | None] = ContextVar("kernel_calls", default=None)


def run_kernel(kernel: Callable[..., Any], options: object, *tensors: Tensor) -> Any:
    """``kernel(options, *arrays)``. One that returns nothing writes the first."""
    result = kernel(options, *map(to_array, tensors))
    if (calls := _kernel_calls.get()) is not None:
        calls.append((kernel, options, tensors, result))
    return result


def _find_view(tensor: Tensor, arguments: Sequence[Any]) -> _View | None:
    start = tensor.data_ptr()
    found = [i for i, x in enumerate(arguments) if isinstance(x, Tensor) and x.data_ptr() == start]
    if len(found) != 1 or not tensor.numel():
        return None
    is_same = tensor is arguments[found[0]]
    return _View(found[0], None if is_same else (tensor.shape, tensor.stride()))


def _learn(calls: list[Any], arguments: Sequence[Any], result: Tensor) -> _Shortcut | None:
    if len(calls) != 1:
        return None
    kernel, options, inputs, output = calls[0]
    views = [_find_view(x, arguments) for x in inputs]
    tensors = [view for view in views if view]
    if len(tensors) < len(views) or result is not (arguments[0] if output is None else output):
        return None
    return _Shortcut(kernel, tensors, options, writes=output is None)


def call(function: Callable[..., Any], arguments: Sequence[Any]) -> Any:
    """``function(*arguments)``."""
    if not is_unobserved():
        return function(*arguments)
    described = native.describe_call(function, torch.is_grad_enabled(), *arguments)
    if described is None:
        return function(*arguments)
    key, arrays = described
    if shortcut := _shortcuts.get(key):
        inputs = [
            to_array(arguments[position].as_strided(*layout)) if layout else arrays[position]
            for position, layout in shortcut.tensors
        ]
        if not shortcut.writes:
            return shortcut.kernel(shortcut.options, *inputs)
        count_write(arguments[0])
        shortcut.kernel(shortcut.options, *inputs)
        return arguments[0]
    if key in _shortcuts or _kernel_calls.get() is not None:
        return function(*arguments)
    calls: list[Any] = []
    token = _kernel_calls.set(calls)
    try:
        result = function(*arguments)
    finally:
        _kernel_calls.reset(token)
    if len(_shortcuts) >= _MAX_SHORTCUTS:
        _shortcuts.clear()
    _shortcuts[key] = _learn(calls, arguments, result)
    return result
