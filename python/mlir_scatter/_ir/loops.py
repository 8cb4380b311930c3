"""Sequential ``scf`` loops, for the few ops that linalg cannot express."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .builder import Builder
from .scalars import Scalar, scalar
from .sizes import Size
from .types import Tensor

#: What a loop carries: tensors and scalars.
State = Sequence[Any]


def _renamed(builder: Builder, state: State, names: Sequence[str] | None = None) -> list[Any]:
    names = names or [builder.fresh("state") for _ in state]
    return [
        Tensor(item.element, item.shape, name)
        if isinstance(item, Tensor)
        else Scalar(builder, name, item.element)
        for item, name in zip(state, names, strict=True)
    ]


def _names(builder: Builder, state: State) -> list[str]:
    return [builder.use(item) if isinstance(item, Tensor) else item.name for item in state]


def _types(state: State) -> list[str]:
    return [item.type if isinstance(item, Tensor) else item.element.mlir for item in state]


def _operands(builder: Builder, state: State) -> str:
    return f"{', '.join(_names(builder, state))} : {', '.join(_types(state))}"


def _bindings(builder: Builder, arguments: State, initial: State) -> str:
    pairs = zip(arguments, _names(builder, initial), strict=True)
    return ", ".join(f"{argument.name} = {name}" for argument, name in pairs)


def for_loop(
    builder: Builder,
    start: Scalar | Size,
    stop: Scalar | Size,
    initial: State,
    body: Callable[..., State],
) -> list[Any]:
    """``for i in range(start, stop): state = body(i, *state)``."""
    limits = "{} to {} step {}".format(*(scalar(builder, x).name for x in (start, stop, 1)))
    counter, *arguments = _renamed(builder, [scalar(builder, 0), *initial])
    bindings = _bindings(builder, arguments, initial)
    with builder.block() as block:
        builder.statement(f"scf.yield {_operands(builder, body(counter, *arguments))}")
    text = f"scf.for {counter.name} = {limits} iter_args({bindings})"
    names = builder.results(f"{text} -> ({', '.join(_types(initial))}) {block.text}", len(initial))
    return _renamed(builder, initial, names)


def doublings(builder: Builder, count: Size) -> Scalar | Size:
    """How often 1 must be doubled to reach ``count``."""
    if isinstance(count, int):
        return max(count - 1, 0).bit_length()
    one = scalar(builder, 1)

    def step(i: Scalar, found: Scalar) -> State:
        return [((one << i) < count).select(i + 1, found)]

    result: Scalar = for_loop(builder, 0, 62, [scalar(builder, 0)], step)[0]
    return result


def update_in_loop(
    builder: Builder,
    start: Scalar | Size,
    stop: Scalar | Size,
    tensor: Tensor,
    body: Callable[[Scalar, Tensor], Tensor],
) -> Tensor:
    """``for i in range(start, stop): tensor = body(i, tensor)``."""
    result: Tensor = for_loop(builder, start, stop, [tensor], lambda i, t: [body(i, t)])[0]
    return result
