"""The collective scatter and gather, on NumPy arrays whose operands all ranks have agreed on."""

import math
from typing import NamedTuple

import numpy as np

from .._arrays import Array
from .._ir.named import ScatterOptions
from .._ops import gather_rows, scatter_rows
from ._agreement import together
from ._engines import Group
from ._keys import Keys
from ._owners import Block, combines
from ._routes import Piece, Route, make_piece, split

#: Merged rows are a second copy, which is only kept if it is at most this part of the first.
_WORTH_MERGING = 0.7
#: What a route that is kept takes its rows to weigh, since it cannot know.
PLANNED_ROW_BYTES = 256


class Indices(NamedTuple):
    """One rank's indices: as the caller gave them, and as one tuple for each update."""

    given: Array
    tuples: Array
    are_tuples: bool


def count_room(keys: Keys, group: Group, count: int) -> int:
    """Half of the rows that this rank holds, of the table and of the updates."""
    return int(keys.cuts[group.rank + 1] - keys.cuts[group.rank] + count) // 2


def make_route(group: Group, keys: Keys, indices: Indices, share: int, room: int = 0) -> Route:
    """``share`` is the bytes that the rank holds for the call."""
    tuples = indices.tuples
    with together(group):
        keys.check(indices.given, indices.are_tuples)
        pieces = [make_piece(keys, part, tuples[part]) for part in split(len(tuples), share)]
    return Route(group, keys, pieces, room or count_room(keys, group, len(tuples)))


class _Outgoing(NamedTuple):
    piece: Piece
    rows: Array
    tags: Array | None


def _merge(keys: Keys, plain: _Outgoing, options: ScatterOptions) -> _Outgoing:
    """One update for each key of a piece."""
    where, tuples = plain.piece[:2]
    _, firsts, groups = np.unique(keys.compute(tuples), return_index=True, return_inverse=True)
    if len(firsts) > _WORTH_MERGING * len(tuples):
        return plain
    reduction = {"sub": "add", "mean": "add"}.get(options.reduction, options.reduction)
    rows, tags = np.empty((len(firsts), *plain.rows.shape[1:]), plain.rows.dtype), None
    scatter_rows(rows, groups, plain.rows, reduction=reduction, include_self=False, out=rows)
    if options.reduction == "mean":
        tags = scatter_rows(np.zeros(len(rows), np.int64), groups, plain.tags, reduction="add")
    return _Outgoing(make_piece(keys, where, gather_rows(tuples, firsts)), rows, tags)


def _check_divisors(keys: Keys, piece: Piece, rows: Array) -> None:
    has_zero = ~rows.reshape(len(rows), -1).all(axis=1)
    if (has_zero & (keys.compute(piece.tuples) >= 0)).any():
        raise ZeroDivisionError("integer division by zero")


def _check_promises(route: Route, options: ScatterOptions) -> None:
    """An owner's stream holds all updates of its keys, and ranks compare their ends."""
    group, stream = route.group, route.stream_keys()
    own = np.concatenate([[0], *(route.keys.compute(x.tuples) for x in route.pieces)])[1:]
    own = own[own >= 0]
    with together(group) as step:
        if options.unique and len(np.unique(stream)) < len(stream):
            raise ValueError("the promise 'unique' is broken: two updates reach one of its rows")
        step.numbers = (own[0], own[-1]) if len(own) else (-1, -1)
    with together(group):
        before = step.table[: group.rank, 1].max(initial=0)
        if options.sorted and (np.diff(own, prepend=before) < 0).any():
            raise ValueError("the promise 'sorted' is broken: an index is below an earlier one")


class Scatter(NamedTuple):
    group: Group
    keys: Keys
    indices: Indices
    #: A row for each tuple.
    updates: Array
    options: ScatterOptions
    target: str
    #: The number of updates of each rank.
    counts: Array
    #: That of a plan.
    route: Route | None

    def _prepare(self, where: slice, piece: Piece | None) -> _Outgoing:
        options, rows, tags = self.options, self.updates[where], None
        piece = piece or make_piece(self.keys, where, self.indices.tuples[where])
        if options.reduction == "div" and rows.dtype.kind in "iu":
            _check_divisors(self.keys, piece, rows)
        if options.return_arg:
            tags = np.arange(where.start, where.stop) + self.counts[: self.group.rank].sum()
        elif self._counts_updates:
            tags = np.broadcast_to(np.int64(1), len(rows))
        plain = _Outgoing(piece, rows, tags)
        return _merge(self.keys, plain, options) if self._merges else plain

    @property
    def _merges(self) -> bool:
        options = self.options
        needs_each = self.route or options.return_arg or options.unique or options.check_promises
        return not needs_each and combines(options, self.updates.dtype)

    @property
    def _counts_updates(self) -> bool:
        return self._merges and self.options.reduction == "mean"

    def run(self, data: Array, out: Array | None) -> tuple[Array, Array | None]:
        """The result and the winners' positions. No rank writes before all have prepared."""
        options, route, count = self.options, self.route, len(self.updates)
        with together(self.group):
            if route:
                outgoing = [self._prepare(piece.where, piece) for piece in route.pieces]
            else:
                self.keys.check(self.indices.given, self.indices.are_tuples)
                parts = split(count, data.nbytes + self.updates.nbytes)
                outgoing = [self._prepare(where, None) for where in parts]
            depth = len(self.keys.shape)
            in_place = out is not None and (depth == 1 or out.flags.c_contiguous)
            result = out if out is not None and in_place else np.empty(data.shape, data.dtype)
        pieces = [each.piece for each in outgoing]
        room = count_room(self.keys, self.group, count)
        route = route or Route(self.group, self.keys, pieces, room)
        if options.check_promises:
            _check_promises(route, options)

        if result is not data:
            result[...] = data
        rows = result.reshape(math.prod(data.shape[:depth]), *data.shape[depth:])
        block = Block(rows, options, int(self.counts.sum()), self.target)
        updates = [each.rows for each in outgoing]
        tags = [each.tags for each in outgoing if each.tags is not None]
        has_tags = options.return_arg or self._counts_updates
        for step in route.rounds():
            block.apply(
                step.keys,
                route.deliver(step, updates, self.updates),
                route.deliver(step, tags, self.counts) if has_tags else None,
            )
        block.finish()
        if out is not None and not in_place:
            out[...] = result
        return result, None if block.arg is None else block.arg.reshape(data.shape)
