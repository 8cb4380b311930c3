"""Shares memory and types between torch and the core package."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd import forward_ad

from .._arrays import Array, ArrayType, dtype_named, dtype_of


def to_array(tensor: Tensor) -> Array:
    # Custom ops have no forward mode, and torch would silently give their results zero tangents.
    if forward_ad._current_level >= 0 and (tensor.is_floating_point() or tensor.is_complex()):
        raise NotImplementedError("mlir_scatter's ops do not support forward-mode differentiation")
    tensor = tensor.detach()
    if tensor.dtype == torch.bfloat16:
        return tensor.view(torch.int16).numpy().view(dtype_named("bfloat16"))
    return tensor.numpy()


def to_tensor(array: Any) -> Tensor:
    if array.dtype.kind != "V":
        return torch.from_numpy(np.asarray(array))
    # Detached, or autograd would take the result for a view and forbid writing to it.
    return torch.from_numpy(np.asarray(array).view(np.int16)).view(torch.bfloat16).detach()


def type_of(tensor: Tensor, static_last: bool = False) -> ArrayType:
    shape: list[int | None] = [None] * tensor.dim()
    if static_last:
        shape[-1] = int(tensor.size(-1))
    return ArrayType(dtype_of(tensor), tuple(shape))
