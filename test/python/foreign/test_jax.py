"""Converts what JAX emits, and compares the result with JAX's own."""

import numpy as np
import pytest
from differential import assert_same_bits, seeds

import mlir_scatter as ms

jax = pytest.importorskip("jax")
lax = jax.lax


def convert(function, *arrays, options=""):
    module = jax.jit(function, keep_unused=True).lower(*arrays).compiler_ir("stablehlo")
    text = module.operation.get_asm(print_generic_op_form=True)
    converted = ms.run_passes(text, f"convert-stablehlo-to-scatter{options}")
    assert not converted.remarks
    return ms.compile(converted.text)


def assert_matches_jax(function, *arrays):
    assert_same_bits(convert(function, *arrays)(*arrays), np.asarray(jax.jit(function)(*arrays)))


class Windows:
    """Random dimension numbers, and operands that fit them with some starts out of range."""

    def __init__(self, seed):
        rng = np.random.default_rng(seed)
        shape = rng.integers(2, 6, rng.integers(1, 5))
        dims = rng.permutation(len(shape)).tolist()
        batch = sorted(dims[: rng.integers(len(dims)) * rng.integers(2)])
        others = dims[len(batch) :]
        self.starts = tuple(others[: rng.integers(1, len(others) + 1)])
        self.collapsed = tuple(sorted(dim for dim in others if rng.random() < 0.4))
        self.sizes = [int(rng.choice([size, rng.integers(1, size + 1)])) for size in shape]
        for dim in batch + list(self.collapsed):
            self.sizes[dim] = 1
        window = [self.sizes[dim] for dim in sorted(others) if dim not in self.collapsed]

        listed = rng.integers(1, 4, len(batch) + rng.integers(3))
        positions = rng.permutation(len(listed))[: len(batch)]
        listed[positions] = shape[batch]
        self.batch = tuple(batch), tuple(positions.tolist())
        is_window = rng.permutation([True] * len(window) + [False] * len(listed)).astype(bool)
        self.window_dims = tuple(np.flatnonzero(is_window).tolist())
        values_shape = np.zeros(len(is_window), int)
        values_shape[is_window], values_shape[~is_window] = window, listed

        last = np.array([shape[dim] - self.sizes[dim] for dim in self.starts])
        indices = rng.integers(0, last + 1, (*listed, len(last)))
        indices += rng.choice([0] * 6 + [-1, 1], indices.shape)
        self.indices = indices.astype(rng.choice(["int32", "int8", "uint32"]))
        # Small integers make the order of the updates, which XLA leaves open, irrelevant.
        self.data = rng.integers(1, 99, shape).astype(np.int32)
        self.updates = rng.integers(1, 99, values_shape).astype(np.int32)
        self.numbers = self.window_dims, self.collapsed, self.starts, *self.batch


@pytest.mark.parametrize("seed", seeds(16))
def test_random_scatter(seed):
    case = Windows(seed)
    scatter = [lax.scatter_add, lax.scatter_mul, lax.scatter_min, lax.scatter_sub][seed % 4]
    numbers = lax.ScatterDimensionNumbers(*case.numbers)
    assert_matches_jax(
        lambda *arrays: scatter(*arrays, numbers, mode="drop"),
        case.data,
        case.indices,
        case.updates,
    )


@pytest.mark.parametrize("seed", seeds(12))
def test_random_gather(seed):
    case = Windows(seed + 1000)
    numbers = lax.GatherDimensionNumbers(*case.numbers)
    assert_matches_jax(
        lambda *arrays: lax.gather(*arrays, numbers, case.sizes, mode="clip"),
        case.data,
        case.indices,
    )


IDIOMS = {
    "clipped": lambda x, i: x.at[i].add(x[:4], mode="clip"),
    "slice_of_columns": lambda x, i: x.at[i, 1:3].max(x[:4, :2]),
    "static_slice": lambda x, i: x.at[1:3, 2:5].set(x[:2, :3]),
    "strided": lambda x, i: x.at[::2, i].mul(x[:3, :4]),
    "outer": lambda x, i: x.at[i[:, None], i[None, :]].add(x[:4, :4]),
    "vmapped": lambda x, i: jax.vmap(lambda row, j: row.at[j].set(0))(x[:4], i),
    "read_rows": lambda x, i: x[i],
}


@pytest.mark.parametrize("name", IDIOMS)
def test_idiom(name):
    assert_matches_jax(
        IDIOMS[name], np.arange(30, dtype="f4").reshape(5, 6), np.int32([3, -1, 3, 9])
    )


def test_partial_windows_follow_the_specification():
    numbers = lax.ScatterDimensionNumbers((1,), (), (0,))
    arrays = np.zeros(4, np.int32), np.int32([[-1], [3]]), np.int32([[1, 2], [3, 4]])

    def scatter(*operands):
        return lax.scatter_add(*operands, numbers, mode="drop")

    assert convert(scatter, *arrays)(*arrays).tolist() == [0, 0, 0, 0]
    assert convert(scatter, *arrays, options="{partial-windows}")(*arrays).tolist() == [2, 0, 0, 3]
