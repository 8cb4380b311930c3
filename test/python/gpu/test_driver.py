"""The driver shim, with no GPU. A process keeps its driver, so each test starts another."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mlir_scatter as ms

HERE = Path(__file__).parent
TOOLKIT = ms.gpu.find_toolkit()
CALL = """
import mlir_scatter as ms
try:
    ms.scatter_rows([0.0], [0], [1.0], target="gpu")
except ms.gpu.GpuError as error:
    print(error)
"""


def python(driver, *arguments):
    environment = os.environ | {"MLIR_SCATTER_LIBCUDA": str(driver)}
    command = [sys.executable, *arguments]
    run = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stdout + run.stderr
    return run.stdout


def test_without_a_driver_the_error_says_what_to_do(tmp_path):
    message = python(tmp_path / "libcuda.so.1", "-c", CALL)
    assert "needs NVIDIA's CUDA driver" in message
    assert "gpu-sim" in message


def test_the_real_driver_has_every_symbol():
    stub = TOOLKIT and TOOLKIT / "lib64/stubs/libcuda.so"
    if not stub or not stub.exists():
        pytest.skip("needs the CUDA toolkit's stub of the driver")
    assert python(stub, "-c", CALL).startswith("cuInit failed")


def test_against_a_mock_driver(tmp_path):
    if not TOOLKIT or not (TOOLKIT / "include/cuda.h").exists() or not shutil.which("cc"):
        pytest.skip("needs the CUDA toolkit's cuda.h and a C compiler")
    mock = tmp_path / "libcuda.so.1"
    source = [HERE / "mock_cuda.c", "-I", TOOLKIT / "include"]
    subprocess.run(["cc", "-shared", "-fPIC", *source, "-o", mock], check=True)
    cases = HERE / "mock_driver_cases.py"
    assert " passed" in python(mock, "-m", "pytest", "-q", "-p", "no:cacheprovider", cases)
