"""Views in Python and in the dialect, against NumPy's own aliasing."""

import numpy as np
import pytest

import mlir_scatter as ms


def random_layout(random, base):
    """A transposed, sliced and reversed view, as a function that makes it of any such array."""
    steps = random.choice([1, 1, 1, -1, 2], base.ndim)
    order = random.permutation(base.ndim) if random.random() < 0.5 else range(base.ndim)
    return lambda array: array[tuple(slice(None, None, step) for step in steps)].transpose(order)


def random_shape(random, count, rank):
    shape = []
    for _ in range(rank - 1):
        shape.append(int(random.choice([d for d in range(1, count + 1) if count % d == 0])))
        count //= shape[-1]
    return [*shape, count]


def random_chain(random, array):
    """Steps, each with the array that NumPy makes of it. No `view` among them is impossible."""
    for _ in range(random.integers(1, 5)):
        name = random.choice(["view", "view_as", "reshape", "transpose", "transpose", "contiguous"])
        if name == "transpose":
            argument = random.permutation(array.ndim).tolist()
            array = array.transpose(argument)
        elif name == "contiguous":
            argument, array = None, np.ascontiguousarray(array)
        else:
            argument = random_shape(random, array.size, random.integers(1, 4))
            reshaped = array.reshape(argument)
            name = name if np.shares_memory(reshaped, array) else "reshape"
            array = reshaped
            if name != "view_as":
                argument[random.integers(len(argument))] = -1
        yield name, argument, array


def make_case(seed):
    """Our base and its first view, a chain, and what NumPy leaves after a scatter at its end."""
    random = np.random.default_rng(seed)
    ours, theirs = (np.arange(48.0).reshape(2, 4, 6) for _ in range(2))
    layout = random_layout(random, ours)
    chain = list(random_chain(random, layout(theirs)))
    end = chain[-1][2]
    indices = random.integers(len(end), size=3)
    updates = random.normal(size=(3, *end.shape[1:]))
    np.add.at(end, indices, updates)
    return ours, layout(ours), chain, indices, updates, theirs


@pytest.mark.parametrize("seed", range(30))
def test_python_chain_aliases_like_numpy(seed):
    base, array, chain, indices, updates, expected_base = make_case(seed)
    for name, argument, expected in chain:
        if name == "contiguous":
            array = ms.contiguous(array)
        else:
            array = getattr(ms, name)(array, np.empty(argument) if name == "view_as" else argument)
        assert ms.is_contiguous(array) == expected.flags.c_contiguous
    ms.scatter_rows(array, indices, updates, reduction="add", out=array)
    np.testing.assert_array_equal(array, chain[-1][2], strict=True)
    np.testing.assert_array_equal(base, expected_base)


def strided(rank):
    return f"memref<{'?x' * rank}f64, strided<[{', '.join('?' * rank)}], offset: ?>>"


@pytest.mark.parametrize("seed", range(24))
def test_compiled_chain_aliases_like_numpy(seed):
    base, array, chain, indices, updates, expected_base = make_case(seed)
    lines, source = [], strided(3)
    for step, (name, argument, expected) in enumerate(chain):
        result, head = strided(expected.ndim), f"%v{step + 1} = scatter.{name} %v{step}"
        if name == "view_as":
            other = f"tensor<{'x'.join(map(str, argument))}xi8>"
            lines.append(f"%other{step} = tensor.empty() : {other}")
            lines.append(f"{head}, %other{step} : {source}, {other} to {result}")
        else:
            middle = {"transpose": f"by {argument}", "contiguous": ""}.get(name, f"as {argument}")
            lines.append(f"{head} {middle} : {source} to {result}")
        source = result
    body, end = "\n".join(lines), f"%v{len(chain)}"
    text = f"""
      func.func @main(%v0: {strided(3)}, %indices: memref<3xi64>, %updates: {source},
                      %copy: {source}) -> i1 {{
        {body}
        scatter.rows add %updates into {end}[%indices] axis 0
            : {source} into {source}[memref<3xi64>]
        memref.copy {end}, %copy : {source} to {source}
        %dense = scatter.is_contiguous {end} : {source}
        return %dense : i1
      }}"""
    expected = chain[-1][2]
    copy = np.zeros(expected.shape)
    target = ["cpu", "loops", "reference"][seed % 3]
    dense = ms.compile(text, target)(array, indices, updates, copy)
    assert dense == expected.flags.c_contiguous
    np.testing.assert_array_equal(copy, expected)
    np.testing.assert_array_equal(base, expected_base)


