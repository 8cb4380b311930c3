"""Arrays as people pass them give the right result, or a message that names the cause."""

import doctest

import ml_dtypes
import numpy as np
import pytest
from differential import assert_same_bits

import mlir_scatter as ms
from mlir_scatter import _ops

DATA = np.arange(12, dtype=np.float32).reshape(4, 3)
INDICES = np.array([3, 0, 3, -3])
UPDATES = np.arange(100, 112, dtype=np.float32).reshape(4, 3)


def add_rows(data, indices, updates):
    expected = np.array(data, np.float32)
    np.add.at(expected, np.array(indices, np.int64), np.array(updates, np.float32))
    return expected


def unaligned(array):
    result = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    result[...] = array
    return result


def packed_field(array):
    records = np.zeros(array.shape, [("value", array.dtype), ("tag", np.uint8)])
    records["value"] = array
    return records["value"]


def read_only(array):
    result = array.copy()
    result.flags.writeable = False
    return result


WRITABLE_FORMS = {
    "big-endian": lambda array: array.astype(array.dtype.newbyteorder(">")),
    "unaligned": unaligned,
    "packed field": packed_field,
    "fortran": lambda array: np.array(array, order="F"),
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "every other": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
}


@pytest.mark.parametrize("form", [*WRITABLE_FORMS.values(), read_only, memoryview])
def test_inputs_in_any_form(form):
    data = form(DATA)
    result = ms.scatter_rows(data, form(INDICES), form(UPDATES), reduction="add")
    assert_same_bits(result, add_rows(DATA, INDICES, UPDATES))
    assert result.flags.c_contiguous
    assert result.flags.writeable
    np.testing.assert_array_equal(data, DATA)


@pytest.mark.parametrize("form", WRITABLE_FORMS.values(), ids=WRITABLE_FORMS)
@pytest.mark.parametrize("in_place", [True, False])
def test_destination_in_any_form(form, in_place):
    out = form(DATA if in_place else -DATA)
    data = out if in_place else DATA
    before = out.copy()
    with pytest.raises(IndexError, match=r"index 4 at position \[3\] is out of range \[-4, 3\]"):
        ms.scatter_rows(data, [0, 1, 2, 4], UPDATES, reduction="add", out=out)
    np.testing.assert_array_equal(out, before)
    assert ms.scatter_rows(data, INDICES, UPDATES, reduction="add", out=out) is out
    np.testing.assert_array_equal(out, add_rows(DATA, INDICES, UPDATES))


def test_broadcast_inputs():
    data, updates = np.broadcast_to(np.float32(1), (4, 3)), np.broadcast_to(UPDATES[1], (4, 3))
    result = ms.scatter_rows(data, INDICES, updates, reduction="add")
    assert_same_bits(result, add_rows(data, INDICES, updates))


def test_lists_and_numbers_take_the_type_of_data():
    data = np.zeros(3, ml_dtypes.bfloat16)
    assert_same_bits(ms.scatter_rows(data, [2], [1.5]), np.array([0, 0, 1.5], data.dtype))
    assert_same_bits(ms.scatter_elements(data, range(2), 3), np.array([3, 3, 0], data.dtype))
    assert_same_bits(ms.scatter_rows(data, [], []), data)


def test_rank_zero_counts_as_one_element():
    data = np.array(5.0)
    assert_same_bits(ms.scatter_elements(data, [0, -1], [1, 2], reduction="add"), np.array(8.0))
    assert ms.scatter_elements(data, 0, 7, axis=-1, out=data) is data
    assert_same_bits(ms.gather_elements(data, 0), np.array(7.0))


@pytest.mark.parametrize("source", [np.s_[:4], np.s_[1:], np.s_[:0:-1]])
def test_an_input_that_overlaps_out_is_read_as_it_was(source):
    data = np.arange(15, dtype=np.float32).reshape(5, 3)
    expected = add_rows(data, INDICES, data[source])
    ms.scatter_rows(data, INDICES, data[source], reduction="add", out=data)
    assert_same_bits(data, expected)


def test_indices_and_data_may_overlap_out():
    data = np.array([1, 2, 3, 0])
    ms.scatter_rows(data, data, data * 10, out=data)
    assert data.tolist() == [0, 10, 20, 30]
    ms.scatter_rows(data[::-1], [0], [7], out=data)
    assert data.tolist() == [7, 20, 10, 0]


