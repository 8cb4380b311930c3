"""Converts what JAX emits, and compares the result with JAX's own."""

import numpy as np
import pytest
from differential import assert_same_bits, seeds

import mlir_scatter as ms

jax = pytest.importorskip("jax")
lax, jnp = jax.lax, jax.numpy


def convert(function, *arrays, options=""):
    module = jax.jit(function, keep_unused=True).lower(*arrays).compiler_ir("stablehlo")
    text = module.operation.get_asm(print_generic_op_form=True)
    converted = ms.run_passes(text, f"convert-stablehlo-to-scatter{options}")
    assert not converted.remarks
    return ms.compile(converted.text)


def assert_matches_jax(function, *arrays):
    expected = jax.tree.map(np.asarray, jax.jit(function)(*arrays))
    assert_same_bits(convert(function, *arrays)(*arrays), expected)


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


def at(method, **options):
    return lambda x, i, u: getattr(x.at[i], method)(u, **options)


def segments(name, **options):
    return lambda x, i, u: getattr(jax.ops, f"segment_{name}")(u, i, 5, **options)


FORMS = {
    **{name: at(name) for name in ("set", "add", "subtract", "multiply", "divide", "min", "max")},
    **{f"segment_{name}": segments(name) for name in ("sum", "prod", "min", "max")},
    **{
        f"take_{mode}": lambda x, i, u, mode=mode: jnp.take(x, i, axis=1, mode=mode)
        for mode in ("fill", "clip", "wrap")
    },
    "power": at("power"),
    "clipped": at("max", mode="clip"),
    "buckets": segments("sum", bucket_size=2),
    "apply": lambda x, i, u: x.at[i].apply(jnp.negative),
    "fill": lambda x, i, u: x.at[i].get(mode="fill", fill_value=3),
    "one_row": lambda x, i, u: x.at[i[0]].set(x[i[1], ::-1]),
    "steps": lambda x, i, u: x.at[1::2, ::-1].add(u[::2]),
    "take_flat": lambda x, i, u: jnp.take(x, i),
    "take_along_axis": lambda x, i, u: jnp.take_along_axis(u, i[:, None], 1),
    "put_along_axis": lambda x, i, u: jnp.put_along_axis(u, i[:, None], 7, 1, inplace=False),
}
# Powers of two keep every product and quotient exact.
OPERANDS = (
    2 ** (np.arange(30, dtype="f4").reshape(5, 6) % 4),
    np.int32([3, -1, 3, 9]),
    2 ** (np.arange(24, dtype="f4").reshape(4, 6) % 2),
)


@pytest.mark.parametrize("transform", ["plain", "vmap", "grad"])
@pytest.mark.parametrize("name", FORMS)
def test_indexing_converts_whole(name, transform):
    function, arrays = FORMS[name], OPERANDS
    if transform == "vmap":
        function, arrays = jax.vmap(function), [np.stack([a, a[::-1]]) for a in arrays]
    if transform == "grad":
        if name in ("multiply", "divide", "power", "apply", "segment_prod"):
            pytest.skip("JAX has no such gradient where indices repeat")
        function = jax.grad(lambda *arrays: (FORMS[name](*arrays) ** 2).sum(), (0, 2))
    actual, expected = convert(function, *arrays)(*arrays), jax.jit(function)(*arrays)
    for one, other in zip(jax.tree.leaves(actual), jax.tree.leaves(expected), strict=True):
        np.testing.assert_allclose(one, other, rtol=1e-6)


@pytest.mark.parametrize("dtype", [np.uint8, np.uint32, np.int16])
def test_indices_of_other_types(dtype):
    data, indices = np.arange(600, dtype="f4").reshape(300, 2), np.array([200, 0, 200], dtype)
    assert_matches_jax(lambda x, i: x.at[i].add(jnp.take(x, i, 0) + x[i]), data, indices)


