"""Arrays as a bundle describes them, in NumPy alone: a bfloat16 is held as its 16 bits."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .manifest import Json


@dataclass(frozen=True)
class Tensor:
    dtype: str
    array: np.ndarray

    @classmethod
    def from_bytes(cls, dtype: str, shape: tuple[int, ...], data: bytes) -> Tensor:
        return cls(dtype, np.frombuffer(data, _storage(dtype)).reshape(shape))

    def numbers(self) -> np.ndarray:
        if self.dtype == "bfloat16":
            return (self.array.astype(np.uint32) << np.uint32(16)).view(np.float32)
        return self.array

    def digest(self) -> str:
        """Tells any two arrays of one dtype apart, except by the bits of a NaN."""
        flat = np.ascontiguousarray(self.array).reshape(-1)
        if flat.dtype.kind == "c":
            flat = flat.view(flat.real.dtype)
        is_nan = np.isnan(Tensor(self.dtype, flat).numbers())
        others = np.where(is_nan, flat.dtype.type(0), flat)
        shape = repr(self.array.shape).encode()
        return hashlib.sha256(shape + is_nan.tobytes() + others.tobytes()).hexdigest()

    def is_close_to(self, other: Tensor) -> bool:
        """Whether the two differ by no more than another order of the sums could explain."""
        tolerance = {"bfloat16": 5e-2, "float16": 1e-2}.get(self.dtype, 1e-4)
        ours, theirs = self.numbers().astype(np.float64), other.numbers().astype(np.float64)
        return bool(np.linalg.norm(ours - theirs) <= tolerance * np.linalg.norm(theirs))


def _storage(dtype: str) -> np.dtype:
    return np.dtype("uint16" if dtype == "bfloat16" else dtype)


def element_bytes(dtype: str) -> int:
    return _storage(dtype).itemsize


def synthesize(dtype: str, shape: tuple[int, ...], seed: int) -> Tensor:
    """Floats in [-1, 1) that are the same with every version of NumPy, unlike its generators."""
    bits = np.arange(math.prod(shape), dtype=np.uint64) + np.uint64(seed << 40)
    for multiplier in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9):
        bits *= np.uint64(multiplier)
        bits ^= bits >> np.uint64(32)
    values = (bits >> np.uint64(40)).astype(np.float32) * np.float32(2.0**-23) - np.float32(1)
    if dtype == "bfloat16":
        values = values.view(np.uint32) >> np.uint32(16)
    return Tensor(dtype, values.astype(_storage(dtype)).reshape(shape))


def load(folder: Path, description: Json) -> Tensor:
    dtype, shape = description["dtype"], tuple(description["shape"])
    if "seed" in description:
        return synthesize(dtype, shape, description["seed"])
    if "file" not in description:
        return Tensor(dtype, np.zeros(shape, _storage(dtype)))
    stored = np.load(folder / description["file"], allow_pickle=False)
    return Tensor(dtype, stored.astype(_storage(dtype)).reshape(shape))
