"""Arrays as people pass them, and their MLIR types."""

from typing import Any, Literal, NamedTuple

import numpy as np

from ._library import native
from ._numbers import from_numbers

Array = np.ndarray[Any, np.dtype[Any]]

_FLOAT8 = ("e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu")
STORAGE_TYPES = {
    **{f"float8_{form}": f"f8{form.upper()}" for form in _FLOAT8},
    "float4_e2m1fn": "f4E2M1FN",
    "int4": "i4",
    "uint4": "ui4",
}
"""The types that are only moved, one element to a byte: their names in ``ml_dtypes`` and MLIR."""

ELEMENT_TYPES = {
    "bool": "i1",
    **{f"int{bits}": f"i{bits}" for bits in (8, 16, 32, 64)},
    **{f"uint{bits}": f"ui{bits}" for bits in (8, 16, 32, 64)},
    **{f"float{bits}": f"f{bits}" for bits in (16, 32, 64)},
    "bfloat16": "bf16",
    "complex64": "complex<f32>",
    "complex128": "complex<f64>",
    **STORAGE_TYPES,
}

_DLPACK_HOST_DEVICES = (1, 3)  # Plain and page-locked memory.


def dtype_named(name: str) -> np.dtype[Any]:
    """Return the NumPy type of this name, which for the narrow ones comes from ``ml_dtypes``."""
    if name == "bfloat16" or name in STORAGE_TYPES:
        import ml_dtypes  # noqa: F401 (it registers the names)
    return np.dtype(name)


def dtype_of(array: Any) -> np.dtype[Any]:
    """Return the element type of a NumPy, torch, JAX or CuPy array."""
    if isinstance(array.dtype, np.dtype):
        return array.dtype
    return dtype_named(str(array.dtype).rpartition(".")[2])


def is_untyped(value: object) -> bool:
    """Whether this is a Python number or sequence, which has no element type of its own."""
    return isinstance(value, int | float | complex | list | tuple | range) and not isinstance(
        value, np.generic
    )


def is_on_device(value: Any) -> bool:
    """Whether this is an array that the host cannot read."""
    return (
        not getattr(value, "is_cpu", False)  # Torch answers this much faster.
        and hasattr(value, "__dlpack_device__")
        and value.__dlpack_device__()[0] not in _DLPACK_HOST_DEVICES
    )


def _from_dlpack(value: Any) -> Array:
    if is_on_device(value):
        raise TypeError(
            f"expected an array in host memory, but got one on {getattr(value, 'device', 'a GPU')}"
            '; copy it to the host, or pass target="gpu"'
        )
    if getattr(value, "requires_grad", False):
        raise TypeError(
            "expected a tensor that needs no gradient; detach it, or use mlir_scatter.torch"
        )
    if hasattr(value, "resolve_neg") and (value.is_conj() or value.is_neg()):
        # DLPack cannot carry torch's lazy signs, and a write to a copy would be lost.
        copy = _from_dlpack(value.resolve_conj().resolve_neg())
        copy.flags.writeable = False
        return copy
    try:
        return np.from_dlpack(value)
    except (BufferError, RuntimeError, TypeError) as error:
        # JAX's arrays are immutable, which only their own conversion says.
        if isinstance(getattr(value, "dtype", None), np.dtype) and hasattr(value, "__array__"):
            return np.asarray(value)
        array = native.import_dlpack(value)
        if array is None:
            raise TypeError(f"cannot read this {type(value).__name__}: {error}") from None
        return array


def as_array(value: Any, dtype: np.dtype[Any] | None = None, name: str = "the list") -> Array:
    """View ``value`` as a NumPy array, without a copy where it is an array already.

    Only a Python number or sequence takes ``dtype``; an array keeps its own type.
    """
    if isinstance(value, np.ndarray):
        if type(value) is not np.ndarray and np.ma.is_masked(value):
            raise TypeError("a masked array would lose its mask; pass its filled() values")
        return value
    if is_untyped(value):
        try:
            return from_numbers(value, dtype, name)
        except OverflowError as error:
            raise ValueError(str(error)) from None
    if hasattr(value, "__dlpack__"):
        return _from_dlpack(value)
    array = np.asarray(value)
    if array.dtype == object:
        raise TypeError(f"expected an array, a list or a number, but got {type(value).__name__}")
    return array


def as_operand(value: Any, dtype: np.dtype[Any] | None = None, name: str = "the list") -> Any:
    """Like ``as_array``, but leave an array on a device for the target to accept or refuse."""
    if type(value) is np.ndarray or is_on_device(value):
        return value
    return as_array(value, dtype, name)


def as_indices(value: Any) -> Any:
    """Like ``as_operand``. An empty list holds integers, and Python's are never rounded."""
    if not is_untyped(value):
        return as_operand(value)
    try:
        array = from_numbers(value, None, "the indices")
    except OverflowError as error:
        raise IndexError(f"index {error}") from None
    return array if array.size else array.astype(np.int64)


def is_same_view(one: Any, other: Any) -> bool:
    """Whether two arrays have each element in the same place. Host arrays only can say so."""
    if one is other:
        return True
    return (
        isinstance(one, np.ndarray)
        and isinstance(other, np.ndarray)
        and (one.shape, one.dtype, one.ctypes.data) == (other.shape, other.dtype, other.ctypes.data)
        and all(
            a == b or n < 2 for a, b, n in zip(one.strides, other.strides, one.shape, strict=True)
        )
    )


def _known(numbers: list[int]) -> tuple[int | None, ...]:
    return tuple(None if number == native.DYNAMIC else number for number in numbers)


def _spell(number: int | None) -> str:
    return "?" if number is None else str(number)


class ArrayType(NamedTuple):
    """What a kernel knows of an argument or a result. ``None`` is a number that may vary."""

    dtype: np.dtype[Any]
    shape: tuple[int | None, ...]
    strides: tuple[int | None, ...] = ()
    """In elements. Empty if the array is contiguous."""
    kind: Literal["scalar", "tensor", "memref"] = "tensor"
    name: str = ""
    """The ``onnx.name`` attribute, if there is one."""

    @classmethod
    def from_class(cls, dtype: str, shape: list[int], strides: list[int]) -> "ArrayType":
        return cls(dtype_named(dtype), _known(shape), _known(strides))

    @classmethod
    def from_signature(cls, value: "native.ValueType") -> "ArrayType":
        array = cls.from_class(value.dtype, value.shape, value.strides)
        return array._replace(kind=value.kind, name=value.name)

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def element(self) -> str:
        """The MLIR type of an element, such as ``f32``."""
        return ELEMENT_TYPES[self.dtype.name]

    @property
    def tensor(self) -> str:
        """The MLIR type of the array as a value, such as ``tensor<?x2xi64>``."""
        return f"tensor<{self._dimensions}>"

    @property
    def memref(self) -> str:
        """The MLIR type of the array as a buffer, with its layout."""
        if not self.strides:
            return f"memref<{self._dimensions}>"
        strides = ", ".join(map(_spell, self.strides))
        return f"memref<{self._dimensions}, strided<[{strides}], offset: ?>>"

    @property
    def _dimensions(self) -> str:
        return "x".join([*map(_spell, self.shape), self.element])
