"""What ``torch.func``, forward mode and the two ``vmap``s are doing around a call.

torch has no public way to ask, so its private names stand here and nowhere else.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._C import _functorch
from torch.autograd import forward_ad
from torch.utils._pytree import tree_map

_DERIVATIVES = (_functorch.TransformType.Grad, _functorch.TransformType.Jvp)


def is_transformed() -> bool:
    """Whether tensors may be wrappers that have no memory, or may carry tangents."""
    return forward_ad._current_level >= 0 or torch._C._are_functorch_transforms_active()


def takes_derivatives() -> bool:
    """Whether derivatives are asked for in a way that a custom op's own rule does not serve."""
    return is_transformed() and (
        forward_ad._current_level >= 0
        or any(level.key() in _DERIVATIVES for level in _functorch.get_interpreter_stack())
    )


def drops_tangents() -> bool:
    """Whether a custom op that ran now would silently give its results zero tangents."""
    return forward_ad._current_level >= 0 and torch._C._is_fwd_grad_enabled()


def _map(function: Callable[..., Any], count: int, dims: Any, inputs: tuple[Any, ...]) -> Any:
    """Call ``function`` on each slice, so that a batch has the bits of separate calls."""

    def take(value: Any, dim: Any, position: int) -> Any:
        if isinstance(value, list) and isinstance(dim, list):
            return [take(*pair, position) for pair in zip(value, dim, strict=True)]
        return value.select(dim, position) if isinstance(dim, int) else value

    results = [function(*take(list(inputs), list(dims), position)) for position in range(count)]
    return tree_map(lambda *slices: torch.stack(slices), *results)


def register_vmap(op: Any) -> None:
    def rule(info: Any, dims: Any, *inputs: Any) -> tuple[Any, Any]:
        results = _map(op, info.batch_size, dims, inputs)
        return results, tree_map(lambda _: 0, results)

    op.register_vmap(rule)


def map_batched_gradients(
    function: Callable[[Sequence[Tensor]], list[Tensor]], tensors: Sequence[Tensor]
) -> list[Tensor]:
    """``function(tensors)``, also under the older ``vmap`` that ``is_grads_batched`` uses."""
    dims = [0 if _functorch.is_legacy_batchedtensor(tensor) else None for tensor in tensors]
    if 0 not in dims:
        return function(tensors)
    torch._C._vmapmode_increment_nesting()
    level = torch._C._vmapmode_decrement_nesting()
    plain = [
        tensor if dim is None else torch._remove_batch_dim(tensor, level, 0, dim)
        for tensor, dim in zip(tensors, dims, strict=True)
    ]
    results = _map(function, len(plain[dims.index(0)]), [dims], (plain,))
    return [torch._add_batch_dim(result, 0, level) for result in results]
