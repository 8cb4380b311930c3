"""Object files link with the runtime alone, and give the JIT's bits on every CPU."""

import ctypes
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from differential import assert_same_bits

import mlir_scatter as ms

ROOT = Path(__file__).parents[3]
PROGRAM = Path(__file__).parent / "Inputs" / "call_gcn.c"
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, check=False, **options)
    assert result.returncode == 0, result.stderr.decode()
    return result


def need(*commands):
    if platform.machine() != "x86_64" or not all(map(shutil.which, commands)):
        pytest.skip(f"needs x86-64 and {', '.join(commands)}")


def build_runtime(compiler, folder):
    run("cmake", "-S", ROOT / "lib/Runtime", "-B", folder, f"-DCMAKE_CXX_COMPILER={compiler}")
    run("cmake", "--build", folder, "--target", "ScatterRuntime", "--parallel", "2")
    return folder / "libScatterRuntime.a"


@pytest.mark.parametrize("cpu", ["host", "x86-64", "avx2", "aarch64"])
def test_a_c_program_runs_a_model(cpu, tmp_path):
    compiler, emulator, runtime = "cc", [], ms.paths.runtime_library()
    if cpu == "aarch64":
        need("qemu-aarch64", "aarch64-linux-gnu-g++")
        compiler, emulator = "aarch64-linux-gnu-gcc", ["qemu-aarch64"]
        runtime = build_runtime("aarch64-linux-gnu-g++", tmp_path / "runtime")
    elif cpu != "host":
        # The emulated CPU has nothing newer, so a stray instruction would fault.
        need("qemu-x86_64")
        emulator = ["qemu-x86_64", "-cpu", "Haswell" if cpu == "avx2" else "qemu64"]

    text = ms.onnx.import_model(ROOT / "test/data/models/gcn_dynamo.onnx")
    written = ms.aot.emit(text, tmp_path / "model.o", cpu=cpu)
    assert [path.name for path in written] == ["model.o", "model.h"]
    program = tmp_path / "program"
    flags = [*STRICT, "-std=c99", "-static", f"-I{tmp_path}", "-o", program]
    run(compiler, *flags, PROGRAM, written[0], runtime, "-lm", "-lpthread")

    rng = np.random.default_rng(0)
    arrays = rng.normal(size=(3001, 8)).astype(np.float32), rng.integers(3001, size=(2, 90_001))
    data = b"".join(np.array(array.shape).tobytes() + array.tobytes() for array in arrays)
    result = run(*emulator, program, input=data)
    expected = ms.compile(text)(*arrays)
    assert_same_bits(np.frombuffer(result.stdout, np.float32).reshape(expected.shape), expected)
    index_error, shape_error = result.stderr.decode().splitlines()[-2:]
    assert index_error.startswith("1 index 1000000 at position [")
    assert shape_error == "2 expected 'in_x' of shape [?, 8], but got [3001, 5]"


HOSTED = """
func.func @main(%data: tensor<?x16xf32>, %at: tensor<?xi64>, %rows: tensor<?x16xf32>)
    -> tensor<?x16xf32> {
  %0 = scatter.rows add %rows into %data[%at] axis 0 schedule segments
      : tensor<?x16xf32> into tensor<?x16xf32>[tensor<?xi64>]
  return %0 : tensor<?x16xf32>
}
"""


