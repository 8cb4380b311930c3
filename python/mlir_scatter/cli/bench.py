"""Run the benchmark beside its peers, or time an ONNX model in its three forms."""

from __future__ import annotations

import argparse
import math
from pathlib import Path

from .arrays import add_inputs, read_model_inputs


def configure(parser: argparse.ArgumentParser) -> None:
    """The benchmark has a parser of its own."""


def _time_model(words: list[str]) -> int:
    from ..bench.deployment import time_forms
    from ..onnx.loading import open_model

    parser = argparse.ArgumentParser(prog="mlir-scatter bench")
    parser.add_argument("model", type=Path, metavar="MODEL.onnx")
    add_inputs(parser, "time it on these arrays")
    parser.add_argument("--threads", type=int, default=2, help="on as many cores (default: 2)")
    parser.add_argument("--seconds", type=float, default=4.0, help="for all forms (default: 4)")
    arguments = parser.parse_args(words)
    if arguments.threads < 1 or not 0 <= arguments.seconds < math.inf:
        parser.error("--threads must be 1 or more, and --seconds 0 or more")
    inputs = read_model_inputs(arguments.inputs, open_model(arguments.model))
    for line in time_forms(arguments.model, inputs, arguments.threads, arguments.seconds):
        print(line, flush=True)
    return 0


def run(words: list[str]) -> int:
    from mlir_scatter import bench

    if any(word.lower().endswith(".onnx") for word in words):
        return _time_model(words)
    return int(bench.main(words) or 0)
