"""The JIT compiles a parallel schedule when it is first chosen, for the width that rows have."""

from itertools import product

import numpy as np
import pytest
from differential import assert_same_bits, threads

import mlir_scatter as ms


@pytest.fixture
def count_compiled(tmp_path, monkeypatch):
    monkeypatch.setenv("MLIR_SCATTER_CACHE_DIR", str(tmp_path))
    return lambda: sum(path.is_file() for path in tmp_path.rglob("*"))


def row_sum(schedule="auto", element="f32"):
    rows = f"tensor<?x?x{element}>"
    text = f"""func.func @main(%data: {rows}, %at: tensor<?xi64>, %new: {rows}) -> {rows} {{
      %out = scatter.rows add %new into %data[%at] axis 0 schedule {schedule}
          : {rows} into {rows}[tensor<?xi64>]
      return %out : {rows}
    }}"""
    ours, reference = ms.compile(text), ms.compile(text, "reference")
    dtype = {"f32": np.float32, "f16": np.float16, "i32": np.int32}[element]

    def check(count, width):
        rng = np.random.default_rng(width)
        data, new = (rng.normal(0, 9, (n, width)).astype(dtype) for n in (count // 3 + 1, count))
        at = rng.integers(len(data), size=count)
        with threads(3):
            assert_same_bits(ours(data, at, new), reference(data, at, new), f"width {width}")

    return check


def test_small_work_compiles_no_parallel_schedule(count_compiled):
    check = row_sum()
    at_first = count_compiled()
    for width in (1, 5, 64):
        check(20, width)
    assert count_compiled() == at_first
    check(30_000, 64)
    assert count_compiled() == at_first + 1


def test_only_so_many_widths_get_code_of_their_own(count_compiled):
    check = row_sum("ownership")
    at_first = count_compiled()
    for count in (7000, 7001):
        for width in range(20, 32):
            check(count, width)
        assert count_compiled() == at_first + 8 + 1


@pytest.mark.parametrize(
    ("schedule", "element"),
    [("privatized", "i32"), *product(["split", "ownership", "segments"], ["f32", "f16"])],
)
def test_code_for_a_width_gives_the_same_bits(schedule, element):
    check = row_sum(schedule, element)
    for width in (1, 3, 16, 73, 129):
        check(140_000 // width, width)


def test_a_table_that_is_wider_than_the_rows_keeps_its_stride():
    text = """func.func @main(%sums: memref<?x?xf32>, %at: memref<?xindex>, %x: memref<?x?xf32>) {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %count = memref.dim %at, %c0 : memref<?xindex>
      %width = memref.dim %sums, %c1 : memref<?x?xf32>
      scatter.generic add (%e, %f) to (%count, %width) into %sums[key, %f]
          {schedule = #scatter<schedule ownership>} : memref<?x?xf32> {
        %row = memref.load %at[%e] : memref<?xindex>
        %value = memref.load %x[%e, %f] : memref<?x?xf32>
        scatter.yield %value at [%row] : f32
      }
      return
    }"""
    at, table = np.arange(40_000)[::-1].copy(), np.arange(280_000, dtype=np.float32).reshape(-1, 7)
    sums = np.zeros((40_000, 4), np.float32)
    ms.compile(text)(sums, at, table)
    assert_same_bits(sums, table[::-1, :4], "sums")
