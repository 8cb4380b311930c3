"""Runs PTX on the simulator, by way of the bitcode of the MLIR text that it came from."""

import ctypes
import functools
import re

import numpy as np

from mlir_scatter._library import native

PARAMETER = re.compile(r"\.param (?:\.align \d+ )?\.[ubf](\d+)[^,\[]*(?:\[(\d+)\])?")


@functools.cache
def bitcode(text):
    return native.gpu.emit(text, "bitcode", "", "")[0]


def parameter_sizes(ptx, kernel):
    """The bytes that the driver reads for each parameter."""
    declarations = re.search(rf"\.entry {kernel}\(([^)]*)\)", ptx)[1]
    return [int(bits) // 8 * int(count or 1) for bits, count in PARAMETER.findall(declarations)]


def launch(text, kernel, grid, block, words):
    native.gpu.Simulator(0, False).launch(bitcode(text), kernel, [*grid, *block, *words])


class SimulatedDevice:
    """The device that a manifest asks for."""

    def __init__(self, text):
        self.text = text
        self.buffers = {}

    def allocate(self, size):
        buffer = np.full(size, 0xFF, np.uint8)
        self.buffers[buffer.ctypes.data] = buffer
        return buffer.ctypes.data

    def free(self, address):
        del self.buffers[address]

    def write(self, address, data):
        ctypes.memmove(address, data, len(data))

    def read(self, address, size):
        return ctypes.string_at(address, size)

    def launch(self, kernel, grid, block, words):
        launch(self.text, kernel, grid, block, words)
