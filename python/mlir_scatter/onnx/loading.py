"""Reads a model from a file or from memory, with one clear message for each way that can fail."""

from __future__ import annotations

import math
import os
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from urllib.parse import quote, unquote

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
    model = open_model(source)
    load_weights(model)
    return model


def open_model(source: ModelSource) -> onnx.ModelProto:
    """Like ``load_model``, but large external weights stay in their files, by absolute path."""
    if isinstance(source, onnx.ModelProto):
        return _without_absolute_paths(_validated(source, "the model"))
    if isinstance(source, bytes):
        return _without_absolute_paths(_parse(source, "the data"))
    if not isinstance(source, str | os.PathLike):
        raise TypeError(f"expected a path or an onnx.ModelProto, but got {type(source).__name__}")
    return open_file(Path(source))[0]


def open_file(path: Path) -> tuple[onnx.ModelProto, bool]:
    """``open_model``, and whether the model has external data."""
    model = _parse(path.read_bytes(), f"'{path}'")
    external = list(external_tensors(model))
    for tensor in external:
        _locate(tensor, path)
    for tensor in external_tensors(model, skipping=("initializer",)):
        _load(tensor)
    for part in (*model.functions, *model.training_info):
        load_weights(part)
    for tensor in external:
        # The analyses read small constants, and integers that may be indices.
        is_index = tensor.data_type in (TensorProto.INT32, TensorProto.INT64)
        if (place := stored_place(tensor)) and place.length <= (8 << 20 if is_index else 1 << 16):
            _load(tensor)
    return model, bool(external)


class Place(NamedTuple):
    path: Path
    offset: int
    length: int

    def read(self, most: int) -> Iterator[bytes]:
        """The bytes, in pieces of at most this many."""
        with self.path.open("rb") as file:
            file.seek(self.offset)
            for start in range(0, self.length, most):
                wanted = min(most, self.length - start)
                if len(piece := file.read(wanted)) < wanted:
                    raise ModelError(f"'{self.path}' was cut short while it was read")
                yield piece


def stored_place(tensor: TensorProto) -> Place | None:
    """Where ``open_model`` has left the data of a tensor, if it has."""
    entries = {entry.key: entry.value for entry in tensor.external_data}
    if tensor.data_location != TensorProto.EXTERNAL or entries.get("location", "")[:1] != "/":
        return None
    return Place(
        Path(unquote(entries["location"], errors="surrogateescape")),
        int(entries["offset"]),
        int(entries["length"]),
    )


def set_place(tensor: TensorProto, location: str, offset: int, length: int) -> None:
    tensor.ClearField("raw_data")
    tensor.ClearField("external_data")
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in (("location", location), ("offset", offset), ("length", length)):
        tensor.external_data.add(key=key, value=str(value))


def external_tensors(model: Message, skipping: Collection[str] = ()) -> Iterator[TensorProto]:
    return (t for t in stored_tensors(model, skipping) if t.data_location == TensorProto.EXTERNAL)


def load_weights(model: Message) -> None:
    """Read what ``open_model`` has left in files."""
    for tensor in external_tensors(model):
        _load(tensor)


def _load(tensor: TensorProto) -> None:
    if place := stored_place(tensor):
        tensor.raw_data = b"".join(place.read(place.length or 1))
        tensor.ClearField("data_location")
        tensor.ClearField("external_data")


def _without_absolute_paths(model: onnx.ModelProto) -> onnx.ModelProto:
    for tensor in external_tensors(model):
        if any(x.key == "location" and os.path.isabs(x.value) for x in tensor.external_data):
            raise ModelError(
                f"the external data of tensor '{tensor.name}' is outside the model's folder"
            )
    return model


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


def _locate(tensor: TensorProto, model_path: Path) -> None:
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
    set_place(tensor, quote(os.fsencode(path)), offset, length)
