"""Where the tools and libraries that come with the package are."""

import os
import sys
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent
_CHECKOUT = _PACKAGE.parents[1]


def _find(name: str) -> Path:
    for root in (_PACKAGE, _CHECKOUT / "build", _CHECKOUT):
        if (root / name).exists():
            return root / name
    raise FileNotFoundError(f"{name} is not in {_PACKAGE}; in a checkout, run `make build`")


def plugin() -> Path:
    """The dialect and pass plugin for ``mlir-opt``."""
    return _find("lib/ScatterPlugin.so")


def scatter_opt() -> Path:
    """``mlir-opt`` with the scatter dialect built in."""
    return _find("bin/scatter-opt")


def runtime_library() -> Path:
    """The static library that an object file links with."""
    return _find("lib/libScatterRuntime.a")


def runtime_header() -> Path:
    """The C interface of the runtime."""
    return _find("include/scatter/Runtime/Runtime.h")


def cuda_header() -> Path:
    """What the runtime adds for code that runs on a GPU."""
    return _find("include/scatter/Runtime/Cuda.h")


def onnxruntime_host(arch: str) -> Path:
    """The object that makes a model's kernels custom ops of ONNX Runtime, on that architecture."""
    return _find(f"lib/ScatterOnnxRuntime-{arch}.o")


def run_scatter_opt() -> None:
    """The ``scatter-opt`` command of an installed package."""
    try:
        os.execv(scatter_opt(), ["scatter-opt", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"scatter-opt: {error}")
