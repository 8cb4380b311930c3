"""What each rank of test_ranks.py runs: `on_ranks.py ENGINE CHECK...`.

Every rank draws the whole problem, and compares its block with that of one process.
"""

import itertools
import sys
import tracemalloc

import ml_dtypes
import numpy as np
import pytest
from differential import assert_same_bits

import mlir_scatter as ms
import mlir_scatter.distributed as msd
from mlir_scatter.distributed import _routes

if sys.argv[1] == "mpi":
    from mpi4py import MPI

    COMM = MPI.COMM_WORLD
    RANK, WORLD = COMM.Get_rank(), COMM.Get_size()
else:
    import torch.distributed as dist

    dist.init_process_group("gloo")
    COMM, RANK, WORLD = dist.group.WORLD, dist.get_rank(), dist.get_world_size()
LAST = WORLD - 1
#: Small problems then take several rounds and pieces too.
_routes.MIN_ROUND, _routes._MIN_PIECE = 16, 64


def share(rng, count):
    """Uneven, and often empty."""
    cuts = np.sort(rng.choice([0, count, *rng.integers(count + 1, size=4)], WORLD - 1))
    return slice(*[0, *cuts, count][RANK : RANK + 2])


def draw(rng, shape, dtype):
    if np.dtype(dtype).kind in "iu":
        return rng.integers(1, 100, shape).astype(dtype)
    values = rng.choice([-0.0, 1.0, *rng.standard_normal(50)], shape)
    return (values + (1j * values[::-1] if dtype == np.complex64 else 0 * values)).astype(dtype)


def skewed(rng, rows, count):
    return np.where(rng.random(count) < 0.5, rows - 1, rng.integers(-rows, rows, count))


OPTIONS = [
    (np.float32, {"reduction": "add"}),
    (np.float32, {"reduction": "none", "bounds": "drop"}),
    (np.float32, {"reduction": "mean"}),
    (np.float32, {"reduction": "div", "bounds": "clamp", "wrap_negative": False}),
    (np.float32, {"reduction": "max", "include_self": False}),
    (np.float32, {"reduction": "min", "return_arg": True}),
    (np.float32, {"reduction": "max", "return_arg": True, "include_self": False}),
    (np.float16, {"reduction": "mean", "include_self": False}),
    (ml_dtypes.bfloat16, {"reduction": "add", "accumulator": np.float32}),
    (np.complex64, {"reduction": "mul", "include_self": False}),
    (np.int8, {"reduction": "mean"}),
    (np.int8, {"reduction": "sub"}),
    (np.uint64, {"reduction": "div"}),
]


def scatters():
    for seed, ((dtype, options), kind) in enumerate(itertools.product(OPTIONS, range(3))):
        rng = np.random.default_rng(seed)
        data, indices = draw(rng, (23, 4, 3), dtype), skewed(rng, 23, 300)
        indices[::9] += 40 * ("bounds" in options)
        name = "scatter_nd" if kind == 2 else "scatter_rows"
        if kind == 2:
            indices = np.stack([indices, rng.integers(4, size=300)], -1)
        updates = draw(rng, (300, *data.shape[indices.ndim :]), dtype)
        rows, own = share(rng, 23), share(rng, 300)
        expected = getattr(ms, name)(data, indices, updates, target="reference", **options)
        at, block = indices[own], data[rows].copy()
        if kind == 1:
            routing = {x: options[x] for x in ("bounds", "wrap_negative") if x in options}
            at, options = msd.plan(at, len(block), comm=COMM, **routing), options | {"out": block}
        result = getattr(msd, name)(block, at, updates[own], comm=COMM, **options)
        is_pair = isinstance(expected, tuple)
        assert_same_bits(result, tuple(x[rows] for x in expected) if is_pair else expected[rows])


def gathers_and_axes():
    rng = np.random.default_rng(0)
    data, indices = draw(rng, (5, 40), np.float32), rng.integers(-50, 50, (120, 2))
    columns, own = share(rng, 40), share(rng, 120)
    result = msd.gather_rows(data[:, columns], indices[own], axis=1, bounds="drop", comm=COMM)
    assert_same_bits(result, ms.gather_rows(data, indices[own], axis=1, bounds="drop"))
    at, updates = indices[:, 0] % 40, draw(rng, (5, 120), np.float32)
    result = msd.scatter_rows(
        data[:, columns], at[own], updates[:, own], 1, reduction="add", comm=COMM
    )
    assert_same_bits(result, ms.scatter_rows(data, at, updates, 1, reduction="add")[:, columns])


