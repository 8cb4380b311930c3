"""Gives the launches of mock_cuda.c to the simulator."""

import ctypes
import functools
import os
import re

import simulated_device

from mlir_scatter._kernels import make_options
from mlir_scatter._library import native

MOCK = ctypes.CDLL(os.environ["MLIR_SCATTER_LIBCUDA"])
SIZES, PARAMETERS = ctypes.POINTER(ctypes.c_uint), ctypes.POINTER(ctypes.c_void_p)
IMAGE = re.compile(rb'scatter_gpu_image = [^\n]* c"([^"]*)\\00"')
#: The text, layouts and pipeline options of code that may be launched.
sources = []
failing_kernels = set()


def variable(name, kind=ctypes.c_int):
    return kind.in_dll(MOCK, f"mock_{name}")


def counter(name, kind=ctypes.c_int):
    return variable(name, kind).value


def image(source, target):
    options = make_options(target, None, {})
    text, options.layouts, options.pipeline_options = source
    options.emit_llvm = True
    found = IMAGE.search(native.compile_ahead(text, options)[1])
    return re.sub(rb"\\(\\|[0-9A-F]{2})", unescape, found[1]) if found else b""


def unescape(match):
    return b"\\" if match[1] == b"\\" else bytes.fromhex(match[1].decode())


@functools.cache
def bitcode(ptx):
    """The simulator's form of the module that the driver was given."""
    source = next(source for source in reversed(sources) if image(source, "gpu") == ptx)
    sources.remove(source)
    return image(source, "gpu-sim")


@ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_char_p, SIZES, PARAMETERS)
def launch(ptx, name, sizes, parameters):
    kernel = name.decode()
    widths = simulated_device.parameter_sizes(ptx.decode(), kernel)
    if kernel in failing_kernels or sum(widths) > 4096:
        return 0
    words = [
        int.from_bytes(ctypes.string_at(parameters[number], size), "little")
        for number, size in enumerate(widths)
    ]
    native.gpu.Simulator(0, False).launch(bitcode(ptx), kernel, [*sizes[:6], *words])
    return 1


def create_kernel(text, options, *rest, create=native.create_kernel):
    if options.target == "gpu":
        sources.append((text, options.layouts, options.pipeline_options))
    return create(text, options, *rest)


native.create_kernel = create_kernel
variable("launch", ctypes.c_void_p).value = ctypes.cast(launch, ctypes.c_void_p).value
