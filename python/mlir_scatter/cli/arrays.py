"""Reads and writes the ``.npz`` files of the command line."""

from __future__ import annotations

import zipfile
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._files import replacing
from .._stored import in_native_form as in_native_form
from .._stored import in_stored_form, read_archive

Arrays = dict[str, NDArray[Any]]


def read_arrays(path: Path | None, input_names: Collection[str]) -> tuple[Arrays, Arrays]:
    """The inputs and the expected outputs in a file, by name without the prefix."""
    inputs: Arrays = {}
    expected: Arrays = {}
    input_names = frozenset(input_names)
    for key, array in read_archive(path).items() if path else ():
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
