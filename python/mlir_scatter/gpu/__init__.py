"""The GPU back end: the targets ``gpu`` and ``gpu-sim``, and kernels compiled ahead of time."""

from .._devices import call as call
from .._devices.arrays import DeviceArray, to_device
from .._devices.cuda import GpuError, deferred_checks, synchronize
from .._devices.simulator import Launch, Simulation, simulation
from ._binary import Binary, emit, find_toolkit
from ._bundle import export_bundle

__all__ = [
    "Binary",
    "DeviceArray",
    "GpuError",
    "Launch",
    "Simulation",
    "deferred_checks",
    "emit",
    "export_bundle",
    "find_toolkit",
    "simulation",
    "synchronize",
    "to_device",
]
