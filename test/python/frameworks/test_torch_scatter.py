"""mlir_scatter.torch_scatter against the real package: as recorded, and live if installed."""

import importlib.util

import numpy as np
import pytest
import torch
from torch_calls import OurCalls
from torch_scatter_cases import CASES, RECORD, signatures

import mlir_scatter.torch_scatter as ours
from mlir_scatter.torch import _standard


@pytest.fixture(scope="module")
def record():
    with np.load(RECORD) as file:
        return dict(file)


@pytest.mark.parametrize("case", CASES)
def test_agrees_with_the_real_package(case, record):
    prefix = f"{case}:"
    witnesses = [{k.removeprefix(prefix): v for k, v in record.items() if k.startswith(prefix)}]
    if importlib.util.find_spec("torch_scatter"):
        witnesses.append(CASES[case](importlib.import_module("torch_scatter")))
    actual = CASES[case](ours)
    for expected in witnesses:
        assert actual.keys() == expected.keys()
        for key, array in expected.items():
            np.testing.assert_allclose(actual[key], array, 1e-9, 1e-9, err_msg=key, strict=True)


def test_has_the_same_functions_and_defaults(record):
    assert signatures(ours) == list(record["signatures"])


def test_product_gradient_is_right_at_a_zero():
    src = torch.tensor([[0.0], [2.0], [3.0]], dtype=torch.float64, requires_grad=True)
    ours.scatter_mul(src, torch.tensor([0, 0, 0]), dim=0).sum().backward()
    assert src.grad.flatten().tolist() == [6, 0, 0]


@pytest.mark.parametrize("function", [ours.scatter_sum, ours.scatter_max, ours.scatter_mean])
@pytest.mark.parametrize("bad", [-1, 3])
def test_bad_index_leaves_out_unchanged(function, bad):
    out = torch.zeros(3, 2, dtype=torch.float64)
    with pytest.raises(IndexError, match=f"index {bad} "):
        function(torch.ones(2, 2, dtype=torch.float64), torch.tensor([0, bad]), 0, out)
    assert not out.any()


@pytest.mark.parametrize("function", [ours.scatter_sum, ours.scatter_max, ours.scatter_mean])
def test_out_is_returned_and_carries_the_gradient(function):
    index = torch.tensor([0, 2, 0])

    def into_out(src, start):
        out = start.clone()
        result = function(src, index, 0, out)
        assert (result[0] if isinstance(result, tuple) else result) is out
        return out

    torch.manual_seed(0)
    inputs = [torch.randn(3, 2, dtype=torch.float64, requires_grad=True) for _ in range(2)]
    assert torch.autograd.gradcheck(into_out, inputs)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ours.scatter(x, torch.tensor([0, 1, 1]), reduce="median"), ValueError, "median"),
        (lambda x: ours.scatter(x, torch.tensor([0, 1])), ValueError, r"shape \[2\] to \[3\]"),
        (lambda x: ours.scatter(x, torch.tensor([0, 1, 1]), dim=1), IndexError, "dimension 1"),
        (lambda x: ours.scatter(x, x), TypeError, "ind"),
        (lambda x: ours.scatter_softmax(x.long(), x.long()), ValueError, "floating-point"),
        (lambda x: ours.segment_csr(x, torch.tensor([0, 2, 1])), ValueError, "never decrease"),
        (lambda x: ours.segment_csr(x, torch.tensor([0, 4])), IndexError, "index 4 "),
    ],
)
def test_bad_input_names_its_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(torch.ones(3, dtype=torch.float64))


def test_an_empty_group_keeps_what_out_held_in_logsumexp():
    src, held = torch.zeros(2, requires_grad=True), torch.tensor([0.0, -7.0], requires_grad=True)
    result = ours.scatter_logsumexp(src, torch.tensor([0, 0]), out=held.clone())
    torch.testing.assert_close(result, torch.tensor([np.log(3), -7], dtype=torch.float32))
    torch.testing.assert_close(torch.autograd.grad(result.sum(), held)[0], torch.tensor([1 / 3, 1]))


class Scripted:
    def __getattr__(self, name):
        return torch.jit.script(getattr(ours, name))


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this torch has no TorchScript")
@pytest.mark.parametrize("case", CASES)
def test_a_scripted_function_gives_the_same(case):
    np.testing.assert_equal(CASES[case](Scripted()), CASES[case](ours))


@pytest.mark.parametrize("case", [case for case in CASES if "half" not in case])
def test_other_devices_get_the_same_from_the_ops_of_torch(case, monkeypatch):
    expected = CASES[case](ours)
    monkeypatch.setattr(_standard, "_COMPILED_TYPES", ())
    with OurCalls() as calls:
        actual = CASES[case](ours)
    assert not calls.first
    for key, array in expected.items():
        np.testing.assert_allclose(actual[key], array, 1e-9, 1e-9, err_msg=key, strict=True)
