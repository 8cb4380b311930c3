"""Corners of the semantics that the conformance cases lack, with values worked out from the rules.

These also hold the reference evaluator to account, which the property tests cannot.
"""

import numpy as np
import pytest
from differential import TARGETS, assert_same_bits, tensor_type
from ml_dtypes import bfloat16

import mlir_scatter as ms

pytestmark = pytest.mark.parametrize("target", TARGETS)
NAN = float("nan")


def compile_op(op, target, **operands):
    """Compiles `op`, in which {name} is the dynamic type of the operand %name."""
    types = {name: tensor_type(array, dynamic=True) for name, array in operands.items()}
    arguments = ", ".join(f"%{name}: {type_}" for name, type_ in types.items())
    result = types.get("init") or types.get("data", "index")
    return ms.compile(
        f"""func.func @main({arguments}) -> {result} {{
          %out = {op.format(**types)}
          return %out : {result}
        }}""",
        target=target,
    )


@pytest.mark.parametrize(
    ("include_self", "values", "positions"),
    [
        (True, [5, NAN, 0.0, 9, 7], [0, 3, 6, 8, 8]),
        (False, [5, NAN, 0.0, 9, 7], [0, 3, 6, 7, 8]),
    ],
)
def test_arg_names_the_first_winner(target, include_self, values, positions):
    data = np.float32([1, 1, -1, 9, 7])
    indices = np.array([0, 0, 1, 1, 1, 2, 2, 3])
    updates = np.float32([5, 5, 8, NAN, NAN, -0.0, 0.0, 9])
    options = {"reduction": "max", "include_self": include_self, "return_arg": True}
    result = ms.scatter_rows(data, indices, updates, target=target, **options)
    assert_same_bits(result, (np.float32(values), np.int64(positions)))


def test_arg_of_nd_counts_tuples_in_row_major_order(target):
    indices, updates = np.array([[[0], [1]], [[1], [0]]]), np.uint8([[200, 3], [2, 100]])
    result = ms.scatter_nd(
        np.uint8([255] * 3), indices, updates, reduction="min", return_arg=True, target=target
    )
    assert_same_bits(result, (np.uint8([100, 2, 255]), np.int64([3, 2, 4])))


@pytest.mark.parametrize(("dtype", "big"), [(np.float16, 2048), (bfloat16, 256)])
def test_the_accumulator_rounds_once(target, dtype, big):
    operands = np.array([big], dtype), np.zeros(4, np.int64), np.ones(4, dtype)
    assert ms.scatter_rows(*operands, reduction="add", target=target) == big
    wide = ms.scatter_rows(*operands, reduction="add", accumulator=np.float32, target=target)
    assert wide == big + 4


def test_complex_products(target):
    data, updates = np.complex64([1 + 2j, 3]), np.complex64([3 - 1j, 2j])
    result = ms.scatter_rows(data, np.array([0, 0]), updates, reduction="mul", target=target)
    assert_same_bits(result, np.complex64([-10 + 10j, 3]))


