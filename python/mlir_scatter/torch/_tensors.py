"""What torch's conventions ask of dimensions, tensors and ``out=``. Nothing here runs a kernel."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor
from torch.nn import Parameter

from ._transforms import is_transformed


def normalize_dim(dim: int, rank: int) -> int:
    """Map ``dim`` to ``[0, rank)``. As in torch, a tensor of rank 0 has the dimension 0."""
    rank = max(rank, 1)
    if not -rank <= dim < rank:
        raise IndexError(f"dimension {dim} is out of range [{-rank}, {rank - 1}]")
    return dim % rank


def choose(name: str, reductions: Mapping[str, str]) -> str:
    """Translate a framework's name for a reduction to ours."""
    if name not in reductions:
        raise ValueError(f"expected 'reduce' to be one of {list(reductions)}, but got {name!r}")
    return reductions[name]


def at_least_1d(tensor: Tensor) -> Tensor:
    return tensor if tensor.dim() else tensor.unsqueeze(0)


def splat(like: Tensor, shape: Sequence[int], value: complex) -> Tensor:
    """A tensor of one value that takes no memory, so that the kernel does the fill."""
    return torch.full((), value, dtype=like.dtype, device=like.device).expand(shape)


def with_size(shape: Sequence[int], dim: int, size: int) -> list[int]:
    return [*shape[:dim], size, *shape[dim + 1 :]]


def _overlaps_itself(tensor: Tensor) -> bool:
    """The core's rule: each stride must step over all that the smaller ones reach."""
    if tensor.is_contiguous() or torch.compiler.is_compiling():
        return False
    reach = 0
    for stride, size in sorted(zip(tensor.stride(), tensor.shape, strict=True)):
        if size > 1 and stride <= reach:
            return True
        reach += stride * (size - 1)
    return False


def into(out: Tensor | None, result: Tensor, resize: bool = True) -> Tensor:
    """Deliver ``result`` as torch's ``out=`` does, which resizes the tensor."""
    if out is None:
        return result
    if out.dtype != result.dtype:
        raise TypeError(f"expected 'out' of type {result.dtype}, but got {out.dtype}")
    if out.shape != result.shape:
        if not resize:
            raise ValueError(
                f"expected 'out' of shape {list(result.shape)}, but got {list(out.shape)}"
            )
        out.resize_(result.shape)
    if _overlaps_itself(out):
        raise ValueError(
            "the destination overlaps itself, as an expanded tensor does: "
            f"it has shape {list(out.shape)} and strides {list(out.stride())}"
        )
    return out.copy_(result)


def is_same_view(one: Tensor, other: Tensor) -> bool:
    if one is other:
        return True
    # A tensor that is traced, or of a subclass, may have no address.
    if torch.compiler.is_compiling() or is_transformed():
        return False
    if not {type(one), type(other)} <= {Tensor, Parameter}:
        return False
    first, second = (
        (x.data_ptr(), x.device, x.dtype, x.shape, x.stride(), x.is_conj(), x.is_neg())
        for x in (one, other)
    )
    return first == second


def is_lazy(tensor: Tensor) -> bool:
    """Whether it is conjugated or negated as it is read. Asking breaks a traced graph."""
    if tensor.is_complex() and tensor.is_conj():
        return True
    return not torch.compiler.is_compiling() and tensor.is_neg()


def needs_gradient(*values: object) -> bool:
    """Whether derivatives may be taken. A transform's wrappers do not say."""
    if is_transformed():
        return True
    if torch.is_grad_enabled():
        for value in values:
            if getattr(value, "requires_grad", False):
                return True
    return False


def promote_under_autocast(one: Tensor, other: Tensor) -> tuple[Tensor, Tensor]:
    """Autocast makes floats of several widths meet, and then the widest is taken."""
    mixed = one.dtype != other.dtype and one.is_floating_point() and other.is_floating_point()
    if not (mixed and torch.is_autocast_enabled(one.device.type)):
        return one, other
    dtype = torch.promote_types(one.dtype, other.dtype)
    return one.to(dtype), other.to(dtype)
