"""Elements that take one byte: float8, 4-bit values, and bools that are neither 0 nor 1."""

import ml_dtypes
import numpy as np
import pytest
from differential import TARGETS

import mlir_scatter as ms

FLOAT8 = ["e3m4", "e4m3", "e4m3b11fnuz", "e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]
NARROW = {f"f8{name.upper()}": f"float8_{name}" for name in FLOAT8} | {
    "f4E2M1FN": "float4_e2m1fn",
    "i4": "int4",
    "ui4": "uint4",
}
BYTES = np.arange(256, dtype=np.uint8)


def identity(types, **options):
    arguments = ", ".join(f"%x{n}: {type_}" for n, type_ in enumerate(types))
    values, results = ", ".join(f"%x{n}" for n in range(len(types))), ", ".join(types)
    text = f"func.func @main({arguments}) -> ({results}) {{ return {values} : {results} }}"
    return ms.compile(text, verify_each=True, **options)


@pytest.mark.parametrize("target", TARGETS)
def test_narrow_arrays_cross_a_call_with_every_bit(target):
    arrays = [BYTES.view(getattr(ml_dtypes, name)) for name in NARROW.values()]
    results = identity([f"tensor<?x{element}>" for element in NARROW], target=target)(*arrays)
    assert [result.dtype.name for result in results] == list(NARROW.values())
    assert all(result.tobytes() == BYTES.tobytes() for result in results)


def test_narrow_scalars_cross_a_call():
    scalars = [np.array(11, np.uint8).view(getattr(ml_dtypes, name)) for name in NARROW.values()]
    results = identity(list(NARROW))(*scalars)
    assert [(r.dtype, r.tobytes()) for r in results] == [(s.dtype, b"\x0b") for s in scalars]


def test_float8_comes_in_by_dlpack():
    torch = pytest.importorskip("torch", minversion="2.10")  # Earlier ones do not export float8.
    names = ["e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz", "e8m0fnu"]
    tensors = [torch.tensor(BYTES).view(getattr(torch, f"float8_{name}")) for name in names]
    results = identity([f"tensor<?xf8{name.upper()}>" for name in names])(*tensors)
    assert all(result.tobytes() == BYTES.tobytes() for result in results)


def test_a_type_that_mlir_lacks_is_named():
    with pytest.raises(TypeError, match="arrays of type int2 are not supported"):
        identity(["tensor<?xi4>"])(np.zeros(2, ml_dtypes.int2))


BOOLS = """
func.func @main(%bytes: tensor<?xi1>, %at: tensor<?xi64>, %flag: i1)
    -> (tensor<?xi1>, tensor<?xi1>, tensor<?xi1>, tensor<?xi32>, i32, i32) {
  %either = scatter.rows add %bytes into %bytes[%at] axis 0
      : tensor<?xi1> into tensor<?xi1>[tensor<?xi64>]
  %both = scatter.rows mul %bytes into %bytes[%at] axis 0
      : tensor<?xi1> into tensor<?xi1>[tensor<?xi64>]
  %moved = scatter.rows none %bytes into %bytes[%at] axis 0
      : tensor<?xi1> into tensor<?xi1>[tensor<?xi64>]
  %numbers = arith.extui %bytes : tensor<?xi1> to tensor<?xi32>
  %c2 = arith.constant 2 : index
  %third = tensor.extract %bytes[%c2] : tensor<?xi1>
  %third_number = arith.extui %third : i1 to i32
  %flag_number = arith.extui %flag : i1 to i32
  return %either, %both, %moved, %numbers, %third_number, %flag_number
      : tensor<?xi1>, tensor<?xi1>, tensor<?xi1>, tensor<?xi32>, i32, i32
}"""


@pytest.mark.parametrize("target", TARGETS[1:])
def test_any_byte_but_zero_is_true(target):
    at, truth = np.roll(np.arange(256), 2), BYTES != 0
    flag = np.array(2, np.uint8).view(bool)
    either, both, moved, numbers, *scalars = ms.compile(BOOLS, target)(BYTES.view(bool), at, flag)
    arrived = truth[np.argsort(at)]
    assert (either.view(np.uint8) != 0).tolist() == (truth | arrived).tolist()
    assert (both.view(np.uint8) != 0).tolist() == (truth & arrived).tolist()
    assert (moved.view(np.uint8) != 0).tolist() == arrived.tolist()
    assert numbers.tolist() == truth.tolist()
    assert scalars == [1, 1]
