"""Arrays as a bundle describes them.

``xp`` is NumPy where a bundle is written and torch where it runs, so only what both have is used.
"""

from __future__ import annotations

import ctypes
import hashlib
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

#: For each inexact type, the width of a real number and of its exponent.
_FLOAT_BITS = {
    "float16": (16, 5),
    "bfloat16": (16, 8),
    "float32": (32, 8),
    "float64": (64, 11),
    "complex64": (32, 8),
    "complex128": (64, 11),
}


def _to_bytes(array: Any) -> bytes:
    if hasattr(array, "tobytes"):
        return bytes(array.tobytes())
    packed = array.contiguous()
    return ctypes.string_at(packed.data_ptr(), packed.nbytes)


@dataclass(frozen=True)
class Tensor:
    dtype: str
    shape: tuple[int, ...]
    data: bytes

    @classmethod
    def of(cls, dtype: str, array: Any) -> Tensor:
        return cls(dtype, tuple(array.shape), _to_bytes(array))

    def elements(self, xp: Any, dtype: str | None = None) -> Any:
        """A flat copy, with its bytes read as ``dtype``."""
        kind = getattr(xp, dtype or self.dtype)
        return (
            xp.frombuffer(bytearray(self.data), dtype=kind)
            if self.data
            else xp.zeros(0, dtype=kind)
        )

    def digest(self, xp: Any) -> str:
        """Tells any two arrays of one dtype apart, except by the bits of a NaN."""
        data = self.data
        if self.dtype in _FLOAT_BITS:
            width, exponent = _FLOAT_BITS[self.dtype]
            bits = self.elements(xp, f"int{width}")
            infinity = (2**exponent - 1) << (width - 1 - exponent)
            bits[(bits & (2 ** (width - 1) - 1)) > infinity] = -1
            data = _to_bytes(bits)
        return hashlib.sha256(repr(self.shape).encode() + data).hexdigest()

    def is_close_to(self, other: Tensor, torch: Any) -> bool:
        """Whether the two differ by no more than another order of the sums could explain."""
        tolerance = {"bfloat16": 5e-2, "float16": 1e-2}.get(self.dtype, 1e-4)
        ours, theirs = self.elements(torch).double(), other.elements(torch).double()
        return bool((ours - theirs).norm() <= tolerance * theirs.norm())


def synthesize(dtype: str, shape: tuple[int, ...], seed: int, xp: Any) -> Tensor:
    """Floats in [-1, 1) that are the same in every library and version, unlike their generators."""
    bits = xp.arange(math.prod(shape), dtype=xp.int64) + (seed << 40)
    for multiplier in (0x1E3779B97F4A7C15, 0x3F58476D1CE4E5B9):
        bits *= multiplier
        bits ^= (bits >> 32) & 0xFFFFFFFF
    values = xp.asarray((bits >> 40) & 0xFFFFFF, dtype=xp.float32) * 2.0**-23 - 1
    if dtype == "bfloat16":
        values = xp.asarray(values.view(xp.int32) >> 16, dtype=xp.int16)
    else:
        values = xp.asarray(values, dtype=getattr(xp, dtype))
    return Tensor(dtype, shape, _to_bytes(values))


def load(folder: Path, description: Json, torch: Any) -> Tensor:
    dtype, shape = description["dtype"], tuple(description["shape"])
    if "seed" in description:
        return synthesize(dtype, shape, description["seed"], torch)
    if "file" not in description:
        return Tensor(dtype, shape, bytes(math.prod(shape) * getattr(torch, dtype).itemsize))
    stored = str(description.get("stored", dtype))
    tensor = Tensor(stored, shape, (folder / description["file"]).read_bytes())
    if stored == dtype:
        return tensor
    return Tensor.of(dtype, tensor.elements(torch).to(getattr(torch, dtype)).reshape(shape))
