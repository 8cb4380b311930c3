"""The sharded calls on local ranks, against one process."""

import sys
from pathlib import Path

import numpy as np
import pytest

import mlir_scatter.distributed as msd

HERE = Path(__file__).parent
CHECKS = ["scatters", "gathers_and_axes", "graphs", "errors", "traffic", "memory", "large_keys"]


def check(launch, engine, ranks, *checks):
    # mpi4py's runner ends all ranks if one fails.
    python = [sys.executable, *(["-m", "mpi4py"] if engine == "mpi" else [])]
    printed = launch(engine, ranks, *python, HERE / "on_ranks.py", engine, *checks)
    assert printed.count("done") == ranks


@pytest.mark.parametrize("ranks", [1, 2, 3, 4])
@pytest.mark.parametrize("engine", ["mpi", "torch"])
def test_the_bits_are_those_of_one_process(launch, engine, ranks):
    with_torch = engine == "torch" or ranks == 2
    check(launch, engine, ranks, *CHECKS, *["gradients"] * with_torch)


def test_no_thread_of_gloo_is_left_holding_a_tensor(launch):
    check(launch, "torch", 2, "no_collectives")


@pytest.mark.parametrize("ranks", [6, 8])
def test_the_bytes_sent_follow_the_formulas(launch, ranks):
    check(launch, "mpi", ranks, "traffic")


def test_the_benchmark_checks_and_times_both_calls(launch):
    command = sys.executable, "-m", "mlir_scatter.bench.distributed", "--scale", "0.001"
    lines = launch("torch", 2, *command).splitlines()
    names = [line.split()[0] for line in lines if "usual form" in line]
    assert names == ["propagate", "scatter_rows"]


def test_training_on_two_ranks_reaches_the_accuracy_of_one(launch, tmp_path):
    rng, nodes = np.random.default_rng(0), 300
    labels, sources = np.arange(nodes) % 3, rng.integers(nodes, size=1500)
    edges = np.stack([sources, (sources + 3 * rng.integers(100, size=1500)) % nodes])
    x = rng.random((nodes, 12)) < 0.2 + 0.25 * (np.arange(12) % 3 == labels[:, None])
    masks = {
        f"{name}_mask": np.arange(nodes) // 100 == n
        for n, name in enumerate(["train", "val", "test"])
    }
    np.savez(tmp_path / "graph.npz", x=x, y=labels, edge_index=edges, **masks)
    command = sys.executable, HERE.parents[2] / "examples/train_gcn.py", tmp_path / "graph.npz"
    scores = [
        float(launch(engine, ranks, *command, "--seeds=1", "--epochs=60").split()[-1].rstrip("%"))
        for engine, ranks in [("mpi", 1), ("torch", 2)]
    ]
    assert scores[0] == scores[1] > 60


def test_something_else_as_the_communicator_is_refused():
    with pytest.raises(TypeError, match="expected an mpi4py communicator"):
        msd.gather_rows([1.0], [0], comm=None)
