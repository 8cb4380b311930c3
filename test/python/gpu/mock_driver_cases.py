"""The target `gpu` against mock_cuda.c. test_driver.py runs these in a process of their own."""

import ctypes
import gc
import sys
import types
import weakref
from contextlib import nullcontext

import ml_dtypes
import numpy as np
import pytest
from differential import assert_same_bits
from mock_driver import counter, failing_kernels, variable

import mlir_scatter as ms


@pytest.fixture(autouse=True)
def leaves_nothing_behind(request):
    before = counter("live_blocks")
    yield
    failing_kernels.clear()
    ms.gpu.synchronize()
    gc.collect()
    constants = request.node.name.startswith("test_scalars_and_constants")
    assert counter("live_blocks") == before + constants
    assert (counter("depth"), counter("events")) == (0, 0)


def count(call):
    """The launches, waits and uploaded bytes of a call, after a first one."""

    def read():
        uploaded = counter("bytes_uploaded", ctypes.c_long)
        return np.array([counter("launches"), counter("synchronizations"), uploaded])

    call()
    before = read()
    call()
    return tuple(read() - before)


class Foreign:
    """Another library's array, with DLPack's older protocol."""

    def __init__(self, array):
        self.array, self.streams = array, []
        self.shape, self.ndim, self.dtype = array.shape, array.ndim, array.dtype
        self.__dlpack_device__ = array.__dlpack_device__

    def __dlpack__(self, stream):
        self.streams.append(stream)
        return self.array.__dlpack__(stream=-1)


@pytest.fixture
def cupy(monkeypatch):
    """Makes an array of a CuPy whose current stream is 0x5000."""
    kind = type("ndarray", (Foreign,), {})
    stream = types.SimpleNamespace(ptr=0x5000)
    cuda = types.SimpleNamespace(Device=nullcontext, get_current_stream=lambda: stream)
    module = types.SimpleNamespace(__name__="cupy", ndarray=kind, cuda=cuda, from_dlpack=kind)
    monkeypatch.setitem(sys.modules, "cupy", module)
    return lambda array: kind(ms.gpu.to_device(array))


def operands(dtype=np.float32):
    rng = np.random.default_rng(0)
    data, updates = (rng.standard_normal((rows, 8)).astype(dtype) for rows in (300, 1500))
    return data, rng.integers(-300, 300, 1500), updates


def add(*arrays, target="gpu", **options):
    return ms.scatter_rows(*arrays, target=target, **{"reduction": "add", **options})


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16, np.complex64])
def test_host_arrays_go_there_and_back(dtype):
    expected = add(*operands(dtype), target="reference")
    result = add(*operands(dtype))
    assert isinstance(result, np.ndarray)
    assert_same_bits(result, expected)


def test_a_strided_host_destination_is_written_back():
    data, indices, updates = operands()
    expected, out = add(data, indices, updates, target="reference"), np.asfortranarray(data)
    assert add(out, indices, updates, out=out) is out
    assert_same_bits(out, expected)


def test_device_arrays_are_not_copied_and_a_module_loads_once():
    expected = add(*operands(), target="reference")
    arrays = [ms.gpu.to_device(array, device=1) for array in operands()]
    add(*arrays, bounds="assume")
    before = [counter(name) for name in ("copies", "synchronizations", "modules")]
    result = add(*arrays, bounds="assume")
    assert [counter(name) for name in ("copies", "synchronizations", "modules")] == before
    assert (result.__dlpack_device__(), counter("device")) == ((2, 1), 1)
    assert_same_bits(result.numpy(), expected)


def test_an_input_that_overlaps_the_destination_is_read_as_it_was():
    data, indices = np.arange(40, dtype=np.int32), np.arange(40)[::-1]
    expected, shared = data + data[::-1], ms.gpu.to_device(data)
    add(shared, indices, shared, out=shared)
    assert_same_bits(shared.numpy(), expected)


