"""As much of CuPy as a bundle uses, on the simulator."""

import ctypes
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import simulated_device

_HOST_TO_DEVICE, _DEVICE_TO_HOST = 1, 2
_device_memory = set()


class _Memory:
    def __init__(self, size):
        self._bytes = np.full(size, 0xFF, np.uint8)
        self.ptr = self._bytes.ctypes.data
        _device_memory.add(self.ptr)


def _memcpy(target, source, size, kind):
    assert {_HOST_TO_DEVICE: target, _DEVICE_TO_HOST: source}[kind] in _device_memory
    ctypes.memmove(target, source, size)


class RawModule:
    def __init__(self, *, path):
        self._ptx = Path(path).read_text()
        self._text = Path(path).with_suffix(".mlir").read_text()

    def get_function(self, name):
        sizes = simulated_device.parameter_sizes(self._ptx, name)

        def launch(grid, block, arguments):
            words = [
                int.from_bytes(argument.tobytes()[:size], "little")
                for argument, size in zip(arguments, sizes, strict=True)
            ]
            simulated_device.launch(self._text, name, grid, block, words)

        return launch


cuda = SimpleNamespace(
    alloc=_Memory,
    runtime=SimpleNamespace(
        memcpy=_memcpy,
        memcpyHostToDevice=_HOST_TO_DEVICE,
        memcpyDeviceToHost=_DEVICE_TO_HOST,
        deviceSynchronize=lambda: None,
    ),
)
