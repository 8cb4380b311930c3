"""Plans: indices that are checked and sorted once.

Kernels do not check a plan again, so they read arrays that only the plan can reach.
"""

import functools
import itertools
import operator
import weakref
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, as_array, as_indices, as_operand, dtype_of, is_on_device, is_same_view
from ._devices import residents
from ._devices.cuda import to_host, view_on_device
from ._graph_text import (
    PropagateOptions,
    extent_text,
    permute_text,
    plan_text,
    propagate_options,
    propagate_text,
    squeeze_weights,
)
from ._kernels import Template

_EXTENT = Template(extent_text)
_SORT = Template(plan_text)
_PERMUTE = Template(permute_text)
PROPAGATE = Template(
    propagate_text, pipeline=lambda key: {"check_promises": bool(key.scatter.check_promises)}
)
MAX_LENGTH = 2**31 - 2

_by_address: "weakref.WeakValueDictionary[int, Plan]" = weakref.WeakValueDictionary()


class _Sorted(NamedTuple):
    indices: Array
    starts: Array
    order: Array


class _Edges(NamedTuple):
    """A graph in the order of its targets, so that a call reads it straight through."""

    sources: Array
    targets: Array
    weights: Array | None
    #: The fewest rows that the features must have, or None if some sources count from the end.
    reach: int | None


@functools.cache
def _in_order(options: PropagateOptions) -> PropagateOptions:
    promises = options.scatter._replace(bounds="assume", wrap_negative=False, sorted=True)
    return options._replace(scatter=promises)


def count_groups(size: Any, indices: Any, target: str) -> int:
    """``size``, or else ``max(indices) + 1``."""
    if size is None:
        return int(_EXTENT(target, None, indices))
    count = operator.index(size)
    if not 0 <= count < 2**63:
        raise ValueError(f"expected a size from 0 to 2**63 - 1, but got {count}")
    return count


