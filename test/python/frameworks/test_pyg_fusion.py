"""After `enable()`, a layer's messages are fused, and whatever it does with them still works."""

import copy

import pytest
import torch
import torch_geometric.nn as gnn
from torch.nn import functional
from torch.utils.checkpoint import checkpoint
from torch_geometric.utils import scatter

import mlir_scatter.pyg
import mlir_scatter.torch as mst
from mlir_scatter.torch import _deferred, _ops, _sorted_graphs

NODES, EDGES, WIDTH = 12, 40, 8


@pytest.fixture(autouse=True)
def fuse_small_graphs(monkeypatch):
    monkeypatch.setattr(_deferred, "MIN_ELEMENTS", 0)
    torch.manual_seed(0)
    yield
    assert not torch.overrides._get_current_function_mode_stack()
    mlir_scatter.pyg.disable()


@pytest.fixture
def stored(monkeypatch):
    """The shapes of the gathers that were computed after all."""
    shapes, gather = [], _ops.gather

    def spy(*inputs):
        result = gather(*inputs)
        shapes.append(result.shape)
        return result

    monkeypatch.setattr(_ops, "gather", spy)
    return shapes


class Layer(gnn.MessagePassing):
    def __init__(self, function, aggr="add"):
        super().__init__(aggr=aggr)
        self.function, self.scale = function, torch.nn.Parameter(torch.randn(WIDTH))

    def forward(self, x, edges):
        weight = torch.linspace(1, 2, edges.size(1), dtype=x.dtype)[:, None] * self.scale[0]
        return self.propagate(edges, x=x * 1, weight=weight)

    def message(self, x, x_i, x_j, weight):
        return self.function(self, x=x, i=x_i, j=x_j, w=weight)