@pytest.fixture(scope="module")
def compiled_view():
    """Copies out the view of a rank-3 array under three run-time sizes."""
    return ms.compile(
        f"""
      func.func @main(%base: {strided(3)}, %a: index, %b: index, %c: index,
                      %copy: memref<?x?x?xf64>) {{
        %view = scatter.view %base as [%a, %b, %c] : {strided(3)} to {strided(3)}
        memref.copy %view, %copy : {strided(3)} to memref<?x?x?xf64>
        return
      }}""",
        "loops",
    )


def test_view_exists_exactly_where_numpy_has_one(compiled_view):
    random = np.random.default_rng(0)
    outcomes = set()
    for _ in range(400):
        base = random.normal(size=random.choice([1, 2, 3, 4, 6], 3))
        array = random_layout(random, base)(base)
        shape = random_shape(random, array.size, 3)
        expected = array.reshape(shape)
        exists = np.shares_memory(expected, array)
        outcomes.add(exists)
        strides = [stride // 8 for stride in array.strides]
        static = f"memref<{'x'.join(map(str, array.shape))}xf64, strided<{strides}, offset: ?>>"
        text = f"""func.func @f(%x: {static}) {{
          %v = scatter.view %x as {shape} : {static} to {strided(3)}
          return }}"""
        copy = np.zeros(shape)
        for call, arguments in [
            (ms.view, [array, shape]),
            (compiled_view, [array, *shape, copy]),
            (ms.run_passes, [text, "scatter-lower-views"]),
        ]:
            if exists:
                call(*arguments)
            else:
                with pytest.raises(ValueError, match="use 'contiguous' first"):
                    call(*arguments)
        np.testing.assert_array_equal(copy, expected if exists else 0)
    assert outcomes == {True, False}


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ([5, 5, 1], r"\[2, 3, 4\] \(24 elements\) as shape \[5, 5, 1\] \(25 elements\)"),
        ([5, -1, 1], "a multiple of 5 elements"),
        ([-1, -1, 2], "at most one -1"),
        ([-2, -3, 4], "sizes of 0 or more"),
        ([0, -1, 1], "cannot infer"),
        ([2**61 + 3, 8, 1], "24 elements"),
    ],
)
def test_bad_shape_gets_one_message_in_python_and_at_run_time(compiled_view, shape, message):
    base = np.zeros((2, 3, 4))
    with pytest.raises(ValueError, match=message):
        ms.view(base, shape)
    with pytest.raises(ValueError, match=message):
        ms.reshape(base, *shape)
    with pytest.raises(ValueError, match=message):
        compiled_view(base, *shape, base.copy())


def test_empty_arrays_and_scalars(compiled_view):
    empty = np.zeros((4, 0, 6))[::2, :, ::-2]
    assert ms.is_contiguous(empty)
    assert ms.view(empty, 5, -1).shape == (5, 0)
    compiled_view(empty, 5, -1, 2, np.zeros((5, 0, 2)))
    assert ms.view(np.ones((1, 1)), ()).shape == ()
    assert ms.contiguous(np.array(1.0)).shape == ()


def test_transpose_reverses_swaps_or_permutes():
    array = np.zeros((2, 3, 4))
    assert ms.transpose(array).shape == (4, 3, 2)
    assert ms.transpose(array, 0, -2).shape == (3, 2, 4)
    assert ms.transpose(array, (1, -1, 0)).shape == (3, 4, 2)
    with pytest.raises(ValueError, match="permutation"):
        ms.transpose(array, (0, 0, 1))


def test_view_of_a_dlpack_tensor_shares_its_storage():
    torch = pytest.importorskip("torch")
    tensor = torch.zeros(2, 3, dtype=torch.float64)
    flat = ms.view(tensor, -1)
    ms.scatter_rows(flat, [4], [7.0], out=flat)
    assert tensor[1, 1] == 7


def test_broadcast_view_is_no_destination():
    flat = ms.view(np.lib.stride_tricks.as_strided(np.zeros(1), (2, 3), (0, 0)), -1)
    with pytest.raises(ValueError, match="overlap"):
        ms.scatter_rows(flat, [4], [7.0], out=flat)


@pytest.mark.parametrize("in_place", [False, True])
def test_broadcast_index_gives_the_rows_result_and_its_own_error(in_place):
    random = np.random.default_rng(0)
    rows, updates = random.integers(50, size=3000), random.normal(size=(3000, 20))
    spread, data = np.broadcast_to(rows[:, None], updates.shape), np.zeros((50, 20))
    expected = ms.scatter_rows(data, rows, updates, reduction="add", target="reference")
    options = {"reduction": "add", "out": data if in_place else None}
    np.testing.assert_array_equal(ms.scatter_elements(data, spread, updates, **options), expected)
    rows[7] = 50
    with pytest.raises(IndexError, match=r"index 50 at position \[7, 0\]"):
        ms.scatter_elements(data, spread, updates, **options)
