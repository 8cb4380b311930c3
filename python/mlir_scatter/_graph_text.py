"""Writes the MLIR functions behind ``graph.py``. Fusing their ops is left to the compiler."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ._arrays import ArrayType
from ._op_text import ScatterOptions, _check_arithmetic, _function, _scatter_op


class PropagateOptions(NamedTuple):
    scatter: ScatterOptions
    weighted: bool


def _check_indices(name: str, indices: ArrayType) -> None:
    if indices.dtype.kind not in "iu":
        raise TypeError(f"expected {name} of an integer type, but got {indices.dtype}")
    if indices.rank != 1:
        raise ValueError(f"expected {name} of rank 1, but got rank {indices.rank}")


def _signless(array: ArrayType) -> str:
    return array.element.removeprefix("u")


class _Body:
    """The lines of a function on arrays that differ only in their number of rows."""

    def __init__(self, name: str, rows: ArrayType) -> None:
        self.lines: list[str] = []
        self._inner_sizes = ""
        for d in range(1, rows.rank):
            self._inner_sizes += f", {self.dim(f'%width{d}', name, rows, d)}"

    def dim(self, result: str, name: str, array: ArrayType, d: int) -> str:
        self.lines.append(f"{result}_at = arith.constant {d} : index")
        self.lines.append(f"{result} = tensor.dim {name}, {result}_at : {array.tensor}")
        return result

    def require_size(self, name: str, array: ArrayType, d: int, expected: str) -> None:
        size = self.dim(f"%{name}_size{d}", f"%{name}", array, d)
        self.lines.append(f"{size}_fits = arith.cmpi eq, {size}, {expected} : index")
        self.lines.append(
            f"scatter.require {size}_fits, shape \"expected '{name}' of size {{}} in dimension "
            f'{d}, but got {{}}"({expected}, {size})'
        )

    def empty(self, result: str, count: str, array: ArrayType) -> str:
        self.lines.append(f"{result} = tensor.empty({count}{self._inner_sizes}) : {array.tensor}")
        return result

    def map(
        self, result: str, count: str, array: ArrayType, inputs: dict[str, ArrayType], *ops: str
    ) -> None:
        """``ops`` compute %y from %x0, %x1, ... An input of lower rank spans the first loops."""
        loops = [f"d{d}" for d in range(array.rank)]
        maps = ", ".join(
            f"affine_map<({', '.join(loops)}) -> ({', '.join(loops[: operand.rank])})>"
            for operand in (*inputs.values(), array)
        )
        iterators = ", ".join(['"parallel"'] * array.rank)
        types = ", ".join(operand.tensor for operand in inputs.values())
        elements = [f"%x{i}: {operand.element}" for i, operand in enumerate(inputs.values())]
        ins = f"ins({', '.join(inputs)} : {types}) " if inputs else ""
        init = self.empty(f"{result}_init", count, array)
        self.lines += [
            f"{result} = linalg.generic",
            f"    {{indexing_maps = [{maps}], iterator_types = [{iterators}]}}",
            f"    {ins}outs({init} : {array.tensor}) {{",
            f"^bb0({', '.join([*elements, f'%old: {array.element}'])}):",
            *(f"  {op}" for op in ops),
            f"  linalg.yield %y : {array.element}",
            f"}} -> {array.tensor}",
        ]

    def gather(
        self,
        result: str,
        count: str,
        data: str,
        array: ArrayType,
        at: str,
        indices: ArrayType,
        flags: str,
    ) -> None:
        init = self.empty(f"{result}_init", count, array)
        self.lines.append(
            f"{result} = scatter.gather_rows {data}[{at}] into {init} axis 0 {flags} "
            f": {array.tensor}[{indices.tensor}] into {array.tensor}"
        )

    def planned(self, name: str, indices: ArrayType, plan: Sequence[ArrayType]) -> list[str]:
        """Define %indices, and return the parameters that this takes."""
        if not plan:
            self.lines.append(
                f"%indices = tensor.cast {name} : {indices.tensor} to {indices.tensor}"
            )
            return []
        starts, order = (array.tensor for array in plan)
        self.lines.append(
            f"%indices = scatter.planned {name} by %starts, %order "
            f": {indices.tensor} by {starts}, {order}"
        )
        return [f"%starts: {starts}", f"%order: {order}"]


def _cast(result: str, value: str, source: str, target: str) -> str:
    return f"{result} = builtin.unrealized_conversion_cast {value} : {source} to {target}"


def _constant(array: ArrayType, number: int) -> list[str]:
    element = array.element
    if array.dtype.kind == "c":
        part = element[len("complex<") : -1]
        return [f"%y = complex.constant [{number}.0 : {part}, 0.0 : {part}] : {element}"]
    if array.dtype.kind == "u":
        signless = _signless(array)
        return [f"%c = arith.constant {number} : {signless}", _cast("%y", "%c", signless, element)]
    return [f"%y = arith.constant {number}{'' if array.dtype.kind in 'ib' else '.0'} : {element}"]


def _product(array: ArrayType) -> list[str]:
    element, signless = array.element, _signless(array)
    if array.dtype.kind == "u":
        return [
            _cast("%a", "%x0", element, signless),
            _cast("%b", "%x1", element, signless),
            f"%c = arith.muli %a, %b : {signless}",
            _cast("%y", "%c", signless, element),
        ]
    op = {"c": "complex.mul", "i": "arith.muli", "b": "arith.andi"}.get(array.dtype.kind)
    return [f"%y = {op or 'arith.mulf'} %x0, %x1 : {element}"]


def propagate_text(
    options: PropagateOptions,
    features: ArrayType,
    sources: ArrayType,
    targets: ArrayType,
    _size: ArrayType,
    *rest: ArrayType,
) -> str:
    """A function of features, sources, targets, a size, weights, and a plan's starts and order."""
    _check_indices("sources", sources)
    _check_indices("targets", targets)
    if features.rank == 0:
        raise ValueError("expected features of rank 1 or more, but got a scalar")
    _check_arithmetic("propagate", features)
    scatter = options.scatter
    parameters = [
        f"%features: {features.tensor}",
        f"%sources: {sources.tensor}",
        f"%targets: {targets.tensor}",
        "%size: index",
    ]
    body = _Body("%features", features)
    edges = body.dim("%edges", "%sources", sources, 0)
    body.require_size("targets", targets, 0, edges)
    flags = f"bounds {scatter.bounds}" + (
        "" if scatter.wrap_negative else " {wrap_negative = false}"
    )
    if options.weighted:
        weights, rest = rest[0], rest[1:]
        if weights.dtype != features.dtype:
            raise TypeError(f"expected weights of type {features.dtype}, but got {weights.dtype}")
        if not 1 <= weights.rank <= features.rank:
            raise ValueError(
                f"expected weights of rank 1 to {features.rank}, but got rank {weights.rank}"
            )
        parameters.append(f"%weights: {weights.tensor}")
        for d in range(weights.rank):
            body.require_size("weights", weights, d, f"%width{d}" if d else edges)
        body.gather("%rows", edges, "%features", features, "%sources", sources, flags)
        inputs = {"%rows": features, "%weights": weights}
        body.map("%updates", edges, features, inputs, *_product(features))
    else:
        body.gather("%updates", edges, "%features", features, "%sources", sources, flags)

    parameters += body.planned("%targets", targets, rest)
    start = 1 if scatter.reduction in ("mul", "div") else 0
    body.map("%data", "%size", features, {}, *_constant(features, start))
    types = (features, targets, features)
    op = _scatter_op(scatter, types, [array.tensor for array in types])
    return _function(parameters, [*body.lines, f"%result = {op}"], {"%result": features.tensor})


