"""Controls for the runtime's threads and memory."""

import operator
from typing import NamedTuple

from ._library import native

MAX_THREADS = 1024


def set_num_threads(count: int | None) -> None:
    """Set how many threads a kernel may use, the caller's included. Results do not depend on it.

    ``None`` restores the default: ``MLIR_SCATTER_NUM_THREADS``, or else the number of CPUs that
    this process may run on.
    """
    if count is not None and not 1 <= operator.index(count) <= MAX_THREADS:
        raise ValueError(f"expected from 1 to {MAX_THREADS} threads, but got {count}")
    native.set_num_threads(0 if count is None else operator.index(count))


def get_num_threads() -> int:
    """Return how many threads a kernel may use."""
    return native.num_threads()


class MemoryStats(NamedTuple):
    """The runtime's memory, in bytes."""

    live: int
    """Held by results, and by the scratch space of running kernels."""
    peak: int
    """The most that was live since ``reset_peak_memory``."""
    pooled: int
    """Freed, and kept for later results."""
    pool_limit: int


def memory_stats() -> MemoryStats:
    """Return how much memory the runtime holds."""
    return MemoryStats(*native.memory_stats())


def reset_peak_memory() -> None:
    """Restart ``memory_stats().peak`` from what is live now."""
    native.reset_peak_memory()


def set_memory_pool_limit(size: int | None) -> None:
    """Keep at most ``size`` bytes of freed results for reuse; 0 turns the pool off.

    ``None`` restores the default: an eighth of the machine's memory, and at most 2 GiB.
    """
    if size is not None and operator.index(size) < 0:
        raise ValueError(f"expected a limit of 0 bytes or more, but got {size}")
    native.set_pool_limit(-1 if size is None else min(operator.index(size), 2**63 - 1))


def empty_memory_pool() -> None:
    """Return the memory that is kept for reuse to the system."""
    native.empty_pool()
