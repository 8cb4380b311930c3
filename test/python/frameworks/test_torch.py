"""mlir_scatter.torch against torch: values, gradients, in-place forms and errors."""

import subprocess
import sys

import pytest
import torch

import mlir_scatter as ms
import mlir_scatter.torch as mst
import mlir_scatter.torch_scatter as torch_scatter

pytestmark = pytest.mark.filterwarnings("ignore:.*(in beta|reduce argument).*")


@pytest.fixture(autouse=True)
def seed():
    torch.manual_seed(0)


def values(*shape, dtype=torch.float64):
    """Small whole numbers: ties and zeros are common, and sums are exact."""
    real = torch.randint(-2, 4, shape)
    return (real + 1j * torch.randint(-2, 3, shape) if dtype.is_complex else real).to(dtype)


def compare(name, data, source, call, order=1):
    """`call(function, data, source)` gives the same under torch's function and ours."""

    def run(function):
        inputs = [tensor.clone().requires_grad_(order > 0) for tensor in (data, source)]
        results = [call(function, *inputs)]
        outputs = results[:]
        for step in range(order):
            generator = torch.Generator().manual_seed(step)
            weights = [torch.randn(o.shape, dtype=o.dtype, generator=generator) for o in outputs]
            # Squared, so that the next derivative is not trivially zero.
            loss = sum((o * o * w).sum().real for o, w in zip(outputs, weights, strict=True))
            outputs = torch.autograd.grad(
                loss, inputs, create_graph=step + 1 < order, materialize_grads=True
            )
            results += outputs
        return results

    torch.testing.assert_close(run(getattr(mst, name)), run(getattr(torch.Tensor, name)))


@pytest.mark.parametrize("include_self", [True, False])
@pytest.mark.parametrize("reduce", ["sum", "prod", "mean", "amax", "amin"])
def test_scatter_reduce(reduce, include_self):
    index = torch.randint(4, (3, 9))
    # torch counts an excluded old value as a tie, so none equals an update here.
    data = values(3, 5) + (0 if include_self else 0.5)
    call = lambda f, x, s: f(x, -1, index, s, reduce, include_self=include_self)  # noqa: E731
    compare("scatter_reduce", data, values(3, 9), call, order=1 if reduce == "prod" else 2)


@pytest.mark.parametrize("include_self", [True, False])
@pytest.mark.parametrize("reduce", ["prod", "mean", "amax", "amin"])
def test_index_reduce(reduce, include_self):
    index = torch.randint(4, (9,))
    data = values(5, 3) + (0 if include_self else 0.5)
    call = lambda f, x, s: f(x, 0, index, s, reduce, include_self=include_self)  # noqa: E731
    compare("index_reduce", data, values(9, 3), call)


@pytest.mark.parametrize("dtype", [torch.float64, torch.complex128])
def test_sums_and_overwrites(dtype):
    data, source = values(5, 3, dtype=dtype), values(4, 3, dtype=dtype)
    repeats, distinct = torch.tensor([1, 4, 1, 0]), torch.tensor([3, 0, 4, 1])
    spread = repeats[:, None].expand(4, 3)
    compare("scatter_add", data, source, lambda f, x, s: f(x, 0, spread, s), order=2)
    compare("index_add", data, source, lambda f, x, s: f(x, 0, repeats, s, alpha=-2))
    compare("index_copy", data, source, lambda f, x, s: f(x, 0, distinct, s), order=2)
    compare(
        "scatter", data, source, lambda f, x, s: f(x, 0, torch.outer(distinct, repeats[:3] ** 0), s)
    )
    compare("index_select", data, source, lambda f, x, s: f(x, 0, repeats) * s, order=2)
    compare("gather", data, source, lambda f, x, s: f(x, 0, spread.contiguous()) * s)


def test_complex_product_has_the_conjugate_gradient():
    index = torch.tensor([0, 2, 0, 0, 2])
    inputs = [values(n, dtype=torch.complex128).requires_grad_() for n in (3, 5)]
    inputs[1].data[1] = 0
    function = lambda x, s: mst.scatter_reduce(x, 0, index, s, "prod")  # noqa: E731
    torch.testing.assert_close(
        function(*inputs), inputs[0].scatter(0, index, inputs[1], reduce="multiply")
    )
    assert torch.autograd.gradcheck(function, inputs)


