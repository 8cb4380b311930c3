"""The target ``gpu-sim``."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._library import native


class Launch(NamedTuple):
    kernel: str
    blocks: int


@dataclass
class Simulation:
    """The settings of ``simulation``, and the kernels that were launched under them."""

    seed: int = 0
    detect_races: bool = False
    launches: list[Launch] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**64:
            raise ValueError(f"expected a seed in [0, 2**64), but got {self.seed}")

    def run(self, dispatch: Callable[..., Any], arrays: Sequence[Any]) -> Any:
        simulator = native.gpu.Simulator(self.seed, bool(self.detect_races))
        try:
            return simulator.run(lambda: dispatch(*arrays))
        finally:
            self.launches += map(Launch._make, simulator.launches)


_current: contextvars.ContextVar[Simulation] = contextvars.ContextVar("simulation")


@contextlib.contextmanager
def using(settings: Simulation) -> Iterator[Simulation]:
    token = _current.set(settings)
    try:
        yield settings
    finally:
        _current.reset(token)


def simulation(
    seed: int = 0, *, detect_races: bool = False
) -> contextlib.AbstractContextManager[Simulation]:
    """Set how this thread's ``gpu-sim`` calls run inside the ``with`` block.

    ``seed`` decides the order of blocks and threads. With ``detect_races``, two accesses that
    nothing orders raise ``GpuError``; that takes about 40 bytes for each byte a kernel touches.
    """
    return using(Simulation(seed, detect_races))


def call_on_simulator(dispatch: Callable[..., Any], arrays: Sequence[Any]) -> Any:
    return (_current.get(None) or Simulation()).run(dispatch, arrays)
