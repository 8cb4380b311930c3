"""Seeded random scatters and gathers, for comparing a target with the reference.

A `Kernel` fixes what a compile depends on. Its `draw` gives operands of many sizes, so that one
compile serves many calls.
"""

import itertools
import math
from dataclasses import dataclass, replace

import numpy as np
from differential import ELEMENT_TYPES, assert_same_bits, assert_same_outcome, outcome, threads

import mlir_scatter as ms

SCHEDULES = ["sequential", "split", "ownership", "segments", "privatized", "atomic"]
CPU_SCHEDULES = SCHEDULES[:5]
INDEX_TYPES = ["i8", "i4", "i8", "i4", "i8", "i2", "i1", "u1", "u2", "u4", "u8"]
LAYOUTS = ["contiguous"] * 4 + ["stepped", "reversed", "transposed", "broadcast"]


@dataclass(frozen=True)
class Size:
    """Roughly how many indices there are, places they name, and elements each one moves."""

    indices: int
    places: int
    width: int


SMALL = [
    Size(0, 3, 2),
    Size(3, 0, 2),
    Size(3, 4, 0),
    Size(1, 1, 1),
    Size(9, 5, 3),
    Size(70, 20, 37),
]
# Enough work for threads: wide rows, few bins, long runs and sparse writes.
LARGE = [Size(24, 10, 6000), Size(150_000, 40, 1), Size(6000, 700, 24), Size(90_000, 200_000, 1)]


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def reductions_for(dtype):
    if dtype.kind == "b":
        return ["none", "add", "mul", "min", "max"]
    if dtype.kind == "c":
        return ["none", "add", "sub", "mul"]
    return ["none", "add", "add", "sub", "mul", "div", "min", "max", "mean"]


def split(rng, total, count):
    """`count` sizes whose product is about `total`."""
    shares = rng.dirichlet(np.ones(count)) if count else []
    return [math.ceil(total**share * rng.uniform(0.8, 1.2)) if total else 0 for share in shares]


def random_values(rng, shape, dtype, reduction="none"):
    """Values whose combination depends on the order, with the corners of the type among them."""
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < pick(rng, [0.02, 0.5, 0.98]))
    if dtype.kind == "c":
        values = np.empty(shape, dtype)
        values.real, values.imag = (random_values(rng, shape, values.real.dtype) for _ in "ri")
        return values
    if dtype.kind in "iu":
        limits = np.iinfo(dtype)
        values = np.asarray(rng.integers(limits.min, limits.max, shape, dtype, endpoint=True))
        if rng.random() < 0.5:
            values = np.asarray(rng.integers(-3, 4, shape)).astype(dtype)
        if reduction in ("mul", "div") and rng.random() < 0.85:
            values |= 1
        return values
    values = np.asarray(rng.standard_normal(shape))
    if reduction in ("mul", "div"):
        values = np.asarray(np.exp(values / 8))
    elif reduction in ("min", "max"):
        values = np.asarray(np.round(values * 2))
    subnormal = float(np.ones(1, f"u{dtype.itemsize}").view(dtype)[0])
    corners = rng.choice([np.nan, np.inf, -np.inf, 0.0, -0.0, subnormal, -3 * subnormal], shape)
    share = pick(rng, [0, 0, 1e-3, 0.2])
    return np.where(rng.random(shape) < share, corners, values).astype(dtype)


def lay_out(array, layout):
    """A new array of the same values with other strides."""
    if layout == "broadcast" and not array.flags.writeable:
        return array
    if array.ndim == 0 or layout in ("contiguous", "broadcast"):
        return array.copy()
    if layout == "transposed":
        return array.copy(order="F")
    if layout == "reversed":
        return np.flip(np.flip(array).copy())
    return np.repeat(array, 2, axis=-1)[..., ::2]


def draw_lists(rng, batch, listed, sizes, dtype, options):
    """A list of index tuples for each position of `batch`, chosen among a few."""
    count = math.prod(listed)
    lists = np.array(
        [draw_keys(rng, count, sizes, dtype, options) for _ in range(3 if batch else 1)]
    )
    chosen = lists[rng.integers(len(lists), size=batch)]
    return chosen.reshape(*batch, *listed, len(sizes))


