"""The driver shim, with no GPU."""

import subprocess
from pathlib import Path

import pytest

import mlir_scatter as ms
from mlir_scatter import cli

HERE = Path(__file__).parent
TOOLKIT = ms.gpu.find_toolkit()
CALL = """
import mlir_scatter as ms
try:
    ms.scatter_rows([0.0], [0], [1.0], target="gpu")
except ms.gpu.GpuError as error:
    print(error)
"""
ADD = """
func.func @main(%data: tensor<?xf32>, %indices: tensor<?xi64>, %updates: tensor<?xf32>)
    -> tensor<?xf32> {
  %out = scatter.rows add %updates into %data[%indices] axis 0 bounds drop
      : tensor<?xf32> into tensor<?xf32>[tensor<?xi64>]
  return %out : tensor<?xf32>
}
"""
PROGRAM = """
#include "add.h"
#include <stdio.h>
extern int mock_launches, mock_live_blocks;
int main(void) {
  scatter_cuda *cuda;
  void *memory;
  add_results results;
  int64_t rows = 300, count = 2000;
  if (scatter_cuda_open(0, NULL, &cuda) || scatter_cuda_allocate(cuda, 16000, &memory) ||
      add_run_on(cuda, memory, &rows, memory, &count, memory, &count, &results))
    return puts(scatter_rt_error_message());
  printf("%d %d %d", (int)results.out_0.sizes[0], mock_launches, mock_live_blocks);
  add_free(cuda, &results);
  printf(" %d", mock_live_blocks);
  scatter_cuda_close(cuda);
  return mock_live_blocks;
}
"""


def test_without_a_driver_the_error_says_what_to_do(python, tmp_path):
    message = python(tmp_path / "libcuda.so.1", "-c", CALL).stdout
    assert "needs NVIDIA's CUDA driver" in message
    assert "gpu-sim" in message


def test_the_real_driver_has_every_symbol(python):
    stub = TOOLKIT and TOOLKIT / "lib64/stubs/libcuda.so"
    if not stub or not stub.exists():
        pytest.skip("needs the CUDA toolkit's stub of the driver")
    assert python(stub, "-c", CALL).stdout.startswith("cuInit failed")


def test_against_a_mock_driver(python, mock_library):
    cases = HERE / "mock_driver_cases.py"
    run = python(mock_library, "-m", "pytest", "-q", "-p", "no:cacheprovider", cases)
    assert run.returncode == 0, run.stdout + run.stderr


def test_an_object_links_into_a_c_program_without_llvm(mock_library, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("add.mlir").write_text(ADD)
    Path("main.c").write_text(PROGRAM)
    assert cli.main(["compile", "add.mlir", "--target", "gpu", "-o", "add.o"]) == 0
    libraries = [ms.paths.runtime_library(), mock_library, "-ldl", "-lm", "-lpthread"]
    subprocess.run(["cc", "-Wall", "-Werror", "main.c", "add.o", *libraries], check=True)
    monkeypatch.setenv("MLIR_SCATTER_LIBCUDA", str(mock_library))
    assert subprocess.check_output(["./a.out"]) == b"300 5 2 1"