@pytest.mark.parametrize("name", ["add", "set", "take_fill", "take_along_axis", "segment_max"])
def test_symbolic_shapes(name):
    rows, count, width = jax.export.symbolic_shape("rows, count, width")
    shapes = (rows, width), (count,), (count, width)
    types = [jax.ShapeDtypeStruct(s, a.dtype) for s, a in zip(shapes, OPERANDS, strict=True)]
    exported = jax.export.export(jax.jit(FORMS[name], keep_unused=True))(*types)
    with jax.interpreters.mlir.make_ir_context():
        module = jax.interpreters.mlir.ir.Module.parse(exported.mlir_module())
        text = module.operation.get_asm(print_generic_op_form=True)
    function = ms.compile(ms.run_passes(text, "convert-stablehlo-to-scatter").text)
    assert_same_bits(function(*OPERANDS), np.asarray(FORMS[name](*map(jnp.asarray, OPERANDS))))
    with pytest.raises(ValueError, match="Input shapes do not match"):
        function(*OPERANDS[:2], OPERANDS[2][1:])


def test_a_function_that_does_more_than_index_keeps_its_arithmetic():
    lowered = jax.jit(lambda x, i, u: jnp.tanh(x.at[i].add(u * 2))).lower(*OPERANDS)
    text = lowered.compiler_ir().operation.get_asm(print_generic_op_form=True)
    converted = ms.run_passes(text, "convert-stablehlo-to-scatter").text
    assert all(name in converted for name in ("scatter.rows", "hlo.multiply", "hlo.tanh"))


EDGES = [0, 1, -1, 7, 33, -(2**31), 2**31 - 1]
SCALAR_FUNCTIONS = {
    "divide": lambda v: lax.div(v, v - 1) + lax.div(jnp.int32(-(2**31)), v),
    "remainder": lambda v: lax.rem(v + 5, v) + lax.rem(jnp.int32(-(2**31)), v),
    "shifts": lambda v: (v << v) ^ (v >> v) ^ lax.shift_right_logical(v, v),
    "unsigned": lambda v: (lax.div(v.astype("u4"), np.uint32(3)) + (v.astype("u4") > 5)).astype(
        "i4"
    ),
    "saturates": lambda v: (v.astype("f4") * 4 / (v != 1)).astype("i4") + (v / v).astype("u1"),
    "signs": lambda v: (
        lax.select(v > 3, lax.sign(v), ~abs(v)) + lax.clamp(np.int32(-2), v, np.int32(9))
    ),
}


@pytest.mark.parametrize("name", SCALAR_FUNCTIONS)
def test_a_combiner_computes_what_xla_does_at_the_edges(name):
    data = np.int32(EDGES)
    assert_matches_jax(
        lambda x, i: x.at[i].apply(SCALAR_FUNCTIONS[name]), data, np.arange(7, dtype="i4")
    )


@pytest.mark.parametrize("target", ["reference", "linalg", "cpu", "gpu-sim"])
def test_log_add_exp(target):
    text = """
    !one = tensor<f32>
    func.func @main(%data: tensor<4xf32>, %at: tensor<5x1xi32>, %new: tensor<5xf32>)
        -> tensor<4xf32> {
      %out = "stablehlo.scatter"(%data, %at, %new) <{scatter_dimension_numbers = #stablehlo.scatter<
          inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
      ^bb0(%old: !one, %update: !one):
        %gap = "stablehlo.subtract"(%update, %old) : (!one, !one) -> !one
        %ratio = "stablehlo.exponential"(%gap) : (!one) -> !one
        %more = "stablehlo.log_plus_one"(%ratio) : (!one) -> !one
        %sum = "stablehlo.add"(%old, %more) : (!one, !one) -> !one
        %log = "stablehlo.log"(%sum) : (!one) -> !one
        "stablehlo.return"(%log) : (!one) -> ()
      }) : (tensor<4xf32>, tensor<5x1xi32>, tensor<5xf32>) -> tensor<4xf32>
      return %out : tensor<4xf32>
    }"""
    data, at, new = np.float32([5, 1, 2, 3]), np.int32([2, 0, 2, 3, 2]), np.float32([1, 2, 3, 4, 5])
    expected = data.copy()
    for place, update in zip(at, new, strict=True):
        expected[place] = np.log(np.logaddexp(expected[place], update))
    function = ms.compile(ms.run_passes(text, "convert-stablehlo-to-scatter").text, target)
    np.testing.assert_allclose(function(data, at[:, None], new), expected, rtol=1e-6)