def draw_keys(rng, count, sizes, dtype, options):
    """`count` tuples of indices into dimensions of the given sizes."""
    places = max(math.prod(sizes), 1)
    if options.get("unique"):
        flat = rng.choice(places, count, replace=False)
    else:
        flat = (rng.random(count) ** pick(rng, [1, 1, 6]) * places).astype(np.int64)
    if options.get("sorted") or rng.random() < 0.2:
        flat.sort()
    keys = np.zeros((count, len(sizes)), np.int64)
    if sizes and 0 not in sizes:
        keys[:] = np.stack(np.unravel_index(flat, sizes), axis=-1)
    if options["wrap_negative"] and dtype.kind == "i" and rng.random() < 0.5:
        keys -= (rng.random(keys.shape) < 0.3) * np.array(sizes, np.int64)
    keys = keys.astype(dtype)

    bounds = options["bounds"]
    promised = bounds == "assume" or options.get("unique") or options.get("sorted")
    if keys.size and not promised and rng.random() < (0.15 if bounds == "error" else 0.7):
        limits = np.iinfo(dtype)
        edge = pick(rng, sizes)
        strays = [edge, -edge - 1, -1, limits.min, limits.max, 2**32, -(2**32)]
        strays = np.array([n for n in strays if limits.min <= n <= limits.max], keys.dtype)
        where = rng.integers(keys.size, size=pick(rng, [1, 3, keys.size // 8 + 1]))
        keys.flat[where] = rng.choice(strays, where.size)
    return keys


@dataclass(frozen=True)
class Kernel:
    form: str
    is_gather: bool
    dtype: np.dtype
    index_dtype: np.dtype
    rank: int
    # The first dimension that is indexed, and how many are.
    axis: int
    depth: int
    # How many dimensions list the indices.
    list_rank: int
    scalar_updates: bool
    in_place: bool
    layouts: tuple
    options: dict

    @staticmethod
    def random(seed, *, is_gather=False, **fixed_options):
        rng = np.random.default_rng([seed, is_gather])
        form = ("rows", "elements", "nd")[seed % 3]
        dtype = np.dtype(pick(rng, [*ELEMENT_TYPES.values(), *[np.float32] * 4]))
        rank = int(rng.integers(1, 5))
        axis, depth, list_rank = int(rng.integers(rank)), 1, 1
        if form == "nd":
            rank = int(rng.integers(0, 5))
            axis = min(rank, pick(rng, [0, 0, 0, 1, 2]))
            depth = min(rank - axis, pick(rng, [0, 1, 1, 2, 2, 3, 4]))
        if form == "nd" or (form == "rows" and is_gather):
            list_rank = pick(rng, [0, 1, 1, 1, 2, 2, 3])

        options = {
            "bounds": pick(rng, ["error", "error", "drop", "clamp", "assume"]),
            "wrap_negative": bool(rng.random() < 0.8),
        }
        if form == "nd":
            options["batch_dims"] = axis
        else:
            options["axis"] = axis - rank * int(rng.integers(2))
        if not is_gather:
            options |= random_scatter_options(rng, dtype)
        return Kernel(
            form,
            is_gather,
            dtype,
            np.dtype(pick(rng, INDEX_TYPES)),
            rank,
            axis,
            depth,
            list_rank,
            scalar_updates=form == "elements" and not is_gather and rng.random() < 0.2,
            in_place=not is_gather and rng.random() < 0.3,
            layouts=tuple(pick(rng, LAYOUTS) for _ in range(3)),
            options=options | fixed_options,
        )

    def contiguous(self):
        return replace(self, layouts=("contiguous",) * 3)

    def allows(self, schedule):
        """Whether the CPU may take `schedule` for each pass over the updates, by the manual."""
        has_list = self.form != "nd" or self.list_rank > 0
        if schedule in ("ownership", "segments"):
            is_batched = (
                self.rank > 1 if self.form == "elements" else self.form == "nd" and self.axis
            )
            return has_list and self.depth > 0 and not is_batched
        if schedule == "split":
            return self.rank > self.depth or bool(self.options.get("unique") and has_list)
        if schedule == "privatized":
            reduction = self.options["reduction"]
            is_exact = self.dtype.kind in "biu" or reduction in ("min", "max")
            return has_list and is_exact and reduction not in ("none", "div")
        return schedule != "atomic"

    def draw(self, rng, size):
        """The operands of one call. They keep the kernel's promises, but may hold a bad index."""
        limit = int(np.iinfo(self.index_dtype).max)
        keyed = [min(places, limit) for places in split(rng, size.places, self.depth)]
        others = split(rng, size.width, self.rank - self.depth)
        before, after = others[: self.axis], others[self.axis :]
        count = size.indices
        if self.options.get("unique"):
            count = min(count, math.prod(keyed))
        if self.options["bounds"] == "assume" and 0 in keyed:
            keyed = [max(places, 1) for places in keyed]
        listed = split(rng, count, self.list_rank)
        while self.options.get("unique") and math.prod(listed) > math.prod(keyed):
            if listed:
                listed[np.argmax(listed)] = max(listed) * 3 // 4
            else:
                keyed = [max(places, 1) for places in keyed]

        shape = before + listed + after
        if self.form == "elements":
            lists = draw_lists(rng, before + after, listed, keyed, self.index_dtype, self.options)
            indices = np.moveaxis(lists[..., 0], -1, self.axis)
            # The indices may cover only a corner of the data and of the updates.
            before, after, shape = (
                [n + (rng.random() < 0.2) for n in sizes] for sizes in (before, after, shape)
            )
        elif self.form == "nd":
            indices = draw_lists(rng, before, listed, keyed, self.index_dtype, self.options)
        else:
            indices = draw_lists(rng, [], listed, keyed, self.index_dtype, self.options)[..., 0]

        reduction = self.options.get("reduction", "none")
        operands = [random_values(rng, before + keyed + after, self.dtype, reduction), indices]
        if not self.is_gather:
            shape = [] if self.scalar_updates else shape
            operands.append(random_values(rng, shape, self.dtype, reduction))
        return [self.repeat(operand, number) for number, operand in enumerate(operands)]

    def repeat(self, operand, number):
        """Gives a "broadcast" operand strides of 0, where that breaks no promise."""
        is_fixed = [self.in_place, self.form != "elements", False][number]
        if self.layouts[number] != "broadcast" or is_fixed or operand.ndim < 2:
            return operand
        kept = tuple(slice(None if dim == self.axis else 1) for dim in range(operand.ndim))
        return np.broadcast_to(operand[kept], operand.shape)

    def run(self, operands, target):
        """The result or the error. Checks that no operand changes unless it should."""
        arrays = [lay_out(*pair) for pair in zip(operands, self.layouts, strict=False)]
        function = getattr(ms, f"{'gather' if self.is_gather else 'scatter'}_{self.form}")
        out = {"out": arrays[0]} if self.in_place else {}
        result = outcome(function, *arrays, target=target, **self.options, **out)
        written = self.in_place and not isinstance(result, Exception)
        for array, original in list(zip(arrays, operands, strict=True))[written:]:
            assert_same_bits(array, original, f"{target} changed an operand of {self}")
        return result


def legal_kernel(seed, schedule):
    """A random scatter that is forced to a schedule which it allows."""
    kernels = (Kernel.random(seed + 3001 * n, schedule=schedule) for n in itertools.count())
    return next(kernel for kernel in kernels if kernel.allows(schedule))


def random_scatter_options(rng, dtype):
    reduction = pick(rng, reductions_for(dtype))
    options = {"reduction": reduction}
    if reduction not in ("sub", "div") and rng.random() < 0.35:
        options["include_self"] = False
    if reduction in ("min", "max") and rng.random() < 0.4:
        options["return_arg"] = True
    if dtype.itemsize == 2 and dtype.kind not in "iu" and rng.random() < 0.5:
        options["accumulator"] = np.float32
    for promise in ("unique", "sorted"):
        if rng.random() < 0.15:
            options[promise] = True
    # Where the order is free anyway, permission to change it must change nothing.
    if (dtype.kind in "biu" or reduction in ("min", "max")) and rng.random() < 0.2:
        options["reassoc"] = True
    return options


def assert_matches_reference(kernel, seed, targets, sizes, thread_counts=(1,)):
    rng = np.random.default_rng(seed)
    for size in sizes:
        operands = kernel.draw(rng, size)
        expected = kernel.run(operands, "reference")
        assert not isinstance(expected, (TypeError, ValueError, MemoryError)), (
            f"{kernel}: {expected}"
        )
        for target in targets:
            for count in thread_counts:
                with threads(count):
                    actual = kernel.run(operands, target)
                shapes = [operand.shape for operand in operands]
                context = f"{target} on {count} threads, shapes {shapes}, {kernel}"
                assert_same_outcome(actual, expected, context)
