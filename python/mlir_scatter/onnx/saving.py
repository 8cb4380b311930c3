"""Writes a model so that a failure leaves the old file as it was."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import onnx

from .._files import replacing
from .._progress import progress
from .loading import external_tensors, set_place, stored_place, stored_tensors

_PROTOBUF_LIMIT = 2**31 - 2**26
_INLINE_BYTES = 1024
_ALIGNMENT = 64
_PIECE_BYTES = 16 << 20
#: The fields in which ``onnx.load`` does not look for external data.
_KEPT_INLINE = (
    "attribute_proto",
    "sparse_initializer",
    "sparse_tensor",
    "sparse_tensors",
    "training_info",
)


def _movable_tensors(model: onnx.ModelProto) -> Iterator[onnx.TensorProto]:
    yield from stored_tensors(model, skipping=(*_KEPT_INLINE, "functions"))
    for function in model.functions:
        yield from stored_tensors(function, skipping=(*_KEPT_INLINE, "initializer"))


def _needs_data_file(model: onnx.ModelProto) -> bool:
    if any(map(stored_place, external_tensors(model))):
        return True
    return sum(len(tensor.raw_data) for tensor in stored_tensors(model)) > _PROTOBUF_LIMIT


def save_model(model: onnx.ModelProto, path: Path, *, external_data: bool = False) -> None:
    """With ``external_data``, large tensors move from ``model`` to the file ``path.data``."""
    with ExitStack() as files:
        model_file = files.enter_context(replacing(path))
        if external_data or _needs_data_file(model):
            location = f"{path.name}.data"
            data_file = files.enter_context(replacing(path.with_name(location)))
            for tensor in progress(list(_movable_tensors(model)), "writing weights"):
                data, place = tensor.raw_data, stored_place(tensor)
                if place or len(data) > _INLINE_BYTES:
                    data_file.write(bytes(-data_file.tell() % _ALIGNMENT))
                    offset = data_file.tell()
                    data_file.writelines(place.read(_PIECE_BYTES) if place else [data])
                    set_place(tensor, location, offset, data_file.tell() - offset)
        model_file.write(model.SerializeToString())
