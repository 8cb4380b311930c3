"""The table from ONNX op types to the functions that convert them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

from ..node import Node, Value

Converter: TypeAlias = Callable[[Node], Value | Sequence[Value]]
_ConverterT = TypeVar("_ConverterT", bound=Converter)

CONVERTERS: dict[str, Converter] = {}


def converts(*op_types: str) -> Callable[[_ConverterT], _ConverterT]:
    """Register a function that takes a node of these op types and returns its outputs."""

    def register(converter: _ConverterT) -> _ConverterT:
        CONVERTERS.update(dict.fromkeys(op_types, converter))
        return converter

    return register
