"""Gives autograd the derivatives that ``scatter-differentiate`` builds.

Every backward pass is the one op ``mlir_scatter::vjp``, which takes the MLIR text of a function.
The product is such a function itself, so the op has gradients in turn. It is linear in the
cotangents, so its gradient with respect to those is the forward mode.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from .._kernels import Template
from ..gradients import differentiate
from ._bridge import operands_of
from ._tensors import needs_gradient, splat
from ._transforms import (
    can_skip_dispatcher,
    map_batched_gradients,
    refuse_tangents,
    register_vmap,
    takes_derivatives,
)

_PRODUCTS = Template(lambda key, *_: differentiate(key[0], key[1], take_results=True).text)


class Call(NamedTuple):
    """One call of a custom op, as a call of an MLIR function."""

    function: str
    arguments: Sequence[Tensor]
    #: For each argument, its position among the op's inputs, if it is one of them.
    positions: Sequence[int | None]
    #: Whether the gradient of the first argument is the cotangent itself, as that of a sum is.
    adds_to_first: bool = False


def _is_inexact(dtype: torch.dtype) -> bool:
    return dtype.is_floating_point or dtype.is_complex


def _inexact(tensors: Sequence[Tensor]) -> list[int]:
    return [position for position, tensor in enumerate(tensors) if _is_inexact(tensor.dtype)]


def _zeros(like: Tensor) -> Tensor:
    return splat(like, like.shape, 0)


def _vjp_kernel(arguments: Sequence[Tensor], function: str, wrt: Sequence[int]) -> list[Tensor]:
    """The gradients at ``wrt``, given a function's arguments, results and cotangents."""
    refuse_tangents(arguments[-1])
    target, arrays = operands_of(arguments)
    gradients = _PRODUCTS.run(target, (function, tuple(wrt)), arrays)
    return list(gradients) if len(wrt) > 1 else [gradients]


custom_op = functools.partial(
    torch.library.custom_op, mutates_args=(), device_types=("cpu", "cuda")
)
_vjp_op = custom_op("mlir_scatter::vjp")(_vjp_kernel)


@_vjp_op.register_fake
def _(arguments: Sequence[Tensor], function: str, wrt: Sequence[int]) -> list[Tensor]:
    return [arguments[position].new_empty(arguments[position].shape) for position in wrt]


def _product(function: str, wrt: Sequence[int]) -> str:
    return differentiate(function, wrt, take_results=True).text


def _vjp(arguments: Sequence[Tensor], function: str, wrt: Sequence[int]) -> list[Tensor]:
    if can_skip_dispatcher(arguments) and not needs_gradient(*arguments):
        return _vjp_kernel(arguments, function, wrt)

    def run(tensors: Sequence[Tensor]) -> list[Tensor]:
        return list(_vjp_op(list(tensors), function, wrt))

    def run_transformably(tensors: Sequence[Tensor]) -> list[Tensor]:
        return _Transformable.call(run, _product(function, wrt), tensors)

    return map_batched_gradients(run_transformably if takes_derivatives() else run, arguments)


class _Transformable(torch.autograd.Function):
    """A call under ``torch.func`` or in forward mode. Dynamo cannot trace such a class."""

    generate_vmap_rule = True

    @classmethod
    def call(
        cls,
        run: Callable[[Sequence[Tensor]], Sequence[Tensor]],
        function: str,
        arguments: Sequence[Tensor],
    ) -> list[Tensor]:
        return list(cls.apply(run, function, *arguments))  # type: ignore[no-untyped-call]

    @staticmethod
    def forward(*inputs: Any) -> tuple[Tensor, ...]:
        run, _function, *arguments = inputs
        return tuple(run(arguments))

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
        _run, ctx.function, *arguments = inputs
        # A wrapper does not say whether what it wraps needs a gradient.
        ctx.wrt, ctx.num_arguments = _inexact(arguments), len(arguments)
        ctx.differentiable = _inexact(output)
        ctx.save_for_backward(*arguments, *output)
        ctx.save_for_forward(*arguments, *output)

    @staticmethod
    def backward(ctx: Any, *cotangents: Tensor) -> tuple[Tensor | None, ...]:
        given = [*ctx.saved_tensors, *(cotangents[position] for position in ctx.differentiable)]
        gradients = dict(zip(ctx.wrt, _vjp(given, ctx.function, ctx.wrt), strict=True))
        return (None, None, *map(gradients.get, range(ctx.num_arguments)))

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor) -> tuple[Tensor | None, ...]:
        saved = ctx.saved_tensors
        results = saved[ctx.num_arguments :]
        cotangents = [_zeros(results[position]) for position in ctx.differentiable]
        gradients = [_zeros(saved[position]) for position in ctx.wrt]
        given = [*saved, *cotangents, *gradients, *(tangents[2 + i] for i in ctx.wrt)]
        wrt = list(range(len(saved), len(saved) + len(cotangents)))
        pushed = _vjp(given, _product(ctx.function, ctx.wrt), wrt)
        by_position = dict(zip(ctx.differentiable, pushed, strict=True))
        return tuple(map(by_position.get, range(len(results))))


