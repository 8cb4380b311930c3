#!/usr/bin/env python3
"""Print the CPU time of scatter-optimize on chains of 1,000 and 10,000 scatters."""

import os
import resource
import subprocess
from collections.abc import Callable
from pathlib import Path

TOOL = Path(__file__).resolve().parent.parent / "build/bin/scatter-opt"
DATA, UPDATES, TUPLES = "tensor<?x8xf32>", "tensor<3x8xf32>", "tensor<3x1xi64>"

# For each kind of chain, the op that makes the indices of step k.
CHAINS: dict[str, Callable[[int], str]] = {
    "slices": lambda k: f"arith.constant dense<[[{k}], [{k + 1}], [{k + 2}]]> : {TUPLES}",
    "constants": lambda k: f"arith.constant dense<[[{k + 1}], [{k}], [{k + 2}]]> : {TUPLES}",
    "inputs": lambda k: (
        f"tensor.extract_slice %all[{k}, 0] [3, 1] [1, 1] : tensor<?x1xi64> to {TUPLES}"
    ),
}


def write_chain(make_indices: Callable[[int], str], length: int) -> str:
    lines = [f"func.func @main(%d0: {DATA}, %u: {UPDATES}, %all: tensor<?x1xi64>) -> {DATA} {{"]
    for k in range(length):
        lines.append(f"%i{k} = {make_indices(k)}")
        lines.append(
            f"%d{k + 1} = scatter.nd add %u into %d{k}[%i{k}] : {UPDATES} into {DATA}[{TUPLES}]"
        )
    return "\n".join([*lines, f"return %d{length} : {DATA}", "}"])


def measure(text: str) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime
    subprocess.run(
        [TOOL, "--scatter-optimize", "-o", os.devnull], input=text, text=True, check=True
    )
    return resource.getrusage(resource.RUSAGE_CHILDREN).ru_utime - before


if __name__ == "__main__":
    for name, make_indices in CHAINS.items():
        short, long = (measure(write_chain(make_indices, length)) for length in (1_000, 10_000))
        print(f"{name:10} {short:6.2f} s {long:6.2f} s  {long / short:4.1f} times")