def graphs():
    for seed, reduction in enumerate(["add", "mean", "max"]):
        rng = np.random.default_rng(seed)
        rows, own, targets = share(rng, 30), share(rng, 400), skewed(rng, 30, 400)
        plan = msd.plan(targets[own], rows.stop - rows.start, comm=COMM)
        sources, weights = skewed(rng, 30, 400)[::-1], draw(rng, 400, np.float32)
        for step, at in enumerate([targets[own], plan, plan, plan, plan]):
            features = draw(rng, (30, 5), np.float32)
            # Only some ranks see a change.
            weights[-1] += step == 3
            sources[0] -= (step == 4) * np.sign(sources[0] + 0.5).astype(int)
            expected = ms.propagate(features, sources, targets, weights, reduction, 30)
            result = msd.propagate(
                features[rows], sources[own], at, weights[own], reduction, comm=COMM
            )
            assert_same_bits(result, expected[rows])


def gradients():
    import torch

    import mlir_scatter.torch as mst

    rng = np.random.default_rng(3)
    rows, own = share(rng, 30), share(rng, 200)
    sources, targets = (torch.from_numpy(skewed(rng, 30, 200) % 30) for _ in range(2))
    shapes = (30, 4), (200, 4), (200,)
    whole = [torch.from_numpy(rng.standard_normal(x)).requires_grad_() for x in shapes]
    parts = [x.detach()[at].requires_grad_() for x, at in zip(whole, (rows, own, own), strict=True)]
    (x, u, w), (a, b, c), s, t = whole, parts, sources[own], targets[own]
    spread = targets[:, None].expand(-1, 4)
    pairs = [
        (mst.index_select(x, 0, sources), msd.gather_rows(a, s, comm=COMM), own),
        (
            mst.index_add(x, 0, targets, u),
            msd.scatter_rows(a, t, b, reduction="add", comm=COMM),
            rows,
        ),
        (
            mst.scatter_reduce(x, 0, spread, u, "amax"),
            msd.scatter_nd(a, t[:, None], b, reduction="max", comm=COMM),
            rows,
        ),
    ]
    pairs += [
        (
            mst.propagate(x, sources, targets, w, how, 30),
            msd.propagate(a, s, t, c, how, comm=COMM),
            rows,
        )
        for how in ("add", "mean", "max")
    ]
    for number, (expected, result, at) in enumerate(pairs):
        assert torch.equal(result, expected[at])
        cotangent = torch.from_numpy(rng.standard_normal(expected.shape))
        theirs = torch.autograd.grad(expected, whole, cotangent, materialize_grads=True)
        ours = torch.autograd.grad(result, parts, cotangent[at], materialize_grads=True)
        for mine, full, where in zip(ours, theirs, (rows, own, own), strict=True):
            torch.testing.assert_close(mine, full[where], rtol=1e-12, atol=1e-12)
        assert number > 3 or torch.equal(ours[0], theirs[0][rows])


def errors():
    def fails(error, message, *, data=None, indices=(0, 1), updates=None, mine=(), **options):
        block = np.ones((2, 3), np.int32)
        operands = [block, np.array([0, 1]), np.ones((2, 3), np.int32)]
        if RANK == LAST:
            given = data, indices, updates
            operands = [
                old if new is None else new for old, new in zip(operands, given, strict=True)
            ]
            options |= dict(mine)
        out = {"out": block} if operands[0] is block else {}
        with pytest.raises(error, match=message):
            msd.scatter_rows(*operands, comm=COMM, **{"reduction": "add", **out, **options})
        assert (block == 1).all()

    fails(
        IndexError,
        rf"^rank {LAST}: index 99 at position \[1\] .* size {2 * WORLD}",
        indices=[0, 99],
    )
    fails(ValueError, rf"^rank {LAST}: expected 'updates' of shape \[3, 3\]", indices=[0, 1, 1])
    fails(TypeError, f"^rank {LAST}: expected indices of an integer", indices=[0.0, 1.0])
    fails(TypeError, f"^rank {LAST}: expected an array", updates=object())
    fails(TypeError, f"^rank {LAST}: .* keyword argument 'nope'", mine={"nope": 1})
    fails(ZeroDivisionError, f"^rank {LAST}", updates=np.zeros((2, 3), np.int32), reduction="div")
    fails(ValueError, "'unique' is broken", indices=[1, 1], unique=True, check_promises=True)
    fails(ValueError, "'sorted' is broken", indices=[1, 0], sorted=True, check_promises=True)
    if WORLD > 1:
        fails(
            ValueError, f"^rank {LAST}: expected the reduction of rank 0", mine={"reduction": "max"}
        )
        floats = np.ones((2, 3))
        fails(
            TypeError,
            f"^rank {LAST}: expected the type of rank 0, int32",
            data=floats,
            updates=floats,
        )
        with pytest.raises(ValueError, match="expected the call of rank 0"):
            msd.plan([0], 1, comm=COMM) if RANK else msd.gather_rows([1.0], [0], comm=COMM)
    with pytest.raises(IndexError, match=f"^rank {LAST}: index 99"):
        msd.propagate(np.ones(2), [99 * (RANK == LAST)], [0], comm=COMM)


