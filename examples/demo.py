"""Makes a graph convolution that torch exported faster inside ONNX Runtime, and times it.

Run it with ``make demo``.
"""

from __future__ import annotations

import os
import re
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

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


def open_session(model: Path, library: Path | None = None) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = ms.get_num_threads()
    if library:
        options.register_custom_ops_library(str(library))
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def compare(original: Any, accelerated: Any) -> None:
    threads = ms.get_num_threads()
    print(f"\nA random graph of {NODES:,} nodes and {EDGES:,} edges, on {threads} threads:")
    random = np.random.default_rng(0)
    inputs = {
        "x": random.standard_normal((NODES, 8), np.float32),
        "edge_index": random.integers(0, NODES, (2, EDGES)),
    }
    before = milliseconds(lambda: original.run(None, inputs))
    after = milliseconds(lambda: accelerated.run(None, inputs))
    print(f"  ONNX Runtime, as exported  {before:8.1f} ms")
    print(f"  ONNX Runtime, accelerated  {after:8.1f} ms, {before / after:.1f} times as fast")
    check("the original's", accelerated.run(None, inputs)[0], original.run(None, inputs)[0])


def main() -> None:
    print(f"The model is {os.path.relpath(MODEL)}, a GCN layer.")
    text = ms.onnx.import_model(MODEL)
    show_scatters("Its scatters and gathers, as imported ('mlir-scatter import' prints all):", text)
    show_scatters("After scatter-optimize:", ms.run_passes(text, "scatter-optimize").text)

    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        model, library = ms.onnx.accelerate(MODEL, Path(folder, "fast.onnx"))
        seconds, size = time.perf_counter() - start, library.stat().st_size // 1024
        print(f"\nAccelerated in {seconds:.1f} s, for graphs of any size: a library of {size} KiB.")
        accelerated = open_session(model, library)
    with np.load(MODEL.with_suffix(".npz")) as saved:
        inputs = {each.name: saved[f"in:{each.name}"] for each in accelerated.get_inputs()}
        check("torch's", accelerated.run(None, inputs)[0], saved["out:out0"])
    compare(open_session(MODEL), accelerated)


if __name__ == "__main__":
    main()
