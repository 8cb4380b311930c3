"""Where the tools and libraries that come with the package are."""

import os
import signal
import sys
from importlib import metadata
from pathlib import Path

from ._library import native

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
    if not (_PACKAGE / "lib").is_dir():
        return _find("bin/scatter-opt")
    # A wheel has one copy of MLIR, so there it is the command below.
    (script,) = (x for x in metadata.files("mlir-scatter") or () if x.name == "scatter-opt")
    return Path(str(script.locate())).resolve()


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
    for number in (signal.SIGINT, signal.SIGPIPE):
        signal.signal(number, signal.SIG_DFL)
    sys.exit(native.run_optimizer_tool(list(map(os.fsencode, ["scatter-opt", *sys.argv[1:]]))))
