"""Each CPU schedule runs when it is forced or best, and then gives the reference's bits."""

import contextlib
import warnings

import numpy as np
import pytest
from differential import assert_same_bits, seeds, threads
from random_kernels import CPU_SCHEDULES, LARGE, SMALL, assert_matches_reference, legal_kernel

import mlir_scatter as ms
from mlir_scatter._library import native

THREADS = (1, 2, 7)


@contextlib.contextmanager
def schedules_chosen():
    """Yields a dict that ends up with how often the cost model gave each schedule."""

    def count():
        return {name: native.times_chosen(n) for n, name in enumerate(CPU_SCHEDULES, 1)}

    before, chosen = count(), {}
    yield chosen
    chosen.update((name, n - before[name]) for name, n in count().items() if n > before[name])


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", seeds(6))
@pytest.mark.parametrize("schedule", CPU_SCHEDULES)
def test_a_forced_schedule_runs(schedule, seed):
    seed += 3000 * (1 + CPU_SCHEDULES.index(schedule))
    kernel = legal_kernel(seed, schedule)
    with schedules_chosen() as chosen:
        assert_matches_reference(kernel, seed, ["cpu"], SMALL + LARGE[seed % 2 :: 2], THREADS)
    # The cost model is not asked about a sequential kernel, nor counts one without keys.
    if schedule == "sequential":
        assert not chosen
    elif kernel.depth:
        assert chosen.get(schedule, 0) >= len(THREADS), (chosen, kernel)


ILLEGAL = {
    "privatized": ("add", 2, "it would reorder floats, which needs 'reassoc'"),
    "atomic": ("max", 2, "only the GPU has it"),
    "ownership": ("add", 2, "the indices differ from one slice of the destination to the next"),
    "segments": ("none", 2, "the indices differ"),
    "split": ("add", 1, "every dimension has an index, and the indices are not 'unique'"),
}


@pytest.mark.parametrize("schedule", ILLEGAL)
def test_an_illegal_schedule_draws_a_warning_from_the_cache_too(schedule, tmp_path, monkeypatch):
    monkeypatch.setenv("MLIR_SCATTER_CACHE_DIR", str(tmp_path))
    reduction, rank, why = ILLEGAL[schedule]
    shape = (3,) * rank
    operands = np.zeros(shape), np.ones(shape, int), np.full(shape, 2.0)
    expected = ms.scatter_elements(*operands, reduction=reduction, target="reference")
    for _ in range(2):
        complaint = pytest.warns(RuntimeWarning, match=f"'{schedule}' is ignored, as {why}")
        with ms.record_kernels(), complaint as caught:
            actual = ms.scatter_elements(*operands, reduction=reduction, schedule=schedule)
        assert [warning.filename for warning in caught] == [__file__]
        assert_same_bits(actual, expected)


@pytest.mark.parametrize(
    ("schedule", "updates", "rows", "width", "axis", "count"),
    [
        ("sequential", 100, 10, 8, 0, 2),
        ("split", 2000, 300, 256, 1, 2),
        ("ownership", 100_000, 20_000, 16, 0, 2),
        ("segments", 200_000, 50_000, 16, 0, 64),
        ("privatized", 1_000_000, 16, 1, 0, 2),
    ],
)
def test_each_schedule_is_the_best_for_some_sum(schedule, updates, rows, width, axis, count):
    random = np.random.default_rng(0)
    dtype = np.int32 if schedule == "privatized" else np.float32
    data, values = (random.integers(99, size=(n, width)).astype(dtype) for n in (rows, updates))
    data, values = (np.moveaxis(x, 0, axis).copy() for x in (data, values))
    operands = data, random.integers(rows, size=updates), values, axis
    with threads(count), schedules_chosen() as chosen:
        actual = ms.scatter_rows(*operands, reduction="add")
    assert chosen == {schedule: 1}
    assert_same_bits(actual, ms.scatter_rows(*operands, reduction="add", target="reference"))


