"""Functions, sums along the last axis, several results, extremes and gathers, as vector code."""

import math

import ml_dtypes
import numpy as np
import pytest
from differential import assert_same_bits

import mlir_scatter as ms

FUNCTIONS = {"log": np.log, "tanh": np.tanh, "erf": np.vectorize(math.erf)}
ROW_SUMS = """
func.func @main(%x: tensor<?x?xT>, %sums: tensor<?xT>) -> (tensor<?xT>, tensor<?xT>) {
  %r:2 = linalg.generic {iterator_types = ["parallel", "reduction"], indexing_maps = [
      affine_map<(i, j) -> (i, j)>, affine_map<(i, j) -> (i)>, affine_map<(i, j) -> (i)>]}
      ins(%x : tensor<?x?xT>) outs(%sums, %sums : tensor<?xT>, tensor<?xT>) {
  ^bb0(%a: T, %sum: T, %squares: T):
    %square = arith.mulf %a, TERM : T
    %first = arith.addf %sum, %a : T
    %second = arith.addf %squares, %square : T
    linalg.yield %first, %second : T, T
  } -> (tensor<?xT>, tensor<?xT>)
  return %r#0, %r#1 : tensor<?xT>, tensor<?xT>
}"""


@pytest.mark.parametrize("name", FUNCTIONS)
def test_functions_are_vectors_within_five_ulps(name):
    text = f"""func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {{
      %y = math.{name} %x : tensor<?xf32>
      return %y : tensor<?xf32> }}"""
    anything = np.random.default_rng(0).integers(2**32, size=20_000, dtype="u4").view("f")
    x = np.concatenate([anything, np.linspace(-9, 9, 20_001), [0, np.inf, -np.inf]], dtype="f")
    actual = ms.compile(text)(x)
    with np.errstate(all="ignore"):
        np.testing.assert_array_max_ulp(actual, FUNCTIONS[name](x.astype("d")).astype("f"), 5)
    for target in ("reference", "gpu-sim"):
        assert_same_bits(ms.compile(text, target)(x), actual)
    lowered = ms.run_passes(text, "scatter-lower-to-vector").text
    assert any(f"math.{name}" in line and "vector<" in line for line in lowered.splitlines())


@pytest.mark.parametrize("bits", [128, 256, 512])
@pytest.mark.parametrize(("element", "dtype"), [("f32", "f"), ("f64", "d"), ("f16", "e")])
def test_sums_along_the_last_axis_keep_their_order(element, dtype, bits):
    text = ROW_SUMS.replace("TERM", "%a").replace("T", element)
    ours, reference = ms.compile(text, vector_bits=bits), ms.compile(text, "reference")
    for shape in [(1, 1), (3, 16), (4, 0), (7, 37), (3001, 65)]:
        x = np.random.default_rng(0).standard_normal(shape).astype(dtype)
        arguments = x, np.ones(len(x), dtype)
        for actual, expected in zip(ours(*arguments), reference(*arguments), strict=True):
            assert_same_bits(actual, expected)


def test_several_results_are_scheduled_unless_they_read_each_other():
    separate, coupled = (ROW_SUMS.replace("TERM", x).replace("T", "f32") for x in ("%a", "%sum"))
    lowered = ms.run_passes(separate, "scatter-lower-to-vector").text
    assert lowered.count("scf.forall") >= 2
    assert "vector.shuffle" in lowered
    results = ms.compile(coupled)(np.float32([[1, 2, 3]]), np.float32([0]))
    assert [x.tolist() for x in results] == [[6], [11]]


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float32, np.float64])
@pytest.mark.parametrize("reduction", ["min", "max"])
@pytest.mark.parametrize("repeats", [1, 40])
def test_extremes_of_single_elements(dtype, reduction, repeats):
    values = np.array([0.0, -0.0, 1, -1, 2, -2, np.inf, -np.inf, np.nan, -np.nan]).astype(dtype)
    data, updates = (x.ravel() for x in np.meshgrid(values, values))
    arguments = data, np.tile(np.arange(100), repeats), np.tile(updates, repeats)
    expected = ms.scatter_rows(*arguments, reduction=reduction, target="reference")
    assert_same_bits(ms.scatter_rows(*arguments, reduction=reduction), expected)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("reduction", ["min", "max"])
@pytest.mark.parametrize("schedule", ["sequential", "segments", "privatized"])
def test_extremes_of_rows(dtype, reduction, schedule):
    tiny = np.finfo(dtype).smallest_subnormal
    values = np.array([0.0, -0.0, tiny, -tiny, 1, -2, np.inf, -np.inf, np.nan, -np.nan], dtype)
    data, updates = np.meshgrid(values, values)
    arguments = data, np.tile(np.arange(10), 3), np.tile(updates, (3, 1))
    expected = ms.scatter_rows(*arguments, reduction=reduction, target="reference")
    assert_same_bits(ms.scatter_rows(*arguments, reduction=reduction, schedule=schedule), expected)


@pytest.mark.parametrize("width", [1, 3, 5, 9, 33])
@pytest.mark.parametrize("count", [1, 2, 7, 100_001])
def test_a_gather_checks_its_indices_in_passing(width, count):
    table = np.arange(50 * width, dtype="f").reshape(50, width)
    index = np.random.default_rng(0).integers(-50, 50, count)
    np.testing.assert_array_equal(ms.gather_rows(table, index), table[index])
    index[count // 2 :] = -51
    with pytest.raises(IndexError, match=rf"index -51 at position \[{count // 2}\]"):
        ms.gather_rows(table, index)
    with pytest.raises(IndexError, match="of size 0"):
        ms.gather_rows(table[:0], index)
    with pytest.raises(IndexError, match="index -51"):
        ms.gather_rows(table[:, :0], index)
