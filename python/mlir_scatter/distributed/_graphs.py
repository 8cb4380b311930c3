"""Message passing: each edge goes to the owner of its target, which fetches each source once."""

from typing import Any

import numpy as np

from .. import _plan
from .._arrays import Array
from ._keys import Keys
from ._routes import Route
from ._tables import PLANNED_ROW_BYTES, Indices, make_route


def as_vector(indices: Array) -> Indices:
    return Indices(indices, indices.reshape(-1, 1), are_tuples=False)


def have_same_bits(one: Array | None, other: Array | None) -> bool:
    if one is other or one is None or other is None:
        return one is other
    if (one.shape, one.dtype) != (other.shape, other.dtype):
        return False
    words = f"u{min(one.itemsize, 8)}"
    one, other = (np.ascontiguousarray(x).view(words) for x in (one, other))
    return np.array_equal(one, other)


class Graph:
    """The edges into this rank's rows, in rank order. Making it communicates."""

    def __init__(self, targets: Route, keys: Keys, sources: Array, weights: Array | None) -> None:
        """``keys`` describes the features. ``sources`` are this rank's own, and in range."""
        group, self._targets = targets.group, targets
        self.sources, self.cuts = sources.copy(), keys.cuts
        self.weights = None if weights is None else weights.copy()
        arrived = targets.deliver_all(keys.compute(sources.reshape(-1, 1)).astype(keys.dtype))
        needed, places = np.unique(arrived, return_inverse=True)
        room = int(np.diff(keys.cuts)[group.rank]) * group.size
        share = PLANNED_ROW_BYTES * len(needed)
        self._halo = make_route(group, keys, as_vector(needed), share, room).keep()
        size = int(np.diff(targets.keys.cuts)[group.rank])
        scales = None if weights is None else targets.deliver_all(weights)
        self._local = _plan.plan(targets.stream_keys(), size, sources=places, weights=scales)

    def propagate(self, features: Array, weights: Array | None, **options: Any) -> Array:
        """Without ``weights``, those that the graph was made with count."""
        scales = None if weights is None else self._targets.deliver_all(weights)
        table = self._halo.fetch_sorted(features)
        return self._local.propagate(table, scales, **options)  # type: ignore[no-any-return]
