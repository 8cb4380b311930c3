"""The timer and the check of results that every contender goes through."""

import contextlib
import math
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from .._arrays import Array

BURST_SECONDS = 0.06
PAUSE_SECONDS = 0.05  # Long enough for a spinning thread pool to go to sleep.

Call = Callable[[], object]


def _place_threads(caller: set[int], others: set[int]) -> None:
    for thread in map(int, os.listdir("/proc/self/task")):
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(thread, caller if thread == threading.get_native_id() else others)


@contextlib.contextmanager
def only_cores(count: int) -> Iterator[None]:
    """Keep the process on this many cores, since not every library takes a thread count."""
    cores = os.sched_getaffinity(0)
    chosen = set(sorted(cores)[:count])
    _place_threads(chosen, chosen)
    try:
        yield
    finally:
        _place_threads(cores, cores)


def _burst(call: Call) -> float:
    time.sleep(PAUSE_SECONDS)
    best, calls, stop = math.inf, 0, time.perf_counter() + BURST_SECONDS
    # At least two calls, since the first may be the one that fills a pool of memory.
    while (start := time.perf_counter()) < stop or calls < 2:
        call()
        best, calls = min(best, time.perf_counter() - start), calls + 1
    return best


def best_times(
    calls: Mapping[str, Call],
    seconds: float,
    settings: Callable[[str], contextlib.AbstractContextManager[None]],
) -> dict[str, float]:
    """The fastest call of each, in seconds, over interleaved bursts under `settings(name)`.

    There are two rounds, then more until time is up. Linux can wake a pool's worker on its
    caller's core and leave it there for a whole burst, so every other round pins the caller to one
    core and all other threads to the rest. The free rounds suit pools whose caller only waits.
    """
    best = dict.fromkeys(calls, math.inf)
    cores = os.sched_getaffinity(0)
    deadline, rounds = time.perf_counter() + seconds, 0
    try:
        while rounds < 2 or time.perf_counter() < deadline:
            caller = {min(cores)} if rounds % 2 else cores
            _place_threads(caller, cores - caller or cores)
            too_slow = max(2 * BURST_SECONDS, 10 * min(best.values()))
            for name, call in calls.items():
                if rounds < 2 or best[name] <= too_slow:
                    with settings(name):
                        best[name] = min(best[name], _burst(call))
            rounds += 1
    finally:
        _place_threads(cores, cores)
    return best


def _matches(result: Any, expected: Array, exact: bool) -> bool:
    actual = np.asarray(result.float() if str(result.dtype) == "torch.bfloat16" else result)
    if actual.shape != expected.shape:
        return False
    if exact:
        return actual.dtype == expected.dtype and actual.tobytes() == expected.tobytes()
    tolerance = {"bfloat16": 3e-2, "float32": 1e-5}.get(expected.dtype.name)
    if tolerance is None:
        return np.array_equal(actual, expected)
    actual, expected = (np.asarray(array, np.float32) for array in (actual, expected))
    return bool(np.abs(actual - expected).max() <= tolerance * np.abs(expected).max())


def is_correct(call: Call, expected: Sequence[Array], exact: bool = False) -> bool:
    """Whether up to 30 runs, to catch races, all give the expected arrays.

    That is bit for bit if `exact`, and otherwise within the tolerance of a reordered sum.
    """
    deadline = math.inf
    for run in range(30):
        out = call()
        results = out if isinstance(out, tuple) else (out,)
        if not all(_matches(*pair, exact) for pair in zip(results, expected, strict=True)):
            return False
        if run == 0:  # It may have compiled something.
            deadline = time.perf_counter() + 0.5
        elif time.perf_counter() > deadline:
            break
    return True
