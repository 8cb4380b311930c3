"""Writes the MLIR function that each scatter and gather call runs."""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ._arrays import STORAGE_TYPES, ArrayType

REDUCTIONS = ("none", "add", "sub", "mul", "div", "min", "max", "mean")
BOUNDS = ("error", "drop", "clamp", "assume")
SCHEDULES = ("auto", "sequential", "split", "ownership", "segments", "privatized", "atomic")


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


def _choice(name: str, value: object, choices: Sequence[str]) -> str:
    if value not in choices:
        raise ValueError(f"expected {name} from {', '.join(choices)}, but got {value!r}")
    return str(value)


def _check_same_type(name: str, array: ArrayType, data: ArrayType) -> None:
    if array.dtype != data.dtype:
        raise TypeError(f"expected {name} of data's type {data.dtype}, but got {array.dtype}")


def _check_arithmetic(what: str, array: ArrayType) -> None:
    if array.dtype.name in STORAGE_TYPES:
        raise TypeError(f"{what} is not defined for {array.dtype}, whose elements are only moved")


def _placement(options: ScatterOptions | GatherOptions, data: ArrayType, indices: ArrayType) -> str:
    if indices.dtype.kind not in "iu":
        raise TypeError(f"expected indices of an integer type, but got {indices.dtype}")
    axis = operator.index(options.axis)
    bounds = f"bounds {_choice('bounds', options.bounds, BOUNDS)}"
    if options.kind == "nd":
        if not 0 <= axis <= data.rank:
            raise ValueError(f"expected from 0 to {data.rank} batch dimensions, but got {axis}")
        return f"batch_dims {axis} {bounds}" if axis else bounds
    if not -data.rank <= axis < data.rank:
        raise ValueError(f"axis {axis} is out of range for 'data' of rank {data.rank}")
    return f"axis {axis} {bounds}"


def _accumulates_in_f32(accumulator: Any, data: ArrayType) -> bool:
    if accumulator is None:
        return False
    if np.dtype(accumulator) != np.float32:
        raise ValueError(f"expected an accumulator of None or float32, but got {accumulator!r}")
    if data.element not in ("f16", "bf16", "f32"):
        raise TypeError(f"data of type {data.dtype} cannot accumulate in float32")
    return data.element != "f32"


def _scatter_op(options: ScatterOptions, types: Sequence[ArrayType], spelled: Sequence[str]) -> str:
    """The op on %data, %indices and %updates, and on %arg if a fourth type is spelled."""
    data, indices, updates = types
    placement = _placement(options, data, indices)
    _check_same_type("updates", updates, data)
    reduction = _choice("a reduction", options.reduction, REDUCTIONS)
    if reduction != "none":
        _check_arithmetic(f"reduction '{reduction}'", data)
    schedule = _choice("a schedule", options.schedule or "auto", SCHEDULES)
    attributes = {
        "include_self = false": not options.include_self,
        "wrap_negative = false": not options.wrap_negative,
        "unique": options.unique,
        "sorted": options.sorted,
        "reassoc": options.reassoc,
        "accumulate_f32": _accumulates_in_f32(options.accumulator, data),
    }
    flags = ", ".join(text for text, present in attributes.items() if present)
    clauses = [
        f"scatter.{options.kind} {reduction} %updates into %data[%indices] {placement}",
        f"schedule {schedule}" if schedule != "auto" else "",
        f"arg(%arg : {spelled[3]})" if options.return_arg else "",
        f"{{{flags}}}" if flags else "",
        f": {spelled[2]} into {spelled[0]}[{spelled[1]}]",
    ]
    return " ".join(filter(None, clauses))


def _function(parameters: list[str], body: list[str], results: dict[str, str]) -> str:
    types = ", ".join(results.values())
    returned = f"return {', '.join(results)} : {types}" if results else "return"
    lines = "".join(f"  {line}\n" for line in [*body, returned])
    return f"func.func @main({', '.join(parameters)}) -> ({types}) {{\n{lines}}}\n"


