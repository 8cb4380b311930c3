"""Code for each width of register gives the reference's bits, whatever the host's own width is."""

import ctypes
import mmap

import ml_dtypes
import numpy as np
import pytest
from differential import assert_same_bits, seeds, threads
from random_kernels import LARGE, SMALL, Kernel, assert_matches_reference, random_values

import mlir_scatter as ms
from mlir_scatter import _kernels

# Every tail, and both sides of the widths that have code of their own.
ROW_WIDTHS = [*range(1, 20), 31, 32, 33, 63, 64, 65, 127, 128, 129, 256]


@pytest.fixture(params=[128, 256, 512])
def vector_bits(request, monkeypatch):
    make_options = _kernels.make_options
    monkeypatch.setattr(
        _kernels,
        "make_options",
        lambda target, entry, pipeline: make_options(
            target, entry, {**pipeline, "vector_bits": request.param}
        ),
    )
    forget_kernels()
    yield request.param
    forget_kernels()


def forget_kernels():
    with ms.record_kernels():
        pass


@pytest.mark.parametrize("seed", seeds(4))
def test_random_kernels(vector_bits, seed):
    seed += 100 * vector_bits
    kernel = Kernel.random(seed, is_gather=seed % 4 == 3)
    assert_matches_reference(kernel, seed, ["cpu"], SMALL + LARGE[seed % 2 :: 2], (1, 3))


@pytest.mark.parametrize("dtype", [np.float32, np.float64, ml_dtypes.bfloat16, np.int8])
@pytest.mark.usefixtures("vector_bits")
def test_rows_of_every_width(dtype):
    rng = np.random.default_rng(0)
    indices = rng.integers(-23, 23, 75)
    for width in ROW_WIDTHS:
        data, rows = (random_values(rng, [count, width], np.dtype(dtype)) for count in (23, 75))
        sums = ms.scatter_rows(data, indices, rows, reduction="add", target="reference")
        with threads(3):
            assert_same_bits(ms.gather_rows(data, indices), data[indices], width)
            for schedule in ("sequential", "ownership", "segments"):
                actual = ms.scatter_rows(data, indices, rows, reduction="add", schedule=schedule)
                assert_same_bits(actual, sums, f"{width}, {schedule}")


def before_a_closed_page(array):
    """A copy of `array`, such that reading one byte past its end faults."""
    size = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    memory = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    closed = ctypes.c_void_p(memory.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(closed, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    copy = memory[size - array.nbytes : size].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


@pytest.mark.parametrize("dtype", [np.float32, np.int8])
@pytest.mark.usefixtures("vector_bits")
def test_tails_stay_inside_their_arrays(dtype):
    rng = np.random.default_rng(0)
    indices = before_a_closed_page(np.arange(75) % 23)
    for width in (1, 3, 7, 17, 33):
        data, rows = (
            before_a_closed_page(random_values(rng, [count, width], np.dtype(dtype)))
            for count in (23, 75)
        )
        sums = ms.scatter_rows(data, indices, rows, reduction="add", target="reference")
        for view in (data, data[::-1]):
            assert_same_bits(ms.gather_rows(view, indices), view[indices], width)
        for schedule in ("sequential", "ownership", "segments"):
            out = before_a_closed_page(data)
            ms.scatter_rows(out, indices, rows, reduction="add", schedule=schedule, out=out)
            assert_same_bits(out, sums, f"{width}, {schedule}")


@pytest.mark.usefixtures("vector_bits")
def test_softmax_of_narrow_rows():
    rng = np.random.default_rng(0)
    for count, width in [(1, 8), (74, 8), (75, 8), (75, 4), (75, 9)]:
        arguments = rng.standard_normal((count, width), np.float32), rng.integers(9, size=count)
        expected = ms.scatter_softmax(*arguments, target="reference")
        assert_same_bits(ms.scatter_softmax(*arguments), expected, f"{count} by {width}")


@pytest.mark.usefixtures("vector_bits")
def test_gathers_that_bypass_the_cache():
    rng = np.random.default_rng(0)
    for width in (3, 127, 128, 301):
        data = rng.standard_normal((50, width), np.float32)
        indices = rng.integers(50, size=5_000_000 // width)
        assert_same_bits(ms.gather_rows(data, indices), data[indices], width)


def test_updates_larger_than_the_cache():
    rng = np.random.default_rng(0)
    data, rows = np.zeros((900, 100), np.float32), rng.random((90_001, 100), np.float32)
    arguments = data, rng.integers(900, size=len(rows)), rows
    expected = ms.scatter_rows(*arguments, reduction="add", target="reference")
    with threads(2):
        assert_same_bits(ms.scatter_rows(*arguments, reduction="add"), expected, "sums")
