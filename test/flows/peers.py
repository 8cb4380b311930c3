"""Runs IREE and torch-mlir, which `make test-flows` installs, and our own tools."""

import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest

import mlir_scatter as ms

ROOT = Path(__file__).parents[2]
MODELS = sorted((ROOT / "test/data/models").glob("*.onnx"))
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.stem)


def call(tool, *arguments, text=""):
    path = ms.paths.scatter_opt() if tool == "scatter-opt" else ROOT / "build/peers/bin" / tool
    done = subprocess.run([path, *arguments], input=text, capture_output=True, text=True)
    assert done.returncode == 0, f"{tool}: {done.stderr[:3000]}"
    return done.stdout


def opt(tool, pipeline, text, *flags):
    return call(tool, f"--pass-pipeline=builtin.module({pipeline})", *flags, text=text)


def stored_arrays(model):
    """The inputs of an exported model, and the outputs that its framework gave."""
    graph, stored = onnx.load(model).graph, np.load(model.with_suffix(".npz"))
    inputs = [stored[f"in:{value.name}"] for value in graph.input if f"in:{value.name}" in stored]
    return inputs, [stored[f"out:{value.name}"] for value in graph.output]


def assert_close(actual, expected):
    for one, other in zip(actual, expected, strict=True):
        assert one.shape == other.shape
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-5)


def run_on_iree(text, inputs, count, folder):
    """The `count` results of the first function."""
    module = folder / "module.vmfb"
    call(
        "iree-compile",
        "-",
        f"-o={module}",
        "--iree-hal-target-device=local",
        "--iree-hal-local-target-device-backends=llvm-cpu",
        "--iree-llvmcpu-target-cpu=host",
        "--iree-input-demote-f64-to-f32=false",
        text=text,
    )
    for number, array in enumerate(inputs):
        np.save(folder / f"in{number}.npy", array)
    function = re.search(r"func\.func @(\w+)", text)[1]
    call(
        "iree-run-module",
        f"--module={module}",
        f"--function={function}",
        *(f"--input=@{folder}/in{number}.npy" for number in range(len(inputs))),
        *(f"--output=@{folder}/out{number}.npy" for number in range(count)),
    )
    return [np.load(folder / f"out{number}.npy") for number in range(count)]
