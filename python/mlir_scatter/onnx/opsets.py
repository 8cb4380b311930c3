"""The versions of ONNX's operators whose meaning the converters have."""

from __future__ import annotations

import functools
import warnings

import onnx

from .errors import ModelError, OpsetWarning

DEFAULT_DOMAINS = ("", "ai.onnx")
#: The installed ``onnx`` may know later ones. Raise this only after reading what they changed.
NEWEST_OPSET = 26


def imported_opset(owner: onnx.ModelProto | onnx.FunctionProto) -> int | None:
    """The version of the standard ops that a model or a function asks for."""
    versions = [entry.version for entry in owner.opset_import if entry.domain in DEFAULT_DOMAINS]
    for version in versions:
        if not 0 < version < 2**31:
            raise ModelError(f"{version} is not an ONNX opset")
    if len(set(versions)) > 1:
        raise ModelError(f"the model asks for several ONNX opsets at once: {versions}")
    return int(versions[0]) if versions else None


def warn_of_unknown_opset(model: onnx.ModelProto) -> None:
    """Most new opsets only add types and ops, so the result is likely to be right."""
    newest = max([imported_opset(model) or 0, *(imported_opset(f) or 0 for f in model.functions)])
    if newest > NEWEST_OPSET:
        message = (
            f"the model uses opset {newest}, but the newest that mlir-scatter knows is "
            f"{NEWEST_OPSET}: its ops get the meaning that they have there"
        )
        warnings.warn(message, OpsetWarning, stacklevel=2)


@functools.cache
def find_schema(op_type: str, opset: int) -> onnx.defs.OpSchema:
    """An attribute or a type that only an unknown opset adds is not in it, and so is refused."""
    known = min(opset, NEWEST_OPSET)
    try:
        return onnx.defs.get_schema(op_type, known)
    except onnx.defs.SchemaError:
        raise ModelError(f"opset {known} has no such op") from None