def test_scalars_and_constants_reach_the_kernels():
    text = """
    func.func @main(%x: tensor<3xf16>, %scale: f16, %flip: i1) -> (tensor<3xf16>, f16) {
      %table = arith.constant dense<[1.0, 2.0, 4.0]> : tensor<3xf16>
      %c2 = arith.constant 2 : index
      %y = tensor.generate {
      ^bb0(%i: index):
        %a = tensor.extract %x[%i] : tensor<3xf16>
        %b = tensor.extract %table[%i] : tensor<3xf16>
        %factor = arith.select %flip, %b, %scale : f16
        %product = arith.mulf %a, %factor : f16
        tensor.yield %product : f16
      } : tensor<3xf16>
      %last = tensor.extract %y[%c2] : tensor<3xf16>
      return %y, %last : tensor<3xf16>, f16
    }"""
    function, x = ms.compile(text, target="gpu"), np.float16([1, 2, 3])
    assert_same_bits(function(x, 0.5, False), (np.float16([0.5, 1, 1.5]), np.float16(1.5)))
    on_device = ms.gpu.to_device(np.array(True))
    assert function(x, 0.5, on_device)[0].numpy().tolist() == [1, 4, 12]
    x = ms.gpu.to_device(x)
    assert count(lambda: function(x, 0.5, True))[2] == 0


def test_the_host_reads_a_shape_by_copying_it():
    text = """
    func.func @main(%x: tensor<?xf32>, %shape: tensor<2xi64>) -> tensor<?x?xf32> {
      %y = tensor.reshape %x(%shape) : (tensor<?xf32>, tensor<2xi64>) -> tensor<?x?xf32>
      return %y : tensor<?x?xf32>
    }"""
    x = np.arange(6, dtype=np.float32)
    assert_same_bits(ms.compile(text, target="gpu")(x, [3, 2]), x.reshape(3, 2))


def test_cupy_arrays_run_on_the_current_stream(cupy):
    expected = add(*operands(), target="reference")
    arrays = list(map(cupy, operands()))
    changes = counter("stream_changes")

    result = add(*arrays)
    assert [array.streams for array in arrays] == [[0x5000]] * 3
    assert counter("last_stream", ctypes.c_void_p) == 0x5000
    assert counter("stream_changes") == changes + 1

    waits, events = counter("synchronizations"), counter("event_waits")
    result.array.__dlpack__(stream=0x5000)
    result.array.__dlpack__(stream=0x6000)
    assert (counter("synchronizations"), counter("event_waits")) == (waits, events + 1)
    assert_same_bits(result.array.numpy(), expected)


def test_a_bad_index_leaves_the_destination():
    data, indices, updates = operands()
    indices[700] = 300
    out = ms.gpu.to_device(data)
    with pytest.raises(IndexError, match=r"index 300 at position \[700\]"):
        add(out, indices, updates, out=out)
    assert_same_bits(out.numpy(), data)


def test_a_failed_launch_names_the_call():
    failing_kernels.add("sort_move")
    with pytest.raises(ms.gpu.GpuError, match="cuLaunchKernel failed: unspecified launch failure"):
        add(*operands())


def test_a_full_device_is_a_memory_error():
    text = """
    func.func @main(%n: index, %x: f32) -> tensor<?x?xf32> {
      %full = tensor.splat %x[%n, %n] : tensor<?x?xf32>
      return %full : tensor<?x?xf32>
    }"""
    fill = ms.compile(text, target="gpu")
    for size in (2**15, 2**40):
        with pytest.raises(MemoryError, match="on the GPU"):
            fill(size, 1.0)
    assert fill(0, 1.0).shape == (0, 0)


def test_unsuitable_devices_are_refused():
    data, indices, updates = operands()
    with pytest.raises(ValueError, match=r"one GPU, but they are on \[0, 1\]"):
        add(ms.gpu.to_device(data), indices, ms.gpu.to_device(updates, device=1))
    with pytest.raises(ms.gpu.GpuError, match="GPU 2 has compute capability 7"):
        ms.gpu.to_device(data, device=2)
    with pytest.raises(ms.gpu.GpuError, match="cuDeviceGet failed"):
        ms.gpu.to_device(data, device=3)
    with pytest.raises(TypeError, match="host memory"):
        add(ms.gpu.to_device(data), indices, updates, target="gpu-sim")


