"""A bundle's runner and library, on the mock driver and the simulator, and torch on the CPU."""

import json
import zipfile
from pathlib import Path

import pytest

import mlir_scatter as ms

HERE = Path(__file__).parent
CASES = HERE.parents[1] / "data/cases/cases.json"
WORKLOADS = ["sum_bf16", "max_powerlaw", "add_last", "one_hot", "inplace", "gcn_layer", "softmax"]


#: The runner may import neither NumPy nor the package, which only the mock's launches need.
ON_THE_SIMULATOR = """
import re, runpy, sys, zipfile
from pathlib import Path
import mock_driver

sys.argv.pop(0)
root = Path(sys.argv[0]) if Path(sys.argv[0]).is_dir() else zipfile.Path(sys.argv[0])
for source in (root / "runner").iterdir():
    assert not (source.is_file() and re.search("import (numpy|mlir_scatter)", source.read_text()))
mock_driver.sources += [(each.read_text(), [], "") for each in (root / "programs").iterdir()][::-1]
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture
def run(python, mock_library):
    pytest.importorskip("torch")
    return lambda *arguments: python(mock_library, "-c", ON_THE_SIMULATOR, *arguments)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "bundle.zip"
    names = ["family/atomic_arg", "family/bad_index", "family/last", "case/example_nd", *WORKLOADS]
    ms.gpu.export_bundle(path, cases=CASES, scale=0.001, names=names)
    return path


def test_families_and_conformance_cases_pass(bundle, run):
    outcome = run(bundle, "--check-only", "family/", "case/")
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    passed, _, total = outcome.stdout.split()[:3]
    assert int(passed) == int(total) > 4


def test_workloads_are_checked_and_timed_beside_torch(bundle, run, tmp_path):
    report = tmp_path / "report.json"
    outcome = run(bundle, "bench/", "--torch-device=cpu", "--repeats=1", f"--json={report}")
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    rows = json.loads(report.read_text())
    assert len(rows) == len(WORKLOADS)
    for row in rows:
        assert set(row["microseconds"]) >= {"default", "torch atomic", "torch deterministic"}
        assert f"| {row['name']} |" in outcome.stdout


def test_a_wrong_result_or_error_fails(bundle, run, tmp_path):
    with zipfile.ZipFile(bundle) as archive:
        archive.extractall(tmp_path)
    cases = {case["name"]: case for case in json.loads((tmp_path / "cases.json").read_text())}
    cases["family/last_writer"]["arguments"][2].pop("file")
    cases["family/bad_index"]["error"] = ""
    (tmp_path / "cases.json").write_text(json.dumps(list(cases.values())))
    outcome = run(tmp_path, "--check-only", "last_writer", "bad_index")
    assert outcome.returncode == 1
    assert "FAILED family/last_writer: the result does not have" in outcome.stdout
    assert "FAILED family/bad_index: expected no error, but got IndexError" in outcome.stdout


def test_the_runner_needs_a_driver_and_says_so(bundle, python, tmp_path):
    outcome = python(tmp_path / "libcuda.so.1", bundle, "--check-only")
    assert (outcome.returncode, outcome.stderr.count("\n")) == (1, 1)
    assert "needs NVIDIA's CUDA driver" in outcome.stderr


def test_a_failed_export_leaves_no_file(tmp_path):
    with pytest.raises(ValueError, match="sm_80 on"):
        ms.gpu.export_bundle(tmp_path / "bundle.zip", arch="sm_35")
    with pytest.raises(ValueError, match="not a list of conformance cases"):
        ms.gpu.export_bundle(tmp_path / "bundle.zip", cases=HERE / "mock_cuda.c")
    assert not list(tmp_path.iterdir())
