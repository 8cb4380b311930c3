"""Arrays as ``.npz`` files hold them, which know neither ``ml_dtypes`` nor this machine."""

import io
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from ._arrays import Array

_NOT_ARCHIVES = {
    b"\x93NUMPY": "holds one array without a name; save it with numpy.savez(file, name=array)",
    b"version https://git-lfs": "is a Git LFS pointer; run 'git lfs pull' to fetch it",
    b"\x1f\x8b": "is compressed with gzip; unpack it first",
}


def _is_foreign(dtype: np.dtype[Any]) -> bool:
    return dtype.type.__module__ == "ml_dtypes"


def in_native_form(array: Array, dtype: np.dtype[Any]) -> Array:
    """Undo what a file does to a type: its byte order, and plain bytes for ``ml_dtypes``' types."""
    if _is_foreign(dtype) and array.dtype == np.dtype(f"V{dtype.itemsize}"):
        return array.view(dtype)
    return array if array.dtype.isnative else array.astype(array.dtype.newbyteorder("="))


def in_stored_form(array: Array) -> Array:
    """NumPy would give ``float8_e5m2`` a name that it cannot read back."""
    return array.view(f"V{array.itemsize}") if _is_foreign(array.dtype) else array


def _read_array(data: bytes) -> Array:
    # NumPy saves float8_e5m2 under a name that it does not read back.
    if (at := data.find(b"{'descr': '<f1'", 0, 32)) >= 0:
        data = data[:at] + b"{'descr': '|V1'" + data[at + 15 :]
    return np.lib.format.read_array(io.BytesIO(data))


def read_array(data: bytes, path: Path) -> Array:
    """The array of an ``.npy`` file."""
    try:
        return _read_array(data)
    except Exception as error:  # NumPy's parser has errors of its own.
        raise ValueError(f"cannot read '{path}': {error}") from None


def read_archive(path: Path, data: bytes | None = None) -> dict[str, Array]:
    """``data`` is what the file holds, if it has been read."""
    data = path.read_bytes() if data is None else data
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
                # Read whole, since only its end is compared with the checksum.
                arrays[member.removesuffix(".npy")] = _read_array(archive.read(member))
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"cannot read '{path}': {error}") from None
    except Exception as error:  # Each decompressor, and NumPy's parser, has errors of its own.
        raise ValueError(f"'{path}' is truncated or corrupt: {error}") from None
    return arrays