def compare(layer, second_order=False):
    layer = layer.double()
    x = torch.randn(NODES, WIDTH, dtype=torch.float64, requires_grad=True)
    edges = torch.randperm(NODES * (NODES - 1))[:EDGES]
    edges = torch.stack([edges % NODES, edges // NODES])

    def run():
        torch.manual_seed(1)
        out, inputs = layer(x, edges), [x, *layer.parameters()]
        assert type(out) is torch.Tensor
        found = torch.autograd.grad(
            out.square().sum(), inputs, create_graph=second_order, materialize_grads=True
        )
        again = torch.autograd.grad(found[0].square().sum(), x) if second_order else ()
        with torch.inference_mode():
            return out, found, again, layer(x, edges)

    expected = run()
    mlir_scatter.pyg.enable()
    torch.testing.assert_close(run(), expected)


FUSED = {
    "gate": lambda s, i, j, w, x: w * torch.sigmoid(i + j) * j,
    "steep": lambda s, i, j, w, x: (i * 1e4).sigmoid() * j,
    "numbers": lambda s, i, j, w, x: 2 * (1 + j) / 3 - 0.5,
    "parameter": lambda s, i, j, w, x: functional.silu(j * s.scale) + (-i).exp(),
    "kinks": lambda s, i, j, w, x: functional.leaky_relu(i - j, 0.2) + functional.relu(j).tanh(),
    "norm": lambda s, i, j, w, x: j / (i.square() + w * w).sqrt(),
}


@pytest.mark.parametrize("function", FUSED.values(), ids=FUSED)
def test_a_users_message_is_fused(function, stored):
    compare(Layer(function))
    assert not stored


@pytest.mark.parametrize("aggr", ["mean", "max", "min", "mul"])
def test_every_reduction_is_fused(aggr, stored):
    compare(Layer(lambda s, i, j, w, x: j * w, aggr), second_order=aggr == "mean")
    assert not stored


@pytest.mark.parametrize("make", [gnn.GCNConv, gnn.SAGEConv, gnn.GraphConv, gnn.GATConv])
def test_pygs_layers_store_no_features_for_each_edge(make, stored):
    compare(make(WIDTH, 5))
    assert all(shape[1:].numel() == 1 for shape in stored)


class Reversed(torch.autograd.Function):
    forward = staticmethod(lambda ctx, x: x * 1)
    backward = staticmethod(lambda ctx, cotangent: -cotangent)


def writes_to_the_table(s, i, j, w, x):
    doubled = j * 2
    x.data.zero_()
    return doubled


def scatters_into_an_operand(s, i, j, w, x):
    scale = torch.ones(EDGES, 1, dtype=j.dtype)
    scaled = j * scale
    mst.index_add_(scale, 0, torch.arange(3), scale[:3] + 1)
    return scaled


def writes_to_a_message(s, i, j, w, x):
    before = j + 1
    j.view(-1)[::2] *= 3
    j += i
    return before * j


def without_gradient(s, i, j, w, x):
    with torch.no_grad():
        gate = i.sigmoid()
    return gate * j


OTHERS = {
    "concatenated": lambda s, i, j, w, x: torch.cat([i, j - i], 1)[:, ::2] * j,
    "function": lambda s, i, j, w, x: Reversed.apply(j * w + i) * j,
    "dropout": lambda s, i, j, w, x: functional.dropout(j) * i,
    "branch": lambda s, i, j, w, x: j if (i * j).sum() > 0 else i,
    "alpha": lambda s, i, j, w, x: torch.add(i, j, alpha=3),
    "promoted": lambda s, i, j, w, x: j * w.float() * torch.arange(WIDTH),
    "reflected": lambda s, i, j, w, x: (1 - j) * (2 / (i * i + 1)),
    "relu_": lambda s, i, j, w, x: functional.relu(i + j, inplace=True),
    "long": lambda s, i, j, w, x: sum(j * k for k in range(30)),
    "checkpoint": lambda s, i, j, w, x: checkpoint(torch.mul, i, j, use_reentrant=False) * j,
    "table": writes_to_the_table,
    "message": writes_to_a_message,
    "no_grad": without_gradient,
}


@pytest.mark.parametrize("function", OTHERS.values(), ids=OTHERS)
def test_any_other_message_gives_what_it_gave(function):
    compare(Layer(function), second_order=True)


def test_our_own_writes_are_seen_too():
    layer, x = Layer(scatters_into_an_operand), torch.randn(NODES, WIDTH)
    edges = torch.randint(NODES, (2, EDGES))
    expected = layer(x, edges)
    mlir_scatter.pyg.enable()
    torch.testing.assert_close(layer(x, edges), expected)


def test_a_message_that_is_kept_holds_its_value():
    kept, x, edges = [], torch.randn(NODES, WIDTH), torch.randint(NODES, (2, EDGES))
    layer = Layer(lambda s, i, j, w, x: kept.append(j * s.scale) or kept[-1])
    expected = x[edges[0]] * layer.scale.detach()
    mlir_scatter.pyg.enable()
    layer(x, edges)
    layer.scale.data.zero_()
    assert torch.equal(copy.deepcopy(kept[0].detach()), expected)


def test_a_bad_edge_raises_and_the_bits_do_not_depend_on_threads():
    layer, x = Layer(FUSED["gate"]), torch.randn(5000, WIDTH, requires_grad=True)
    edges, before, results = torch.randint(5000, (2, 100_000)), torch.get_num_threads(), []
    mlir_scatter.pyg.enable()
    for threads in (1, 3, before):
        torch.set_num_threads(threads)
        out = layer(x, edges)
        results.append(torch.cat([out, *torch.autograd.grad(out, x, out.detach())]))
    assert torch.equal(results[0], results[1])
    with pytest.raises(IndexError):
        layer(x, edges + torch.tensor([[1], [0]]))


def test_a_sorted_graph_is_reused_only_while_it_is_unchanged(monkeypatch):
    monkeypatch.setattr(_sorted_graphs, "MIN_EDGES", 0)
    layer, x = Layer(FUSED["gate"], "mean"), torch.randn(NODES, WIDTH)
    edges = torch.randint(NODES, (2, 1000))
    mlir_scatter.pyg.enable()
    first, *others = (layer(x, edges.clone()) for _ in range(5))
    assert _sorted_graphs.find_sorted(edges[1], NODES)
    assert all(torch.equal(first, other) for other in others)
    edges.numpy()[1, 1:9] = (edges.numpy()[1, 1:9] + 1) % NODES
    changed = layer(x, edges)
    mlir_scatter.pyg.disable()
    torch.testing.assert_close(changed, layer(x, edges))
    assert not torch.allclose(changed, first)


def test_enable_reaches_earlier_imports_and_leaves_torchscript_working():
    original, layer = scatter, gnn.SAGEConv(WIDTH, 3)
    x, edges = torch.randn(NODES, WIDTH), torch.randint(NODES, (2, EDGES))
    mlir_scatter.pyg.enable()
    assert scatter is not original
    torch.testing.assert_close(torch.jit.script(layer)(x, edges), layer(x, edges))
    mlir_scatter.pyg.disable()
    assert scatter is original
