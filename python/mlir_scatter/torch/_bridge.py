"""Shares memory and types between torch and the core package."""

from torch import Tensor

from .._arrays import ArrayType, dtype_of
from .._library import native

#: The CPU, on torch's threads. It takes arrays, and its results are tensors that torch allocated.
TARGET = native.TORCH_TARGET
to_array = native.view_tensor


def type_of(tensor: Tensor, static_last: bool = False) -> ArrayType:
    shape: list[int | None] = [None] * tensor.dim()
    if static_last:
        shape[-1] = int(tensor.size(-1))
    return ArrayType(dtype_of(tensor), tuple(shape))