def softmax_text(
    wrap_negative: bool, values: ArrayType, groups: ArrayType, _size: ArrayType, *plan: ArrayType
) -> str:
    """A function of values, indices, a size, and a plan's starts and order."""
    _check_indices("indices", groups)
    if values.element not in ("f16", "bf16", "f32", "f64"):
        raise TypeError(f"expected floating-point values, but got {values.dtype}")
    if values.rank == 0:
        raise ValueError("expected values of rank 1 or more, but got a scalar")
    parameters = [f"%values: {values.tensor}", f"%groups: {groups.tensor}", "%size: index"]
    body = _Body("%values", values)
    count = body.dim("%count", "%groups", groups, 0)
    body.require_size("values", values, 0, count)
    parameters += body.planned("%groups", groups, plan)
    # Half types are computed in f32 and rounded once.
    wide = values if values.dtype.itemsize > 2 else values._replace(dtype=np.dtype(np.float32))
    narrow, element = values.element, wide.element
    wraps = f"wrap_negative = {str(wrap_negative).lower()}"

    def reduce(result: str, reduction: str, updates: str, start: str, flags: str) -> None:
        body.map(f"{result}_start", "%size", wide, {}, f"%y = arith.constant {start} : {element}")
        body.lines.append(
            f"{result}s = scatter.rows {reduction} {updates} into {result}_start[%indices] axis 0 "
            f"{{{flags}}} : {wide.tensor} into {wide.tensor}[{groups.tensor}]"
        )
        body.gather(result, count, f"{result}s", wide, "%indices", groups, f"{{{wraps}}}")

    scores = "%values"
    if wide != values:
        scores, widen = "%scores", f"%y = arith.extf %x0 : {narrow} to f32"
        body.map(scores, count, wide, {"%values": values}, widen)
    # The result does not depend on the shift, so no gradient need go through it.
    lowest = "0xFF800000" if element == "f32" else "0xFFF0000000000000"
    reduce("%shift", "max", scores, lowest, f"{wraps}, scatter.detach")
    exp = f"%shifted = arith.subf %x0, %x1 : {element}", f"%y = math.exp %shifted : {element}"
    body.map("%powers", count, wide, {scores: wide, "%shift": wide}, *exp)
    reduce("%total", "add", "%powers", "0.0", wraps)
    divide = [f"%y = arith.divf %x0, %x1 : {element}"]
    if wide != values:
        divide = [
            "%share = arith.divf %x0, %x1 : f32",
            f"%y = arith.truncf %share : f32 to {narrow}",
        ]
    body.map("%result", count, values, {"%powers": wide, "%total": wide}, *divide)
    return _function(parameters, body.lines, {"%result": values.tensor})


