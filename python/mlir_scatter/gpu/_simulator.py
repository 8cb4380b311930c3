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
    max_blocks: int | None = None
    launches: list[Launch] = field(default_factory=list)

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**64:
            raise ValueError(f"expected a seed in [0, 2**64), but got {self.seed}")
        if self.max_blocks is not None and not 0 < self.max_blocks < 2**31:
            raise ValueError(f"expected max_blocks in [1, 2**31), but got {self.max_blocks}")

    def run(self, dispatch: Callable[..., Any], arrays: Sequence[Any]) -> Any:
        simulator = native.gpu.Simulator(self.seed, bool(self.detect_races), self.max_blocks or 0)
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
    seed: int = 0, *, detect_races: bool = False, max_blocks: int | None = None
) -> contextlib.AbstractContextManager[Simulation]:
    """Set how this thread's ``gpu-sim`` calls run inside the ``with`` block.

    ``seed`` decides the order of blocks and threads. With ``detect_races``, two accesses that
    nothing orders raise ``GpuError``; that takes about 40 bytes for each byte a kernel touches.
    ``max_blocks`` shrinks every grid, so that small inputs make the grid-stride loops turn.
    """
    return using(Simulation(seed, detect_races, max_blocks))


def call_on_simulator(dispatch: Callable[..., Any], arrays: Sequence[Any]) -> Any:
    return (_current.get(None) or Simulation()).run(dispatch, arrays)