def test_second_derivative_of_a_product_is_right_with_zeros():
    index = torch.tensor([0, 0, 0, 1, 1, 1, 2, 2, 2])
    source = torch.tensor([0.0, 2, 3, 0, 0, 5, 0, 0, 0], dtype=torch.float64, requires_grad=True)
    data = torch.tensor([2.0, 3, 4, 0], dtype=torch.float64, requires_grad=True)
    function = lambda x, s: mst.scatter_reduce(x, 0, index, s, "prod")  # noqa: E731
    assert torch.autograd.gradgradcheck(function, [data, source])


def test_only_the_last_duplicate_gets_a_gradient():
    source = values(3).requires_grad_()
    mst.scatter(values(2), 0, torch.tensor([1, 0, 1]), source).sum().backward()
    assert source.grad.tolist() == [0, 1, 1]


@pytest.mark.parametrize("options", [{}, {"reduce": "add"}, {"reduce": "multiply"}])
def test_scatter_in_place_with_a_number_or_a_larger_source(options):
    index = torch.randint(5, (2, 4))
    for source in (2.5, values(3, 6)):
        ours = values(3, 5)
        expected = ours.clone().scatter_(1, index, source, **options)
        assert mst.scatter_(ours, 1, index, source, **options) is ours
        assert torch.equal(ours, expected)


def test_scalars_and_empty_indices():
    scalar, zero, none = torch.tensor(1.0), torch.tensor(0), torch.empty(0)
    assert torch.equal(mst.scatter_add(scalar, 0, zero, scalar), torch.tensor(2.0))
    assert torch.equal(mst.index_add(scalar, -1, zero, scalar), torch.tensor(2.0))
    assert mst.index_add_(scalar, 0, zero, scalar) is scalar
    assert scalar == 2
    data = values(3, 5)
    assert torch.equal(mst.scatter(data, 1, none, values(2, 2)), data)


MASK = torch.tensor([[True, False, True], [False, False, True], [False] * 3, [True] * 3])


@pytest.mark.parametrize(
    ("indices", "shape"),
    [
        ([torch.tensor([3, -4])], (2, 3, 2)),
        ([torch.tensor([[0], [-1]]), torch.tensor([2, 0, 1])], (3, 1)),
        ([None, torch.tensor([2, 0]), torch.tensor([1, 1])], (4, 2)),
        ([torch.tensor([2, 0]), None, torch.tensor(1)], (2, 3)),
        ([MASK], ()),
    ],
    ids=["rows", "broadcast", "inner", "apart", "mask"],
)
def test_index_put(indices, shape):
    def call(function, data, source):
        if function is torch.Tensor.index_put:
            function = torch.ops.aten.index_put  # It takes None.
        return function(data, indices, source)

    compare("index_put", values(4, 3, 2), values(*shape), call)


def test_index_put_accumulates_duplicates():
    indices = (torch.tensor([1, 1, -3, 0]), torch.tensor([2, 2, 2, 0]))
    compare("index_put", values(4, 3), values(4), lambda f, x, s: f(x, indices, s, True))


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_types_accumulate_as_in_torch(dtype):
    index, ones = torch.zeros(3000, dtype=torch.long), torch.ones(3000, dtype=dtype)
    zeros = torch.zeros(2, dtype=dtype)
    assert mst.scatter_add(zeros, 0, index, ones)[0] > mst.index_add(zeros, 0, index, ones)[0]
    compare("scatter_add", zeros, ones, lambda f, x, s: f(x, 0, index, s))
    compare("index_add", zeros, ones, lambda f, x, s: f(x, 0, index, s), order=0)
    compare("index_put", zeros, ones, lambda f, x, s: f(x, [index], s, True), order=0)


def test_out_is_resized_and_returned():
    out, index = torch.empty(0, dtype=torch.float64), torch.tensor([1, 1])
    data, source = values(5, 3), values(2, 3)
    assert mst.index_add(data, 0, index, source, out=out) is out
    assert torch.equal(out, data.index_add(0, index, source))


@pytest.mark.parametrize("spell", [lambda x: x, lambda x: x[:], torch.Tensor.detach])
def test_out_that_is_the_input_is_in_place(spell):
    data, index, source = values(50_000, 3), torch.tensor([1, 1]), values(2, 3)
    expected, out = data.index_add(0, index, source), spell(data)
    ms.reset_peak_memory()
    assert mst.index_add(data, 0, index, source, out=out) is out
    assert ms.memory_stats().peak - ms.memory_stats().live < data.nbytes // 20
    assert torch.equal(data, expected)


@pytest.mark.parametrize("gradient", [False, True])
@pytest.mark.parametrize(
    "spell", [lambda x: x, lambda x: x.T, lambda x: x[1].expand(3, 3)], ids=["same", "T", "row"]
)
def test_a_source_that_overlaps_the_destination_is_read_as_it_was(spell, gradient):
    data, index = values(3, 3).requires_grad_(gradient).clone(), torch.tensor([1, 2, 1])
    expected = data.index_add(0, index, spell(data))
    assert torch.equal(mst.index_add_(data, 0, index, spell(data)), expected)


