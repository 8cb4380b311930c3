import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import mlir_scatter as ms

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def mock_library(tmp_path_factory):
    toolkit = ms.gpu.find_toolkit()
    if not toolkit or not (toolkit / "include/cuda.h").exists() or not shutil.which("cc"):
        pytest.skip("needs the CUDA toolkit's cuda.h and a C compiler")
    mock = tmp_path_factory.mktemp("driver") / "libcuda.so.1"
    source = [HERE / "mock_cuda.c", "-I", toolkit / "include"]
    subprocess.run(["cc", "-O1", "-shared", "-fPIC", *source, "-o", mock], check=True)
    return mock


@pytest.fixture(scope="session")
def python():
    """Runs Python with a driver. A process keeps its driver, so each test starts another."""

    def run(driver, *arguments):
        paths = os.pathsep.join(map(str, [HERE, Path(ms.__file__).parents[1]]))
        environment = os.environ | {"MLIR_SCATTER_LIBCUDA": str(driver), "PYTHONPATH": paths}
        command = [sys.executable, *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)

    return run
