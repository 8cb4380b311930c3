"""The target `gpu` against mock_cuda.c. test_driver.py runs these in a process of their own."""

import ctypes
import gc
import os
import sys
import types
from contextlib import nullcontext

import ml_dtypes
import numpy as np
import pytest
import simulated_device
from differential import assert_same_bits

import mlir_scatter as ms

MOCK = ctypes.CDLL(os.environ["MLIR_SCATTER_LIBCUDA"])
SIZES, PARAMETERS = ctypes.POINTER(ctypes.c_uint), ctypes.POINTER(ctypes.c_void_p)
LAUNCH = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_char_p, ctypes.c_char_p, SIZES, PARAMETERS)


def counter(name, kind=ctypes.c_int):
    return kind.in_dll(MOCK, f"mock_{name}").value


@pytest.fixture(autouse=True)
def driver():
    """Sends the mock's launches to the simulator, and checks that a test leaves nothing behind."""
    state = types.SimpleNamespace(fails_at=None)

    @LAUNCH
    def launch(ptx, name, sizes, parameters):
        kernel = name.decode()
        if kernel == state.fails_at:
            return 0
        words = [
            int.from_bytes(ctypes.string_at(parameters[number], size), "little")
            for number, size in enumerate(simulated_device.parameter_sizes(ptx.decode(), kernel))
        ]
        simulated_device.launch(texts[-1], kernel, sizes[:3], sizes[3:6], words)
        return 1

    ctypes.c_void_p.in_dll(MOCK, "mock_launch").value = ctypes.cast(launch, ctypes.c_void_p).value
    with ms.record_kernels() as texts:
        yield state
    gc.collect()
    assert (counter("live_blocks"), counter("depth")) == (0, 0)


def operands(dtype=np.float32):
    rng = np.random.default_rng(0)
    data, updates = (rng.standard_normal((rows, 8)).astype(dtype) for rows in (300, 1500))
    return data, rng.integers(-300, 300, 1500), updates


def add(*arrays, target="gpu", **options):
    return ms.scatter_rows(*arrays, reduction="add", target=target, **options)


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


def test_the_host_reads_a_shape_by_copying_it():
    text = """
    func.func @main(%x: tensor<?xf32>, %shape: tensor<2xi64>) -> tensor<?x?xf32> {
      %y = tensor.reshape %x(%shape) : (tensor<?xf32>, tensor<2xi64>) -> tensor<?x?xf32>
      return %y : tensor<?x?xf32>
    }"""
    x = np.arange(6, dtype=np.float32)
    assert_same_bits(ms.compile(text, target="gpu")(x, [3, 2]), x.reshape(3, 2))


def test_cupy_arrays_run_on_the_current_stream(monkeypatch):
    class CupyArray:
        def __init__(self, array):
            self.array, self.streams = array, []
            self.shape, self.ndim, self.dtype = array.shape, array.ndim, array.dtype
            self.__dlpack_device__ = array.__dlpack_device__

        def __dlpack__(self, stream):
            self.streams.append(stream)
            return self.array.__dlpack__(stream=-1)

    stream = types.SimpleNamespace(ptr=0x5000)
    cuda = types.SimpleNamespace(Device=nullcontext, get_current_stream=lambda: stream)
    cupy = types.SimpleNamespace(
        __name__="cupy", ndarray=CupyArray, cuda=cuda, from_dlpack=CupyArray
    )
    monkeypatch.setitem(sys.modules, "cupy", cupy)
    expected = add(*operands(), target="reference")
    arrays = [CupyArray(ms.gpu.to_device(array)) for array in operands()]
    changes = counter("stream_changes")

    result = add(*arrays)
    assert [array.streams for array in arrays] == [[0x5000]] * 3
    assert counter("last_stream", ctypes.c_void_p) == 0x5000
    assert counter("stream_changes") == changes + 1

    waits = counter("synchronizations")
    result.array.__dlpack__(stream=0x5000)
    assert counter("synchronizations") == waits
    result.array.__dlpack__(stream=0x6000)
    assert counter("synchronizations") == waits + 1
    assert_same_bits(result.array.numpy(), expected)


def test_a_bad_index_leaves_the_destination():
    data, indices, updates = operands()
    indices[700] = 300
    out = ms.gpu.to_device(data)
    with pytest.raises(IndexError, match=r"index 300 at position \[700\]"):
        add(out, indices, updates, out=out)
    assert_same_bits(out.numpy(), data)


def test_a_failed_launch_names_the_call(driver):
    driver.fails_at = "sort_scan"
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
