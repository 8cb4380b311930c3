"""Applies an owner's stream of updates, part by part, with the bits of one call."""

import numpy as np

from .._arrays import Array
from .._ir.named import ScatterOptions
from .._ops import gather_rows, scatter, scatter_rows

_FINISHED_AT_ONCE = 1 << 14


def combines(options: ScatterOptions, dtype: np.dtype[np.generic]) -> bool:
    """Whether a sender may merge the updates of a key."""
    if options.reduction in ("none", "min", "max"):
        return True
    is_free = dtype.kind in "biu" or (options.reassoc and options.accumulator is None)
    return is_free and options.reduction != "div"


class Block:
    """This rank's rows, written in place.

    A part has a tag for each update where needed: for a mean the number of updates that it stands
    for, and with ``return_arg`` its position among those of all ranks.
    """

    def __init__(self, rows: Array, options: ScatterOptions, num_updates: int, target: str) -> None:
        self._rows, self._target, self._options = rows, target, options
        is_wide = options.accumulator is not None and options.reduction != "none"
        self._sums = rows.astype(np.float32, copy=False) if is_wide else rows
        self._counts = np.zeros(len(rows), np.int64) if options.reduction == "mean" else None
        starts_anew = not options.include_self and options.reduction != "none"
        self._touched = np.zeros(len(rows), np.bool_) if starts_anew else None
        self.arg = np.full(rows.shape, num_updates, np.int64) if options.return_arg else None
        self._kernel = ScatterOptions(
            "rows",
            reduction="add" if options.reduction == "mean" else options.reduction,
            bounds="drop" if starts_anew else "assume",
            wrap_negative=False,
            reassoc=options.reassoc,
            return_arg=options.return_arg,
            schedule=options.schedule,
        )

    def apply(self, keys: Array, updates: Array, tags: Array | None) -> None:
        updates = updates.astype(self._sums.dtype, copy=False)
        if self._touched is None:
            self._combine(self._kernel, keys, updates, tags)
        else:
            is_old = gather_rows(self._touched, keys)
            first = self._kernel._replace(include_self=False)
            self._combine(first, np.where(is_old, -1, keys), updates, tags)
            if is_old.any():
                self._combine(self._kernel, np.where(is_old, keys, -1), updates, tags)
            marks = np.broadcast_to(True, keys.shape)
            scatter_rows(self._touched, keys, marks, out=self._touched)
        if self._counts is not None:
            weights = np.broadcast_to(np.int64(1), keys.shape) if tags is None else tags
            scatter_rows(self._counts, keys, weights, reduction="add", out=self._counts)

    def _combine(
        self, options: ScatterOptions, keys: Array, rows: Array, tags: Array | None
    ) -> None:
        result = scatter(options, self._sums, keys, rows, self._sums, self._target)
        if self.arg is not None:
            np.copyto(
                self.arg, gather_rows(tags, result[1], bounds="drop"), where=result[1] < len(keys)
            )

    def finish(self) -> None:
        if self._counts is not None:
            step = max(_FINISHED_AT_ONCE // max(self._sums[:1].size, 1), 1)
            for first in range(0, len(self._sums), step):
                self._divide(self._sums[first : first + step], self._counts[first : first + step])
        if self._sums is not self._rows:
            with np.errstate(all="ignore"):
                self._rows[...] = self._sums

    def _divide(self, sums: Array, counts: Array) -> None:
        counts = (counts + bool(self._options.include_self)).clip(1)
        counts = counts.reshape(-1, *[1] * (sums.ndim - 1))
        if sums.dtype.kind in "iu":
            sums[...] = sums // counts.astype(f"{sums.dtype.kind}8")
            return
        wide = np.float64 if sums.dtype == np.float64 else np.float32
        with np.errstate(all="ignore"):
            sums[...] = sums.astype(wide) / counts.astype(wide)
