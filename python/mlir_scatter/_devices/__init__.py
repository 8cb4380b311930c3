"""Where the kernels of the targets ``gpu`` and ``gpu-sim`` run."""

from collections.abc import Callable, Sequence
from typing import Any

from .cuda import call_on_gpu
from .simulator import call_on_simulator


def call(target: str, dispatch: Callable[..., Any], arrays: Sequence[Any]) -> Any:
    """Run ``dispatch(*arrays)``, which calls a kernel, with a device for its launches.

    This is the hook for a target, beside ``registerTarget`` and ``registerDevice`` in C++.
    """
    return (call_on_gpu if target == "gpu" else call_on_simulator)(dispatch, arrays)
