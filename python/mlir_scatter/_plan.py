"""Plans: indices that are checked and sorted once.

Kernels do not check a plan again, so they read arrays that only the plan can reach.
"""

import operator
import weakref
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ._arrays import Array, as_array, as_indices, is_same_view
from ._graph_text import extent_text, plan_text
from ._kernels import Template

_EXTENT = Template(extent_text)
_SORT = Template(plan_text)
MAX_LENGTH = 2**31 - 2

_by_address: "weakref.WeakValueDictionary[int, Plan]" = weakref.WeakValueDictionary()


class _Sorted(NamedTuple):
    indices: Array
    starts: Array
    order: Array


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
        given = np.array(as_array(as_indices(indices)))
        count = count_groups(size, given, "cpu")
        if max((count, *given.shape)) > MAX_LENGTH:
            raise ValueError(f"a plan holds at most {MAX_LENGTH} indices and as many rows")
        arrays = _Sorted(*_SORT("cpu", None, given, count))
        unwrapped = given if given.min(initial=0) < 0 else None
        vars(self).update(size=count, _sorted=arrays, _unwrapped=unwrapped)
        _by_address[arrays.starts.ctypes.data] = self

    def __getattr__(self, name: str) -> Any:
        if name not in _Sorted._fields:
            raise AttributeError(f"'Plan' object has no attribute {name!r}")
        array = getattr(self._sorted, name)
        return vars(self).setdefault(name, np.frombuffer(array.tobytes(), array.dtype))

    def __getstate__(self) -> dict[str, Any]:
        state = {name: array.copy() for name, array in self._sorted._asdict().items()}
        return state | {"indices": operands(self, wrap_negative=False)[0].copy(), "size": self.size}

    def __setstate__(self, state: dict[str, Any]) -> None:
        Plan.__init__(self, **state)


def plan(indices: Any, size: int | None = None) -> Plan:
    """Check and sort 1-D indices into ``size`` rows, for a graph that is used again and again.

    Pass the result in place of the indices or targets. It keeps its own copy of them.
    """
    result = Plan.__new__(Plan)
    result._sort(indices, size)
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
