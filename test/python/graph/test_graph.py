"""propagate, scatter_softmax and plan against the unfused ops on the reference evaluator."""

import ml_dtypes
import numpy as np
import pytest

import mlir_scatter as ms

RANDOM = np.random.default_rng(0)
SOURCES, TARGETS = RANDOM.integers(-9, 9, 200), RANDOM.choice([0, 1, 3, 4, -2], 200)


def unfused(features, weights, reduction):
    messages = features[SOURCES]
    if weights is not None:
        messages = messages * weights.reshape(weights.shape + (1,) * (features.ndim - weights.ndim))
    start = np.full((7, *features.shape[1:]), reduction == "mul", features.dtype)
    options = {"reduction": reduction, "include_self": reduction in ("add", "mul")}
    return ms.scatter_rows(start, TARGETS, messages, target="reference", **options)


@pytest.mark.parametrize(
    ("reduction", "dtype", "shape", "weights_rank"),
    [
        ("add", np.float32, (9, 20), 1),
        ("add", np.float64, (9,), 0),
        ("add", ml_dtypes.bfloat16, (9, 3), 1),
        ("add", np.complex64, (9, 3), 1),
        ("add", bool, (9, 3), 1),
        ("mean", np.float32, (9, 2, 5), 2),
        ("max", np.float32, (9, 20), 0),
        ("min", np.uint8, (9, 20), 1),
        ("mul", np.int32, (9, 3), 1),
    ],
)
def test_propagate_has_the_bits_of_the_unfused_ops(reduction, dtype, shape, weights_rank):
    random = np.random.default_rng(1)
    features = random.uniform(0, 9, shape).astype(dtype)
    weights = random.uniform(0, 9, (200, *shape[1:weights_rank])).astype(dtype)
    weights = weights if weights_rank else None
    expected = unfused(features, weights, reduction)
    for targets in (TARGETS, ms.plan(TARGETS, 7)):
        actual = ms.propagate(features, SOURCES, targets, weights, reduction, size=7)
        np.testing.assert_array_equal(actual, expected, strict=True)


def test_a_column_of_weights_scales_whole_rows():
    out = ms.propagate([[1.0, 2.0]], [0, 0], [1, 0], [[10], [100]])
    assert out.tolist() == [[100, 200], [10, 20]]


def test_size_defaults_to_the_extent_of_the_targets():
    assert ms.propagate(np.ones((9, 2)), [0, 8], [3, 1]).shape == (4, 2)
    assert ms.propagate(np.ones((9, 2)), [], []).shape == (0, 2)


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-5), (np.float16, 1e-3)])
def test_softmax(dtype, tolerance):
    values = (500 + np.random.default_rng(2).normal(size=(200, 3))).astype(dtype)
    values[0] = -np.inf
    powers = np.exp(values.astype(np.float64) - 500)
    totals = np.zeros((7, 3))
    np.add.at(totals, TARGETS, powers)
    for indices in (TARGETS, ms.plan(TARGETS, 7)):
        actual = ms.scatter_softmax(values, indices, 7)
        assert actual.dtype == dtype
        np.testing.assert_allclose(actual, powers / totals[TARGETS], rtol=tolerance)


def test_plan_is_a_stable_sort_of_its_own_copy():
    indices = np.int32([2, -3, 2, 0])
    plan = ms.plan(indices, 3)
    indices[:] = 1
    assert plan.indices.tolist() == [2, 0, 2, 0]
    assert plan.starts.tolist() == [0, 2, 2, 4]
    assert plan.order.tolist() == [1, 3, 0, 2]
    assert not plan.order.flags.writeable
    assert ms.scatter_rows([0, 0, 0], plan, [1, 2, 3, 4], reduction="add").tolist() == [6, 0, 4]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ms.propagate(x, [0, 3], [0, 1]), IndexError, "index 3 "),
        (lambda x: ms.propagate(x, [0, 1], [0, 5], size=3), IndexError, "index 5 "),
        (lambda x: ms.propagate(x, [0, 1], [0]), ValueError, "'targets' of size 2"),
        (lambda x: ms.propagate(x, [0, 1], [0, 1], [1.0]), ValueError, "'weights' of size 2"),
        (lambda x: ms.propagate(x, [0], [0], np.ones(1, np.float32)), TypeError, "weights"),
        (lambda x: ms.propagate(x, [0.5], [0]), TypeError, "sources"),
        (lambda x: ms.propagate(x, [0], ms.plan([0], 2), size=3), ValueError, "plan's size"),
        (lambda x: ms.scatter_softmax(x, [0, 1]), ValueError, "'values' of size 2"),
        (lambda x: ms.scatter_softmax([1, 2], [0, 1]), TypeError, "floating-point"),
        (lambda x: ms.plan([0, 3], 3), IndexError, "index 3 "),
        (lambda x: ms.plan([0], -1), ValueError, "size"),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones((3, 2)))