@pytest.mark.parametrize(
    ("rows", "options", "launches", "waits"),
    [
        (256, {}, 4, 1),
        (2**16, {}, 5, 1),
        (2**16 + 1, {}, 6, 1),
        (2**16 + 1, {"bounds": "drop"}, 6, 0),
        (300, {"sorted": True}, 3, 1),
        (300, {"reduction": "none"}, 6, 1),
        (300, {"reduction": "none", "bounds": "drop"}, 4, 0),
        (300, {"reassoc": True}, 4, 1),
        (300, {"reassoc": True, "bounds": "assume"}, 2, 0),
    ],
)
def test_launches_and_waits_of_a_sum(rows, options, launches, waits):
    arrays = np.zeros(rows, np.float32), np.arange(200), np.ones(200, np.float32)
    arrays = list(map(ms.gpu.to_device, arrays))
    assert count(lambda: add(*arrays, **options)) == (launches, waits, 0)
    with ms.gpu.deferred_checks():
        assert count(lambda: add(*arrays, **options)) == (launches + 2 * waits, 0, 0)


@pytest.mark.parametrize("where", [np.asarray, ms.gpu.to_device])
def test_a_planned_call_is_one_launch_and_no_wait(where):
    data, indices, updates = operands()
    sources, weights = indices[::-1] % 300, updates[:, 0]
    plan = ms.plan(where(indices), 300, sources=where(sources), weights=where(weights))
    assert np.array_equal(plan.order, ms.plan(indices, 300).order)
    table, rows = ms.gpu.to_device(data), ms.gpu.to_device(updates)
    for call, expected in [
        (lambda: add(table, plan, rows), add(data, indices, updates, target="cpu")),
        (lambda: ms.gather_rows(table, plan, target="gpu"), data[indices]),
        (
            lambda: plan.propagate(table, target="gpu"),
            ms.propagate(data, sources, indices, weights, size=300),
        ),
    ]:
        assert count(call) == (1, 0, 0)
        assert_same_bits(call().numpy(), expected)


def test_a_model_takes_device_arrays_and_uploads_its_weights_once():
    onnx = pytest.importorskip("onnx")
    model = onnx.parser.parse_model("""
    <ir_version: 9, opset_import: ["" : 18]>
    lookup (int64[N] at) => (float[N, 8] y) { y = Gather(table, at) }""")
    table = np.random.default_rng(0).standard_normal((3000, 8)).astype(np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(table, "table"))
    compiled, at = ms.onnx.compile(model, target="gpu"), ms.gpu.to_device(np.array([5, 2999]))
    assert count(lambda: compiled.run({"at": at}))[2] == 0
    assert_same_bits(compiled.run({"at": at})["y"].numpy(), table[[5, 2999]])


@pytest.mark.parametrize("reduction", ["add", "max", "none"])
def test_a_deferred_check_writes_nothing_and_raises_at_the_next_wait(reduction):
    data, good, updates = operands()
    bad = np.where(np.arange(1500) >= 700, 300, good)
    out, good, bad, rows = map(ms.gpu.to_device, (data, good, bad, updates))
    options = {"reduction": reduction, "target": "gpu"}
    for wait in (ms.gpu.synchronize, out.numpy):
        waits = counter("synchronizations")
        with ms.gpu.deferred_checks():
            ms.scatter_rows(out, bad, rows, out=out, **options)
        assert counter("synchronizations") == waits
        with pytest.raises(IndexError, match=r"index 300 at position \[700\] .* \[-300, 299\]"):
            wait()
        assert_same_bits(out.numpy(), data)
    with ms.gpu.deferred_checks():
        result = ms.scatter_rows(out, good, rows, **options)
    assert_same_bits(result.numpy(), ms.scatter_rows(*operands(), reduction=reduction))


