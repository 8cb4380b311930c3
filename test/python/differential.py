"""Compares what two targets make of the same call."""

import contextlib
import os
import subprocess
import sys

import ml_dtypes
import numpy as np

import mlir_scatter as ms

# Those that need no GPU.
TARGETS = ["reference", "loops", "linalg", "cpu", "gpu-sim"]
ERRORS = (IndexError, ZeroDivisionError, ValueError, TypeError, MemoryError)

ELEMENT_TYPES = {
    "i1": np.bool_,
    **{f"i{bits}": np.dtype(f"i{bits // 8}").type for bits in (8, 16, 32, 64)},
    **{f"ui{bits}": np.dtype(f"u{bits // 8}").type for bits in (8, 16, 32, 64)},
    "f16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "f32": np.float32,
    "f64": np.float64,
    "complex<f32>": np.complex64,
    "complex<f64>": np.complex128,
}


def seeds(count):
    """The usual seeds of a property test, unless SCATTER_TEST_SEEDS=FIRST:LAST names others."""
    first, last = os.environ.get("SCATTER_TEST_SEEDS", f"0:{count - 1}").split(":")
    return range(int(first), int(last) + 1)


def tensor_type(array, dynamic=False):
    element = next(name for name, dtype in ELEMENT_TYPES.items() if array.dtype == dtype)
    return (
        "tensor<" + "".join(f"{'?' if dynamic else size}x" for size in array.shape) + element + ">"
    )


def bits(array):
    """The array as unsigned integers, with one pattern for every NaN."""
    flat = np.array(array, order="C").reshape(-1)
    if flat.dtype.kind == "c":
        flat = flat.view(flat.real.dtype)
    if flat.dtype.kind not in "biu":
        with np.errstate(invalid="ignore"):
            flat[np.isnan(flat)] = np.nan
    return flat.view(f"u{flat.itemsize}")


def assert_same_bits(actual, expected, context=""):
    if isinstance(expected, tuple):
        for one, other in zip(actual, expected, strict=True):
            assert_same_bits(one, other, context)
        return
    actual, expected = np.asarray(actual), np.asarray(expected)
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape), context
    wrong = np.flatnonzero(bits(actual) != bits(expected)) // (2 if actual.dtype.kind == "c" else 1)
    assert not wrong.size, (
        f"{context}: {wrong.size} of {actual.size} differ; at flat positions {wrong[:4]}, "
        f"got {actual.flat[wrong[:4]]} for {expected.flat[wrong[:4]]}"
    )


def outcome(function, *args, **kwargs):
    """What the call returns, or the error that it raises."""
    try:
        return function(*args, **kwargs)
    except ERRORS as error:
        assert "compiler crashed" not in str(error)
        return error


def assert_same_outcome(actual, expected, context=""):
    """Errors must have one class, and those about an index or a division one text."""
    if not isinstance(expected, Exception):
        assert not isinstance(actual, Exception), f"{context}: {actual!r}"
        assert_same_bits(actual, expected, context)
        return
    kind = next(kind for kind in ERRORS if isinstance(expected, kind))
    assert isinstance(actual, kind), f"{context}: got {actual!r} for {expected!r}"
    if kind in (IndexError, ZeroDivisionError):
        assert str(actual) == str(expected), context


@contextlib.contextmanager
def threads(count):
    before = ms.get_num_threads()
    ms.set_num_threads(count)
    try:
        yield
    finally:
        ms.set_num_threads(before)


def run_python(script, cache="", **environment):
    environment = {**os.environ, "MLIR_SCATTER_CACHE_DIR": str(cache), **environment}
    result = subprocess.run(
        [sys.executable, "-c", script], env=environment, capture_output=True, text=True, timeout=300
    )
    assert result.returncode == 0, result.stderr
    return result.stdout