def test_a_division_by_zero_leaves_out_unchanged():
    data, out = np.array([8, 8]), np.array([1, 2])
    for destination in (out, data):
        with pytest.raises(ZeroDivisionError):
            ms.scatter_rows(data, [0, 1], [2, 0], reduction="div", out=destination)
    assert (data.tolist(), out.tolist()) == ([8, 8], [1, 2])


SELF_OVERLAPPING = np.lib.stride_tricks.as_strided(np.zeros(6, np.float32), (4, 3), (4, 4))


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"indices": INDICES.astype(float)}, TypeError, "integer type, but got float64"),
        ({"indices": INDICES > 0}, TypeError, "integer type, but got bool"),
        ({"indices": [0, 1, -2, 2**64]}, IndexError, "18446744073709551616 does not fit"),
        ({"indices": INDICES.reshape(2, 2)}, ValueError, r"^expected 'indices' .*\[2, 2\]"),
        ({"updates": UPDATES.astype(float)}, TypeError, "type float32, but got float64"),
        ({"updates": UPDATES[:3]}, ValueError, r"shape \[4, 3\], but got \[3, 3\]"),
        ({"updates": UPDATES[0]}, ValueError, r"shape \[4, 3\], but got \[3\]"),
        ({"updates": [[1, None, 3]] * 4}, TypeError, "expected numbers, but got None"),
        ({"updates": [[1, "2", 3]] * 4}, TypeError, "expected numbers, but got '2'"),
        ({"updates": None}, TypeError, "but got NoneType"),
        ({"data": DATA.astype(str)}, TypeError, "arrays of type <U32 are not supported"),
        ({"data": np.ma.array(DATA, mask=DATA > 3)}, TypeError, "masked array"),
        ({"data": np.zeros(4, np.uint8), "updates": [1, 2, 3, 300]}, ValueError, "300"),
        ({"out": read_only(DATA)}, ValueError, "read-only"),
        ({"out": SELF_OVERLAPPING}, ValueError, "overlaps itself"),
        ({"out": DATA.tolist()}, TypeError, "but got list"),
        ({"out": DATA[:2].copy()}, ValueError, r"'out' of shape \[4, 3\], but got \[2, 3\]"),
        ({"out": DATA.astype(float)}, TypeError, "out of data's type float32"),
        ({"axis": 2}, ValueError, "axis 2 is out of range"),
        ({"reduction": "sum"}, ValueError, "none, add, .* but got 'sum'"),
        ({"reduction": "sub", "include_self": False}, ValueError, "^include_self"),
        ({"accumulator": np.float64}, ValueError, "None or float32"),
        ({"target": "tpu"}, ValueError, "but got 'tpu'"),
        ({"uniqe": True}, TypeError, "unexpected keyword argument 'uniqe'"),
    ],
)
def test_a_mistake_is_named(change, error, message):
    with pytest.raises(error, match=message):
        ms.scatter_rows(**{"data": DATA, "indices": INDICES, "updates": UPDATES, **change})


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_torch_tensors_are_updated_in_place(dtype):
    torch = pytest.importorskip("torch")
    data = torch.zeros(3, 4, dtype=getattr(torch, dtype)).T
    updates = torch.ones(4, 3, dtype=data.dtype)
    assert ms.scatter_rows(data, torch.tensor(INDICES), updates, reduction="add", out=data) is data
    assert data[:, 0].tolist() == [1, 1, 0, 2]
    with pytest.raises(TypeError, match="detach"):
        ms.scatter_rows(data, INDICES, updates.requires_grad_())


def test_torchs_lazy_negation_is_read_and_not_written():
    torch = pytest.importorskip("torch")
    negated = torch.tensor([1 + 2j, 3 + 4j]).conj().imag
    assert ms.gather_rows(negated, [1, 0]).tolist() == [-4, -2]
    with pytest.raises(ValueError, match="read-only"):
        ms.scatter_rows(negated, [0], [5], out=negated)


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_jax_arrays_are_read_and_not_written(dtype):
    jnp = pytest.importorskip("jax.numpy")
    data = jnp.arange(3, dtype=dtype)
    assert_same_bits(ms.scatter_rows(data, jnp.array([0]), [9]), np.array([9, 1, 2], dtype))
    with pytest.raises(ValueError, match="read-only"):
        ms.scatter_rows(data, [0], [9], out=data)


def test_a_new_size_does_not_compile():
    with ms.record_kernels() as texts:
        for size in range(1, 6):
            ms.scatter_nd(np.zeros((size, size)), np.zeros((size, 1), int), np.ones((size, size)))
    assert len(texts) == 1


def test_the_docstrings_are_right():
    failed, attempted = doctest.testmod(_ops)
    assert attempted
    assert not failed
