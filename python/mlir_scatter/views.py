"""Views of arrays: the same storage under other sizes and strides."""

import math
import operator
from typing import Any

import numpy as np

from ._arrays import Array, ArrayType, as_array
from ._ir.builder import Builder
from ._kernels import Template


def _integers(arguments: tuple[Any, ...]) -> list[int]:
    """The numbers of ``f(x, 2, 3)`` and of ``f(x, (2, 3))`` alike."""
    if len(arguments) == 1 and np.ndim(arguments[0]) == 1:
        arguments = arguments[0]
    return [operator.index(number) for number in arguments]


def _resolve(array: Array, shape: list[int]) -> list[int]:
    """Replace a -1 in ``shape``, and require the element count of ``array``."""
    if shape.count(-1) > 1 or any(size < -1 for size in shape):
        raise ValueError(f"expected sizes of 0 or more and at most one -1, but got {shape}")
    infers, stated = -1 in shape, math.prod(size for size in shape if size != -1)
    if infers and stated == 0:
        raise ValueError(f"cannot infer the -1 in shape {shape}, which has a 0")
    if array.size % stated if infers else array.size != stated:
        raise ValueError(
            f"cannot view shape {list(array.shape)} ({array.size} elements) as shape {shape} "
            f"({'a multiple of ' if infers else ''}{stated} elements)"
        )
    return [array.size // stated if size == -1 else size for size in shape]


def _try_view(array: Array, shape: list[int]) -> Array | None:
    try:
        return np.reshape(array, shape, copy=False)
    except ValueError:
        return None


def view(array: Any, *shape: Any) -> Array:
    """The elements of ``array``, in row-major order, under a new shape. One size may be -1.

    Never copies. Raises ``ValueError`` if the element counts differ, or if no strides express the
    new shape.

    >>> view(np.arange(6), -1, 2).shape
    (3, 2)
    """
    source = as_array(array)
    sizes = _resolve(source, _integers(shape))
    result = _try_view(source, sizes)
    if result is None:
        strides = [stride // source.itemsize for stride in source.strides]
        raise ValueError(
            f"cannot view shape {list(source.shape)} with strides {strides} as shape {sizes}: "
            "no strides express it; use 'contiguous' first, or 'reshape'"
        )
    return result


def view_as(array: Any, other: Any) -> Array:
    """``view`` with the shape of ``other``."""
    return view(array, tuple(np.shape(other)))


def reshape(array: Any, *shape: Any) -> Array:
    """``view`` where there is one, and otherwise a copy."""
    source = as_array(array)
    sizes = _resolve(source, _integers(shape))
    result = _try_view(source, sizes)
    return view(contiguous(source), sizes) if result is None else result


def transpose(array: Any, *axes: Any) -> Array:
    """A view with the dimensions reversed, with two of them swapped, or in a given order.

    >>> x = np.zeros((2, 3, 4))
    >>> transpose(x).shape, transpose(x, 0, 1).shape, transpose(x, (1, 2, 0)).shape
    ((4, 3, 2), (3, 2, 4), (3, 4, 2))
    """
    source, numbers = as_array(array), _integers(axes)
    if not axes:
        return source.T
    if len(axes) == 2:
        return source.swapaxes(*numbers)
    if sorted(n + source.ndim if n < 0 else n for n in numbers) != list(range(source.ndim)):
        raise ValueError(f"expected a permutation of {source.ndim} dimensions, but got {numbers}")
    return source.transpose(numbers)


def is_contiguous(array: Any) -> bool:
    """Whether the elements lie in row-major order with no gaps."""
    return as_array(array).flags.c_contiguous


def _copy_text(_options: None, source: ArrayType, copy: ArrayType) -> str:
    builder = Builder()
    builder.copy(builder.memref_argument("source", source), builder.memref_argument("copy", copy))
    return builder.finish()


_COPY = Template(_copy_text)


def contiguous(array: Any) -> Array:
    """``array`` itself if it is contiguous, and otherwise a row-major copy."""
    source = as_array(array)
    if is_contiguous(source):
        return source
    copy = np.empty(source.shape, source.dtype)
    _COPY("cpu", None, source, copy)
    return copy
