"""PTX, cubins, AMD assembly and their manifests."""

import json
import re
import subprocess

import numpy as np
import pytest
from differential import assert_same_bits
from simulated_device import SimulatedDevice, parameter_sizes

import mlir_scatter as ms
from mlir_scatter.gpu import _bundle, _bundle_cases
from mlir_scatter.gpu.runner import manifest

TOOLKIT = ms.gpu.find_toolkit()
needs_toolkit = pytest.mark.skipif(not TOOLKIT, reason="needs the CUDA toolkit's ptxas")

ADD = """
func.func @main(%data: tensor<?x8xf32>, %indices: tensor<?xi64>, %updates: tensor<?x8xf32>)
    -> tensor<?x8xf32> {
  %scaled = arith.mulf %updates, %updates : tensor<?x8xf32>
  %out = scatter.rows add %scaled into %data[%indices] axis 0
      : tensor<?x8xf32> into tensor<?x8xf32>[tensor<?xi64>]
  return %out : tensor<?x8xf32>
}
"""
FAMILIES = {
    *("clear", "check", "elementwise", "split", "atomic", "privatized", "segments"),
    *("clear_writers", "find_writers", "write_last", "find_starts"),
    *("sort_clear", "sort_keys", "sort_move"),
}


def one_module(makers):
    """The functions of all the cases in one module, where they share their equal kernels."""
    texts = set()
    for make in makers.values():
        case = make()
        for options in [{}, {"reassoc": True}][: 1 + case.reassoc]:
            texts.add(_bundle.trace(lambda target: case.call(target=target, **options))[0])  # noqa: B023
    return "".join(text.replace("@main", f"@f{n}") for n, text in enumerate(sorted(texts)))


@pytest.fixture(scope="module")
def families():
    return one_module(_bundle_cases.families())


@pytest.fixture(scope="module")
def benchmark_kernels():
    return one_module(_bundle_cases.workloads(scale=0.002))


