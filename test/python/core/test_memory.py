"""Memory is bounded, reused, and never lost."""

import gc
import os
import resource
from pathlib import Path

import numpy as np
import pytest

import mlir_scatter as ms

MIB = 2**20


def resident_bytes():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def test_a_result_returns_to_the_pool_when_its_last_view_goes():
    data = np.zeros(8 * MIB, np.uint8)
    gc.collect()
    ms.empty_memory_pool()
    before = ms.memory_stats().live
    view = ms.scatter_rows(data, [1], [7])[1:]
    address = view.ctypes.data
    assert (view[0], ms.memory_stats().live - before) == (7, 8 * MIB)
    del view
    assert ms.memory_stats().live == before
    assert ms.scatter_rows(data, [1], [7]).ctypes.data + 1 == address


def test_the_pool_can_be_capped():
    ms.set_memory_pool_limit(MIB)
    try:
        ms.scatter_rows(np.zeros(8 * MIB, np.uint8), [1], [7])
        assert ms.memory_stats().pooled <= MIB
    finally:
        ms.set_memory_pool_limit(None)
    assert ms.memory_stats().pool_limit > MIB
    with pytest.raises(ValueError, match="but got -1"):
        ms.set_memory_pool_limit(-1)


@pytest.mark.parametrize("size", [MIB, 5 * MIB, 40 * MIB])
def test_a_result_outlives_a_change_of_the_limit(size):
    ms.set_memory_pool_limit(0)
    try:
        result = ms.scatter_rows(np.ones(size, np.uint8), [-1], [7])
    finally:
        ms.set_memory_pool_limit(None)
    assert result.ctypes.data % 64 == 0
    assert result.sum(dtype=int) == size + 6
    live = ms.memory_stats().live
    del result
    assert ms.memory_stats().live == live - size


def test_a_stray_index_with_an_implicit_size_is_a_memory_error():
    count = ms.compile("""
      func.func @main(%at: tensor<?xi64>) -> tensor<?xi64> {
        %size = scatter.extent %at : tensor<?xi64>
        %zero = arith.constant 0 : i64
        %one = arith.constant dense<1> : tensor<i64>
        %bins = tensor.splat %zero[%size] : tensor<?xi64>
        %out = scatter.elements add %one into %bins[%at] axis 0
            : tensor<i64> into tensor<?xi64>[tensor<?xi64>]
        return %out : tensor<?xi64>
      }""")
    assert count([2, 0, 2]).tolist() == [1, 0, 2]
    with pytest.raises(MemoryError, match=r"8796093022216 bytes .* shape \[1099511627777\]"):
        count([0, 2**40])
    with pytest.raises(MemoryError, match=r"shape \[4611686018427387905\]"):
        count([2**62])


def test_a_destination_of_more_than_two_billion_elements():
    if os.sysconf("SC_PHYS_PAGES") * resource.getpagesize() < 6 * 2**30:
        pytest.skip("needs 6 GiB of memory")
    size = 2**31 + 2**20 + 3
    data = np.zeros(size, np.uint8)
    at = np.array([size - 1, 2**31, 5, size - 1])
    ms.scatter_rows(data, at, [1, 2, 3, 4], reduction="add", out=data)
    assert ms.gather_rows(data, at).tolist() == [5, 2, 3, 5]

    rows = data[: 2**31 + 2**20].reshape(-1, 2**10)
    result = ms.scatter_nd(rows, np.array([[-1, -1]], np.int32), [9])
    assert (result[-1, -1], result[2**21, 0], result[0, 5]) == (9, 2, 3)


def test_a_hundred_thousand_calls_leak_nothing():
    data, at, bad, updates = np.zeros(64), np.array([1, 2]), np.array([1, 64]), np.ones(2)

    def run(count):
        for _ in range(count // 4):
            ms.scatter_rows(data, at, updates, reduction="mean")
            ms.scatter_rows(data, at, data[:2], out=data)
            ms.scatter_rows(data, [1], [2.0], reduction="max", return_arg=True)
            try:
                ms.scatter_rows(data, bad, updates, reduction="mean")
            except IndexError:
                continue
            pytest.fail("the bad index was accepted")
        gc.collect()
        return ms.memory_stats().live, resident_bytes()

    live, resident = run(4_000)
    live_after, resident_after = run(100_000)
    assert live_after == live
    assert resident_after - resident < MIB // 2