@pytest.mark.parametrize("width", [1, 5, 32])
@pytest.mark.parametrize("reduction", ["add", "sub", "mul", "mean"])
def test_reassoc_lets_private_copies_reorder_floats(reduction, width):
    random = np.random.default_rng(0)
    at = random.integers(8, size=300_000)
    values = np.exp(random.normal(size=(len(at), width)) / 1000)
    operands = random.normal(size=(8, width)), at, values
    expected = ms.scatter_rows(*operands, reduction=reduction, target="reference")
    with threads(3), warnings.catch_warnings(action="error"):
        assert_same_bits(ms.scatter_rows(*operands, reduction=reduction), expected)
        with schedules_chosen() as chosen:
            actual = ms.scatter_rows(*operands, reduction=reduction, reassoc=True)
    assert set(chosen) == {"privatized"}
    np.testing.assert_allclose(actual, expected, rtol=1e-10)
    assert actual.tobytes() != expected.tobytes()


STREAMED = {
    "a map": """scatter.kernel %out sequential (stream = %true : i1) : !rows init(%d) {
        scatter.generic none (%i, %j) into %d[%i, %j] : !rows {
          %x = memref.load %in[%i, %j] : !rows
          scatter.yield %x : f32
        }
      }""",
    **{
        schedule: f"""scatter.kernel %out {schedule} (stream = %true : i1{more}) : !rows init(%d) {{
        scatter.generic none (%i, %j) into %d[%i, %j] : !rows {{
          scatter.yield %zero : f32
        }}
      }} updates(%d) {{
        scatter.generic add (%i, %j) to (%n, %m) into %d[key, %j] : !rows {{
          %x = memref.load %in[%i, %j] : !rows
          scatter.yield %x at [%i] : f32
        }}
      }}"""
        for schedule, more in [
            ("split", ", stage = %true : i1"),
            ("ownership", ""),
            ("segments", ""),
        ]
    },
}


@pytest.mark.parametrize("kernel", STREAMED)
def test_stores_that_bypass_the_cache_write_just_their_elements(kernel):
    text = f"""!rows = memref<?x?xf32, strided<[?, 1], offset: ?>>
    func.func @main(%out: !rows, %in: !rows, %n: index, %m: index) {{
      %true = arith.constant true
      %zero = arith.constant 0.0 : f32
      {STREAMED[kernel]}
      return
    }}"""
    text = ms.run_passes(text, "scatter-apply-schedules,scatter-vectorize").text
    assert "nontemporal" in text
    copy = ms.compile(text, "loops")
    for width in (1, 15, 64, 100, 333, 1024):
        values = np.random.default_rng(width).random((5, width), np.float32)
        for offset in range(17):
            whole = np.full((5, width + 20), -1, np.float32)
            expected = whole.copy()
            expected[:, offset : offset + width] = values
            copy(whole[:, offset : offset + width], values, *values.shape)
            assert_same_bits(whole, expected, f"width {width}, offset {offset}")


@pytest.mark.parametrize("target", ["cpu", "linalg"])
@pytest.mark.parametrize("schedule", CPU_SCHEDULES)
def test_a_unit_dimension_is_not_taken_for_the_keyed_one(schedule, target):
    data, new = "memref<1x5x4xi32, strided<[?, ?, ?], offset: ?>>", "memref<1x5x2xi32>"
    text = f"""func.func @main(%data: {data}, %at: memref<2xi64>, %new: {new}) {{
      scatter.rows add %new into %data[%at] axis 2 schedule {schedule}
          : {new} into {data}[memref<2xi64>]
      return
    }}"""
    actual, expected = np.zeros((2, 1, 5, 4), np.int32)
    expected[..., [3, 1]] = updates = np.arange(10, dtype=np.int32).reshape(1, 5, 2)
    ms.compile(text, target)(actual, np.array([3, 1]), updates)
    assert_same_bits(actual, expected, schedule)