def test_out_may_overlap_the_input_in_another_layout():
    data, index, source = values(3, 3), torch.tensor([1, 1]), values(2, 3)
    expected = data.index_add(0, index, source)
    assert torch.equal(mst.index_add(data, 0, index, source, out=data.T), expected)


@pytest.mark.parametrize("strides", [(0, 1), (1, 1)], ids=["expanded", "windows"])
@pytest.mark.parametrize(
    "call",
    [
        lambda out, i, s: mst.index_add_(out, 0, i, s),
        lambda out, i, s: mst.index_add_(out, 0, i, s.requires_grad_()),
        lambda out, i, s: mst.index_add(s, 0, i, s, out=out),
        lambda out, i, s: mst.index_select(s, 0, i, out=out),
        lambda out, i, s: torch_scatter.scatter_sum(s, i, 0, out),
        lambda out, i, s: torch_scatter.scatter_max(s, i, 0, out),
        lambda out, i, s: torch_scatter.segment_csr(s, torch.arange(4), out),
    ],
)
def test_a_destination_that_overlaps_itself_is_refused(call, strides):
    base = torch.zeros(5, dtype=torch.float64)
    with pytest.raises(ValueError, match="overlaps itself"):
        call(base.as_strided((3, 3), strides), torch.arange(3), values(3, 3))
    assert not base.any()


def test_the_index_of_a_mean_may_be_its_destination():
    index = torch.tensor([1, 1, 0])
    torch_scatter.scatter_mean(torch.tensor([4, 7, 5]), index, out=index)
    assert index.tolist() == [6, 6, 0]


def test_in_place_call_on_a_negated_view():
    data, index, source = values(3, dtype=torch.complex128), torch.tensor([1, 1, 0]), values(3)
    negated = data.conj().imag
    expected = negated.index_add(0, index, source)
    mst.index_add_(negated, 0, index, source)
    assert torch.equal(-data.imag, expected)


def test_in_place_call_on_a_conjugate_view():
    data, index = values(3, dtype=torch.complex128), torch.tensor([1, 1, 0])
    expected = data.conj().index_add(0, index, data)
    assert torch.equal(mst.index_add_(data.clone().conj(), 0, index, data), expected)


def test_one_hot():
    classes = torch.randint(4, (2, 5))
    for count in (-1, 6):
        assert torch.equal(mst.one_hot(classes, count), torch.nn.functional.one_hot(classes, count))


def test_in_place_call_writes_through_a_view_and_bumps_the_version():
    base = torch.zeros(3, 4, dtype=torch.float64)
    product = (torch.ones_like(base, requires_grad=True) * base).sum()
    mst.index_add_(base.T[1:], 0, torch.tensor([2, 2]), torch.ones(2, 3, dtype=torch.float64))
    assert base.tolist() == [[0, 0, 0, 2]] * 3
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        product.backward()


@pytest.mark.parametrize("reduce", ["sum", "prod", "amax"])
def test_in_place_call_has_gradients(reduce):
    index = torch.randint(4, (3, 9))
    call = lambda f, x, s: f(x.clone(), 1, index, s, reduce)  # noqa: E731
    compare("scatter_reduce_", values(3, 5), values(3, 9), call)


def test_sum_keeps_nothing_that_its_gradient_does_not_read():
    source = values(4, 3).requires_grad_()
    messages = source * 2
    out = mst.index_add(values(5, 3), 0, torch.tensor([1, 4, 1, 0]), messages)
    messages.zero_()
    out.mul_(3).sum().backward()
    assert (source.grad == 6).all()


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x, i: mst.scatter_(x, 0, i - 1, 1.0), IndexError, r"index -1 .* \[0, 2\]"),
        (lambda x, i: mst.index_add_(x, 0, i + 1, x + 1), IndexError, "index 3 "),
        (lambda x, i: mst.index_put_(x, [i - 4], x + 1), IndexError, r"index -4 .* \[-3, 2\]"),
        (lambda x, i: mst.scatter_add(x, 1, i, x), IndexError, "dimension 1"),
        (lambda x, i: mst.scatter_add(x, 0, i, x.float()), TypeError, "float32"),
        (lambda x, i: mst.index_copy(x, 0, i[:2], x), ValueError, "shape"),
        (lambda x, i: mst.index_put(x, [i], x[:2]), ValueError, "broadcast"),
        (lambda x, i: mst.index_put(x, [i, i], x), IndexError, "2 dimensions"),
        (lambda x, i: mst.scatter_reduce(x, 0, i, x, "median"), ValueError, "median"),
        (lambda x, i: mst.scatter_(x[:1].expand(3), 0, i, 1.0), ValueError, "overlap"),
        (lambda x, i: mst.one_hot(i, 2), IndexError, "index 2 "),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(call, error, message):
    data = torch.zeros(3, dtype=torch.float64)
    with pytest.raises(error, match=message):
        call(data, torch.arange(3))
    assert not data.any()


