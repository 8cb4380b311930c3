"""Gives autograd the gradients that ``scatter-differentiate`` builds.

Every backward pass is the one op ``mlir_scatter::vjp``, which takes the MLIR text of a function.
The product is such a function itself, so the op has gradients in turn.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from .._kernels import Template
from ..gradients import differentiate
from ._bridge import to_array, to_tensor

_PRODUCTS = Template(lambda key, *_: differentiate(key[0], key[1], take_results=True).text)


@torch.library.custom_op("mlir_scatter::vjp", mutates_args=(), device_types="cpu")
def vjp(arguments: Sequence[Tensor], function: str, wrt: Sequence[int]) -> list[Tensor]:
    """The gradients at ``wrt``, given a function's arguments, results and cotangents."""
    gradients = _PRODUCTS.run("cpu", (function, tuple(wrt)), tuple(map(to_array, arguments)))
    return list(map(to_tensor, gradients if len(wrt) > 1 else [gradients]))


@vjp.register_fake
def _(arguments: Sequence[Tensor], function: str, wrt: Sequence[int]) -> list[Tensor]:
    return [arguments[position].new_empty(arguments[position].shape) for position in wrt]


def record(ctx: Any, function: str, arguments: Sequence[Tensor], results: Sequence[Tensor]) -> None:
    """Keep what ``pull_back`` needs of one call of ``function``.

    A tensor whose elements the gradients do not read is not kept, so it may be freed or changed.
    """
    ctx.function = function
    ctx.wrt = [position for position, tensor in enumerate(arguments) if tensor.requires_grad]
    ctx.num_arguments = len(arguments)
    reads = differentiate(function, ctx.wrt, take_results=True).reads
    tensors = [*arguments, *results]
    ctx.types = [(tensor.shape, tensor.dtype) for tensor in tensors]
    ctx.save_for_backward(*(tensor if i in reads else None for i, tensor in enumerate(tensors)))


def pull_back(ctx: Any, cotangents: Sequence[Tensor]) -> list[Tensor | None]:
    """The gradient of each argument, given those of the float and complex results."""
    tensors = [
        cotangents[0].new_zeros((), dtype=dtype).expand(shape) if saved is None else saved
        for saved, (shape, dtype) in zip(ctx.saved_tensors, ctx.types, strict=True)
    ]
    gradients = vjp([*tensors, *cotangents], ctx.function, ctx.wrt)
    by_position = dict(zip(ctx.wrt, gradients, strict=True))
    return [by_position.get(position) for position in range(ctx.num_arguments)]


def pad(ctx: Any, gradients: Sequence[Any]) -> tuple[Any, ...]:
    """Add a ``None`` for each of the op's remaining inputs."""
    return (*gradients, *[None] * (len(ctx.needs_input_grad) - len(gradients)))


def _record_vjp(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    arguments, function, wrt = inputs
    record(ctx, differentiate(function, wrt, take_results=True).text, arguments, output)


vjp.register_autograd(
    lambda ctx, cotangents: pad(ctx, [pull_back(ctx, cotangents)]), setup_context=_record_vjp
)
