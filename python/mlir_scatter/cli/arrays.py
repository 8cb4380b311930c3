"""Reads and writes the arrays of the command line."""

from __future__ import annotations

import argparse
import re
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._files import replacing
from .._stored import in_native_form as in_native_form
from .._stored import in_stored_form, read_archive, read_array

if TYPE_CHECKING:
    import onnx

Arrays = dict[str, NDArray[Any]]


def add_inputs(parser: argparse.ArgumentParser, purpose: str) -> None:
    forms = "an .npz file, an .npy file for a single input, or a test_data_set folder"
    parser.add_argument("--inputs", type=Path, metavar="FILE", help=f"{purpose}: {forms}")


def _read_tensor(path: Path) -> tuple[str, NDArray[Any]]:
    from google.protobuf.message import DecodeError
    from onnx import TensorProto

    from ..onnx.node import tensor_from_onnx

    try:
        proto = TensorProto.FromString(path.read_bytes())
        return proto.name, np.asarray(tensor_from_onnx(proto).known)
    except (DecodeError, ValueError) as error:
        raise ValueError(f"'{path}' is truncated, corrupt or not an ONNX tensor: {error}") from None


def _read_data_set(folder: Path, names: Mapping[str, Sequence[str]]) -> Arrays:
    """A tensor goes by its own name if the model has that, and otherwise by its file's number."""
    arrays = {}
    for path in sorted(folder.iterdir()):
        if match := re.fullmatch(r"(in|out)put_(\d+)\.pb", path.name):
            side, number = match[1], int(match[2])
            name, array = _read_tensor(path)
            if name not in names[side] and number < len(names[side]):
                name = names[side][number]
            if (key := f"{side}:{name or path.name}") in arrays:
                raise ValueError(f"'{folder}' holds {side}put '{name}' twice")
            arrays[key] = array
    if not arrays:
        raise ValueError(f"'{folder}' is not a test_data_set folder: it has no input_0.pb")
    return arrays


def _read_any(path: Path, inputs: Sequence[str], outputs: Sequence[str]) -> Arrays:
    if path.is_dir():
        return _read_data_set(path, {"in": inputs, "out": outputs})
    if (data := path.read_bytes()).startswith(np.lib.format.MAGIC_PREFIX) and len(inputs) == 1:
        return {inputs[0]: read_array(data, path)}
    return read_archive(path, data)


def read_model_inputs(path: Path | None, model: onnx.ModelProto) -> Arrays | None:
    defaults = {tensor.name for tensor in model.graph.initializer}
    names = [info.name for info in model.graph.input if info.name not in defaults]
    return read_arrays(path, names)[0] if path else None


def read_arrays(
    path: Path | None, input_names: Sequence[str], output_names: Sequence[str] = ()
) -> tuple[Arrays, Arrays]:
    """The inputs and the expected outputs at a path, by name without the prefix."""
    inputs: Arrays = {}
    expected: Arrays = {}
    for key, array in _read_any(path, input_names, output_names).items() if path else ():
        if key.startswith("out:") and key not in input_names:
            expected[key.removeprefix("out:")] = array
            continue
        name = key if key in input_names else key.removeprefix("in:")
        if name in inputs:
            raise ValueError(f"'{path}' holds input '{name}' twice, with and without 'in:'")
        inputs[name] = array
    return inputs, expected


def write_arrays(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Like ``numpy.savez``, which cannot store every name and may rename the file."""
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, in_stored_form(array), allow_pickle=False)
