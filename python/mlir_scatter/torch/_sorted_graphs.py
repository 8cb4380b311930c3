"""Sorts the targets of a graph that comes back, and reuses that while they are the same.

A write through ``.data`` or NumPy leaves no trace on a tensor, and layers build their edges anew
for each call. So neither identity nor version counts: every use compares all of the elements.
"""

import functools
from collections.abc import Hashable

import torch
from torch import Tensor

from .._graph_text import plan_text
from .._kernels import Template
from .._plan import MAX_LENGTH
from ._bridge import operands_of

#: Fewer edges are served from the caches in any order.
MIN_EDGES = 1 << 16
_KEPT_GRAPHS = 8
_SAMPLES = 16
_SORT = Template(plan_text)


class _Graph:
    def __init__(self) -> None:
        self.uses = 0
        self.sorted: tuple[Tensor, ...] = ()


@functools.lru_cache(maxsize=_KEPT_GRAPHS)
def _graph_like(_sample: Hashable) -> _Graph:
    return _Graph()


def find_sorted(targets: Tensor, size: int) -> tuple[Tensor, ...]:
    """A private copy of the targets, with a plan's starts and order; or nothing."""
    count = len(targets)
    if count < MIN_EDGES or max(count, size) > MAX_LENGTH:
        return ()
    graph = _graph_like((count, size, *targets[:: max(count // _SAMPLES, 1)].tolist()))
    graph.uses += 1
    # A graph that is drawn for one step passes through a few layers, and would not repay a sort.
    if graph.uses & (graph.uses - 1) == 0 and graph.uses >= 4 and not graph.sorted:
        target, arrays = operands_of([targets])
        graph.sorted = _SORT(target, None, *arrays, size)
    found = graph.sorted
    if found and not torch.equal(found[0], targets):
        graph.sorted = found = ()
    return found


forget_graphs = _graph_like.cache_clear
