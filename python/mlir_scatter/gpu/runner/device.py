"""The bundle's library: its programs, and the runtime of scatter/Runtime/Cuda.h."""

from __future__ import annotations

import ctypes
import math
from collections.abc import Sequence
from ctypes import byref, c_int32, c_int64, c_uint64, c_void_p
from pathlib import Path
from typing import NamedTuple

_ERRORS = {1: IndexError, 2: ValueError, 3: ZeroDivisionError, 4: ValueError, 5: MemoryError}


class Array(NamedTuple):
    """Contiguous, in device memory."""

    address: int
    shape: tuple[int, ...]

    @property
    def words(self) -> list[int]:
        strides = [math.prod(self.shape[dim + 1 :]) for dim in range(len(self.shape))]
        return [self.address, self.address, 0, *self.shape, *strides]


class Device:
    """The default stream of GPU 0."""

    def __init__(self, library: Path) -> None:
        self.library = ctypes.CDLL(str(library.resolve()))
        self.library.scatter_rt_error_message.restype = ctypes.c_char_p
        self.stream = c_void_p()
        self.check(self.library.scatter_cuda_open(0, None, byref(self.stream)))

    def check(self, status: int) -> None:
        if status:
            message = self.library.scatter_rt_error_message().decode(errors="replace")
            raise _ERRORS.get(status, RuntimeError)(message)

    def upload(self, data: bytes) -> int:
        memory, size = c_void_p(), c_uint64(len(data))
        self.check(self.library.scatter_cuda_allocate(self.stream, size, byref(memory)))
        self.check(self.library.scatter_cuda_upload(self.stream, memory, data, size))
        return memory.value or 0

    def download(self, address: int, size: int) -> bytes:
        data = ctypes.create_string_buffer(size)
        arguments = data, c_void_p(address), c_uint64(size)
        self.check(self.library.scatter_cuda_download(self.stream, *arguments))
        return data.raw

    def synchronize(self) -> None:
        self.check(self.library.scatter_cuda_wait_all(self.stream))

    def free_all(self) -> None:
        self.library.scatter_cuda_free_all(self.stream)


class Call:
    """A program with its arguments. Each run frees the results of the one before."""

    def __init__(
        self, device: Device, program: str, arguments: Sequence[int | Array], ranks: Sequence[int]
    ) -> None:
        words = [word for x in arguments for word in ([x] if isinstance(x, int) else x.words)]
        starts = [sum(3 + 2 * rank for rank in ranks[:n]) for n in range(len(ranks) + 1)]
        self._device, self._ranks, self._starts = device, ranks, starts[:-1]
        self._results = (c_int64 * (starts[-1] + 1))()
        self._arguments = (
            device.stream,
            getattr(device.library, program),
            (c_int64 * len(words))(*words),
            self._results,
            (c_int32 * len(ranks))(*self._starts),
            len(ranks),
        )

    def __call__(self) -> None:
        device = self._device
        for start in self._starts:
            device.library.scatter_cuda_free(device.stream, c_void_p(self._results[start]))
        device.check(device.library.scatter_cuda_invoke(*self._arguments))

    def results(self, widths: Sequence[int]) -> list[Array]:
        """``widths`` are the bytes of an element of each."""
        words = self._results
        return [
            Array(words[at + 1] + words[at + 2] * width, tuple(words[at + 3 : at + 3 + rank]))
            for at, rank, width in zip(self._starts, self._ranks, widths, strict=False)
        ]
