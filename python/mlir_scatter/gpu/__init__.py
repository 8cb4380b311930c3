"""The GPU back end: the targets ``gpu`` and ``gpu-sim``, and kernels compiled ahead of time."""

from collections.abc import Callable, Sequence
from typing import Any

from ._binary import Binary, emit, find_toolkit
from ._bundle import export_bundle
from ._cuda import DeviceArray, GpuError, call_on_gpu, to_device
from ._simulator import Launch, Simulation, call_on_simulator, simulation

__all__ = [
    "Binary",
    "DeviceArray",
    "GpuError",
    "Launch",
    "Simulation",
    "emit",
    "export_bundle",
    "find_toolkit",
    "simulation",
    "to_device",
]


def call(target: str, dispatch: Callable[..., Any], arrays: Sequence[Any]) -> Any:
    """Run ``dispatch(*arrays)``, which calls a kernel, with a device for its launches."""
    return (call_on_gpu if target == "gpu" else call_on_simulator)(dispatch, arrays)