def test_only_a_call_with_deferred_checks_can_be_captured(cupy):
    out, indices, updates = map(cupy, operands())
    variable("capturing", ctypes.c_void_p).value = 0x5000
    try:
        with pytest.raises(ms.gpu.GpuError, match="capturing; defer its checks"):
            add(out, indices, updates, out=out)
        with ms.gpu.deferred_checks():
            add(out, indices, updates, out=out)
    finally:
        variable("capturing", ctypes.c_void_p).value = 0
    assert_same_bits(out.array.numpy(), add(*operands(), target="cpu"))


def test_a_borrowed_array_is_held_until_its_kernels_are_over():
    data, indices, updates = map(ms.gpu.to_device, operands())
    alive = weakref.ref(updates)
    add(data, indices, Foreign(updates), bounds="drop")
    del updates
    ms.gather_rows(data, Foreign(indices), bounds="drop", target="gpu")
    gc.collect()
    assert alive()
    ms.gpu.synchronize()
    assert not alive()


def test_an_array_that_cannot_say_whether_it_is_read_only_is_not_written():
    data, indices, updates = map(ms.gpu.to_device, operands())
    immutable = Foreign(data)
    with pytest.raises(ValueError, match="read-only"):
        add(immutable, indices, updates, out=immutable)


def test_operands_past_the_parameter_space_go_in_a_table():
    count, kind = 100, "tensor<?x?xf32>"
    arguments = ", ".join(f"%x{n}: {kind}" for n in range(count))
    maps = ", ".join(["affine_map<(i, j) -> (i, j)>"] * (count + 1))
    sums = "\n".join(f"%s{n} = arith.addf %s{n - 1}, %a{n} : f32" for n in range(1, count))
    text = f"""
    func.func @main({arguments}) -> {kind} {{
      %y = linalg.generic {{indexing_maps = [{maps}], iterator_types = ["parallel", "parallel"]}}
          ins({", ".join(f"%x{n}" for n in range(count))} : {", ".join([kind] * count)})
          outs(%x0 : {kind}) {{
      ^bb0(%s0: f32, {", ".join(f"%a{n}: f32" for n in range(1, count + 1))}):
        {sums}
        linalg.yield %s{count - 1} : f32
      }} -> {kind}
      return %y : {kind}
    }}"""
    arrays = np.random.default_rng(0).standard_normal((count, 5, 3)).astype(np.float32)
    assert_same_bits(ms.compile(text, target="gpu")(*arrays), ms.compile(text)(*arrays))


def test_a_sticky_error_is_named_and_frees_do_not_abort():
    arrays = list(map(ms.gpu.to_device, operands()))
    variable("sticky").value = 700
    try:
        with pytest.raises(ms.gpu.GpuError, match="cannot use the GPU again"):
            add(*arrays)
    finally:
        variable("sticky").value = 0


def test_torch_layers_have_gradients_on_the_gpu_kernels(monkeypatch):
    """This torch has no CUDA tensors, so the device's part is played by copies."""
    torch = pytest.importorskip("torch")
    from mlir_scatter._devices import cuda
    from mlir_scatter.torch import _autograd, _graph, _ops, index_add, propagate

    def step():
        data, indices, updates = map(torch.from_numpy, operands())
        leaves = data.requires_grad_(), updates.requires_grad_()
        hidden = index_add(data, 0, indices % 300, updates)
        out = propagate(hidden, indices, indices.flip(0), updates[:, 0], size=300)
        return [x.detach().numpy() for x in (out, *torch.autograd.grad(out.sum(), leaves))]

    def call(dispatch, arrays, real=cuda.call_on_gpu):
        results = real(dispatch, arrays)
        is_tuple = isinstance(results, tuple)
        return tuple(map(torch.from_numpy, results)) if is_tuple else torch.from_numpy(results)

    expected, launches = step(), counter("launches")
    monkeypatch.setattr("mlir_scatter._devices.call_on_gpu", call)
    monkeypatch.setattr("mlir_scatter.torch._standard.is_unobserved", lambda: False)
    for module in (_autograd, _graph, _ops):
        monkeypatch.setattr(module, "operands_of", lambda xs: ("gpu", [x.detach() for x in xs]))
    assert_same_bits(tuple(step()), tuple(expected))
    assert counter("launches") > launches + 10
