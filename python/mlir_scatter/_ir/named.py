"""The ops of the scatter dialect."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from . import sizes
from .builder import Builder
from .scalars import Scalar
from .sizes import Expression, Size
from .types import F32, I32, I64, INDEX, Buffer, Tensor


class ScatterOptions(NamedTuple):
    kind: str
    """``nd``, ``elements`` or ``rows``."""
    axis: int = 0
    """For ``nd``, the number of batch dimensions."""
    reduction: str = "none"
    include_self: bool = True
    bounds: str = "error"
    wrap_negative: bool = True
    unique: bool = False
    sorted: bool = False
    reassoc: bool = False
    accumulator: Any = None
    return_arg: bool = False
    schedule: str | None = "auto"
    check_promises: bool = False


class GatherOptions(NamedTuple):
    kind: str
    axis: int = 0
    bounds: str = "error"
    wrap_negative: bool = True
    check_promises: bool = False


def _clauses(options: ScatterOptions | GatherOptions, *more: str, **flags: bool) -> str:
    """What stands between the operands and the types. Defaults are left out."""
    axis = "batch_dims" if options.kind == "nd" else "axis"
    attributes = [name for name, is_set in flags.items() if is_set]
    attributes += [] if options.wrap_negative else ["wrap_negative = false"]
    clauses = [
        f"{axis} {options.axis:d}" if options.axis or axis == "axis" else "",
        f"bounds {options.bounds}" if options.bounds != "error" else "",
        *more,
        f"{{{', '.join(attributes)}}}" if attributes else "",
    ]
    return "".join(f" {clause}" for clause in clauses if clause)


def _write(
    builder: Builder,
    op: str,
    clauses: str,
    data: Tensor,
    indices: Tensor,
    updates: Tensor,
    count: int,
) -> list[str]:
    values = map(builder.use_public, (updates, data, indices))
    types = f"{updates.public_type} into {data.public_type}[{indices.public_type}]"
    text = f"scatter.{op} {'{} into {}[{}]'.format(*values)}{clauses} : {types}"
    return builder.results(text, 0 if isinstance(data, Buffer) else count)


def scatter(
    builder: Builder,
    options: ScatterOptions,
    data: Tensor,
    indices: Tensor,
    updates: Tensor,
    *,
    detach: bool = False,
) -> list[Tensor]:
    """The result, unless ``data`` is a buffer, and with ``return_arg`` the winners' positions.

    With ``detach``, no gradient goes through the op.
    """
    create = builder.allocate if isinstance(data, Buffer) else builder.empty
    args = [create(I64, data.shape)] if options.return_arg else []
    flags = {
        "include_self = false": not options.include_self,
        "unique": options.unique,
        "sorted": options.sorted,
        "reassoc": options.reassoc,
        "accumulate_f32": options.accumulator is not None and data.element != F32,
        "scatter.detach": detach,
    }
    schedule = f"schedule {options.schedule}" if options.schedule not in (None, "auto") else ""
    clauses = _clauses(options, schedule, *(f"arg({x.name} : {x.type})" for x in args), **flags)
    op = f"{options.kind} {options.reduction}"
    names = _write(builder, op, clauses, data, indices, updates, 1 + len(args))
    if not names:
        return args
    result = builder.from_public(names[0], data.element, data.shape)
    return [result, *(replace(arg, name=names[1]) for arg in args)]


def window(
    builder: Builder, data: Tensor, starts: Tensor, updates: Tensor, axis: int, circular: bool
) -> Tensor:
    clauses = f" axis {axis}" + " circular" * circular
    (name,) = _write(builder, "window", clauses, data, starts, updates, 1)
    return builder.from_public(name, data.element, data.shape)


def gather(builder: Builder, options: GatherOptions, data: Tensor, indices: Tensor) -> Tensor:
    shape = indices.shape
    if options.kind == "rows":
        axis = options.axis % data.rank
        shape = data.shape[:axis] + shape + data.shape[axis + 1 :]
    elif options.kind == "nd" and shape:
        depth = shape[-1]
        assert isinstance(depth, int)
        shape = shape[:-1] + data.shape[options.axis + depth :]
    init = builder.empty(data.element, shape)
    operands = f"{builder.use(data)}[{builder.use_public(indices)}] into {init.name}"
    types = f"{data.type}[{indices.public_type}] into"
    text = f"scatter.gather_{options.kind} {operands}{_clauses(options)} : {types}"
    return builder.tensor(text, data.element, shape, shared=False)


def planned(builder: Builder, indices: Tensor, starts: Tensor, order: Tensor) -> Tensor:
    """The indices, with the word that these two arrays sort them."""
    types = f"{indices.type} by {starts.type}, {order.type}"
    text = f"scatter.planned {indices.name} by {starts.name}, {order.name} : {types}"
    return replace(indices, name=builder.results(text, 1)[0])


def extent(builder: Builder, indices: Tensor) -> Expression:
    (name,) = builder.results(f"scatter.extent {indices.name} : {indices.type}", 1)
    return sizes.make_atom("value", (), (name, "index"), low=0)


def check(builder: Builder, indices: Tensor, size: Size, axis: int = 0) -> Tensor:
    text = f"scatter.check {indices.name} in [{builder.index(size)}] axis {axis} : {indices.type}"
    return replace(indices, name=builder.results(text, 1)[0])


def key(index: Scalar, size: Size) -> Scalar:
    """The position that a valid index names."""
    builder, element = index.builder, index.element
    mode = "unsigned" if element.kind == "u" else "wrap"
    text = f"scatter.key {index.name} in {builder.index(size)} {mode} : {element.mlir}"
    return Scalar(builder, builder.pure(text), INDEX)


def sort(builder: Builder, keys: Tensor, size: Size) -> list[Tensor]:
    """Where the run of each key starts, and the positions of the keys in sorted order."""
    starts, order = builder.empty(I32, (size + 1,)), builder.empty(I32, keys.shape)
    types = f"{keys.type} into {starts.type}, {order.type}"
    text = f"scatter.sort {keys.name} into {starts.name}, {order.name} : {types}"
    names = builder.results(text, 2)
    return [replace(starts, name=names[0]), replace(order, name=names[1])]
