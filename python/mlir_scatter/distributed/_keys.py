"""The kernels that turn indices into keys, and bucket keys by the rank that owns them.

A key is a position in the keyed dimensions of the whole table, in row-major order, or -1 for an
update that is dropped.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .._arrays import Array, ArrayType
from .._ir import kernels, named
from .._ir.builder import Builder
from .._ir.named import GatherOptions
from .._ir.scalars import Scalar, read, scalar
from .._ir.types import I64, INDEX
from .._kernels import Template
from .._ops import gather_nd, gather_rows

_MOST = 2**63 - 1


class Bounds(NamedTuple):
    mode: str = "error"
    wrap_negative: bool = True


def _keys_text(bounds: Bounds, tuples: ArrayType, limits: ArrayType) -> str:
    builder = Builder()
    indices = builder.tensor_argument("indices", tuples)
    sizes = builder.tensor_argument("sizes", limits)

    def key_at(number: Scalar) -> Scalar:
        key = scalar(builder, 0, I64)
        is_kept = key.equals(0)
        for component in range(tuples.shape[-1] or 0):
            size, index = read(builder, sizes, component), read(builder, indices, number, component)
            index = index.to(I64)
            if tuples.dtype.kind == "u":
                index = (index < 0).select(scalar(builder, _MOST, I64), index)
            elif bounds.wrap_negative:
                index = (index < 0).select(index + size, index)
            if bounds.mode == "clamp":
                index = index.minimum(size - 1).maximum(0)
            key, is_kept = key * size + index, is_kept & (index >= 0) & (index < size)
        return is_kept.select(key, -1)

    return builder.finish(kernels.generate(builder, I64, indices.shape[:1], key_at))


def _bucket_text(steps: int, *types: ArrayType) -> str:
    """A function of keys, each rank's first key, and a number of buckets; the first is for -1."""
    builder = Builder()
    keys, cuts = map(builder.tensor_argument, ("keys", "cuts"), types)
    count = builder.size_argument("count")

    def count_cuts_up_to(key: Scalar) -> Scalar:
        found = scalar(builder, 0, INDEX)
        for step in reversed(range(steps)):
            found = (read(builder, cuts, found + (2**step - 1)) <= key).select(
                found + 2**step, found
            )
        return found.to(I64)

    buckets = kernels.elementwise(builder, [keys], I64, count_cuts_up_to)
    return builder.finish(*named.sort(builder, buckets, count))


def _take_text(_options: None, *types: ArrayType) -> str:
    builder = Builder()
    rows, positions = map(builder.tensor_argument, ("rows", "positions"), types)
    options = GatherOptions("rows", 0, "assume", wrap_negative=False)
    taken = named.gather(builder, options, rows, positions)
    builder.store(taken, builder.memref_argument("out", types[2], is_apart=True))
    return builder.finish()


_KEYS = Template(_keys_text, static_last=[0])
_BUCKET = Template(_bucket_text)
_TAKE = Template(_take_text)


def take(rows: Array, positions: Array, out: Array) -> None:
    """``out[...] = rows[positions]``, for positions that are in range."""
    _TAKE("cpu", None, rows, positions, out)


class Keys:
    """How the indices of one call name the rows of the whole table."""

    def __init__(self, blocks: Sequence[int], inner: Sequence[int], bounds: Bounds) -> None:
        """``blocks`` has each rank's rows, and ``inner`` the other sizes that a tuple indexes."""
        self.bounds, self.shape = bounds, (sum(blocks), *inner)
        #: The first key of each rank, and then the number of keys.
        self.cuts = np.cumsum([0, *blocks], dtype=np.int64) * math.prod(inner)
        self.dtype = np.dtype(np.int32 if self.cuts[-1] < 2**31 else np.int64)
        self._sizes = np.array(self.shape, np.int64)
        self._steps = len(blocks).bit_length()
        self._padded = np.full(2**self._steps, _MOST)
        self._padded[: len(blocks)] = self.cuts[:-1]

    def check(self, indices: Array, as_tuples: bool) -> None:
        """Raise what one process would for these indices."""
        mode = "error" if self.bounds.mode == "assume" else self.bounds.mode
        gather: Any = gather_nd if as_tuples else gather_rows
        nothing = np.empty((*self.shape, 0), np.bool_)
        gather(nothing, indices, bounds=mode, wrap_negative=self.bounds.wrap_negative)

    def compute(self, tuples: Array) -> Array:
        return _KEYS("cpu", self.bounds, tuples, self._sizes)  # type: ignore[no-any-return]

    def bucket(self, keys: Array) -> tuple[Array, Array]:
        """Rank ``r`` owns the positions ``order[starts[r] : starts[r + 1]]``, which ascend."""
        starts, order = _BUCKET("cpu", self._steps, keys, self._padded, len(self.cuts))
        return starts[1:], order
