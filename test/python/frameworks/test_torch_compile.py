"""The `torch.compile` back end takes the scatters of both passes, and leaves the rest."""

import pytest
import torch
from torch._dynamo.testing import CompileCounterWithBackend
from torch._inductor.utils import run_and_get_code


def model(x, weights, sources, targets):
    gate = torch.sigmoid(x.index_select(0, targets) - 2 * x[sources])
    messages = weights[:, None] * gate * x.index_select(0, sources)
    index = targets.view(-1, 1).expand_as(messages)
    sums = torch.zeros_like(x).scatter_add_(0, index, messages)
    tops = x.scatter_reduce(0, index, x[sources].detach(), "amax", include_self=False).detach()
    return sums.index_add(0, sources, messages.sin()).tanh() * tops


def inputs(nodes, edges):
    torch.manual_seed(nodes)
    x, weights = torch.randn(nodes, 6, requires_grad=True), torch.randn(edges, requires_grad=True)
    return x, weights, *torch.randint(nodes, (2, edges))


def step(function, arguments):
    out = function(*arguments)
    return out, torch.autograd.grad(out.square().sum(), arguments[:2])


def test_both_passes_are_fused_for_any_size():
    counter = CompileCounterWithBackend("mlir_scatter")
    compiled = torch.compile(model, backend=counter, dynamic=True, fullgraph=True)
    _, graphs = run_and_get_code(step, compiled, inputs(9, 30))
    assert len(graphs) == 2
    for code in graphs:
        assert "mlir_scatter_compiled.aggregate.default(" in code
        assert "atomic_add" not in code and "aten.scatter_reduce_" not in code
    for arguments in (inputs(9, 30), inputs(14, 50)):
        expected = step(model, arguments)
        torch.testing.assert_close(step(compiled, arguments), expected, rtol=1e-4, atol=1e-4)
    assert counter.frame_count == 1


def test_a_bad_index_raises():
    def add(x, index):
        return x.index_add(0, index, x)

    with pytest.raises(IndexError):
        torch.compile(add, backend="mlir_scatter")(torch.ones(2, 3), torch.tensor([0, 2]))
