"""Run a model on the arrays of a file or a folder.

In an .npz file, keys are input names, with or without the prefix "in:". Keys with "out:" are
expected outputs.
"""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import mlir_scatter

from . import models
from .arrays import Arrays, add_inputs, in_native_form, read_arrays, write_arrays

_VALUES_SHOWN = 8


def configure(parser: argparse.ArgumentParser) -> None:
    models.add_model(parser)
    add_inputs(parser, "the arrays")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.npz", help="save the outputs")
    parser.add_argument("--target", choices=mlir_scatter.TARGETS, default="cpu")
    parser.add_argument("--threads", type=int, metavar="N", help="default: one for each core")
    parser.add_argument("--rtol", type=float, help="default: 1e-4, or 1e-2 for 16-bit floats")
    parser.add_argument("--atol", type=float, help="default: 1e-5, or 1e-3 for 16-bit floats")
    models.add_entry(parser)


def _difference(
    actual: NDArray[Any], expected: NDArray[Any], rtol: float | None, atol: float | None
) -> str:
    """How the output differs from the expected one, or "" if it does not."""
    expected = in_native_form(expected, actual.dtype)
    if actual.shape != expected.shape:
        return f"has shape {list(actual.shape)}, not the expected {list(expected.shape)}"
    if not np.can_cast(expected.dtype, np.complex128, "same_kind"):
        return f"cannot be compared with the expected array of {expected.dtype}"
    if actual.dtype.kind in "biu":
        wrong = actual != expected
    else:
        coarse = actual.itemsize == 2
        rtol = rtol if rtol is not None else 1e-2 if coarse else 1e-4
        atol = atol if atol is not None else 1e-3 if coarse else 1e-5
        pair = [x.astype(np.result_type(x.dtype, np.float32)) for x in (actual, expected)]
        wrong = ~np.isclose(pair[0], pair[1], rtol, atol, equal_nan=True)
    if not wrong.any():
        return ""
    first = tuple(np.argwhere(wrong)[0].tolist())
    return (
        f"differs in {wrong.sum()} of {wrong.size} elements, first at {list(first)}: "
        f"got {actual[first]!s}, expected {expected[first]!s}"
    )


def _report(outputs: Arrays, expected: Arrays, arguments: argparse.Namespace) -> None:
    if unknown := [name for name in expected if name not in outputs]:
        raise ValueError(
            f"the file expects an output {unknown[0]!r}, but the model gives {', '.join(outputs)}"
        )
    faults = []
    for name, array in outputs.items():
        if name not in expected:
            values = " ".join(map(str, array.flat[:_VALUES_SHOWN]))
            note = f"= {values}{' ...' if array.size > _VALUES_SHOWN else ''}"
        elif fault := _difference(array, expected[name], arguments.rtol, arguments.atol):
            faults.append(f"output '{name}' {fault}")
            continue
        else:
            note = "matches the expected output"
        print(f"{name}: {array.dtype}{list(array.shape)} {note}")
    if faults:
        raise ValueError("; ".join(faults))


def run(arguments: argparse.Namespace) -> None:
    if arguments.threads is not None:
        mlir_scatter.set_num_threads(arguments.threads)
    model: models.MlirModel | mlir_scatter.onnx.CompiledModel
    if models.is_mlir(arguments.model):
        text = models.read_mlir(arguments.model)
        model = models.MlirModel(text, arguments.target, arguments.entry)
    else:
        model = mlir_scatter.onnx.compile(arguments.model, arguments.target)
    inputs, expected = read_arrays(arguments.inputs, model.input_names, model.output_names)
    outputs = model.run(inputs)
    if isinstance(model, models.MlirModel):
        numbered = {str(position): name for position, name in enumerate(model.output_names)}
        expected = {x if x in outputs else numbered.get(x, x): y for x, y in expected.items()}
    _report(outputs, expected, arguments)
    if arguments.output:
        write_arrays(arguments.output, outputs)
