"""The custom ops under opcheck and torch.compile, and the fused graph ops against torch."""

import pytest
import torch
from torch_calls import OurCalls

import mlir_scatter as ms
import mlir_scatter.torch as mst
import mlir_scatter.torch_scatter as torch_scatter
from mlir_scatter._plan import find_plan

SOURCES = torch.tensor([0, 3, 3, 1, 2, 0, 1])
TARGETS = torch.tensor([2, 0, 2, 2, 4, 0, 0])


def randn(*shape):
    generator = torch.Generator().manual_seed(sum(shape))
    return torch.randn(shape, dtype=torch.float64, generator=generator, requires_grad=True)


def unfused(features, weights, reduce):
    messages = features[SOURCES] * (1 if weights is None else weights[:, None])
    index = TARGETS[:, None].expand_as(messages)
    return features.new_zeros(5, 3).scatter_reduce(0, index, messages, reduce, include_self=False)


@pytest.mark.parametrize(
    ("reduction", "reduce"), [("add", "sum"), ("mean", "mean"), ("max", "amax")]
)
def test_propagate(reduction, reduce):
    def fused(features, weights):
        return mst.propagate(features, SOURCES, TARGETS, weights, reduction)

    features, weights = randn(4, 3), randn(7)
    for scale in (weights, None):
        torch.testing.assert_close(fused(features, scale), unfused(features, scale, reduce))
    assert torch.autograd.gradcheck(fused, [features, weights])
    assert torch.autograd.gradcheck(fused, [features, randn(7, 1)])
    assert torch.autograd.gradcheck(fused, [features, None])
    assert torch.autograd.gradgradcheck(fused, [features, weights])


def test_propagate_takes_a_plan():
    plan = ms.plan(TARGETS, 5)
    fused = lambda features, weights: mst.propagate(features, SOURCES, plan, weights)  # noqa: E731
    inputs = [randn(4, 3), randn(7)]
    torch.testing.assert_close(fused(*inputs), unfused(*inputs, "sum"))
    assert torch.autograd.gradcheck(fused, inputs)
    compiled = torch.compile(fused, backend="aot_eager", fullgraph=True)
    torch.testing.assert_close(compiled(*inputs), fused(*inputs))


def test_the_op_believes_no_order_but_that_of_a_plan():
    features, plan = randn(4, 3), ms.plan(TARGETS, 5)
    with OurCalls() as calls:
        mst.propagate(features, SOURCES, plan)
    _, _, targets, _, starts, order, *rest = calls.first[torch.ops.mlir_scatter.propagate.default]
    assert find_plan(targets.numpy(), starts.numpy(), order.numpy()) is plan
    for made_up in [(targets, starts, order + 10**9), (targets.flip(0), starts, order)]:
        actual = torch.ops.mlir_scatter.propagate(
            features, SOURCES, made_up[0], None, *made_up[1:], *rest
        )
        assert torch.equal(actual, mst.propagate(features, SOURCES, made_up[0]))


def test_softmax():
    scores = randn(7, 3)
    actual = mst.scatter_softmax(scores, TARGETS)
    for group in TARGETS.unique():
        torch.testing.assert_close(actual[group == TARGETS], scores[group == TARGETS].softmax(0))
    assert torch.autograd.gradcheck(mst.scatter_softmax, [scores, TARGETS])
    assert torch.autograd.gradgradcheck(mst.scatter_softmax, [scores, TARGETS])


def model(features, weights):
    """Uses every custom op."""
    hidden = mst.propagate(features, SOURCES, TARGETS, weights, size=5)
    scores = mst.scatter_softmax(mst.index_select(hidden, 0, SOURCES), TARGETS, 5)
    largest = torch_scatter.scatter_max(scores, TARGETS, dim=0, dim_size=5)[0]
    ranges = torch_scatter.segment_csr(scores, torch.tensor([0, 1, 1, 3, 6, 7]))
    counts = torch.zeros(5, 3, dtype=torch.float64)
    mst.index_add_(counts, 0, TARGETS, scores.detach())
    return mst.index_add(largest * counts + ranges, 0, TARGETS, scores * scores)


def test_every_op_passes_opcheck():
    with OurCalls() as calls:
        model(randn(4, 3), randn(7)).sum().backward()
    registered = torch._C._dispatch_get_all_op_names()
    assert {op.name() for op in calls.first} == {n for n in registered if "mlir_scatter::" in n}
    for op, arguments in calls.first.items():
        leaves = torch.utils._pytree.tree_map_only(
            torch.Tensor,
            lambda x, op=op: (
                x.detach()
                .clone()
                .requires_grad_(x.is_floating_point() and not op._schema.is_mutable)
            ),
            arguments,
        )
        torch.library.opcheck(op, leaves)


def test_compile_traces_one_graph():
    inputs = [randn(4, 3), randn(7)]
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=True)
    results = [function(*inputs) for function in (compiled, model)]
    torch.testing.assert_close(*[(r, torch.autograd.grad(r.sum(), inputs)) for r in results])
