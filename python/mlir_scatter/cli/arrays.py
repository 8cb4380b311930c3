"""Reads and writes the ``.npz`` files of the command line."""

from __future__ import annotations

import io
import zipfile
import zlib
from collections.abc import Collection, Mapping
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._files import replacing

Arrays = dict[str, NDArray[Any]]

_NOT_ARCHIVES = {
    b"\x93NUMPY": "holds one array without a name; save it with numpy.savez(file, name=array)",
    b"version https://git-lfs": "is a Git LFS pointer; run 'git lfs pull' to fetch it",
    b"\x1f\x8b": "is compressed with gzip; unpack it first",
}


def _read_archive(path: Path) -> Arrays:
    data = path.read_bytes()
    for signature, what in _NOT_ARCHIVES.items():
        if data.startswith(signature):
            raise ValueError(f"'{path}' {what}")
    if not data.startswith(b"PK"):
        raise ValueError(f"'{path}' is {'not an .npz file' if data else 'empty'}")
    arrays = {}
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for member in archive.namelist():
                if member.endswith("/") or member.startswith("__MACOSX/"):
                    continue
                if not member.endswith(".npy"):
                    raise ValueError(f"'{member}' in it is not a NumPy array")
                with archive.open(member) as file:
                    arrays[member.removesuffix(".npy")] = np.lib.format.read_array(file)
    except (zipfile.BadZipFile, zlib.error, EOFError, TokenError, SyntaxError) as error:
        raise ValueError(f"'{path}' is truncated or corrupt: {error}") from None
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"cannot read '{path}': {error}") from None
    return arrays


def read_arrays(path: Path | None, input_names: Collection[str]) -> tuple[Arrays, Arrays]:
    """The inputs and the expected outputs in a file, by name without the prefix."""
    inputs: Arrays = {}
    expected: Arrays = {}
    for key, array in _read_archive(path).items() if path else ():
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
                np.lib.format.write_array(member, array, allow_pickle=False)


def in_native_form(array: NDArray[Any], dtype: np.dtype[Any]) -> NDArray[Any]:
    """Undo what a file does to a type: its byte order, and bf16 stored as two plain bytes."""
    if array.dtype == np.dtype("V2") and dtype.name == "bfloat16":
        return array.view(dtype)
    return array.astype(array.dtype.newbyteorder("="), copy=False)
