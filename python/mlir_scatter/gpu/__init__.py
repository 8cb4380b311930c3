"""The GPU back end: the targets ``gpu`` and ``gpu-sim``, and kernels compiled ahead of time."""

from .._devices import call as call
from .._devices.cuda import DeviceArray, GpuError, to_device
from .._devices.simulator import Launch, Simulation, simulation
from ._binary import Binary, emit, find_toolkit
from ._bundle import export_bundle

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