@pytest.mark.parametrize("offset", [0, 1], ids=["aligned", "unaligned"])
def test_a_host_gives_the_threads_the_scratch_and_the_result(offset, tmp_path):
    model, _ = ms.aot.emit(HOSTED, tmp_path / "sum.o")
    source, library = PROGRAM.with_name("host.c"), tmp_path / "host.so"
    flags = [*STRICT, "-std=c99", "-shared", "-fPIC", f"-I{tmp_path}", "-o", library]
    run("cc", *flags, source, model, ms.paths.runtime_library(), "-lm", "-lpthread")

    rng = np.random.default_rng(0)
    data, rows = (rng.random((n, 16), np.float32) for n in (500, 40_000))
    at, counts = rng.integers(500, size=len(rows)), np.zeros(3, np.int64)
    room = np.zeros(data.size + 17, np.float32)
    out = room[-room.ctypes.data % 64 // 4 + offset :][: data.size].reshape(data.shape)
    arrays = data, np.array(data.shape), at, rows, np.array(rows.shape), out, counts
    assert ctypes.CDLL(library).sum_as_guest(*(array.ctypes for array in arrays)) == 0
    assert_same_bits(out, ms.scatter_rows(data, at, rows, reduction="add", target="reference"))
    tasks, allocated, released = counts
    assert tasks >= 3 and allocated == released > 0


AWKWARD = """
func.func @exp(%a: memref<?xf64> {onnx.name = "*/ int\\0A#x"}, %b: f64 {onnx.name = "int x"})
    -> (index {onnx.name = "\\22"}) {
  %c0 = arith.constant 0 : index
  %value = math.exp %b : f64
  memref.store %value, %a[%c0] : memref<?xf64>
  %size = memref.dim %a, %c0 : memref<?xf64>
  return %size : index
}
"""


def test_names_stay_names_and_two_headers_share_a_cpp_file(tmp_path):
    objects = [ms.aot.emit(AWKWARD, tmp_path / name)[0] for name in ("3 d.o", "exp.o")]
    source = tmp_path / "both.cpp"
    source.write_text("""
      #include "3 d.h"
      #include "exp.h"
      extern "C" int64_t both(double *a) {
        const int64_t sizes[] = {2};
        const double zero = 0, one = 1;
        model_3_d_results first;
        exp_results second;
        model_3_d_run(a, sizes, &zero, &first);
        exp_run(a + 1, sizes, &one, &second);
        return first.out_0 + second.out_0;
      }""")
    library = tmp_path / "both.so"
    run(
        "c++",
        *STRICT,
        "-shared",
        "-fPIC",
        "-o",
        library,
        source,
        *objects,
        ms.paths.runtime_library(),
    )
    values = np.zeros(3)
    assert ctypes.CDLL(library).both(ctypes.c_void_p(values.ctypes.data)) == 4
    assert values.tolist() == [1, np.e, 0]


def test_llvm_ir_is_for_the_named_machine(tmp_path):
    [path] = ms.aot.emit(AWKWARD, tmp_path / "model.ll", emit="llvm", cpu="neoverse-v1")
    assert 'target triple = "aarch64-unknown-linux-gnu"' in path.read_text()
    assert "define void @model_entry(" in path.read_text()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cpu": "z80"}, "unknown CPU 'z80'"),
        ({"triple": "wasm32"}, "x86_64 or aarch64 triple"),
        ({"name": "a-b"}, "C identifier"),
    ],
)
def test_a_mistake_writes_nothing(options, message, tmp_path):
    with pytest.raises(ValueError, match=message):
        ms.aot.emit(AWKWARD, tmp_path / "model.o", **options)
    assert not list(tmp_path.iterdir())


def test_objects_with_names_of_their_own_link_into_one_program(tmp_path):
    (tmp_path / "sum.mlir").write_text(HOSTED)
    (tmp_path / "max.mlir").write_text(HOSTED.replace("add", "max"))
    for name in "sum", "max":
        (tmp_path / name).mkdir()
        arguments = f"{name}.mlir", "--emit", "object", "--name", name, "-o", f"{name}/model.o"
        run(sys.executable, "-m", "mlir_scatter", "compile", *arguments, cwd=tmp_path)
    (tmp_path / "both.c").write_text("""
      #include "max/model.h"
      #include "sum/model.h"
      #include <stdio.h>
      int main(void) {
        float data[16] = {1}, rows[32] = {2, [16] = 4};
        int64_t at[] = {0, 0}, one[] = {1, 16}, two[] = {2, 16};
        sum_results sum;
        max_results max;
        if (sum_run(data, one, at, two, rows, two, &sum) ||
            max_run(data, one, at, two, rows, two, &max))
          return 1;
        printf("%g %g", sum.out_0.data[0], max.out_0.data[0]);
      }""")
    inputs = "both.c", "sum/model.o", "max/model.o", ms.paths.runtime_library()
    run("cc", *inputs, "-lm", "-lpthread", "-o", "both", cwd=tmp_path)
    assert run(tmp_path / "both").stdout == b"7 4"