def test_results_and_inputs_can_still_grow():
    data, index = values(3), torch.tensor([1, 1, 0])
    for tensor in (mst.index_add(data, 0, index, data), mst.index_select(data, 0, index), data):
        assert tensor.resize_(1000).numel() == 1000


def test_the_threads_are_those_of_torch():
    script = """if True:
        import os, torch, mlir_scatter.torch as mst
        torch.set_num_threads(3)
        x, index = torch.randn(20_000, 64), torch.randint(20_000, (400_000,))
        mst.propagate(x[:9], index[:9] % 9, index[:9] % 9)
        x.sin()
        before = set(os.listdir("/proc/self/task"))
        mst.propagate(x, index, index)
        assert set(os.listdir("/proc/self/task")) <= before
    """
    if torch.__version__ < "2.10":
        pytest.skip("torch lends its threads from 2.10 on")
    subprocess.run([sys.executable, "-c", script], check=True)


@pytest.mark.parametrize("name", ["index_add", "index_add_", "scatter_add", "scatter_add_"])
def test_a_repeated_call_reads_its_own_arguments(name):
    def arguments():
        rows = torch.randint(4, (9,))[torch.randint(3, ()) :][:6]
        index = rows if "index" in name else rows[:, None].expand(6, 2)
        return torch.randn(4, 2), 0, index, torch.randn(6, 2)

    torch.manual_seed(0)
    for needs_gradient in (False, False, True, False):
        data, *rest = arguments()
        rest[-1].requires_grad_(needs_gradient)
        expected = getattr(data.clone(), name)(*rest)
        actual = getattr(mst, name)(data, *rest)
        torch.testing.assert_close(actual, expected)
        assert actual.requires_grad == needs_gradient
        assert (actual is data) == (data._version > 0) == name.endswith("_")
    data, dim, index, rows = arguments()
    with pytest.raises(IndexError):
        getattr(mst, name)(data, dim, index + 4, rows)


@pytest.mark.parametrize("dtype", [torch.float32, torch.complex64])
def test_a_repeated_call_tells_lookalikes_from_plain_tensors(dtype):
    data, index = values(4, 3, dtype=dtype), torch.tensor([3, 0, 3])
    lookalikes = [
        torch._neg_view(data),
        data.conj(),
        torch._efficientzerotensor(4, 3, dtype=dtype),
        data.to_sparse(),
        torch.cat([data, data + 1])[4:],
    ]
    for other in lookalikes:
        for tensor in (data, data, other, other):
            actual, expected = mst.index_select(tensor, 0, index), tensor.index_select(0, index)
            assert torch.equal(actual.to_dense(), expected.to_dense())
    assert mst.index_select(data.to("meta"), 0, index.to("meta")).is_meta
    assert mst.index_select(data, 0, index).resize_(100).shape == (100,)


def test_index_put_names_the_axis_of_a_bad_index():
    data, rows, updates = torch.zeros(3, 5), torch.tensor([0, -3]), torch.ones(2)
    good = rows, torch.tensor([-5, 4])
    assert torch.equal(mst.index_put(data, good, updates), data.index_put(good, updates))
    with pytest.raises(IndexError, match=r"index 5 at position \[1\].* axis 1"):
        mst.index_put(data, (rows, torch.tensor([4, 5])), updates)


def test_a_repeated_call_follows_its_own_keywords():
    for seed, accumulate in enumerate([True, True, False, True, False]):
        torch.manual_seed(seed)
        data, values, spare = torch.randn(3, 3), torch.randn(3), torch.empty(3, 3)
        at = torch.randperm(3), torch.randperm(3)
        expected = data.index_put(at, values, accumulate=accumulate)
        assert torch.equal(mst.index_put(data, at, values, accumulate=accumulate), expected)
        assert mst.index_select(data, 0, at[0], out=spare) is spare
        assert torch.equal(spare, data[at[0]])
        assert mst.index_put_(data, at, accumulate=accumulate, values=values) is data
        assert torch.equal(data, expected)
