"""examples/train_gcn.py, as a user runs it."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).parents[3]
GRAPHS = Path(os.environ.get("MLIR_SCATTER_GRAPHS", ROOT.parent / "shared" / "graphs"))


def train(*arguments):
    command = [sys.executable, ROOT / "examples" / "train_gcn.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def mean_accuracy(run):
    assert run.returncode == 0, run.stderr
    return float(re.search(r"mean test accuracy: ([\d.]+)%", run.stdout)[1])


def test_learns_communities_with_the_same_weights_on_every_run(tmp_path):
    random = np.random.default_rng(0)
    nodes = np.arange(300)
    sources = np.repeat(nodes, 6)
    targets = (sources + 3 * random.integers(100, size=len(sources))) % 300
    hints = np.arange(30) % 3 == (nodes % 3)[:, None]
    np.savez(
        tmp_path / "graph.npz",
        x=(random.random(hints.shape) < 0.1 + 0.15 * hints).astype(np.float32),
        y=nodes % 3,
        edge_index=np.concatenate([[sources, targets], [targets, sources]], axis=1),
        train_mask=nodes < 60,
        val_mask=(nodes >= 60) & (nodes < 120),
        test_mask=nodes >= 120,
    )
    first, second = (train(tmp_path / "graph.npz", "--seeds=1", "--epochs=60") for _ in range(2))
    assert mean_accuracy(first) > 90
    assert "60/60" in first.stderr
    assert "weights" in first.stdout
    assert first.stdout == second.stdout


@pytest.mark.skipif(
    not (GRAPHS / "cora.npz").exists(),
    reason="Cora is third-party data: set MLIR_SCATTER_GRAPHS to a folder with cora.npz",
)
def test_reaches_the_published_accuracy_on_cora():
    assert mean_accuracy(train(GRAPHS / "cora.npz")) >= 80.5


def test_incomplete_file_gets_one_message(tmp_path):
    np.savez(tmp_path / "graph.npz", y=np.zeros(3))
    run = train(tmp_path / "graph.npz")
    assert run.returncode == 1
    assert "no array named edge_index" in run.stderr
    assert "Traceback" not in run.stderr
