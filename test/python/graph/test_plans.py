"""Kernels trust a plan, so nothing that a caller does can make one wrong."""

import copy
import ctypes
import dataclasses
import pickle
import types

import numpy as np
import pytest

import mlir_scatter as ms

INDICES, UPDATES, SUMS = [2, -3, 2, 0], np.array([1.0, 2, 4, 8]), [10, 0, 5]


def total(plan, **options):
    """The segments schedule is the one that reads a plan's order."""
    options |= {"reduction": "add", "schedule": "segments"}
    return ms.scatter_rows(np.zeros(3), plan, UPDATES, **options).tolist()


@pytest.mark.parametrize("name", ["indices", "starts", "order"])
def test_no_write_to_its_arrays_reaches_a_kernel(name):
    plan = ms.plan(INDICES, 3)
    array = getattr(plan, name)
    with pytest.raises(ValueError, match="WRITEABLE"):
        array.flags.writeable = True
    with pytest.raises(dataclasses.FrozenInstanceError):
        setattr(plan, name, array + 1)
    ctypes.memset(array.ctypes.data, 0x7F, array.nbytes)  # As torch.from_numpy would allow.
    assert total(plan) == SUMS


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"order": np.int32([1, 3, 0, 10**9])}, ValueError, "'order' does not sort"),
        ({"order": np.int32([3, 1, 0, 2])}, ValueError, "'order' does not sort"),
        ({"starts": np.int32([0, 2, 4])}, ValueError, "'starts' does not sort"),
        ({"indices": np.array([0, 0, 2, 2])}, ValueError, "'order' does not sort"),
        ({"size": 4}, ValueError, "'starts' does not sort"),
        ({"size": 2}, IndexError, "index 2 "),
    ],
)
def test_arrays_that_disagree_make_no_plan(change, error, message):
    with pytest.raises(error, match=message):
        dataclasses.replace(ms.plan(INDICES, 3), **change)


def test_a_plan_from_arrays_keeps_none_of_them():
    arrays = np.array(INDICES), np.int32([0, 2, 2, 4]), np.int32([1, 3, 0, 2])
    plan = ms.Plan(*arrays, 3)
    for array in arrays:
        array[:] = 1
    assert total(plan) == SUMS
    assert total(plan, wrap_negative=False, bounds="drop") == [8, 0, 5]


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda plan: pickle.loads(pickle.dumps(plan))]
)
def test_a_copy_is_the_same_plan(duplicate):
    plan = duplicate(ms.plan(INDICES, 3))
    assert total(plan) == SUMS
    assert total(plan, wrap_negative=False, bounds="drop") == [8, 0, 5]


def test_a_damaged_pickle_is_refused():
    saved = pickle.dumps(ms.plan(INDICES, 3))
    damaged = saved.replace(np.int32([1, 3, 0, 2]).tobytes(), np.int32([1, 3, 0, 99]).tobytes())
    with pytest.raises(ValueError, match="'order' does not sort"):
        pickle.loads(damaged)


def test_a_lookalike_is_no_plan():
    fields = dataclasses.asdict(ms.plan(INDICES, 3))
    with pytest.raises(TypeError, match="SimpleNamespace"):
        total(types.SimpleNamespace(**fields))


@pytest.mark.parametrize("width", [1, 5, 16, 47, 75, 200])
@pytest.mark.parametrize("reduction", ["add", "mean", "max"])
def test_kept_edges_give_the_same_bits(width, reduction):
    rng = np.random.default_rng(width)
    sources, targets = rng.integers(300, size=40_000), rng.integers(-50, 450, 40_000)
    x, weights = rng.standard_normal((300, width), np.float32), rng.random(40_000, np.float32)
    plan = ms.plan(targets, 500, sources=sources, weights=weights)
    for given in (None, weights[::-1]):
        scales = weights if given is None else given
        expected = ms.propagate(x, sources, targets, scales, reduction, 500, target="reference")
        for schedule in ("auto", "segments"):
            assert (
                plan.propagate(x, given, reduction, schedule=schedule).tobytes()
                == expected.tobytes()
            )


def test_kept_sources_wrap_and_are_checked_against_each_table():
    plan = ms.plan([1, 0, 1], 2, sources=[-1, 2, 0], weights=[1, 10, 100])
    for each in (plan, pickle.loads(pickle.dumps(plan))):
        assert each.propagate(np.float32([1, 2, 3, 4])).tolist() == [30, 104]
    with pytest.raises(IndexError, match=r"index 2 at position \[1\]"):
        ms.plan([1, 0, 1], 2, sources=[1, 2, 0]).propagate(np.ones(2))
    empty = np.zeros(0, int)
    assert ms.plan(empty, 2, sources=empty).propagate(np.ones((0, 1))).tolist() == [[0], [0]]
    with pytest.raises(ValueError, match="expected 'sources' of size 3"):
        ms.plan([1, 0, 1], 2, sources=[0])
    with pytest.raises(TypeError, match="no edges"):
        ms.plan([0], 1).propagate(np.ones(1))