def extent_text(_options: None, indices: ArrayType) -> str:
    _check_indices("indices", indices)
    extent = f"%size = scatter.extent %indices : {indices.tensor}"
    return _function([f"%indices: {indices.tensor}"], [extent], {"%size": "index"})


def plan_text(_options: None, indices: ArrayType, _size: ArrayType) -> str:
    """A function of indices and a size that gives a copy of them, the starts and the order."""
    _check_indices("indices", indices)
    wide, numbers = indices._replace(dtype=np.dtype(np.int64)), "tensor<?xi32>"
    body = _Body("%indices", indices)
    count = body.dim("%count", "%indices", indices, 0)
    body.lines.append(f"%valid = scatter.check %indices in [%size] axis 0 : {indices.tensor}")
    signless, unsigned = _signless(indices), indices.dtype.kind == "u"
    body.map(
        "%copy",
        count,
        wide,
        {"%valid": indices},
        _cast("%index", "%x0", indices.element, signless),
        f"%key = scatter.key %index in %size {'unsigned' if unsigned else 'wrap'} : {signless}",
        "%y = arith.index_cast %key : index to i64",
    )
    lines = [
        "%one = arith.constant 1 : index",
        "%ends = arith.addi %size, %one : index",
        f"%starts_init = tensor.empty(%ends) : {numbers}",
        f"%order_init = tensor.empty(%count) : {numbers}",
        "%starts, %order = scatter.sort %copy into %starts_init, %order_init "
        f": {wide.tensor} into {numbers}, {numbers}",
    ]
    results = {"%copy": wide.tensor, "%starts": numbers, "%order": numbers}
    return _function([f"%indices: {indices.tensor}", "%size: index"], body.lines + lines, results)