@dataclass(frozen=True, eq=False, init=False)
class Plan:
    """Indices, checked and sorted once by ``plan``. Its arrays are read-only copies.

    The positions whose index is ``k`` are ``order[starts[k] : starts[k + 1]]``, ascending. A plan
    that is built from arrays, or unpickled, sorts again and refuses arrays that disagree.
    """

    indices: Array
    starts: Array
    order: Array
    size: int

    def __init__(self, indices: Array, starts: Array, order: Array, size: int) -> None:
        self._sort(indices, size)
        for name, array in (("starts", starts), ("order", order)):
            if not np.array_equal(as_array(array), getattr(self._sorted, name)):
                raise ValueError(f"'{name}' does not sort these indices; make a plan with plan()")

    def _sort(self, indices: Any, size: int | None) -> None:
        indices = as_indices(indices)
        given = np.array(to_host(indices))
        count = count_groups(size, given, "cpu")
        if max((count, *given.shape)) > MAX_LENGTH:
            raise ValueError(f"a plan holds at most {MAX_LENGTH} indices and as many rows")
        if is_on_device(indices):
            copies = list(map(view_on_device, _SORT("gpu", None, indices, count)))
            arrays = _Sorted(*(copy.numpy() for copy in copies))
        else:
            arrays, copies = _Sorted(*_SORT("cpu", None, given, count)), []
        for array, copy in itertools.zip_longest(arrays, copies):
            residents.keep(array, copy)
        unwrapped = given if given.min(initial=0) < 0 else None
        vars(self).update(size=count, _sorted=arrays, _unwrapped=unwrapped)
        _by_address[arrays.starts.ctypes.data] = self

    def _keep(self, sources: Any, weights: Any) -> None:
        if sources is None:
            if weights is not None:
                raise TypeError("a plan keeps weights only together with sources")
            return
        given = np.array(to_host(as_indices(sources)))
        if given.dtype.kind not in "iu":
            raise TypeError(f"expected sources of an integer type, but got {given.dtype}")
        if given.ndim != 1:
            raise ValueError(f"expected sources of rank 1, but got rank {given.ndim}")
        least, most = (
            int(given.min(initial=0)),
            int(given.max(initial=-1 if given.dtype.kind == "i" else 0)),
        )
        edges = _Edges(
            self._permuted("sources", given, narrows=max(-least, most) <= MAX_LENGTH),
            self._permuted("targets", self._sorted.indices, narrows=True),
            None
            if weights is None
            else self._permuted("weights", squeeze_weights(to_host(weights))),
            most + 1 if least >= 0 else None,
        )
        for array in edges[:3]:
            if array is not None:
                residents.keep(array)
        vars(self).update(_edges=edges, _has_plain_weights=isinstance(weights, list | tuple))

    def _permuted(self, name: str, rows: Any, narrows: bool = False, target: str = "cpu") -> Any:
        order = self._sorted.order
        if tuple(rows.shape[:1]) != order.shape:
            raise ValueError(
                f"expected '{name}' of size {len(order)} in dimension 0, "
                f"but got shape {list(rows.shape)}"
            )
        return _PERMUTE(target, narrows, rows, order)

    def _as_given(self, rows: Any) -> Any:
        """The inverse of a permutation is the order that sorts it."""
        inverse = _SORT("cpu", None, self._sorted.order, rows.shape[0])[2]
        return _PERMUTE("cpu", False, to_host(rows), inverse)

    def propagate(
        self,
        features: Any,
        weights: Any = None,
        reduction: str = "add",
        *,
        target: str = "cpu",
        **options: Any,
    ) -> Any:
        """``mlir_scatter.propagate`` along the edges that the plan keeps, with the same bits.

        ``weights``, in the order in which the edges were given, take the place of the plan's.
        """
        if (edges := vars(self).get("_edges")) is None:
            raise TypeError("this plan has no edges: make it with plan(targets, size, sources=...)")
        features, scales = as_operand(features), edges.weights
        if weights is not None:
            given = squeeze_weights(as_operand(weights, dtype_of(features), "the weights"))
            scales = self._permuted("weights", given, target=target)
        elif self._has_plain_weights:
            scales = as_operand(scales.tolist(), dtype_of(features), "the weights")
        key = propagate_options(reduction, scales is not None, **options)
        scales = [] if scales is None else [scales]
        indices, *arrays = operands(self, key.scatter.wrap_negative)
        if (
            arrays
            and edges.reach is not None
            and features.ndim
            and edges.reach <= features.shape[0]
        ):
            # The order of sorted targets is never read, so any array of its size will do.
            graph = edges.sources, edges.targets, self.size, *scales, *arrays
            return PROPAGATE(target, _in_order(key), features, *graph)
        # An index has to wrap, or an error has to name its position.
        sources, *scales = map(self._as_given, (edges.sources, *scales))
        return PROPAGATE(target, key, features, sources, indices, self.size, *scales, *arrays)

    def __getattr__(self, name: str) -> Any:
        if name not in _Sorted._fields:
            raise AttributeError(f"'Plan' object has no attribute {name!r}")
        array = getattr(self._sorted, name)
        return vars(self).setdefault(name, np.frombuffer(array.tobytes(), array.dtype))

    def __getstate__(self) -> dict[str, Any]:
        state: dict[str, Any] = {
            name: array.copy() for name, array in self._sorted._asdict().items()
        }
        if edges := vars(self).get("_edges"):
            weights = None if edges.weights is None else self._as_given(edges.weights)
            state["edges"] = (
                self._as_given(edges.sources),
                weights.tolist() if weights is not None and self._has_plain_weights else weights,
            )
        return state | {"indices": operands(self, wrap_negative=False)[0].copy(), "size": self.size}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Plan.__init__(self, **{name: x for name, x in state.items() if name != "edges"})
        self._keep(*state.get("edges", (None, None)))


def plan(
    indices: Any, size: int | None = None, *, sources: Any = None, weights: Any = None
) -> Plan:
    """Check and sort 1-D indices into ``size`` rows, for a graph that is used again and again.

    Indices on a GPU are sorted there, and any plan is copied to a GPU at most once.

    Pass the result in place of the indices or targets. It keeps its own copy of them. With
    ``sources``, and ``weights`` if they do not change, it keeps those too, for ``Plan.propagate``.
    """
    result = Plan.__new__(Plan)
    result._sort(indices, size)
    result._keep(sources, weights)
    return result


def operands(plan: Plan, wrap_negative: bool = True) -> tuple[Array, ...]:
    """What a kernel takes for a plan: the indices, then the starts and order if they apply."""
    if wrap_negative or plan._unwrapped is None:
        return plan._sorted  # type: ignore[no-any-return]
    return (plan._unwrapped,)


def find_plan(indices: Array, starts: Array, order: Array) -> Plan | None:
    """The plan whose ``operands`` these are views of, if there is one."""
    found = _by_address.get(starts.ctypes.data)
    if found and all(map(is_same_view, (indices, starts, order), operands(found))):
        return found
    return None
