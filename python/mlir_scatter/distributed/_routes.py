"""Moves items between the ranks that hold them and the ranks that own their keys.

An owner's stream is its items from rank 0, then those from rank 1, and so on. Each round delivers
the next part of every stream, so an owner sees its items in order and holds only that part.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._arrays import Array
from .._ops import gather_rows, scatter_rows
from ._engines import Group
from ._keys import Keys, take

#: A round may always bring an owner this many items.
MIN_ROUND = 1024
#: No rank sends or receives more items in one round.
MAX_ROUND = 2**30
_MIN_PIECE, _MAX_PIECE = 2**14, 2**24
#: At most this many bytes of temporaries for each item of a piece.
_PIECE_BYTES = 64


class Piece(NamedTuple):
    """Consecutive items of this rank, bucketed by owner."""

    where: slice
    tuples: Array
    starts: Array
    order: Array


class Round(NamedTuple):
    #: A piece's number and some of its positions, in the order in which they are sent.
    spans: list[tuple[int, Array]]
    sent: list[int]
    received: list[int]
    #: The keys that arrive, counted from this rank's first.
    keys: Array


def split(count: int, share_bytes: int) -> list[slice]:
    """Pieces whose temporaries are small beside what the rank holds anyway."""
    length = min(max(share_bytes // (4 * _PIECE_BYTES), _MIN_PIECE), _MAX_PIECE)
    return [slice(first, min(first + length, count)) for first in range(0, count, length)]


def make_piece(keys: Keys, where: slice, tuples: Array) -> Piece:
    return Piece(where, tuples, *keys.bucket(keys.compute(tuples)))


class Route:
    """Making one communicates, and so does going through its rounds, unless they are kept."""

    def __init__(self, group: Group, keys: Keys, pieces: Sequence[Piece], room: int) -> None:
        """``room`` is the number of items that this rank takes in one round."""
        self.group, self.keys, self.pieces = group, keys, pieces
        self.count = pieces[-1].where.stop if pieces else 0
        counts = np.array([np.diff(piece.starts) for piece in pieces], np.int64)
        # For each piece and owner, how many items the pieces so far have.
        self._ends = counts.reshape(len(pieces), group.size).cumsum(axis=0)
        self._outgoing = self._ends[-1] if pieces else np.zeros(group.size, np.int64)
        self._incoming = group.swap(self._outgoing)
        self._arrivals = self._incoming.cumsum() - self._incoming
        self._room = min(max(room, MIN_ROUND), MAX_ROUND // group.size)
        needed = -(-int(self._incoming.sum()) // self._room)
        terms = group.swap([(offset, self._room, needed) for offset in self._arrivals])
        self._offsets, self._rooms, self._num_rounds = terms[:, 0], terms[:, 1], terms[:, 2].max()
        self._kept: list[Round] | None = None

    def keep(self) -> "Route":
        self._kept = list(self.rounds())
        return self

    def rounds(self) -> Iterator[Round]:
        """At least one, which may be empty."""
        if self._kept is None:
            return map(self._make_round, range(max(self._num_rounds, 1)))
        return iter(self._kept)

    def _spans(self, owner: int, low: int, high: int) -> Iterator[tuple[int, Array]]:
        ends = self._ends[:, owner]
        while low < high:
            number = int(ends.searchsorted(low, "right"))
            piece, stop = self.pieces[number], min(high, ends[number])
            shift = piece.starts[owner + 1] - ends[number]
            yield number, piece.order[low + shift : stop + shift]
            low = stop

    def _make_round(self, number: int) -> Round:
        edges = np.array([[number], [number + 1]])
        low, high = (edges * self._rooms - self._offsets).clip(0, self._outgoing)
        first, last = (edges * self._room - self._arrivals).clip(0, self._incoming)
        sent, received = (high - low).tolist(), (last - first).tolist()
        spans = [
            x for owner in range(len(sent)) for x in self._spans(owner, low[owner], high[owner])
        ]
        keys, at = np.empty(sum(sent), self.keys.dtype), 0
        for piece, positions in spans:
            tuples = gather_rows(self.pieces[piece].tuples, positions, bounds="assume")
            keys[at : at + len(positions)] = self.keys.compute(tuples)
            at += len(positions)
        keys = self.group.exchange(keys, sent, received)
        keys -= self.keys.dtype.type(self.keys.cuts[self.group.rank])
        return Round(spans, sent, received, keys)

    def parts(self, items: Array) -> list[Array]:
        return [items[piece.where] for piece in self.pieces]

    def deliver(self, step: Round, parts: Sequence[Array], like: Array) -> Array:
        """The rows for the keys of ``step``. ``parts`` has the rows of each piece."""
        packed, at = np.empty((sum(step.sent), *like.shape[1:]), like.dtype), 0
        for piece, positions in step.spans:
            take(parts[piece], positions, packed[at : at + len(positions)])
            at += len(positions)
        return self.group.exchange(packed, step.sent, step.received)

    def reply(self, step: Round, rows: Array, out: Array) -> None:
        """The other way: the row for each key of ``step`` goes to its item's place in ``out``."""
        replies, at = self.group.exchange(rows, step.received, step.sent), 0
        for piece, positions in step.spans:
            part, own = out[self.pieces[piece].where], replies[at : at + len(positions)]
            scatter_rows(part, positions, own, out=part, unique=True, bounds="assume")
            at += len(positions)

    def stream_keys(self) -> Array:
        return np.concatenate([step.keys for step in self.rounds()])

    def deliver_all(self, items: Array) -> Array:
        """This rank's whole stream."""
        return np.concatenate([self.deliver(x, self.parts(items), items) for x in self.rounds()])

    def reply_all(self, stream: Array) -> Array:
        """The inverse of ``deliver_all``. A dropped item gets zeros."""
        out, at = np.zeros((self.count, *stream.shape[1:]), stream.dtype), 0
        for step in self.rounds():
            self.reply(step, stream[at : at + len(step.keys)], out)
            at += len(step.keys)
        return out

    def fetch(self, block: Array) -> Array:
        """For each item, the row that its key names."""
        out = np.zeros((self.count, *block.shape[1:]), block.dtype)
        for step in self.rounds():
            self.reply(step, gather_rows(block, step.keys, bounds="assume"), out)
        return out

    def fetch_sorted(self, block: Array) -> Array:
        """``fetch`` for keys that ascend, which one round brings in their order."""
        if self._num_rounds > 1:
            return self.fetch(block)
        step = next(self.rounds())
        rows = gather_rows(block, step.keys, bounds="assume")
        return self.group.exchange(rows, step.received, step.sent)


@dataclass(frozen=True, eq=False)
class Plan:
    """The routing of one rank's indices, made once by ``plan``. It stands in for them."""

    #: A read-only copy.
    indices: Array
    #: The rows of this rank's block.
    local_size: int
    _route: Route = field(repr=False)
    #: The same on all ranks.
    _token: int = field(repr=False)
    #: The graphs that ``propagate`` has built on it.
    _graphs: dict[str, Any] = field(default_factory=dict, repr=False)
