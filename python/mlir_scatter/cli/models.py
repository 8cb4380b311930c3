"""The MODEL argument: an ONNX file or MLIR text."""

from __future__ import annotations

import argparse
import codecs
from pathlib import Path
from typing import Any

import numpy as np

import mlir_scatter

from .._library import native
from .arrays import Arrays, in_native_form

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)


def add_model(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="an .onnx or .mlir file")


def add_entry(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--entry", metavar="NAME", help="the function of an .mlir file")


def is_mlir(path: Path) -> bool:
    return path.suffix.lower() in (".mlir", ".mlirbc")


def read_mlir(path: Path) -> str:
    data = path.read_bytes()
    if data.startswith(b"ML\xefR"):
        raise ValueError(f"'{path}' is MLIR bytecode; print it as text with scatter-opt first")
    if data.startswith(b"version https://git-lfs"):
        raise ValueError(f"'{path}' is a Git LFS pointer; run 'git lfs pull' to fetch it")
    # PowerShell redirects text as UTF-16, and some editors start UTF-8 with a mark.
    encoding = "utf-16" if data.startswith(_UTF16_MARKS) else "utf-8-sig"
    text = data.decode(encoding, errors="replace")
    if "\0" in text:
        raise ValueError(f"'{path}' is not text; an ONNX model should be named *.onnx")
    if not text.strip():
        raise ValueError(f"'{path}' is empty")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_as_mlir(path: Path) -> str:
    return read_mlir(path) if is_mlir(path) else mlir_scatter.onnx.import_model(path)


class MlirModel:
    """A function of an ``.mlir`` file, run by name as an ONNX model is.

    An argument goes by its ``onnx.name``, its name in the text, ``argN``, ``arr_N`` or ``N``. A
    result goes by its ``onnx.name``, ``outN`` or ``N``, and a memref argument is an output too.
    """

    def __init__(self, text: str, target: str, entry: str | None) -> None:
        self._function = function = mlir_scatter.compile(text, target=target, entry=entry)
        functions = (op for op in native.describe_ops(text) if op.name == "func.func")
        written = next(
            op for op in functions if op.attributes["sym_name"] == function.name
        ).arguments
        self.output_names = [x.name or f"out{i}" for i, x in enumerate(function.results)]
        self.input_names = [x.name or written[i] for i, x in enumerate(function.arguments)]

    def run(self, inputs: Arrays) -> Arrays:
        function, unused = self._function, dict(inputs)
        arrays: list[Any] = []
        for position, name in enumerate(self.input_names):
            key = next(
                (
                    k
                    for k in (name, f"arg{position}", f"arr_{position}", str(position))
                    if k in unused
                ),
                None,
            )
            arrays.append(None if key is None else unused.pop(key))
        faults = [f"the function has no input {name!r}" for name in unused]
        pairs = zip(self.input_names, arrays, strict=True)
        faults += [f"input '{name}' is missing" for name, array in pairs if array is None]
        if faults:
            takes = ", ".join(self.input_names) or "no inputs"
            raise ValueError(f"{'; '.join(faults)} (@{function.name} takes {takes})")
        outputs = {}
        for position, argument in enumerate(function.arguments):
            arrays[position] = in_native_form(arrays[position], argument.dtype)
            if argument.kind == "memref":
                outputs[self.input_names[position]] = arrays[position]
        returned = function(*arrays)
        results = (returned,) if len(function.results) == 1 else returned or ()
        return outputs | dict(zip(self.output_names, map(np.asarray, results), strict=True))
