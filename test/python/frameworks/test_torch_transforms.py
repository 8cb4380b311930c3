"""Whatever works on torch's own ops works on ours: transforms, tracers and other devices."""

import onnxruntime
import pytest
import torch
from torch import func
from torch_calls import OurCalls

import mlir_scatter.torch as mst
import mlir_scatter.torch_scatter as ts

pytestmark = pytest.mark.filterwarnings(
    "ignore::torch.jit.TracerWarning", "ignore::DeprecationWarning", "ignore::FutureWarning"
)
INDEX, OTHER = torch.tensor([2, 0, 2, 3, 0]), torch.tensor([1, 1, 4, 0, 3])
CALLS = {
    "index_add": lambda x, i: mst.index_add(x * x, 0, i, x),
    "index_add_": lambda x, i: mst.index_add_(x + 1, 0, i, x * x),
    "product": lambda x, i: mst.scatter_reduce(x, 0, i[:, None].expand(5, 2), x + 3, "prod"),
    "index_select": lambda x, i: mst.index_select(x * x, 0, i),
    "propagate": lambda x, i: mst.propagate(x, i.flip(0), i, x[:, 0], "sum", 5),
    "softmax": lambda x, i: mst.scatter_softmax(x, i, 5),
    "mean": lambda x, i: ts.scatter_mean(x * x, i, 0, dim_size=5),
    "max": lambda x, i: ts.scatter_max(x * x, i, 0, dim_size=5)[0],
    "min": lambda x, i: ts.scatter(x * x, i, 0, dim_size=5, reduce="min"),
    "csr": lambda x, i: ts.segment_csr(x * x, i.cumsum(0) // 2, reduce="mean"),
}
each_call = pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)


def randn(*shape, dtype=torch.float64):
    return torch.randn(shape, dtype=dtype, generator=torch.Generator().manual_seed(sum(shape)))


class Module(torch.nn.Module):
    def __init__(self, call):
        super().__init__()
        self.call = call

    def forward(self, x, i):
        return self.call(x, i)


@each_call
def test_every_mode_of_differentiation(call):
    x, function = randn(5, 2), lambda x: call(x, INDEX)
    checks = {"check_forward_ad": True, "check_batched_grad": True}
    assert torch.autograd.gradcheck(function, x.clone().requires_grad_(), **checks)
    expected = torch.autograd.functional.jacobian(function, x)
    for jacobian in (func.jacrev, func.jacfwd):
        torch.testing.assert_close(jacobian(function)(x), expected)


@pytest.mark.parametrize("name", ["propagate", "max"])
def test_hessian(name):
    x, loss = randn(5, 2), lambda x: CALLS[name](x, INDEX).square().sum()
    torch.testing.assert_close(func.hessian(loss)(x), torch.autograd.functional.hessian(loss, x))


@each_call
def test_vmap_has_the_bits_of_separate_calls(call):
    batch, indices = randn(2, 5, 2), torch.stack([INDEX, OTHER])
    for function in (call, func.grad(lambda x, i: call(x, i).sum())):
        expected = torch.stack(list(map(function, batch, indices)))
        assert torch.equal(torch.vmap(function)(batch, indices), expected)


def test_a_bare_op_refuses_forward_mode_rather_than_give_zero():
    with torch.autograd.forward_ad.dual_level(), pytest.raises(NotImplementedError):
        dual = torch.autograd.forward_ad.make_dual(randn(5), randn(5))
        torch.ops.mlir_scatter.gather(dual, INDEX, "rows", 0, "error")


@each_call
def test_export_and_other_devices_get_standard_ops(call):
    x = randn(5, 2)
    program = torch.export.export(Module(call), (x, INDEX)).run_decompositions()
    assert "mlir_" not in program.graph_module.code
    torch.testing.assert_close(program.module()(x, OTHER), call(x, OTHER))
    with OurCalls() as calls:
        assert call(x.to("meta"), INDEX.to("meta")).shape == call(x, INDEX).shape
    assert all(arguments[0].is_cpu for arguments in calls.first.values())


@each_call
def test_fx(call):
    x = randn(5, 2)
    torch.testing.assert_close(torch.fx.symbolic_trace(Module(call))(x, OTHER), call(x, OTHER))


@pytest.mark.parametrize("dynamo", [False, True])
def test_onnx_export(dynamo, tmp_path):
    # The older exporter gives index_add no reduction, whoever calls it.
    calls = [call for name, call in CALLS.items() if dynamo or "index_add" not in name]
    model = Module(lambda x, i: [call(x, i) for call in calls]).eval()
    x, path = randn(5, 2, dtype=torch.float32), tmp_path / "model.onnx"
    torch.onnx.export(
        model, (x, INDEX), path, input_names=["x", "i"], opset_version=18, dynamo=dynamo
    )
    results = onnxruntime.InferenceSession(path).run(None, {"x": x.numpy(), "i": OTHER.numpy()})
    torch.testing.assert_close(list(map(torch.from_numpy, results)), model(x, OTHER))


@pytest.mark.skipif(not hasattr(torch.jit, "script"), reason="this torch has no TorchScript")
def test_torchscript():
    def model(x, i):
        sums = mst.index_add(x, 0, i, mst.scatter_softmax(x, i))
        return mst.propagate(sums, i, i, x[:, :1], size=5) + ts.scatter_max(x, i, 0, None, 5)[0]

    x = randn(5, 2)
    torch.testing.assert_close(torch.jit.script(model)(x, INDEX), model(x, INDEX))


def test_autocast_promotes():
    x = randn(5, 2, dtype=torch.float32)
    rows, once = x.bfloat16(), torch.arange(5).flip(0)
    with torch.autocast("cpu"):
        assert torch.equal(mst.index_copy(x, 0, once, rows), torch.index_copy(x, 0, once, rows))
        actual = mst.propagate(rows, INDEX, OTHER, x[:, 0])
    assert torch.equal(actual, mst.propagate(rows.float(), INDEX, OTHER, x[:, 0]))


@pytest.mark.parametrize("function", [mst.index_add_, mst.index_copy_])
def test_in_place_with_gradients_makes_no_new_destination(function):
    def step(data, rows):
        return function(data * 2, 0, INDEX, rows)

    inputs = randn(4, 2).requires_grad_(), randn(5, 2).requires_grad_()
    with OurCalls() as calls:
        step(*inputs)
    assert list(calls.first) == [torch.ops.mlir_scatter.scatter_.default]
    assert torch.autograd.gradcheck(step, inputs)
    assert torch.autograd.gradgradcheck(step, inputs)
    with pytest.raises(RuntimeError, match="leaf"):
        function(inputs[0], 0, INDEX, inputs[1])
    assert torch.equal(inputs[0], randn(4, 2))


@pytest.mark.filterwarnings("ignore:ComplexHalf")
def test_a_type_that_we_lack_goes_to_torch():
    x = randn(5, 2).to(torch.complex32)
    assert torch.equal(mst.index_select(x, 0, INDEX).cfloat(), x.cfloat()[INDEX])
