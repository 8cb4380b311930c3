"""Reads a model from a file or from memory, with one clear message for each way that can fail."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, TypeAlias

import onnx
from google.protobuf.descriptor import FieldDescriptor
from google.protobuf.message import DecodeError, Message
from onnx import TensorProto, helper

from .errors import ModelError, UnsupportedError
from .inlining import inline_functions as inline_functions
from .limits import TOO_DEEP, check_limits
from .opsets import warn_of_unknown_opset

ModelSource: TypeAlias = str | os.PathLike[str] | bytes | onnx.ModelProto

_PACKED_BITS = {"int2": 2, "uint2": 2, "int4": 4, "uint4": 4, "float4_e2m1fn": 4}
_SIGNATURES = {
    b"version https://git-lfs": "a Git LFS pointer; run 'git lfs pull' to fetch the model",
    b"PK\x03\x04": "a zip archive, such as a torch checkpoint or an .npz file",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
    b"\x93NUMPY": "a NumPy array",
    b"<!doctype": "a web page; download the raw file",
    b"<html": "a web page; download the raw file",
}


def load_model(source: ModelSource) -> onnx.ModelProto:
    """The model with all its tensors in memory. A model that is passed in is not changed."""
    if isinstance(source, onnx.ModelProto):
        return _validated(source, "the model")
    if isinstance(source, bytes):
        return _parse(source, "the data")
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"expected a path or an onnx.ModelProto, but got {type(source).__name__}")
    model = read_model(Path(source))
    load_external_data(model, Path(source))
    return model


def read_model(path: Path) -> onnx.ModelProto:
    return _parse(path.read_bytes(), f"'{path}'")


def load_external_data(model: onnx.ModelProto, path: Path) -> bool:
    """Read the tensors that lie in files beside the model, and say whether there were any."""
    external = [t for t in stored_tensors(model) if t.data_location == TensorProto.EXTERNAL]
    for tensor in external:
        _load_tensor(tensor, path)
    return bool(external)


def _parse(data: bytes, subject: str) -> onnx.ModelProto:
    if not data:
        raise ModelError(f"{subject} is empty")
    start = data[:64].removeprefix(b"\xef\xbb\xbf").lstrip().lower()
    for signature, what in _SIGNATURES.items():
        if start.startswith(signature.lower()):
            raise ModelError(f"{subject} is not an ONNX model: it is {what}")
    try:
        model = onnx.ModelProto.FromString(data)
    except (DecodeError, UnicodeDecodeError) as error:
        if "MaxDepth" in str(error):  # Protobuf has no other way to tell.
            raise UnsupportedError(f"{subject} {TOO_DEEP}") from None
        raise ModelError(
            f"{subject} is truncated, corrupt or not an ONNX model: its {len(data)} bytes "
            "do not parse"
        ) from None
    return _validated(model, subject)


def _validated(model: onnx.ModelProto, subject: str) -> onnx.ModelProto:
    if not model.graph.output:
        raise ModelError(f"{subject} is truncated or not an ONNX model: it has no graph outputs")
    if not model.opset_import:
        raise ModelError(f"{subject} is truncated or incomplete: it names no opset")
    check_limits(model)
    _check_text(model, subject)
    warn_of_unknown_opset(model)
    return model


def _check_text(message: Message, subject: str) -> None:
    """Protobuf hands out bytes in place of a string that is not UTF-8."""
    if isinstance(message, TensorProto):  # Listing its fields would copy the data.
        fields = [(message.DESCRIPTOR.fields_by_name["name"], message.name)]
        for entry in message.external_data:
            _check_text(entry, subject)
    else:
        fields = message.ListFields()
    for field, value in fields:
        items = _items(value)
        if field.type == FieldDescriptor.TYPE_MESSAGE:
            for item in items:
                _check_text(item, subject)
        elif field.type == FieldDescriptor.TYPE_STRING and field.name != "doc_string":
            for item in items:
                if isinstance(item, bytes):
                    raise ModelError(f"{subject} is corrupt: the name {item!r} is not UTF-8")


def stored_tensors(message: Message, skipping: Collection[str] = ()) -> Iterator[TensorProto]:
    """Every tensor in a model, wherever the format has room for one, but for some fields."""
    for field, value in message.ListFields():
        if field.message_type and field.name not in skipping:
            if field.message_type.name == "TensorProto":
                yield from _items(value)
            elif field.message_type.name not in ("ValueInfoProto", "TypeProto"):
                for item in _items(value):
                    yield from stored_tensors(item, skipping)


def _items(value: Any) -> Any:
    return [value] if isinstance(value, str | bytes | Message) else value


def _stored_length(tensor: TensorProto) -> int:
    """The number of bytes that the tensor's shape and type imply."""
    try:
        dtype = helper.tensor_dtype_to_np_dtype(tensor.data_type)
    except KeyError:
        raise ModelError(f"tensor '{tensor.name}' has no known element type") from None
    if any(size < 0 for size in tensor.dims):
        raise ModelError(f"tensor '{tensor.name}' has the shape {list(tensor.dims)}")
    bits = _PACKED_BITS.get(dtype.name, 8 * dtype.itemsize)
    return -(-math.prod(tensor.dims) * bits // 8)


def _load_tensor(tensor: TensorProto, model_path: Path) -> None:
    entries = {entry.key: entry.value for entry in tensor.external_data}
    location = entries.get("location", "")
    subject = f"the external data of tensor '{tensor.name}', '{location}',"
    if "\0" in location:
        raise ModelError(f"{subject} is not a file name")
    # Download caches link both the model and its data into one store, so that folder counts too.
    folders = (model_path.parent.resolve(), model_path.resolve().parent)
    path = (model_path.parent / location.replace("\\", "/")).resolve()
    if os.path.isabs(location) or not any(path.is_relative_to(folder) for folder in folders):
        raise ModelError(f"{subject} is outside the model's folder")
    if not path.is_file():
        raise ModelError(f"{subject} is missing: expected the file '{path}'")
    numbers = [entries.get("offset", "0"), entries.get("length", "0")]
    if not all(number.isdecimal() for number in numbers):
        raise ModelError(f"{subject} has the offset and length {numbers}")
    offset, length = int(numbers[0]), int(numbers[1]) or _stored_length(tensor)
    with path.open("rb") as file:
        if file.read(23) == b"version https://git-lfs":
            raise ModelError(f"{subject} is a Git LFS pointer; run 'git lfs pull' to fetch it")
        size = path.stat().st_size
        if offset + length > size:
            raise ModelError(f"{subject} is truncated: it has {size} bytes, not {offset + length}")
        file.seek(offset)
        tensor.raw_data = file.read(length)
    tensor.ClearField("data_location")
    tensor.ClearField("external_data")
