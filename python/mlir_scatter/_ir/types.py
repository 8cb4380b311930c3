"""Element types, tensors and the text of their constants."""

from __future__ import annotations

import functools
import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._arrays import ELEMENT_TYPES, ArrayType
from .errors import ModelError, UnsupportedError
from .sizes import Shape, Size

Array = NDArray[Any]

#: Tensors of at most this many elements are followed element by element, to learn shapes.
TRACKED_ELEMENTS = 64
_MAX_ELEMENTS = 2**56
_MAX_RANK = 32


@dataclass(frozen=True)
class Element:
    """An element type. ``mlir`` is signless; ``kind`` is NumPy's letter."""

    mlir: str
    kind: str
    dtype: np.dtype[Any]

    @property
    def bits(self) -> int:
        if self.mlir in ("i4", "f4E2M1FN"):
            return 4
        return 1 if self.kind == "b" else 8 * self.dtype.itemsize

    @property
    def is_only_moved(self) -> bool:
        """Whether it is a type of 8 bits or fewer on which there is no arithmetic."""
        return self.mlir == "i4" or (self.is_float and self.dtype.itemsize == 1)

    @property
    def public(self) -> str:
        """The type as signatures and scatter ops spell it, with its signedness."""
        return f"u{self.mlir.removeprefix('u')}" if self.kind == "u" else self.mlir

    @property
    def with_sign(self) -> Element:
        """The type of values that are only passed on, and so need no cast to a signless one."""
        return replace(self, mlir=self.public)

    @property
    def is_float(self) -> bool:
        return self.kind == "f"

    @property
    def limits(self) -> tuple[float, float]:
        if self.is_float:
            return -math.inf, math.inf
        if self.kind == "b":
            return 0, 1
        least = -(2 ** (self.bits - 1)) if self.kind == "i" else 0
        return least, least + 2**self.bits - 1


BOOL = Element("i1", "b", np.dtype(np.bool_))
I32 = Element("i32", "i", np.dtype(np.int32))
I64 = Element("i64", "i", np.dtype(np.int64))
F32 = Element("f32", "f", np.dtype(np.float32))
F64 = Element("f64", "f", np.dtype(np.float64))
INDEX = Element("index", "i", np.dtype(np.int64))


@functools.cache
def element_of(dtype: np.dtype[Any]) -> Element:
    if dtype.name not in ELEMENT_TYPES or not dtype.isnative:
        name = "string" if dtype.kind in "OSU" else dtype.name
        raise UnsupportedError(f"tensors of {name} are not supported")
    mlir = ELEMENT_TYPES[dtype.name]
    kind = "b" if mlir == "i1" else mlir.removeprefix("b")[0]
    return Element(mlir.removeprefix("u"), kind, dtype)


def accumulator(element: Element) -> Element:
    """The type in which a computation of several steps is done."""
    return F32 if element.is_float and element.bits < 32 else element


@dataclass(frozen=True, eq=False)
class Tensor:
    """A ranked tensor: an SSA value, its elements where they are known, or both.

    ``known`` has the tensor's own dtype for a constant, and holds ``Size`` objects where
    some element is only known as an expression.
    """

    element: Element
    shape: Shape
    name: str | None = None
    known: Array | None = None

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def count(self) -> Size:
        return math.prod(self.shape)

    @property
    def type(self) -> str:
        return tensor_type(self.shape, self.element.mlir)

    @property
    def public_type(self) -> str:
        return tensor_type(self.shape, self.element.public)

    @property
    def constant(self) -> Array | None:
        return None if self.known is None or self.known.dtype == object else self.known

    @property
    def tracked(self) -> Array | None:
        return None if self.known is None or self.known.size > TRACKED_ELEMENTS else self.known


@dataclass(frozen=True, eq=False)
class Buffer(Tensor):
    """A memref, which the named ops take in place of a tensor."""

    strides: tuple[int | None, ...] = ()

    @property
    def type(self) -> str:
        shape = tuple(size if isinstance(size, int) else None for size in self.shape)
        return ArrayType(self.element.dtype, shape, self.strides).memref

    public_type = type


def known_tensor(values: Any, element: Element | None = None) -> Tensor:
    """A tensor of the given numbers or, with ``element``, size expressions."""
    array = np.asarray(values)
    check_rank(array.ndim)
    element = element or element_of(array.dtype)
    if array.dtype != object:
        array = array.astype(element.dtype, copy=False)
    elif all(isinstance(item, int) for item in array.flat):
        wrapped = np.array([item % 2**64 for item in array.flat], np.uint64)
        array = wrapped.astype(element.dtype).reshape(array.shape)
    return Tensor(element, array.shape, known=array)


def check_rank(rank: int) -> None:
    """NumPy cannot go through the elements of an array of a higher rank."""
    if rank > _MAX_RANK:
        raise UnsupportedError(f"a tensor has rank {rank}, above the limit of {_MAX_RANK}")


def tensor_type(shape: Shape, element: str) -> str:
    if math.prod(size for size in shape if isinstance(size, int) and size) > _MAX_ELEMENTS:
        raise ModelError(f"a tensor of shape {shape_text(shape)} is too large for any memory")
    dims = "".join(f"{size}x" if isinstance(size, int) else "?x" for size in shape)
    return f"tensor<{dims}{element}>"


def shape_text(shape: Shape) -> str:
    return "[" + ", ".join(str(size) if isinstance(size, int) else "?" for size in shape) + "]"


def string_literal(text: str) -> str:
    """Quote text so that no character of it means anything to the MLIR parser."""
    escaped = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:02X}"
        for byte in text.encode(errors="replace")
    )
    return '"' + "".join(escaped) + '"'


def scalar_literal(value: Any, element: Element) -> str:
    if element.kind == "b":
        return "true" if value else "false"
    if element.kind == "c":
        part = F32 if element.bits == 64 else F64
        return f"({scalar_literal(value.real, part)}, {scalar_literal(value.imag, part)})"
    if not element.is_float:
        half = 1 << (element.bits - 1)
        return str((int(value) + half) % (2 * half) - half)
    with np.errstate(over="ignore"):
        number = np.array(value).astype(element.dtype)
    if element.is_only_moved or not math.isfinite(float(number)):
        return f"0x{int(number.view(f'u{number.itemsize}')):0{2 * number.itemsize}X}"
    text = str(number[()]) if element == F32 else repr(float(number))
    return text if "." in text else text.replace("e", ".0e")


def is_splat(array: Array) -> bool:
    """Whether all elements have the same bits."""
    if array.size == 0 or array.flat[0].tobytes() != array.flat[-1].tobytes():
        return False
    return array.tobytes() == bytes(array.flat[0].tobytes()) * array.size


def dense_literal(array: Array, element: Element) -> str:
    def nested(part: Array) -> str:
        if part.ndim == 0:
            return scalar_literal(part[()], element)
        return "[" + ", ".join(nested(part[i, ...]) for i in range(len(part))) + "]"

    if array.size == 0:
        return "dense<>"
    if is_splat(array):
        return f"dense<{scalar_literal(array.flat[0], element)}>"
    if array.size <= TRACKED_ELEMENTS or element == BOOL:
        return f"dense<{nested(array)}>"
    return f'dense<"0x{array.tobytes().hex()}">'
