"""`out` may share memory with any input, and a few updates in place cost little."""

import tracemalloc

import numpy as np
import pytest
from differential import TARGETS

import mlir_scatter as ms

# Views of shape [4, 4] into one buffer, whose elements are all valid indices.
VIEWS = {
    "first": lambda base: base[:16].reshape(4, 4),
    "shifted": lambda base: base[3:19].reshape(4, 4),
    "transposed": lambda base: base[:16].reshape(4, 4).T,
    "interleaved": lambda base: base[::2].reshape(4, 4),
    "broadcast": lambda base: np.broadcast_to(base[:4], (4, 4)),
    "windows": lambda base: np.lib.stride_tricks.sliding_window_view(base[:7], 4),
}


def check_overlap(views, target):
    base = np.random.default_rng(0).integers(4, size=32)
    expected = base.copy()
    data, indices, updates, out = (VIEWS[view] for view in views)
    result = data(base).copy()
    np.add.at(result, (indices(base), np.arange(4)), updates(base))
    out(expected)[...] = result
    operands = data(base), indices(base), updates(base)
    ms.scatter_elements(*operands, reduction="add", out=out(base), target=target)
    np.testing.assert_array_equal(base, expected, err_msg=str(views))


@pytest.mark.parametrize("target", TARGETS)
def test_every_input_is_read_as_it_was(target):
    for views in np.ndindex(2, 2, 2, 2):
        check_overlap([("first", "shifted")[view] for view in views], target)


@pytest.mark.parametrize(
    "views",
    [
        ("transposed", "first", "first", "first"),
        ("first", "first", "shifted", "transposed"),
        ("interleaved", "transposed", "first", "interleaved"),
        ("first", "windows", "broadcast", "first"),
    ],
)
def test_inputs_may_overlap_in_any_layout(views):
    check_overlap(views, "cpu")


def test_the_same_memory_as_another_type_is_refused():
    data = np.zeros(2, np.float32)
    with pytest.raises(TypeError, match="out of data's type float32"):
        ms.scatter_rows(data, [0], [1], out=data.view(np.int32))


def read_only(array):
    view = array.view()
    view.flags.writeable = False
    return view


def peak_bytes(call):
    """Of the runtime and of NumPy, once the kernel is compiled."""
    call()
    ms.reset_peak_memory()
    before = ms.memory_stats().live
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] + ms.memory_stats().peak - before
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "spell",
    [
        lambda array: (array, array[:]),
        lambda array: (array, memoryview(array)),
        lambda array: (read_only(array), array),
        lambda array: (array[:, None], array.reshape(len(array), 1, -1)),
        lambda array: (array[::-1], array[::-1]),
    ],
    ids=["slice", "memoryview", "read-only data", "unit dimension", "reversed"],
)
def test_an_equal_view_is_in_place(spell):
    data, out = spell(np.zeros((100_000, 4), np.float32))
    updates = np.ones((1, *data.shape[1:]), np.float32)
    for indices in ([7], ms.plan([7], len(data))):
        call = lambda: ms.scatter_rows(data, indices, updates, reduction="add", out=out)  # noqa: B023, E731
        assert peak_bytes(call) < data.nbytes // 20
    assert data[7].sum() == data.sum() == 16


def test_only_what_is_read_of_overlapping_updates_is_copied():
    data = np.arange(400_000.0)
    call = lambda: ms.scatter_elements(data, np.array([9, 0]), data, out=data)  # noqa: E731
    assert peak_bytes(call) < data.nbytes // 20
    assert data[:10].tolist() == [1, 1, 2, 3, 4, 5, 6, 7, 8, 1]
