"""The benchmark's answers and reports, at a small scale. No time is asserted."""

import json
from pathlib import Path

import numpy as np
import pytest

from mlir_scatter import bench, cli
from mlir_scatter.bench.cases import CASES, Case, Settings
from mlir_scatter.bench.measure import Row, measure
from mlir_scatter.bench.report import geometric_mean
from mlir_scatter.bench.timing import is_correct


@pytest.mark.parametrize("name", CASES)
def test_our_result_is_right(name):
    case = CASES[name](Settings(seed=1, scale=0.004))
    assert is_correct(case.ours, case.expected, case.exact)


def test_command_writes_a_table_and_json(tmp_path, capsys):
    words = ["bench", "histogram_few", "--scale=0.001", "--seconds=0", "-o", str(tmp_path)]
    assert cli.main(words) == 0
    (row,) = json.loads((tmp_path / "results.json").read_text())["rows"]
    assert row["correct"] and "numpy/bincount" in row["peers"]
    assert row["speedup"] == min(row["peers"].values()) / row["ours"]
    assert (tmp_path / "results.md").read_text() in capsys.readouterr().out
    pytest.importorskip("matplotlib")
    assert "histogram_few" in (tmp_path / "speedup.svg").read_text()


def test_wrong_answers_do_not_count():
    right = np.ones(3, np.float32)
    close = np.nextafter(right, 2)
    peers = {"close": lambda: close, "far": lambda: 2 * right, "broken": lambda: 1 / 0}
    row = measure("one_hot", Case(lambda: close, peers, [right]), seconds=0)
    assert list(row.peers) == ["close"]
    assert row.excluded_peers == {"far": "wrong", "broken": "failed with ZeroDivisionError"}
    assert not row.correct and row.speedup() is None


def test_geometric_mean_takes_the_best_peer_of_the_kernel_workloads():
    times = {"one_hot": 2, "gcn_layer": 8, "tiny": 100, "gcn_dynamo": 100}
    rows = [Row(name, True, 1, 2, None, 0, {"a": t, "b": 3 * t}, {}) for name, t in times.items()]
    assert geometric_mean(rows) == pytest.approx(4)
    assert geometric_mean(rows, pool=False) == pytest.approx(2)


@pytest.mark.parametrize("words", [["nothing"], ["--scale=0"], ["--threads=0"]])
def test_bad_usage_exits_with_2(words):
    with pytest.raises(SystemExit, match="2"):
        bench.main(words)


def test_bad_graph_gets_one_message(capsys):
    assert cli.main(["bench", "--graph", str(Path(__file__))]) == 1
    assert "is not an .npz file" in capsys.readouterr().err


@pytest.mark.parametrize("words", [["sweep", "--count=4", "--layer=torch"], ["planned"]])
def test_the_suites_check_and_sum_up(words, capsys, monkeypatch):
    monkeypatch.setattr(bench.timing, "BURST_SECONDS", 0)
    monkeypatch.setattr(bench.timing, "PAUSE_SECONDS", 0)
    assert cli.main(["bench", *words, "--scale=0.001"]) == 0
    *rows, total = capsys.readouterr().out.splitlines()
    assert f"of {len(rows)}; worst" in total