def record(ctx: Any, call: Call, results: Sequence[Tensor]) -> None:
    """Keep what ``pull_back`` needs of a call.

    A tensor whose elements the gradients do not read is not kept, so it may be freed or changed.
    """
    ctx.function, ctx.positions = call.function, call.positions
    ctx.passes_through = call.adds_to_first and call.arguments[0].requires_grad
    ctx.wrt = [
        position
        for position, tensor in enumerate(call.arguments)
        if tensor.requires_grad and not (position == 0 and ctx.passes_through)
    ]
    reads = differentiate(call.function, ctx.wrt, take_results=True).reads if ctx.wrt else ()
    tensors = [*call.arguments, *results]
    ctx.types = [(tensor.shape, tensor.dtype, tensor.device) for tensor in tensors]
    ctx.save_for_backward(*(tensor if i in reads else None for i, tensor in enumerate(tensors)))


def _gradients(ctx: Any, cotangents: Sequence[Tensor]) -> dict[int, Tensor]:
    """The gradients that are needed, by their position among the op's inputs."""
    gradients = {0: cotangents[0]} if ctx.passes_through else {}
    if ctx.wrt:
        tensors = [
            torch.zeros((), dtype=dtype, device=device).expand(shape) if saved is None else saved
            for saved, (shape, dtype, device) in zip(ctx.saved_tensors, ctx.types, strict=True)
        ]
        tensors += [cotangents[position] for position in _inexact(cotangents)]
        gradients.update(zip(ctx.wrt, _vjp(tensors, ctx.function, ctx.wrt), strict=True))
    return {ctx.positions[position]: gradient for position, gradient in gradients.items()}


def pull_back(ctx: Any, *cotangents: Tensor) -> tuple[Tensor | None, ...]:
    """The gradient of each of the op's inputs."""
    return tuple(map(_gradients(ctx, cotangents).get, range(len(ctx.needs_input_grad))))


def _as_tuple(output: Any) -> tuple[Tensor, ...]:
    return (output,) if isinstance(output, Tensor) else tuple(output)


class Recorded(torch.autograd.Function):
    """``apply(*inputs, kernel, describe)`` calls a kernel on plain tensors, with gradients."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Any:
        *operands, kernel, describe = inputs
        output = kernel(*operands)
        if output is None:  # It has written in place.
            output = operands[0]
            ctx.mark_dirty(output)
        record(ctx, describe(*operands), _as_tuple(output))
        return output

    backward = staticmethod(pull_back)


def differentiable(
    op: Any, kernel: Callable[..., Any], describe: Callable[..., Call]
) -> Callable[..., Any]:
    """Give a custom op its rules, and return the function through which to call it.

    ``kernel`` is what the op runs, and ``describe`` takes the same inputs.
    """

    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        record(ctx, describe(*inputs), _as_tuple(output))

    op.register_autograd(pull_back, setup_context=setup_context)
    register_vmap(op)

    def call_op(*inputs: Any) -> Any:
        if can_skip_dispatcher(inputs):
            if needs_gradient(*inputs):
                return Recorded.apply(*inputs, kernel, describe)  # type: ignore[no-untyped-call]
            return kernel(*inputs)
        if not takes_derivatives() or not _is_inexact(inputs[0].dtype):
            return op(*inputs)
        call = describe(*inputs)

        def run(arguments: Sequence[Tensor]) -> tuple[Tensor, ...]:
            unwrapped = dict(zip(call.positions, arguments, strict=True))
            return _as_tuple(op(*(unwrapped.get(i, value) for i, value in enumerate(inputs))))

        results = _Transformable.call(run, call.function, call.arguments)
        return results if len(results) > 1 else results[0]

    return call_op


def _record_vjp(ctx: Any, inputs: tuple[Any, ...], output: list[Tensor]) -> None:
    arguments, function, wrt = inputs
    record(ctx, Call(_product(function, wrt), arguments, range(len(arguments))), output)


def _pull_back_vjp(ctx: Any, cotangents: Sequence[Tensor]) -> tuple[Any, ...]:
    gradients = _gradients(ctx, cotangents)
    return [gradients.get(position) for position in ctx.positions], None, None


_vjp_op.register_autograd(_pull_back_vjp, setup_context=_record_vjp)
register_vmap(_vjp_op)
