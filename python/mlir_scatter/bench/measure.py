"""Checks and times one row."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass

from .. import _runtime
from .cases import Case
from .timing import Call, best_times, is_correct

_OURS, _NO_POOL, _FLOOR = "ours", "ours without the pool", "floor"


@dataclass(frozen=True)
class Row:
    """Times are in seconds."""

    name: str
    correct: bool
    ours: float
    ours_without_pool: float
    floor: float | None
    scratch_bytes: int
    peers: dict[str, float]
    excluded_peers: dict[str, str]
    """Those that were wrong or failed, with the reason."""

    @property
    def best_peer(self) -> str | None:
        return min(self.peers, key=self.peers.__getitem__, default=None)

    def speedup(self, pool: bool = True) -> float | None:
        """Over the best correct peer. A wrong answer has none."""
        if not self.peers or not self.correct:
            return None
        return min(self.peers.values()) / (self.ours if pool else self.ours_without_pool)


@contextlib.contextmanager
def _pool_setting(contender: str) -> Iterator[None]:
    if contender != _NO_POOL:
        yield
        return
    limit = _runtime.memory_stats().pool_limit
    _runtime.set_memory_pool_limit(0)
    try:
        yield
    finally:
        _runtime.set_memory_pool_limit(limit)


def _scratch_bytes(call: Call) -> int:
    """The most that a call holds beyond its results."""
    _runtime.reset_peak_memory()
    results = call()
    stats = _runtime.memory_stats()
    del results
    return stats.peak - stats.live


def _fault(call: Call, case: Case) -> str | None:
    try:
        return None if is_correct(call, case.expected) else "wrong"
    except Exception as error:  # Such as torch.compile with no C++ compiler.
        return f"failed with {type(error).__name__}"


def measure(name: str, case: Case, seconds: float) -> Row:
    correct = is_correct(case.ours, case.expected, case.exact)
    faults = {peer: fault for peer, call in case.peers.items() if (fault := _fault(call, case))}
    peers = {peer: call for peer, call in case.peers.items() if peer not in faults}
    calls = {_NO_POOL: case.ours, _OURS: case.ours, **peers}
    if case.floor is not None:
        calls[_FLOOR] = case.floor
    times = best_times(calls, seconds, _pool_setting)
    scratch = _scratch_bytes(case.ours)
    _runtime.empty_memory_pool()
    ours, without_pool, floor = times.pop(_OURS), times.pop(_NO_POOL), times.pop(_FLOOR, None)
    return Row(name, correct, ours, without_pool, floor, scratch, times, faults)
