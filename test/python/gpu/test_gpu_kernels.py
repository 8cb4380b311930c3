"""The kernels give the reference's bits on the simulator, which also looks for races.

SCATTER_TEST_SEEDS=FIRST:LAST runs other seeds than the usual ones.
"""

import re
import warnings

import ml_dtypes
import numpy as np
import pytest
from differential import assert_same_bits, seeds
from random_kernels import SCHEDULES, SMALL, Kernel, Size, assert_matches_reference

import mlir_scatter as ms

# Several blocks each: wide rows, few bins, a sort of two passes, and more places than indices.
BLOCKS = [Size(20, 10, 300), Size(3000, 12, 1), Size(700, 400, 8), Size(1500, 9000, 1)]


def check(kernel, seed):
    with ms.gpu.simulation(seed, detect_races=True):
        assert_matches_reference(kernel, seed, ["gpu-sim"], SMALL + BLOCKS)


def simulate(function, *operands, **options):
    """The blocks of each kernel of a call, which must give the reference's bits."""
    expected = function(*operands, target="reference", **options)
    with ms.gpu.simulation() as simulation:
        assert_same_bits(function(*operands, target="gpu-sim", **options), expected)
    return {re.sub(r"_\d+$", "", kernel): blocks for kernel, blocks in simulation.launches}


def rows(places, count, width, dtype=np.float32):
    rng = np.random.default_rng(places)
    data, updates = (
        (8 * rng.standard_normal((size, width))).astype(dtype) for size in (places, count)
    )
    return data, rng.integers(-places, places, count), updates


@pytest.mark.parametrize("seed", seeds(21))
def test_scatters(seed):
    check(Kernel.random(seed + 500), seed)


@pytest.mark.parametrize("seed", seeds(2))
@pytest.mark.parametrize("schedule", [each for each in SCHEDULES if each != "ownership"])
def test_forced_schedules(schedule, seed):
    """Draws kernels until one is legal, which it shows by giving no warning."""
    first = 100 * seed + 7000 * (1 + SCHEDULES.index(schedule))
    for drawn in range(first, first + 20):
        with warnings.catch_warnings(record=True, action="always") as warned:
            check(Kernel.random(drawn, schedule=schedule), drawn)
        if not any("is ignored" in str(each.message) for each in warned):
            return
    pytest.fail(f"no kernel took '{schedule}'")


@pytest.mark.parametrize("seed", seeds(6))
def test_gathers(seed):
    check(Kernel.random(seed, is_gather=True), seed)


@pytest.mark.parametrize(
    ("places", "passes"), [(256, 1), (257, 2), (65536, 2), (65537, 3), (2**24 + 1, 4)]
)
def test_the_sort_makes_a_pass_for_each_byte_of_the_keys(places, passes):
    rng = np.random.default_rng(places)
    indices = rng.choice([*rng.integers(places, size=300), 0, places - 1], 5000)
    updates = rng.standard_normal(5000).astype(np.float16)
    data, expected = np.zeros((2, places), np.float16)
    with ms.gpu.simulation() as simulation:
        ms.scatter_rows(data, indices, updates, reduction="add", out=data, target="gpu-sim")
    np.add.at(expected, indices, updates)
    assert np.array_equal(data, expected)
    assert simulation.launches.count(("sort_move", 5)) == passes


def test_the_sort_is_stable_when_each_thread_sums_several_chunks():
    blocks = simulate(ms.scatter_rows, *rows(300, 70_000, 1), reduction="add")
    assert blocks["sort_move"] > 64


@pytest.mark.parametrize(
    ("width", "dtype"), [(1, np.float32), (12, np.float32), (7, np.complex64), (24, np.float16)]
)
def test_long_runs_are_staged_in_order_without_a_race(width, dtype):
    data, indices, updates = rows(300, 5000, width, dtype)
    # The second of these runs lies across two tiles, for each width but 1.
    indices[::3], indices[1::4] = 0, 85 if width in (12, 24) else 36
    expected = ms.scatter_rows(data, indices, updates, reduction="add", target="reference")
    with ms.gpu.simulation(detect_races=True):
        result = ms.scatter_rows(data, indices, updates, reduction="add", target="gpu-sim")
    assert_same_bits(result, expected)


def test_checks_that_share_a_launch_report_the_first_of_them():
    features, sources, _ = rows(300, 2000, 4)
    targets = sources.copy()
    targets[3] = 777
    with pytest.raises(IndexError, match=r"index 777 at position \[3\]"):
        ms.propagate(features, sources, targets, size=300, target="gpu-sim")
    sources[900] = 888
    with pytest.raises(IndexError, match=r"index 888 at position \[900\]"):
        ms.propagate(features, sources, targets, size=300, target="gpu-sim")


def test_threads_loop_over_what_the_largest_grid_leaves():
    blocks = simulate(ms.scatter_rows, *rows(9000, 2_200_000, 1, np.int32), reduction="max")
    assert blocks["atomic"] * 256 < 2_200_000


def test_sorted_indices_are_not_sorted_again_even_with_strays_at_both_ends():
    data, _, updates = rows(300, 2000, 4)
    indices = np.sort(np.random.default_rng(0).integers(-20, 320, 2000))
    options = {"reduction": "add", "sorted": True, "bounds": "drop", "wrap_negative": False}
    blocks = simulate(ms.scatter_rows, data, indices, updates, **options)
    assert "segments_x4" in blocks
    assert "sort_move" not in blocks


