"""mlir_scatter.tf against NumPy's unbuffered `ufunc.at`, and TensorFlow's quirks."""

import numpy as np
import pytest

from mlir_scatter import tf


@pytest.mark.parametrize(
    ("name", "ufunc"),
    [("add", np.add), ("sub", np.subtract), ("min", np.minimum), ("max", np.maximum)],
)
def test_combines_duplicates(name, ufunc):
    random = np.random.default_rng(0)
    tensor, updates = random.normal(size=(3, 2, 4)), random.normal(size=(5, 2, 4))
    indices = random.integers([3, 2], size=(5, 2, 2))
    expected = tensor.copy()
    actual = getattr(tf, f"tensor_scatter_nd_{name}")(tensor, indices, updates)
    np.testing.assert_array_equal(tensor, expected)
    ufunc.at(expected, (indices[..., 0], indices[..., 1]), updates)
    np.testing.assert_array_equal(actual, expected, strict=True)


def test_lists_take_tensorflows_default_types():
    updated = tf.tensor_scatter_nd_update([0, 0, 0], [[2], [0], [2]], [7, 8, 9], name="step")
    np.testing.assert_array_equal(updated, np.int32([8, 0, 9]), strict=True)
    summed = tf.scatter_nd([[2], [0], [2]], [0.5, 1, 2], [4])
    np.testing.assert_array_equal(summed, np.float32([1, 0, 2.5, 0]), strict=True)


def test_list_takes_the_type_of_the_other_operand():
    result = tf.tensor_scatter_nd_add([1, 1], [[1]], np.complex64([2j]))
    np.testing.assert_array_equal(result, np.complex64([1, 1 + 2j]), strict=True)


@pytest.mark.parametrize("bad", [-1, 3])
def test_bad_index_is_an_error_unless_ignored(bad):
    with pytest.raises(IndexError, match=f"index {bad} "):
        tf.scatter_nd([[1], [bad]], [1.0, 2.0], [3])
    kept = tf.scatter_nd([[1], [bad]], [1.0, 2.0], [3], bad_indices_policy="IGNORE")
    assert kept.tolist() == [0, 1, 0]


def test_bad_arguments():
    with pytest.raises(ValueError, match="bad_indices_policy"):
        tf.scatter_nd([[1]], [1.0], [3], bad_indices_policy="CLAMP")
    with pytest.raises(ValueError, match="shape"):
        tf.scatter_nd([[1]], [1.0], [-3])
    with pytest.raises(TypeError):
        tf.tensor_scatter_nd_add(np.zeros(3, np.float32), [[1]], np.ones(1))
