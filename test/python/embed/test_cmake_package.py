"""Another CMake project finds the installed package and uses the dialect."""

import subprocess
from pathlib import Path

ROOT = Path(__file__).parents[3]


def run(*command):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def test_the_example_project_builds_and_runs(tmp_path):
    prefix, build = tmp_path / "prefix", tmp_path / "build"
    run("cmake", "--install", ROOT / "build", "--prefix", prefix)
    run("cmake", "-S", ROOT / "examples/embed", "-B", build, f"-DCMAKE_PREFIX_PATH={prefix}")
    run("cmake", "--build", build)
    output = run(build / "embed-example", ROOT / "examples/embed/model.mlir")
    assert "scatter.rows add %arg2 into %arg0[%arg1] axis 0 bounds drop" in output
    assert "scf.for" in output
    assert "out of range" not in output
    assert "scatter.rows" in run(prefix / "bin/scatter-opt", ROOT / "examples/embed/model.mlir")
