"""The calls that a bundle checks and times."""

import dataclasses
import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .. import _ops
from .._arrays import Array, dtype_named
from .runner.tensors import Json, synthesize


@dataclasses.dataclass(frozen=True)
class Case:
    name: str
    call: Callable[..., Any]
    """Takes ``target`` and, if ``reassoc`` is set, that option too."""
    reassoc: bool = False
    torch: Json | None = None
    """The same call for the runner's torch peer."""
    synthesized: dict[int, Array] = dataclasses.field(default_factory=dict)
    """Large arrays that the runner makes again from their seed."""


Makers = dict[str, Callable[[], Case]]

# The element type, the number of rows and their width, and the options.
_FAMILIES: dict[str, tuple[str, int, int, Json]] = {
    "segments": ("float32", 3000, 12, {"reduction": "add"}),
    "segments_staged": ("float32", 7, 12, {"reduction": "add"}),
    "segments_sparse": ("float64", 70_000, 1, {"reduction": "sub"}),
    "segments_sorted": ("float16", 500, 8, {"reduction": "add", "sorted": True}),
    "segments_bf16": ("bfloat16", 500, 7, {"reduction": "mean"}),
    "segments_complex": ("complex64", 9000, 2, {"reduction": "mul"}),
    "split": ("float32", 50, 300, {"reduction": "add", "schedule": "split"}),
    "unique": ("float32", 9000, 8, {"reduction": "mul", "unique": True}),
    "last_writer": ("int16", 700, 8, {"reduction": "none", "bounds": "drop"}),
    "atomic": ("int64", 5000, 2, {"reduction": "add", "bounds": "clamp"}),
    "atomic_arg": ("float32", 5000, 2, {"reduction": "max", "return_arg": True}),
    "atomic_bytes": ("uint8", 9000, 3, {"reduction": "mul"}),
    "atomic_bool": ("bool", 9000, 3, {"reduction": "add"}),
    "privatized": ("int32", 20, 1, {"reduction": "sub"}),
    "privatized_half": ("float16", 20, 3, {"reduction": "min", "include_self": False}),
    "bad_index": ("float32", 500, 4, {"reduction": "add", "bounds": "error"}),
}
_NUM_UPDATES = 6000


def _family(name: str) -> Case:
    dtype, places, width, options = _FAMILIES[name]
    rng = np.random.default_rng(places)

    def draw(count: int) -> Array:
        values = rng.standard_normal((count, width)) + 1j * rng.standard_normal((count, width))
        if dtype_named(dtype).kind in "biu":
            return np.asarray(rng.integers(-2, 3, values.shape)).astype(dtype)
        return (values if dtype.startswith("complex") else values.real).astype(dtype_named(dtype))

    indices = rng.choice(places, _NUM_UPDATES, replace=not options.get("unique"))
    if options.get("sorted"):
        indices.sort()
    if "bounds" in options:
        indices[1000::700] += places
    operands = draw(places), indices, draw(_NUM_UPDATES)
    return Case(f"family/{name}", partial(_ops.scatter_rows, *operands, **options))


def families() -> Makers:
    """A call of several blocks for each kind of kernel."""
    return {f"family/{name}": partial(_family, name) for name in _FAMILIES}


def _workload(name: str, scale: float) -> Case:
    from .. import graph
    from ..bench.workloads import make

    w = make(name, scale=scale)
    operands = {"data": w.data, "indices": w.indices, "updates": w.updates, **w.extra}
    synthesized = {}
    for seed, (role, array) in enumerate(operands.items()):
        if array.ndim and array.dtype.kind not in "iu" and array.any():
            drawn = synthesize(array.dtype.name, array.shape, seed, np)
            values = np.frombuffer(bytearray(drawn.data), array.dtype).reshape(array.shape)
            operands[role] = synthesized[seed] = values

    def call(**options: Any) -> Any:
        data, indices, updates = operands["data"], operands["indices"], operands["updates"]
        if w.op == "gat_softmax":
            return graph.scatter_softmax(updates, indices, len(data), **options)
        if w.op == "gcn_layer":
            features, sources = operands["x"], operands["src"]
            return graph.propagate(features, sources, indices, updates, size=len(data), **options)
        options |= {"reduction": w.reduction, "include_self": w.include_self}
        if w.op != "scatter_nd":
            options["axis"] = w.axis
        if w.in_place:
            data = options["out"] = data.copy()
        return getattr(_ops, w.op)(data, indices, updates, **options)

    fields = ("op", "axis", "reduction", "include_self", "in_place")
    torch = {field: getattr(w, field) for field in fields} | {"operands": operands}
    return Case(f"bench/{name}", call, w.op != "gat_softmax", torch, synthesized)


def workloads(scale: float) -> Makers:
    """The benchmark's workloads, with their indices and other random values."""
    from ..bench.workloads import NAMES

    return {f"bench/{name}": partial(_workload, name, scale) for name in NAMES}


def _conformance_case(case: Json) -> Case:
    def to_array(tensor: Json) -> Array:
        values = [float(each) if isinstance(each, str) else each for each in tensor["values"]]
        return np.array(values, dtype_named(tensor["dtype"])).reshape(tensor["shape"])

    if case["op"] not in ("scatter_nd", "scatter_elements", "scatter_rows"):
        raise ValueError(f"unknown op {case['op']!r}")
    operands = [to_array(case[name]) for name in ("data", "indices", "updates")]
    options = {
        key: case[key] for key in ("axis", "reduction", "include_self", "bounds") if key in case
    }
    return Case(f"case/{case['name']}", partial(getattr(_ops, case["op"]), *operands, **options))


def read_conformance_cases(path: Path) -> list[Case]:
    try:
        return [_conformance_case(case) for case in json.loads(path.read_bytes())]
    except (KeyError, OverflowError, TypeError, ValueError) as error:
        raise ValueError(f"{path} is not a list of conformance cases: {error!r}") from None
