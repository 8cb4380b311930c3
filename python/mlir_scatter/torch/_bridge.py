"""Shares memory and types between torch and the core package."""

from collections.abc import Sequence
from typing import Any

from torch import Tensor

from .._arrays import ArrayType, dtype_of
from .._library import native

#: The CPU, on torch's threads. It takes arrays, and its results are tensors that torch allocated.
_CPU = native.TORCH_TARGET


def operands_of(tensors: Sequence[Tensor]) -> tuple[str, tuple[Any, ...]]:
    """The target for the device of the first tensor, and the tensors as it takes them."""
    if tensors[0].is_cpu:
        return _CPU, tuple(map(native.view_tensor, tensors))
    return "gpu", tuple(native.view_tensor(x) if x.is_cpu else x.detach() for x in tensors)


def type_of(tensor: Tensor, static_last: bool = False) -> ArrayType:
    shape: list[int | None] = [None] * tensor.dim()
    if static_last:
        shape[-1] = int(tensor.size(-1))
    return ArrayType(dtype_of(tensor), tuple(shape))
