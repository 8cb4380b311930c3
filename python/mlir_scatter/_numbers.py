"""Python's numbers and lists as arrays. A number may be rounded to a float, but no more."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray


def _items(value: Any) -> Iterator[Any]:
    """Each number as Python's own, which NumPy's promotion has not rounded."""
    if isinstance(value, int | float | complex):
        yield value
    elif isinstance(value, list | tuple | range):
        for part in value:
            yield from _items(part)
    elif (array := np.asarray(value)).dtype.kind in "biufcV" and not array.dtype.names:
        yield from (item.item() for item in array.flat)
    else:
        raise TypeError(f"expected numbers, but got {value!r}")


def _limits(dtype: np.dtype[Any]) -> Any:
    if dtype.kind in "iu":
        return np.iinfo(dtype)
    import ml_dtypes

    return (ml_dtypes.iinfo if "int" in dtype.name else ml_dtypes.finfo)(dtype)


def _to_integers(array: NDArray[Any], value: Any, dtype: np.dtype[Any], name: str) -> NDArray[Any]:
    if array.dtype.kind not in "biu":
        items = list(_items(value))
        for item in items:
            if not isinstance(item, int) and (item.imag or not float(item.real).is_integer()):
                raise TypeError(f"expected integers in {name}, but got {item!r} for {dtype}")
        array = np.array([int(item.real) for item in items], object).reshape(array.shape)
    limits = _limits(dtype)
    for extreme in (int(array.max()), int(array.min())):
        if not limits.min <= extreme <= limits.max:
            raise OverflowError(f"{extreme} does not fit in {dtype}, the type of {name}")
    return array.astype(dtype)


def _to_floats(array: NDArray[Any], value: Any, dtype: np.dtype[Any], name: str) -> NDArray[Any]:
    if array.dtype.kind not in "biufc":
        array = np.array([complex(item) for item in _items(value)]).reshape(array.shape)
    if array.dtype.kind == "c" and dtype.kind != "c":
        if array.imag.any():
            raise TypeError(f"expected real numbers in {name}, but got {array[array.imag != 0][0]}")
        array = array.real
    result = array.astype(dtype)
    if dtype.itemsize == 1:
        # For a number that they lack, these types give their largest, NaN or 0.
        limits, given, kept = _limits(dtype), array.astype(float), result.astype(float)
        inside = (given >= float(limits.min)) & (given <= float(limits.max))
        lost = ~(inside | (kept == given) | (np.isnan(kept) & np.isnan(given)))
        if lost.any():
            raise OverflowError(f"{array[lost][0]} does not fit in {dtype}, the type of {name}")
    elif dtype.kind == "V" and (np.isinf(result) & np.isfinite(array)).any():
        warnings.warn("overflow encountered in cast", RuntimeWarning, stacklevel=2)  # As NumPy's.
    return result


def from_numbers(value: Any, dtype: np.dtype[Any] | None, name: str) -> NDArray[Any]:
    """Convert a number, or nested sequences of numbers and arrays, to ``dtype`` if there is one.

    Raises ``TypeError`` for a fraction or an imaginary part that would be lost, and
    ``OverflowError`` for a number outside the type's range.
    """
    array = np.array(value)
    if array.size == 0:
        return array if dtype is None else np.empty(array.shape, dtype)
    if array.dtype.kind not in "biufc":
        list(_items(value))  # NumPy would read None as NaN, and "1" as 1.
    if dtype is None:
        # NumPy makes floats of integers if it takes some for signed and some for unsigned.
        if array.dtype.kind not in "fO" or not all(isinstance(i, int) for i in _items(value)):
            return array
        dtype = np.dtype(np.uint64 if array.min() >= 0 and max(_items(value)) >> 63 else np.int64)
    if array.dtype == dtype:
        return array
    if dtype.kind in "iu" or (dtype.kind == "V" and "int" in dtype.name):
        return _to_integers(array, value, dtype, name)
    return _to_floats(array, value, dtype, name) if dtype.kind in "fcV" else array.astype(dtype)
