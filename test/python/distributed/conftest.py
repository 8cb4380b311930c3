import os
import subprocess
import sys
from pathlib import Path

import pytest

BIN = Path(sys.executable).parent


@pytest.fixture
def launch():
    """Runs a command on local ranks, and returns what they print."""

    def run(engine, ranks, *command):
        pytest.importorskip("mpi4py" if engine == "mpi" else "torch")
        torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--no-python"]
        starter = [BIN / "mpiexec", "-n"] if engine == "mpi" else [*torchrun, "--nproc-per-node"]
        environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
        # With more ranks than cores, a rank that spins keeps the others from running.
        environment |= {"MPIR_CVAR_ENABLE_HEAVY_YIELD": "1", "GLOO_SOCKET_IFNAME": "lo"}
        full = [*starter, str(ranks), *command]
        done = subprocess.run(full, env=environment, capture_output=True, text=True, timeout=600)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
