"""A manifest's device, through CuPy."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np


class CupyDevice:
    """Runs the kernels of one PTX file, and remembers its work so that it can be timed.

    Memory is only released with the object, since a replay uses the same addresses.
    """

    def __init__(self, ptx: Path) -> None:
        self._cupy = importlib.import_module("cupy")
        self._module = self._cupy.RawModule(path=str(ptx))
        self._buffers: list[Any] = []
        self._work: list[Callable[[], object]] = []

    def allocate(self, size: int) -> int:
        self._buffers.append(self._cupy.cuda.alloc(size))
        return int(self._buffers[-1].ptr)

    def free(self, address: int) -> None:
        pass

    def write(self, address: int, data: bytes) -> None:
        runtime, source = self._cupy.cuda.runtime, np.frombuffer(data, np.uint8)
        if data:
            runtime.memcpy(address, source.ctypes.data, len(data), runtime.memcpyHostToDevice)

    def read(self, address: int, size: int) -> bytes:
        runtime, target = self._cupy.cuda.runtime, np.empty(size, np.uint8)

        def copy() -> None:
            runtime.memcpy(target.ctypes.data, address, size, runtime.memcpyDeviceToHost)

        if size:
            self._do(copy)
        return target.tobytes()

    def launch(
        self, kernel: str, grid: Sequence[int], block: Sequence[int], words: Sequence[int]
    ) -> None:
        # The driver reads as many bytes of each word as its parameter has.
        parameters = tuple(np.uint64(word) for word in words)
        self._do(partial(self._module.get_function(kernel), tuple(grid), tuple(block), parameters))

    def synchronize(self) -> None:
        self._cupy.cuda.runtime.deviceSynchronize()

    def recorded(self) -> Callable[[], None]:
        """A function that repeats the launches and reads so far, without the host's arithmetic."""
        work = list(self._work)

        def replay() -> None:
            for step in work:
                step()

        return replay

    def _do(self, step: Callable[[], object]) -> None:
        self._work.append(step)
        step()
