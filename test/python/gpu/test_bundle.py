"""A bundle's runner, on a CuPy that is backed by the simulator, and torch on the CPU."""

import importlib.util
import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

import mlir_scatter as ms

HERE = Path(__file__).parent
CASES = HERE.parents[1] / "data/cases/cases.json"
WORKLOADS = ["sum_bf16", "max_powerlaw", "add_last", "one_hot", "inplace", "gcn_layer", "softmax"]


def run(bundle, *arguments, with_cupy=True):
    paths = [HERE, HERE / "fake_cupy", Path(ms.__file__).parents[1]] if with_cupy else []
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))}
    command = [sys.executable, bundle, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=600)


@pytest.fixture(scope="module")
def bundle(tmp_path_factory):
    path = tmp_path_factory.mktemp("bundle") / "bundle.zip"
    names = ["family/atomic_arg", "family/bad_index", "family/last", "case/example_nd", *WORKLOADS]
    ms.gpu.export_bundle(path, cases=CASES, scale=0.001, names=names)
    return path


def test_families_and_conformance_cases_pass(bundle):
    outcome = run(bundle, "--check-only", "family/", "case/")
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    passed, _, total = outcome.stdout.split()[:3]
    assert int(passed) == int(total) > 4


@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs torch")
def test_workloads_are_checked_and_timed_beside_torch(bundle, tmp_path):
    report = tmp_path / "report.json"
    outcome = run(bundle, "bench/", "--torch-device=cpu", "--repeats=1", f"--json={report}")
    assert outcome.returncode == 0, outcome.stdout + outcome.stderr
    rows = json.loads(report.read_text())
    assert len(rows) == len(WORKLOADS)
    for row in rows:
        assert set(row["microseconds"]) >= {"default", "torch atomic", "torch deterministic"}
        assert f"| {row['name']} |" in outcome.stdout


def test_a_wrong_result_or_error_fails(bundle, tmp_path):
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


@pytest.mark.skipif(bool(importlib.util.find_spec("cupy")), reason="needs a machine without CuPy")
def test_the_runner_needs_cupy_and_says_so(bundle):
    outcome = run(bundle, "--check-only", with_cupy=False)
    assert (outcome.returncode, outcome.stderr.count("\n")) == (1, 1)
    assert "needs CuPy" in outcome.stderr


def test_a_failed_export_leaves_no_file(tmp_path):
    with pytest.raises(ValueError, match="sm_80 on"):
        ms.gpu.export_bundle(tmp_path / "bundle.zip", arch="sm_35")
    with pytest.raises(ValueError, match="not a list of conformance cases"):
        ms.gpu.export_bundle(tmp_path / "bundle.zip", cases=HERE / "mock_cuda.c")
    assert not list(tmp_path.iterdir())
