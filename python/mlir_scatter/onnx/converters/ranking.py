"""Putting the positions of lines in order, with every loop over elements inside a linalg op.

Other compilers can then tile the work. A heap would be a chain of single writes, which IREE, for
one, runs as a dispatch each.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..._ir import kernels, layout, sizes
from ..._ir.builder import Builder
from ..._ir.loops import State, doublings, for_loop, update_in_loop
from ..._ir.scalars import Scalar, read, scalar
from ..._ir.sizes import Size
from ..._ir.types import I64, INDEX, Tensor

#: Up to this many are found by a scan each.
_FEW = 8
#: The most items that one stands for in the first round of a long line.
_CHUNK = 32

#: For the line at ``outer`` and ``inner``: whether the item at one position comes before that at
#: another, and whether they are equal.
Comparison = Callable[[Scalar, Scalar, Scalar, Scalar], tuple[Scalar, Scalar]]


@dataclass(frozen=True)
class Lines:
    """Items along the middle of three axes. Among equal ones the first comes first."""

    builder: Builder
    shape: sizes.Shape
    compare: Comparison

    def first(self, k: Size) -> Tensor:
        """The positions of the first ``k`` items of each line, in order."""
        if k == 0:
            return self.builder.empty(I64, layout.with_size(self.shape, 1, 0))
        if isinstance(k, int) and k <= _FEW:
            return self._scan(k)
        length = self.shape[1]
        wanted = sizes.maximum(k, 1)
        chunk = sizes.maximum(sizes.minimum(sizes.divide(length, wanted * 16), _CHUNK), 1)
        if chunk == 1 or k == length:
            order = self._generate(length, lambda _, i, __: i)
        else:
            order = self._shortlist(k, chunk)
        return layout.narrow(self.builder, self._merge_sort(order, wanted), 1, 0, k)

    def _generate(self, count: Size, position: Callable[..., Scalar]) -> Tensor:
        shape = layout.with_size(self.shape, 1, count)
        return kernels.generate(self.builder, I64, shape, lambda *at: position(*at).to(I64))

    def _get(self, order: Tensor, *at: Scalar | Size) -> Scalar:
        return read(self.builder, order, *at).to(INDEX)

    def _precedes(self, outer: Scalar, inner: Scalar, a: Scalar, b: Scalar) -> Scalar:
        """A position past the end of the line comes after every other."""
        last = scalar(self.builder, self.shape[1] - 1)
        wins, ties = self.compare(outer, inner, a.minimum(last), b.minimum(last))
        return (ties | (a.maximum(b) > last)).select(a < b, wins)

    def _best(
        self,
        outer: Scalar,
        inner: Scalar,
        start: Scalar | Size,
        stop: Scalar | Size,
        after: Scalar | None = None,
    ) -> Scalar:
        def step(i: Scalar, best: Scalar) -> State:
            wins = self._precedes(outer, inner, i, best)
            if after is not None:
                wins = wins & self._precedes(outer, inner, after, i)
            return [wins.select(i, best)]

        none = scalar(self.builder, self.shape[1])
        best: Scalar = for_loop(self.builder, start, stop, [none], step)[0]
        return best

    def _scan(self, k: int) -> Tensor:
        found: list[Tensor] = []

        def following(outer: Scalar, _: Scalar, inner: Scalar) -> Scalar:
            after = self._get(found[-1], outer, 0, inner) if found else None
            return self._best(outer, inner, 0, self.shape[1], after)

        for _ in range(k):
            found.append(self._generate(1, following))
        return layout.concatenate(self.builder, found, 1)

    def _shortlist(self, k: Size, chunk: Size) -> Tensor:
        """The first ``k`` items lie in the ``k`` chunks whose own first items come first."""
        length = self.shape[1]

        def champion(outer: Scalar, number: Scalar, inner: Scalar) -> Scalar:
            start = number * chunk
            return self._best(outer, inner, start, (start + chunk).minimum(length))

        champions = self._generate(sizes.count_steps(length, chunk), champion)
        ranked = self._merge_sort(champions, sizes.maximum(k, 1))

        def member(outer: Scalar, i: Scalar, inner: Scalar) -> Scalar:
            return self._get(ranked, outer, i / chunk, inner) / chunk * chunk + i % chunk

        return self._generate(k * chunk, member)

    def _merge_sort(self, order: Tensor, k: Size) -> Tensor:
        """Only the first ``k`` of each run are kept in order, and so of the result."""
        builder, count = self.builder, order.shape[1]

        def merge(number: Scalar, runs: Tensor) -> Tensor:
            width = scalar(builder, 1) << number
            return self._generate(count, lambda *at: self._merged(runs, width, number + 1, k, *at))

        return update_in_loop(builder, 0, doublings(builder, count), order, merge)

    def _merged(self, runs: Tensor, width: Scalar, steps: Scalar, k: Size, *at: Scalar) -> Scalar:
        """An element of two runs merged, by a search for how many before it are the left's."""
        outer, position, inner = at
        count = scalar(self.builder, runs.shape[1])
        rank = position & (width * 2 - 1)
        left = position - rank
        right = left + width
        left_count = (count - left).minimum(width).minimum(k)
        right_count = (count - right).maximum(0).minimum(width).minimum(k)
        steps = (rank < k).select(steps, 0)
        rank = rank.minimum(left_count + right_count - 1)

        def heads(i: Scalar, j: Scalar) -> tuple[Scalar, Scalar, Scalar]:
            a = self._get(runs, outer, left + i.minimum(left_count - 1), inner)
            b = self._get(runs, outer, (right + j.maximum(0)).minimum(count - 1), inner)
            return a, b, self._precedes(outer, inner, a, b)

        def halve(_: Scalar, low: Scalar, high: Scalar) -> State:
            middle = (low + high) >> 1
            goes_on = (low < high) & heads(middle, rank - middle - 1)[2]
            return goes_on.select(middle + 1, low), goes_on.select(high, middle)

        bounds = [(rank - right_count).maximum(0), rank.minimum(left_count)]
        taken: Scalar = for_loop(self.builder, 0, steps, bounds, halve)[0]
        a, b, is_left_first = heads(taken, rank - taken)
        return ((rank - taken >= right_count) | ((taken < left_count) & is_left_first)).select(a, b)