def assemble(text, arch, folder):
    """The names of the kernels, and what ptxas says of their resources."""
    ptx = folder / "kernels.ptx"
    ms.gpu.emit(text, "ptx", arch, entry="f0").save(ptx)
    command = [TOOLKIT / "bin/ptxas", f"-arch={arch}", "-v", "-Werror", ptx, "-o", folder / "out"]
    run = subprocess.run(command, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return re.findall(r"Compiling entry function '(\w+)'", run.stderr), run.stderr


@needs_toolkit
@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_ptxas_accepts_every_family(families, arch, tmp_path):
    kernels, _ = assemble(families, arch, tmp_path)
    assert {re.sub(r"(_x?\d+)+$", "", name) for name in kernels} >= FAMILIES


@needs_toolkit
@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_the_benchmark_has_no_spills(benchmark_kernels, arch, tmp_path):
    kernels, report = assemble(benchmark_kernels, arch, tmp_path)
    clean = "0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads"
    assert report.count(f" {clean}") == len(kernels) > 20


def test_every_family_compiles_through_rocdl(families):
    assembly = ms.gpu.emit(families, "amdgcn", "gfx942", entry="f0").image.decode()
    kernels = re.findall(r"\.amdhsa_kernel (\w+)", assembly)
    assert {re.sub(r"(_x?\d+)+$", "", name) for name in kernels} >= FAMILIES
    assert "global_atomic_add" in assembly


@needs_toolkit
def test_a_cubin_is_an_elf_file_for_cuda():
    image = ms.gpu.emit(ADD, "cubin", "sm_90").image
    assert (image[:4], int.from_bytes(image[18:20], "little")) == (b"\x7fELF", 190)


def test_ptx_needs_no_toolkit_but_a_cubin_does(monkeypatch, tmp_path):
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    assert b".target sm_80" in ms.gpu.emit(ADD).image
    with pytest.raises(ValueError, match="a cubin needs the CUDA toolkit"):
        ms.gpu.emit(ADD, "cubin")


def test_ptx_rounds_each_step_and_loads_vectors():
    ptx = ms.gpu.emit(ADD).image.decode()
    # Without `.rn`, ptxas would be free to fuse the product into the sum.
    assert set(re.findall(r"\b(?:add|mul|fma)\S*\.f32", ptx)) == {"add.rn.f32", "mul.rn.f32"}
    assert re.search(r"ld\.global\S*\.v4\.", ptx)
    assert not re.search(r"\.sys\b|fence|membar", ptx)


def test_the_manifest_describes_each_parameter(tmp_path):
    binary = ms.gpu.emit(ADD)
    saved = json.loads(binary.save(tmp_path / "add.ptx").read_text())
    assert (tmp_path / "add.ptx").read_bytes() == binary.image
    assert [argument["shape"] for argument in saved["arguments"]] == [[None, 8], [None], [None, 8]]
    for kernel, types in saved["kernels"].items():
        sizes = []
        for each in types:
            scalar = [manifest.element_bytes(each["type"])]
            sizes += [8] * (3 + 2 * len(each["shape"])) if "shape" in each else scalar
        assert sizes == parameter_sizes(binary.image.decode(), kernel)


def run_manifest(text, *arrays):
    """The one result, which must be the only buffer left."""
    device = SimulatedDevice(text)
    arguments = [manifest.Array.contiguous(array.ctypes.data, array.shape) for array in arrays]
    try:
        [result] = manifest.run(ms.gpu.emit(text).manifest, device, arguments)
    except IndexError:
        assert not device.buffers
        raise
    [buffer] = device.buffers.values()
    return buffer.view(np.float32).reshape(result.sizes)


def test_the_manifest_runs_any_size_and_reports_bad_indices():
    rng = np.random.default_rng(0)
    for places, count in [(5, 3), (400, 1500)]:
        data, updates = (rng.standard_normal((n, 8), np.float32) for n in (places, count))
        indices = rng.integers(places, size=count)
        expected = ms.compile(ADD, target="reference")(data, indices, updates)
        assert_same_bits(run_manifest(ADD, data, indices, updates), expected)
    indices[1234] = -401
    with pytest.raises(IndexError, match=r"index -401 at position \[1234\] .* \[-400, 399\]"):
        run_manifest(ADD, data, indices, updates)
    with pytest.raises(ValueError, match=r"argument 0 with shape \[None, 8\]"):
        run_manifest(ADD, data[:, :4], indices, updates)


def test_the_manifest_carries_constants_views_and_sizes_that_come_from_floats():
    text = """
    func.func @main(%length: tensor<f32>) -> tensor<?xf32> {
      %table = arith.constant dense<[1.5, 2.5, 3.5, 4.5, 5.5]> : tensor<5xf32>
      %half = arith.constant 0.5 : f32
      %twice = tensor.extract %length[] : tensor<f32>
      %real = arith.mulf %twice, %half : f32
      %whole = arith.fptosi %real : f32 to i32
      %size = arith.index_cast %whole : i32 to index
      %slice = tensor.extract_slice %table[1] [%size] [1] : tensor<5xf32> to tensor<?xf32>
      return %slice : tensor<?xf32>
    }"""
    assert run_manifest(text, np.array(7, np.float32)).tolist() == [2.5, 3.5, 4.5]


def test_the_manifest_expands_a_reshape_into_several_dynamic_sizes():
    text = """
    func.func @main(%x: tensor<?xf32>, %like: tensor<?x?xf32>) -> tensor<?x?xf32> {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %m = tensor.dim %like, %c0 : tensor<?x?xf32>
      %n = tensor.dim %like, %c1 : tensor<?x?xf32>
      %y = tensor.expand_shape %x [[0, 1]] output_shape [%m, %n]
          : tensor<?xf32> into tensor<?x?xf32>
      return %y : tensor<?x?xf32>
    }"""
    x = np.arange(6, dtype=np.float32)
    assert_same_bits(run_manifest(text, x, np.empty((2, 3), np.float32)), x.reshape(2, 3))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"format": "sass"}, "expected a format from ptx, cubin, amdgcn"),
        ({"arch": "sm_70"}, "from sm_80 on"),
        ({"arch": "sm_999"}, "from sm_80 on"),
        ({"arch": "sm_80 -o x"}, "from sm_80 on"),
        ({"format": "amdgcn", "arch": "sm_80"}, "an AMD architecture"),
        ({"entry": "other"}, "no function named 'other'"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        ms.gpu.emit(ADD, **arguments)


def test_no_kernels_are_written_without_their_manifest(tmp_path):
    (tmp_path / "add.json").mkdir()
    with pytest.raises(IsADirectoryError):
        ms.gpu.emit(ADD).save(tmp_path / "add.ptx")
    assert [path.name for path in tmp_path.iterdir()] == ["add.json"]
