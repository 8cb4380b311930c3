"""Windows that overlap by constant amounts, as in a fold: one slice write for each shift."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from dataclasses import replace
from fractions import Fraction

from ..._ir import layout, sizes
from .rewrites import Scatter
from .structure import Access, Stripe, affine_form
from .writer import NodeWriter

_MAX_SHIFTS = 64


def split_into_shifts(scatter: Scatter, writer: NodeWriter) -> Iterator[Scatter]:
    """Scatters without overlaps that have the same effect in turn, or nothing."""
    structure = scatter.structure
    loops, dims = structure.loops, list(structure.dims)
    steps: dict[int, dict[int, int]] = {}
    for axis, access in enumerate(dims):
        if access.stripe is None:
            form = affine_form(access.index, structure.arguments)
            if not (
                form and form[1] and sizes.is_nonnegative(form[0]) and min(form[1].values()) > 0
            ):
                return
            offset, factors = form
            # The longest loop runs along the slice, and the others shift it.
            kept = max(factors, key=lambda x: n if isinstance(n := loops[x], int) else math.inf)
            dims[axis] = Access(None, frozenset([kept]), Stripe(offset, kept, factors[kept]), False)
            steps[axis] = {loop: factor for loop, factor in factors.items() if loop != kept}
    shifting = sorted({loop for factors in steps.values() for loop in factors})
    counts = layout.static([loops[loop] for loop in shifting])
    running = [loop for access in dims for loop in access.loops]
    if (
        not counts
        or math.prod(counts) > _MAX_SHIFTS
        or len({*running, *shifting}) < len(running + shifting)
    ):
        return

    def distance(axis: int, shift: dict[int, int]) -> int:
        return sum(factor * shift[loop] for loop, factor in steps[axis].items())

    def turn(shift: dict[int, int]) -> list[Fraction]:
        """The position of an element's update, relative to that under no shift."""
        position = [Fraction(shift.get(loop, 0)) for loop in range(len(loops))]
        for axis in steps:
            stripe = dims[axis].stripe
            assert stripe and stripe.loop is not None
            position[stripe.loop] = -Fraction(distance(axis, shift), stripe.stride)
        return position

    shifts = (dict(zip(shifting, x, strict=True)) for x in itertools.product(*map(range, counts)))
    for shift in sorted(shifts, key=turn):
        updates, moved = writer.reshape(scatter.updates, loops), list(dims)
        for loop, at in shift.items():
            updates = writer.slice(updates, loop, at, at + 1, 1)
        for axis in steps:
            stripe = dims[axis].stripe
            assert stripe
            stripe = replace(stripe, offset=stripe.offset + distance(axis, shift))
            moved[axis] = replace(dims[axis], stripe=stripe)
        part = replace(structure, loops=updates.shape, dims=tuple(moved))
        yield replace(scatter, updates=updates, structure=part)