def sent_by(call):
    before = msd.bytes_sent()
    call()
    return msd.bytes_sent() - before


def traffic():
    """The formulas of docs/distributed.md."""
    rng, rows, count, row_bytes, others = np.random.default_rng(RANK), 50, 400, 32, WORLD - 1
    block, updates = np.zeros((rows, 8), np.float32), np.ones((count, 8), np.float32)
    at = rng.integers(rows * WORLD, size=count)
    away = at[at // rows != RANK]

    def scatter(indices, reduction):
        return sent_by(
            lambda: msd.scatter_rows(block, indices, updates, reduction=reduction, comm=COMM)
        )

    assert scatter(at, "add") == len(away) * (row_bytes + 4) + 112 * others
    assert scatter(msd.plan(at, rows, comm=COMM), "add") == len(away) * row_bytes + 80 * others
    _routes._MIN_PIECE = count
    assert scatter(at, "max") == len(np.unique(away)) * (row_bytes + 4) + 112 * others
    _routes._MIN_PIECE = 64

    # Each rank's edges end in its own rows, and start at the first ten rows of every rank.
    sources = np.arange(count) % WORLD * rows + np.arange(count) // WORLD % 10
    plan = msd.plan(at % rows + RANK * rows, rows, comm=COMM)
    sizes = [sent_by(lambda: msd.propagate(block, sources, plan, comm=COMM)) for _ in range(2)]
    assert sizes[1] == (10 * row_bytes + 80) * others


def memory():
    for width, reduction in [(64, "add"), (64, "max"), (1, "add")]:
        count = 600_000 // width
        block, updates = np.zeros((count, width), np.float32), np.ones((count, width), np.float32)
        at = np.random.default_rng(RANK).integers(count, size=count)
        for _ in range(2):  # The first call compiles.
            ms.reset_peak_memory()
            tracemalloc.start()
            msd.scatter_rows(block, at, updates, reduction=reduction, out=block, comm=COMM)
            peak = tracemalloc.get_traced_memory()[1] + ms.memory_stats().peak
            tracemalloc.stop()
        assert peak < 2 * (block.nbytes + updates.nbytes + at.nbytes)


def large_keys():
    """Rows of no bytes make a table of more than 2^32 of them."""
    rows = 2**33
    plan = msd.plan([rows * WORLD - 1, RANK], rows, comm=COMM)
    keys = plan._route.stream_keys().tolist()
    assert keys.count(rows - 1) == WORLD * (RANK == LAST)
    assert msd.gather_rows(np.empty((rows, 0)), plan, comm=COMM).shape == (2, 0)


def no_collectives():
    """A thread of gloo's frees a collective's tensors, which aborts a Python that is exiting."""
    from torch.autograd.profiler import profile

    with profile() as trace:
        msd.gather_rows(np.ones((1, 3)), np.arange(WORLD), comm=COMM)
    calls = {event.name for event in trace.function_events if event.name.startswith("c10d::")}
    assert calls == {"c10d::send", "c10d::recv_"}


ms.set_num_threads(1)
for check in sys.argv[2:]:
    globals()[check]()
if sys.argv[1] == "torch":
    dist.destroy_process_group()
sys.stdout.write(f"done {RANK}\n")