def test_unsigned_values_and_indices(target):
    data, updates = np.uint64([2**64 - 2, 0]), np.uint64([0, 0])
    result = ms.scatter_rows(data, np.uint64([0, 0]), updates, reduction="mean", target=target)
    assert_same_bits(result, np.uint64([(2**64 - 2) // 3, 0]))
    message = rf"index {2**64 - 1} at position \[1\] is out of range \[0, 1\] for axis 0 of size 2"
    with pytest.raises(IndexError, match=message):
        ms.scatter_rows(data, np.uint64([0, 2**64 - 1]), updates, reduction="mean", target=target)


def test_only_a_kept_update_can_divide_by_zero(target):
    data, updates = np.int32([-(2**31), 7]), np.int32([-1, 0, -2])
    options = {"reduction": "div", "bounds": "drop", "target": target}
    result = ms.scatter_rows(data, np.array([0, 5, 1]), updates, **options)
    assert_same_bits(result, np.int32([-(2**31), -3]))
    with pytest.raises(ZeroDivisionError, match=r"integer division by zero at update \[1\]"):
        ms.scatter_rows(data, np.array([0, 1, 1]), updates, **options)


@pytest.mark.parametrize(
    ("promise", "kept", "broken"),
    [("unique", [2, 0, -2], [2, 0, -1]), ("sorted", [0, -1, 2], [0, -1, 1])],
)
def test_promises_are_about_wrapped_indices(target, promise, kept, broken):
    data, updates = np.zeros(3), np.ones(3)
    options = {promise: True, "check_promises": True, "reduction": "add", "target": target}
    assert ms.scatter_rows(data, np.array(kept), updates, **options).sum() == 3
    with pytest.raises(ValueError, match=promise):
        ms.scatter_rows(data, np.array(broken), updates, **options)


def test_gathers_read_zero_where_they_drop(target):
    data, indices = np.arange(1.0, 7).reshape(2, 3), np.array([[2, 3], [-1, -4]])
    options = {"bounds": "drop", "target": target}
    assert ms.gather_elements(data, indices, axis=1, **options).tolist() == [[3, 0], [6, 0]]
    rows = ms.gather_rows(data, indices, axis=1, **options)
    assert rows.tolist() == [[[3, 0], [3, 0]], [[6, 0], [6, 0]]]
    assert ms.gather_nd(data, np.array([[1, -1], [2, 0]]), **options).tolist() == [6, 0]


def test_batch_dims_run_together(target):
    data, updates = np.zeros((2, 3), np.int32), np.int32([[1, 2], [3, 4]])
    indices = np.array([[[0], [0]], [[2], [-2]]])
    op = "scatter.nd add %updates into %data[%indices] batch_dims 1"
    op += " : {updates} into {data}[{indices}]"
    scatter = compile_op(op, target, data=data, indices=indices, updates=updates)
    assert scatter(data, indices, updates).tolist() == [[3, 0, 0], [0, 4, 3]]
    with pytest.raises(IndexError, match=r"index 3 at position \[1, 0, 0\] .* axis 1 of size 3"):
        scatter(data, indices + 1, updates)
    with pytest.raises(ValueError, match="expected 'indices'"):
        scatter(data[:1], indices, updates)


def compile_window(mode, target):
    data, updates = np.zeros((2, 4), np.float32), np.float32([[1, 2], [3, 4]])
    op = f"scatter.window %updates into %data[%starts] axis -1 {mode}"
    op += " : {updates} into {data}[{starts}]"
    window = compile_op(op, target, data=data, starts=np.int64([0]), updates=updates)
    return lambda *starts: window(data, np.int64(starts), updates).tolist()


def test_a_linear_window_must_fit(target):
    window = compile_window("", target)
    assert window(0, 2) == [[1, 2, 0, 0], [0, 0, 3, 4]]
    for start in (3, -1, 2**63 - 1):
        with pytest.raises(IndexError, match=rf"index {start} at position \[1\] .* \[0, 2\]"):
            window(0, start)
    with pytest.raises(ValueError, match="expected 'starts'"):
        window(0)


def test_a_circular_window_takes_any_start(target):
    window = compile_window("circular", target)
    assert window(7, -3) == [[2, 0, 0, 1], [0, 3, 4, 0]]
    assert window(2**63 - 1, -(2**63)) == [[2, 0, 0, 1], [3, 4, 0, 0]]


@pytest.mark.parametrize(
    ("dtype", "sizes"),
    [
        (np.int8, {(): 0, (-5,): 0, (3, 127, 0): 128}),
        (np.uint64, {(0,): 1, (2**63 - 1,): 2**63 - 1, (4, 2**64 - 1): 2**63 - 1}),
    ],
)
def test_extent(target, dtype, sizes):
    extent = compile_op("scatter.extent %list : {list}", target, list=np.zeros(0, dtype))
    assert {indices: extent(np.array(indices, dtype)) for indices in sizes} == sizes


def test_element_wise_ops_on_tensors_compile(target):
    data = np.float32([1, 4])
    double = compile_op("arith.addf %data, %data : {data}", target, data=data)
    assert double(data).tolist() == [2, 8]
