"""Compiles a graph convolution that torch exported, checks its answer, and times it.

Run it with ``make demo``.
"""

from __future__ import annotations

import os
import re
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import mlir_scatter as ms

MODEL = Path(__file__).resolve().parents[1] / "test" / "data" / "models" / "gcn_dynamo.onnx"
NODES, EDGES = 170_000, 1_200_000  # About the size of the arXiv citation graph.
REPEATS = 9


def show_scatters(title: str, text: str) -> None:
    print(f"\n{title}")
    for line in text.splitlines():
        if re.search(r"scatter\.(gather_)?(nd|elements|rows) ", line):
            print("  " + re.sub(r" loc\(.*", "", line.strip()))


def check(what: str, actual: Any, expected: Any) -> None:
    difference = np.abs(actual - expected).max()
    if not np.allclose(actual, expected, rtol=1e-4, atol=1e-5):
        sys.exit(f"The output differs from {what} by up to {difference:.1e}.")
    print(f"  The output matches {what}: the largest difference is {difference:.1e}.")


def milliseconds(run: Callable[[], object]) -> float:
    """The median time of a call, after one to warm up."""
    run()
    times = []
    for _ in range(REPEATS):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def compare_with_onnxruntime(model: ms.onnx.CompiledModel) -> None:
    threads = ms.get_num_threads()
    print(f"\nA random graph of {NODES:,} nodes and {EDGES:,} edges, on {threads} threads:")
    random = np.random.default_rng(0)
    inputs = {
        "x": random.standard_normal((NODES, 8), np.float32),
        "edge_index": random.integers(0, NODES, (2, EDGES)),
    }
    ours = milliseconds(lambda: model.run(inputs))
    print(f"  mlir-scatter  {ours:8.1f} ms")
    try:
        import onnxruntime
    except ImportError:
        print("  Install onnxruntime to see its time here.")
        return
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(MODEL, options, providers=["CPUExecutionProvider"])
    theirs = milliseconds(lambda: session.run(None, inputs))
    print(f"  ONNX Runtime  {theirs:8.1f} ms, {theirs / ours:.1f} times as long")
    check("ONNX Runtime's", model.run(inputs)["out0"], session.run(None, inputs)[0])


def main() -> None:
    print(f"The model is {os.path.relpath(MODEL)}, a GCN layer.")
    text = ms.onnx.import_model(MODEL)
    show_scatters("Its scatters and gathers, as imported ('mlir-scatter import' prints all):", text)
    show_scatters("After scatter-optimize:", ms.run_passes(text, "scatter-optimize").text)

    start = time.perf_counter()
    model = ms.onnx.compile(MODEL)
    print(f"\nCompiled for graphs of any size in {time.perf_counter() - start:.2f} s.")
    with np.load(MODEL.with_suffix(".npz")) as saved:
        outputs = model.run({name: saved[f"in:{name}"] for name in model.input_names})
        check("torch's", outputs["out0"], saved["out:out0"])
    compare_with_onnxruntime(model)


if __name__ == "__main__":
    main()
