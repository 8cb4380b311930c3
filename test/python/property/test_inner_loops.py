"""The loops that only some sizes reach give the reference's bits too."""

import numpy as np
import pytest
from differential import assert_same_bits, threads
from ml_dtypes import bfloat16

import mlir_scatter as ms


@pytest.mark.parametrize("count", [1, 2, 3, 7])
@pytest.mark.parametrize(
    ("updates", "rows"), [(0, 3), (50, 9000), (200_000, 700), (60_000, 400_000), (300_000, 300_000)]
)
def test_every_way_of_sorting_is_stable(updates, rows, count):
    at = (np.random.default_rng(0).random(updates) ** 3 * rows).astype(int)
    with threads(count):
        plan = ms.plan(at, rows)
    order = np.argsort(at, kind="stable")
    np.testing.assert_array_equal(plan.order, order)
    np.testing.assert_array_equal(plan.starts, np.searchsorted(at[order], np.arange(rows + 1)))


@pytest.mark.parametrize("reduction", ["none", "add", "max"])
@pytest.mark.parametrize("dtype", [np.float32, np.float16, bfloat16])
def test_slices_that_share_their_keys(dtype, reduction):
    random = np.random.default_rng(0)
    pool = np.array([np.inf, -0.0, 0.0, 1e-6, *random.normal(size=60)]).astype(dtype)
    for slices in (3, 4, 9, 300):
        operands = random.choice(pool, (slices, 11)), random.integers(-14, 14, 70)
        operands += random.choice(pool, (slices, 70)), 1
        options = {"reduction": reduction, "bounds": "drop"}
        expected = ms.scatter_rows(*operands, **options, target="reference")
        assert_same_bits(ms.scatter_rows(*operands, **options), expected)


@pytest.mark.parametrize("layout", ["C", "F"])
def test_owners_address_rows_by_their_flat_keys(layout):
    random = np.random.default_rng(0)
    data = np.asarray(random.normal(size=(5, 7, 3, 6)), order=layout)
    at, updates = random.integers(-3, [5, 7, 4], (5000, 3)), random.normal(size=(5000, 6))
    options = {"reduction": "add", "bounds": "drop"}
    expected = ms.scatter_nd(data, at, updates, **options, target="reference")
    with threads(3):
        ms.scatter_nd(data, at, updates, **options, out=data, schedule="ownership")
    assert_same_bits(data, expected)


@pytest.mark.parametrize("reduction", ["add", "mul"])
@pytest.mark.parametrize("dtype", [np.float64, np.float16, bfloat16])
def test_runs_of_equal_keys(dtype, reduction):
    random = np.random.default_rng(0)
    # A key comes back in later runs, under both its names, and some runs are dropped.
    at = random.integers(-7, 7, (3, 20)).repeat(50, axis=1)
    at[:, 310::97] = 1
    data, updates = (random.uniform(0.9, 1.1, (3, n)).astype(dtype) for n in (5, 1000))
    options = {"axis": 1, "reduction": reduction, "bounds": "drop"}
    expected = ms.scatter_elements(data, at, updates, **options, target="reference")
    assert_same_bits(ms.scatter_elements(data, at, updates, **options), expected)


@pytest.mark.parametrize("count", [2, 5])
@pytest.mark.parametrize("columns", [2, 9, 16])
def test_columns_within_one_cache_line(columns, count):
    random = np.random.default_rng(0)
    data, updates = (random.random((n, columns), np.float32) for n in (100, 20_000))
    operands = data, random.integers(100, size=updates.shape), updates
    with threads(count):
        actual = ms.scatter_elements(*operands, reduction="add", schedule="split")
    assert_same_bits(actual, ms.scatter_elements(*operands, reduction="add", target="reference"))


def test_prefetching_the_next_slice_reads_nothing():
    random = np.random.default_rng(0)
    data, updates = (random.random((6001, n), np.float32) for n in (37, 203))
    operands = data, random.integers(-37, 37, updates.shape), updates, 1
    with threads(2):
        actual = ms.scatter_elements(*operands, reduction="add")
    assert_same_bits(actual, ms.scatter_elements(*operands, reduction="add", target="reference"))


PACKED = """!rows = memref<?x?xf32>
func.func @main(%out: !rows, %table: !rows, %from: memref<?xindex>, %to: memref<?xindex>,
                %n: index, %m: index) {
  %true = arith.constant true
  %half = arith.constant 0.5 : f32
  scatter.kernel %out segments (stage = %true : i1) : !rows updates(%d) {
    scatter.generic add (%i, %j) to (%n, %m) into %d[key, %j] {sorted} : !rows {
      %source = memref.load %from[%i] : memref<?xindex>
      %target = memref.load %to[%i] : memref<?xindex>
      %x = memref.load %table[%source, %j] : !rows
      %y = arith.mulf %x, %half : f32
      scatter.yield %y at [%target] : f32
    }
  }
  return
}"""


def test_packed_columns_keep_the_order():
    text = ms.run_passes(PACKED, "scatter-apply-schedules").text
    assert "memref<?x32xf32" in text
    kernel, random = ms.compile(text), np.random.default_rng(0)
    for width, spare in [(32, 0), (96, 5), (40, 0)]:
        table, out = (random.random((n, width + k), np.float32) for n, k in [(50, spare), (9, 0)])
        sources, targets = random.integers(50, size=400), np.sort(random.integers(9, size=400))
        halves = table[sources, :width] / 2
        expected = ms.scatter_rows(out, targets, halves, reduction="add", target="reference")
        kernel(out, table, sources, targets, 400, width)
        assert_same_bits(out, expected)


@pytest.mark.parametrize("reduction", ["add", "mean", "max"])
def test_a_plan_on_a_table_beyond_the_cache(reduction):
    random = np.random.default_rng(0)
    features, weights = random.random((9000, 256), np.float32), random.random(80_000, np.float32)
    sources, targets = random.integers(9000, size=(2, 80_000))
    plan = ms.plan(targets, 9001, sources=sources, weights=weights)
    expected = ms.propagate(features, sources, targets, weights, reduction, 9001, target="loops")
    with threads(2):
        assert_same_bits(plan.propagate(features, reduction=reduction), expected)
