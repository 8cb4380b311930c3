"""PyTorch Geometric's layers give the same outputs and gradients on our aggregation."""

import pytest
import torch
import torch_geometric.nn as gnn
from torch.utils._python_dispatch import TorchDispatchMode
from torch_geometric import EdgeIndex

import mlir_scatter.pyg


class OpNames(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.names = set()

    def __torch_dispatch__(self, op, types, args=(), kwargs=None):
        self.names.add(op.name())
        return op(*args, **(kwargs or {}))


@pytest.fixture(autouse=True)
def restore_pyg():
    yield
    mlir_scatter.pyg.disable()


def run(layer, x, edges):
    with OpNames() as ops:
        out = layer(x, edges)
    return out, torch.autograd.grad(out.square().sum(), [x, *layer.parameters()]), ops.names


@pytest.mark.parametrize(
    "make_layer",
    [
        lambda: gnn.GCNConv(8, 4),
        lambda: gnn.SAGEConv(8, 4),
        lambda: gnn.SAGEConv(8, 4, aggr="max"),
        lambda: gnn.GATConv(8, 4, heads=2),
    ],
    ids=["gcn", "sage", "sage-max", "gat"],
)
@pytest.mark.parametrize("wrap", [torch.as_tensor, EdgeIndex], ids=["tensor", "EdgeIndex"])
def test_layer_runs_on_our_aggregation(make_layer, wrap):
    torch.manual_seed(0)
    layer, x = make_layer(), torch.randn(30, 8, requires_grad=True)
    edges = wrap(torch.randint(25, (2, 100)))
    *expected, theirs = run(layer, x, edges)
    mlir_scatter.pyg.enable()
    *actual, names = run(layer, x, edges)
    torch.testing.assert_close(actual, expected, rtol=1e-4, atol=1e-5)
    assert "mlir_scatter::scatter" in names - theirs
    assert not [name for name in names if name.startswith("aten::scatter")]
