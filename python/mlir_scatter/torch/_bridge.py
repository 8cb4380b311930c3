"""Shares memory and types between torch and the core package."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from .._arrays import STORAGE_TYPES, Array, ArrayType, dtype_named, dtype_of
from ._transforms import drops_tangents

# NumPy itself lacks these types, so they cross as integers of their width.
_NARROW = {
    getattr(torch, name): (name, torch.int16 if name == "bfloat16" else torch.uint8)
    for name in ("bfloat16", *STORAGE_TYPES)
    if hasattr(torch, name)
}


def to_array(tensor: Tensor) -> Array:
    if drops_tangents() and (tensor.is_floating_point() or tensor.is_complex()):
        raise NotImplementedError(
            "torch.ops.mlir_scatter has no forward-mode differentiation; "
            "call the functions of mlir_scatter.torch"
        )
    tensor = tensor.detach()
    if tensor.dtype not in _NARROW:
        return tensor.numpy()
    name, integer = _NARROW[tensor.dtype]
    return tensor.view(integer).numpy().view(dtype_named(name))


def to_tensor(array: Any) -> Tensor:
    array = np.asarray(array)
    if array.dtype.isbuiltin != 2:  # It is not one that ``ml_dtypes`` added.
        return torch.from_numpy(array)
    integers = torch.from_numpy(array.view(f"i{array.itemsize}"))
    # Detached, or autograd would take the result for a view and forbid writing to it.
    return integers.view(getattr(torch, array.dtype.name)).detach()


def type_of(tensor: Tensor, static_last: bool = False) -> ArrayType:
    shape: list[int | None] = [None] * tensor.dim()
    if static_last:
        shape[-1] = int(tensor.size(-1))
    return ArrayType(dtype_of(tensor), tuple(shape))
