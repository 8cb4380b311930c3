"""What torch is doing around a call: transforms, forward mode, dispatch modes.

torch has no public way to ask, so this module uses its private names.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor
from torch._C import (
    _are_functorch_transforms_active,
    _functorch,
    _is_torch_function_mode_enabled,
    _is_tracing,
    _len_torch_dispatch_stack,
)
from torch.autograd import forward_ad
from torch.compiler import is_compiling
from torch.utils._pytree import tree_map

from .._library import native

native.load_torch()

_HAS_EXPORT_FLAG = hasattr(torch.compiler, "_is_exporting_flag")
_DERIVATIVES = (_functorch.TransformType.Grad, _functorch.TransformType.Jvp)


def is_transformed() -> bool:
    """Whether tensors may be wrappers that have no memory, or may carry tangents."""
    return forward_ad._current_level >= 0 or _are_functorch_transforms_active()


def takes_derivatives() -> bool:
    """Whether derivatives are asked for in a way that a custom op's own rule does not serve."""
    return is_transformed() and (
        forward_ad._current_level >= 0
        or any(level.key() in _DERIVATIVES for level in _functorch.get_interpreter_stack())
    )


def is_exporting() -> bool:
    # Where torch still has the flag, its function may be true under `torch.compile` as well.
    return torch.compiler._is_exporting_flag if _HAS_EXPORT_FLAG else torch.compiler.is_exporting()


def is_plain(tensor: object) -> bool:
    """Whether this is a CPU tensor whose memory holds its values: no wrapper, no lazy sign."""
    return isinstance(tensor, Tensor) and native.are_plain(tensor)


def is_eager() -> bool:
    """Whether nothing traces or transforms the ops that are called."""
    return not (is_compiling() or is_transformed() or _len_torch_dispatch_stack())


_is_profiling = torch._C._autograd._profiler_enabled


def is_unobserved() -> bool:
    """Whether nothing would miss a call that went past torch's dispatcher."""
    # Spelled out, since each Python call here is a few percent of a small scatter.
    return not (
        is_compiling()
        or forward_ad._current_level >= 0
        or _are_functorch_transforms_active()
        or _len_torch_dispatch_stack()
        or _is_profiling()
        or _is_tracing()
        or _is_torch_function_mode_enabled()
    )


def can_skip_dispatcher(inputs: Sequence[object]) -> bool:
    """Whether the dispatcher would only call the kernel, which takes it longer than a small one."""
    return is_unobserved() and native.are_plain(*inputs)


without_torch_function: Callable[[], AbstractContextManager[None]] = torch._C.DisableTorchFunction


def saved_tensor_hooks() -> object:
    """What packs the tensors that autograd saves, as under ``checkpoint``."""
    return torch._C._autograd._top_saved_tensors_default_hooks(True)


def count_write(tensor: Tensor) -> None:
    """What the dispatcher does for an op that writes."""
    if tensor.is_inference() and not torch.is_inference_mode_enabled():
        raise RuntimeError("cannot write to an inference tensor outside inference mode")
    torch._C._increment_version((tensor,))


def refuse_tangents(tensor: Tensor) -> None:
    """For the kernel of a custom op, to whose results torch would silently give zero tangents."""
    dual = forward_ad._current_level >= 0 and torch._C._is_fwd_grad_enabled()
    if dual and (tensor.is_floating_point() or tensor.is_complex()):
        raise NotImplementedError(
            "torch.ops.mlir_scatter has no forward-mode differentiation; "
            "call the functions of mlir_scatter.torch"
        )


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