@pytest.mark.parametrize(
    ("dtype", "width", "kernel"),
    [
        (np.float32, 8, "segments_x4"),
        (np.float32, 6, "segments"),
        (np.float64, 6, "segments_x2"),
        (ml_dtypes.bfloat16, 16, "segments_x8"),
    ],
)
def test_rows_are_read_16_bytes_at_a_time_where_their_width_allows(dtype, width, kernel):
    blocks = simulate(ms.scatter_rows, *rows(50, 400, width, dtype), reduction="add")
    assert kernel in blocks


def test_misaligned_rows_are_read_one_element_at_a_time():
    data, indices, updates = rows(50, 400, 8)
    shifted = np.empty(updates.size + 4, np.float32)
    start = (1 - shifted.ctypes.data // 4) % 4
    shifted = shifted[start : start + updates.size].reshape(updates.shape)
    shifted[...] = updates
    blocks = simulate(ms.scatter_rows, data, indices, shifted, reduction="add")
    assert "segments" in blocks


@pytest.mark.parametrize(("places", "kernel"), [(5, "privatized"), (5000, "atomic")])
@pytest.mark.parametrize(
    ("dtype", "reduction"),
    [(np.float32, "add"), (np.float64, "sub"), (np.float32, "mul"), (ml_dtypes.bfloat16, "add")],
)
def test_reassoc_uses_atomics(places, kernel, dtype, reduction):
    rng = np.random.default_rng(1)
    indices = rng.integers(places, size=6000)
    # These combine exactly in any order.
    choices = [1, -1] * 60 + [2, 0.5] if reduction == "mul" else [0] * 10 + [1, -1]
    updates = rng.choice(choices, 6000).astype(dtype)
    options = {"reduction": reduction, "reassoc": True}
    blocks = simulate(ms.scatter_rows, np.ones(places, dtype), indices, updates, **options)
    assert blocks[kernel] > 1


def test_the_sum_and_the_count_of_a_mean_share_a_sort_unless_neither_needs_it():
    data, indices, updates = rows(300, 2000, 4, np.int32)
    assert "sort_keys" not in simulate(ms.scatter_rows, data, indices, updates, reduction="mean")
    with ms.gpu.simulation() as simulation:
        ms.scatter_rows(*rows(300, 2000, 4), reduction="mean", target="gpu-sim")
    assert [launch.kernel for launch in simulation.launches].count("sort_keys") == 1


@pytest.mark.parametrize("reduction", ["add", "max", "none"])
def test_a_plan_skips_the_sort(reduction):
    data, indices, updates = rows(300, 2000, 4)
    blocks = simulate(ms.scatter_rows, data, ms.plan(indices, 300), updates, reduction=reduction)
    assert "segments_x4" in blocks
    assert "sort_keys" not in blocks


def test_fused_graph_layers():
    features, sources, values = rows(300, 2000, 8)
    targets, weights = sources[::-1], values[:, 0]
    assert "segments_x4" in simulate(ms.propagate, features, sources, targets, weights, size=300)
    simulate(ms.scatter_softmax, values, targets, 300)


def test_float_atomics_keep_subnormals():
    tiny = np.finfo(np.float32).smallest_subnormal
    data = np.float32([3 * tiny, 0, 5 * tiny, 2.0**-126])
    updates = np.float32([0, tiny, tiny, 2 * tiny, -(2.0**-126) * 1.5])
    options = {"reduction": "add", "reassoc": True, "schedule": "atomic"}
    simulate(ms.scatter_rows, data, np.array([0, 1, 1, 2, 3]), updates, **options)


def test_the_first_of_many_bad_indices_is_reported_before_any_write():
    data, indices, updates = rows(40, 30_000, 1)
    indices[[29_999, 17_001, 17_002, 25_000]] = [-41, 40, 99, 2**40]
    before = data.copy()
    for seed in range(3):
        with (
            ms.gpu.simulation(seed),
            pytest.raises(IndexError, match=r"index 40 at position \[17001\] .* \[-40, 39\]"),
        ):
            ms.scatter_rows(data, indices, updates, reduction="add", out=data, target="gpu-sim")
    assert np.array_equal(data, before)


SORT = """
func.func @main(%indices: tensor<?xi64>, %s: tensor<?xi32>, %o: tensor<?xi32>)
    -> (tensor<?xi32>, tensor<?xi32>) {
  %starts, %order = scatter.sort %indices into %s, %o
      : tensor<?xi64> into tensor<?xi32>, tensor<?xi32>
  return %starts, %order : tensor<?xi32>, tensor<?xi32>
}
"""


@pytest.mark.parametrize("count", [0, 1, 2500])
def test_a_plan_made_on_the_device_leaves_out_strays(count):
    indices = np.random.default_rng(2).integers(-310, 310, count)
    sort = ms.compile(SORT, target="gpu-sim")
    starts, order = sort(indices, np.zeros(301, np.int32), np.zeros(count, np.int32))
    kept = np.flatnonzero((indices >= -300) & (indices < 300))
    keys = indices[kept] % 300
    assert starts.tolist() == [0, *np.cumsum(np.bincount(keys, minlength=300))]
    assert order[: starts[-1]].tolist() == kept[np.argsort(keys, kind="stable")].tolist()
