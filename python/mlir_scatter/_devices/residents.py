"""Host arrays that never change, such as plans and weights, and their copies on each GPU."""

import weakref
from typing import Any

from .._arrays import Array
from .arrays import DeviceArray, Queue, upload

_copies: dict[int, dict[int, DeviceArray]] = {}


def keep(array: Array, copy: DeviceArray | None = None) -> None:
    """From now on this very object is uploaded at most once. ``copy`` is a complete one."""
    if id(array) not in _copies:
        _copies[id(array)] = {}
        weakref.finalize(array, _copies.pop, id(array)).atexit = False
    if copy is not None:
        _copies[id(array)][copy._queue.ordinal] = copy


def find(array: Any, queue: Queue) -> DeviceArray | None:
    """The copy of an array that is kept."""
    copies = _copies.get(id(array))
    if copies is None:
        return None
    return copies.get(queue.ordinal) or copies.setdefault(queue.ordinal, upload(array, queue))