def _allocate(
    name: str, dtype: Any, sizes: Sequence[tuple[str, ArrayType, int]], buffers: bool = False
) -> tuple[list[str], str]:
    """Ops that define ``name``, and its type. Each size is a dimension of a named array."""
    result = ArrayType(np.dtype(dtype), tuple(array.shape[d] for _, array, d in sizes))
    lines, dynamic = [], []
    for position, (source, array, d) in enumerate(sizes):
        if array.shape[d] is None:
            size, spelled = f"%size{position}", array.memref if buffers else array.tensor
            dim = "memref.dim" if buffers else "tensor.dim"
            lines.append(f"%d{position} = arith.constant {d} : index")
            lines.append(f"{size} = {dim} {source}, %d{position} : {spelled}")
            dynamic.append(size)
    op, spelled = ("memref.alloc", result.memref) if buffers else ("tensor.empty", result.tensor)
    return [*lines, f"{name} = {op}({', '.join(dynamic)}) : {spelled}"], spelled


def _dimensions(name: str, array: ArrayType) -> list[tuple[str, ArrayType, int]]:
    return [(name, array, d) for d in range(array.rank)]


def _indices_parameters(
    indices: ArrayType, plan: Sequence[ArrayType]
) -> tuple[str, list[str], list[str]]:
    """The parameter for the indices, those for a plan, and the op that joins them."""
    if not plan:
        return f"%indices: {indices.tensor}", [], []
    starts, order = (array.tensor for array in plan)
    planned = (
        f"%indices = scatter.planned %unsorted by %starts, %order "
        f": {indices.tensor} by {starts}, {order}"
    )
    return f"%unsorted: {indices.tensor}", [f"%starts: {starts}", f"%order: {order}"], [planned]


def scatter_text(
    options: ScatterOptions,
    data: ArrayType,
    indices: ArrayType,
    updates: ArrayType,
    *plan: ArrayType,
    out: ArrayType | None = None,
) -> str:
    """A function of data, indices, updates, a plan's starts and order, and ``out``, on tensors."""
    indices_parameter, plan_parameters, body = _indices_parameters(indices, plan)
    parameters = [f"%data: {data.tensor}", indices_parameter, f"%updates: {updates.tensor}"]
    parameters += plan_parameters
    spelled = [data.tensor, indices.tensor, updates.tensor]
    results = {"%result": data.tensor}
    if options.return_arg:
        lines, results["%winners"] = _allocate("%arg", np.int64, _dimensions("%data", data))
        body += lines
        spelled.append(results["%winners"])
    body.append(f"{', '.join(results)} = {_scatter_op(options, (data, indices, updates), spelled)}")
    if out is not None:
        _check_same_type("out", out, data)
        parameters.append(f"%out: {out.memref}")
        body.append(
            "bufferization.materialize_in_destination %result in writable %out "
            f": ({results.pop('%result')}, {out.memref}) -> ()"
        )
    return _function(parameters, body, results)


def scatter_in_place_text(
    options: ScatterOptions, data: ArrayType, indices: ArrayType, updates: ArrayType
) -> str:
    """A function of data, indices and updates, on buffers that do not overlap."""
    spelled = [data.memref, indices.memref, updates.memref]
    parameters = [
        f"%{name}: {buffer} {{llvm.noalias}}"
        for name, buffer in zip(("data", "indices", "updates"), spelled, strict=True)
    ]
    body: list[str] = []
    results: dict[str, str] = {}
    if options.return_arg:
        body, results["%arg"] = _allocate("%arg", np.int64, _dimensions("%data", data), True)
        spelled.append(results["%arg"])
    body.append(_scatter_op(options, (data, indices, updates), spelled))
    return _function(parameters, body, results)


def gather_text(
    options: GatherOptions, data: ArrayType, indices: ArrayType, *plan: ArrayType
) -> str:
    """A function of data, indices, and a plan's starts and order, on tensors."""
    placement = _placement(options, data, indices)
    indices_parameter, plan_parameters, body = _indices_parameters(indices, plan)
    data_sizes, sizes = _dimensions("%data", data), _dimensions("%indices", indices)
    if options.kind == "rows":
        axis = options.axis % data.rank
        sizes = [*data_sizes[:axis], *sizes, *data_sizes[axis + 1 :]]
    elif options.kind == "nd" and sizes:
        sizes = [*sizes[:-1], *data_sizes[options.axis + (indices.shape[-1] or 0) :]]
    lines, result = _allocate("%init", data.dtype, sizes)
    flags = "" if options.wrap_negative else " {wrap_negative = false}"
    gather = (
        f"%result = scatter.gather_{options.kind} %data[%indices] into %init {placement}{flags} "
        f": {data.tensor}[{indices.tensor}] into {result}"
    )
    parameters = [f"%data: {data.tensor}", indices_parameter, *plan_parameters]
    return _function(parameters, [*body, *lines, gather], {"%result": result})
