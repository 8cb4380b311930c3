"""Wherever Python's numbers take a type, they keep their values or are refused."""

import ml_dtypes
import numpy as np
import pytest
from differential import assert_same_bits

import mlir_scatter as ms
from mlir_scatter import tf
from mlir_scatter._arrays import as_array

NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("value", "dtype", "error", "message"),
    [
        ([np.int64(300)], "uint8", ValueError, "300 does not fit in uint8"),
        ([[np.int8(-1)], [2]], "uint64", ValueError, "-1 does not fit"),
        ([np.array([1, 300])], "uint8", ValueError, "300 does not fit"),
        ((np.uint64(2**63),), "int64", ValueError, str(2**63)),
        (range(129), "int8", ValueError, "128 does not fit"),
        (2.0**63, "int64", ValueError, str(2**63)),
        ([np.float32(256)], "uint8", ValueError, "256 does not fit"),
        (8, "int4", ValueError, "8 does not fit in int4"),
        ([-1], "uint4", ValueError, "-1 does not fit"),
        (0.5, "int32", TypeError, "expected integers .* 0.5"),
        ([[1, np.float16(2.5)]], "int64", TypeError, "2.5"),
        ([ml_dtypes.bfloat16(1.5)], "int4", TypeError, "1.5"),
        ([NAN], "int8", TypeError, "nan"),
        ([np.float64(INF)], "int8", TypeError, "inf"),
        ([np.complex64(1j)], "int8", TypeError, "1j"),
        ([np.complex64(1j)], "float32", TypeError, "expected real numbers .* 1j"),
        (10**400, "float64", ValueError, "too large"),
        (500, "float8_e4m3fn", ValueError, "500 does not fit"),
        (-INF, "float8_e4m3fn", ValueError, "-inf does not fit"),
        (0, "float8_e8m0fnu", ValueError, "0 does not fit"),
        ([7.5], "float4_e2m1fn", ValueError, "7.5 does not fit"),
        (NAN, "float4_e2m1fn", ValueError, "nan does not fit"),
        ([np.timedelta64(1, "s")], "int64", TypeError, "expected numbers"),
        ([2**63, -1], None, ValueError, "does not fit in int64"),
    ],
)
def test_a_number_that_would_change_is_refused(value, dtype, error, message):
    with pytest.raises(error, match=message):
        as_array(value, dtype and np.dtype(dtype))


@pytest.mark.parametrize(
    ("value", "dtype", "expected"),
    [
        ([2**62 + 1, 2.0, np.float32(-3), True], "int64", [2**62 + 1, 2, -3, 1]),
        ([2**64 - 1, np.int8(1)], "uint64", [2**64 - 1, 1]),
        ([[-8, 7.0]], "int4", [[-8, 7]]),
        ([2**70, 1 + 0j], "float32", [2.0**70, 1]),
        ([0.3, -INF], "float8_e5m2", [0.3125, -INF]),
        ([2, 0, 0.5], "bool", [True, False, True]),
        ([[], []], "uint4", [[], []]),
        ([2**63 + 1, 1], None, [2**63 + 1, 1]),
        ([np.uint64(2**60 + 1), -1], None, [2**60 + 1, -1]),
    ],
)
def test_a_number_that_fits_is_kept(value, dtype, expected):
    array = as_array(value, dtype and np.dtype(dtype))
    assert array.tolist() == expected
    assert dtype is None or array.dtype == dtype


@pytest.mark.parametrize("dtype", ["float16", "bfloat16", "float32"])
def test_a_float_that_becomes_infinite_warns(dtype):
    with pytest.warns(RuntimeWarning, match="overflow"):
        assert_same_bits(as_array([-1e300], np.dtype(dtype)), np.array([-INF], dtype))


def compiled(values):
    text = "func.func @main(%x: tensor<?xui8>) -> tensor<?xui8> { return %x : tensor<?xui8> }"
    return ms.compile(text, target="reference")(values)


BYTES = np.zeros(2, np.uint8)


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda values: ms.scatter_rows(BYTES, [0], values), "the updates"),
        (lambda values: ms.scatter_nd(BYTES, [[0]], values, out=BYTES), "the updates"),
        (lambda values: ms.scatter_elements(BYTES, [0], values), "the updates"),
        (lambda values: ms.propagate(BYTES, [0], [0], values, size=1), "the weights"),
        (lambda values: tf.tensor_scatter_nd_add(BYTES, [[0]], values), "the updates"),
        (lambda values: tf.tensor_scatter_nd_add(values, [[0]], BYTES[:1]), "the tensor"),
        (compiled, "argument 0"),
    ],
)
def test_every_entry_point_converts_alike(call, name):
    with pytest.raises(ValueError, match=f"300 does not fit in uint8, the type of {name}"):
        call([np.int64(300)])
    with pytest.raises(TypeError, match=f"expected integers in {name}, but got 0.5"):
        call([0.5])


def test_indices_of_mixed_integer_types_stay_exact():
    data = np.arange(3.0)
    assert ms.gather_rows(data, [np.uint64(1), -1]).tolist() == [1, 2]
    with pytest.raises(IndexError, match=f"index {2**63 + 1} "):
        ms.gather_rows(data, [2**63 + 1, 1])
