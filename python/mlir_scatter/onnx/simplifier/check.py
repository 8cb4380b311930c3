"""Runs a model and its simplified form on ONNX Runtime, and compares what they give."""

from __future__ import annotations

import importlib.util
import tempfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ..._ir.types import Array
from ..errors import ModelError
from ..graphs import all_nodes
from ..model import ModelInputs
from ..saving import save_model
from . import isolation
from .driver import Simplification

Inputs = dict[str, Array]
Run = tuple[Inputs, list[Any]]

#: The sizes that are tried for symbolic dimensions, until two of them have run.
_SIZES = (7, 16, 32, 64, 224, 256, 2, 1)
_RUNS = 2
_MAX_ELEMENTS = 1 << 26
_RANDOM_OPS = ("RandomNormal", "RandomUniform", "Bernoulli", "Multinomial")


class MismatchError(RuntimeError):
    """The simplified model does not compute what the original does."""


@dataclass(frozen=True)
class CheckResult:
    runs: int
    #: Why there was no run.
    obstacle: str = ""

    def __str__(self) -> str:
        if not self.runs:
            return f"not checked: {self.obstacle}"
        return f"checked on ONNX Runtime: equal on {self.runs} set{'s' * (self.runs > 1)} of inputs"


def _generated_inputs(inputs: ModelInputs) -> Iterator[Inputs]:
    """Integers are mostly indices or lengths, so they are small. Some models need them all 0."""
    random = np.random.default_rng(0)
    leading = [t.dims[0] for t in inputs.types.values() if t.dims and len(t.dims) > 2]
    batches = {dim for dim in leading if isinstance(dim, str)}
    for highest, size in [(top, size) for top in (3, 0) for size in _SIZES]:
        arrays = {}
        for name in inputs.required:
            dims, element = inputs.types[name].dims, inputs.types[name].element
            shape = [d if isinstance(d, int) else size for d in dims or ()]
            for axis, dim in enumerate(dims or ()):
                if dim in batches or (dim is None and axis == 0 and len(shape) > 2):
                    shape[axis] = min(size, 2)
            if dims is None or np.prod(shape, dtype=float) > _MAX_ELEMENTS:
                break
            values: Array
            if element.kind in "fc":
                values = random.uniform(0.25, 1.25, shape)
            else:
                values = random.integers(0, min(highest, int(element.limits[1])) + 1, shape)
            arrays[name] = np.asarray(values).astype(element.dtype)
        else:
            yield arrays


def _save_for_check(model: onnx.ModelProto, watched: list[str], path: Path) -> Path:
    """Save a copy that also yields the watched values, and draws the same numbers every time."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    copy.graph.output.extend(onnx.ValueInfoProto(name=name) for name in watched)
    for node in all_nodes(copy.graph):
        if node.op_type.startswith(_RANDOM_OPS) and all(a.name != "seed" for a in node.attribute):
            seed = float(zlib.crc32("".join(node.output).encode()) % 2**20)
            node.attribute.append(onnx.helper.make_attribute("seed", seed))
    save_model(copy, path)
    return path


def _run_on_onnxruntime(path: Path, trials: list[Inputs] | ModelInputs) -> tuple[list[Run], str]:
    """The first few runs that succeed, on given inputs or generated ones, and the first error."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # With more, its ScatterND races on equal indices.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    runs: list[Run] = []
    errors: list[Exception] = []
    # Its errors share no base class but Exception.
    try:
        session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
    except Exception as error:
        return [], _first_line(error)
    for arrays in trials if isinstance(trials, list) else _generated_inputs(trials):
        try:
            runs.append((arrays, session.run(None, arrays)))
        except Exception as error:
            errors.append(error)
        if len(runs) == _RUNS:
            break
    return runs, _first_line(errors[0]) if errors else "no inputs could be generated"


def _run(path: Path, trials: list[Inputs] | ModelInputs) -> tuple[list[Run], str]:
    try:
        return isolation.call(_run_on_onnxruntime, path, trials)
    except isolation.CrashError as error:
        return [], str(error)


def _is_same(expected: Any, actual: Any) -> bool:
    if isinstance(expected, list):
        return len(expected) == len(actual) and all(map(_is_same, expected, actual))
    if not isinstance(expected, np.ndarray):
        return bool(expected == actual)
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return False
    if expected.dtype.kind != "f":
        return np.array_equal(expected, actual)
    tolerance = 1e-2 if expected.itemsize == 2 else 1e-5
    return np.allclose(actual, expected, rtol=tolerance, atol=tolerance, equal_nan=True)


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300]


def check_equivalent(
    original: onnx.ModelProto, simplified: Simplification, inputs: Mapping[str, Any] | None = None
) -> CheckResult:
    """Compare the outputs, and the result of each rewritten scatter that is still there.

    Without ``inputs``, generates some. Raises ``MismatchError`` if the models differ.
    """
    try:
        declared = ModelInputs(original.graph)
    except ModelError as error:
        return CheckResult(0, str(error))
    trials = declared if inputs is None else [declared.convert(inputs)]
    if importlib.util.find_spec("onnxruntime") is None:
        return CheckResult(0, "onnxruntime is not installed")
    defined = [{x for n in m.graph.node for x in n.output} for m in (original, simplified.model)]
    outputs = [output.name for output in original.graph.output]
    rewritten = {outcome.output for outcome in simplified.outcomes if outcome.fate != "stays"}
    watched = sorted(rewritten.intersection(*defined).difference(outputs))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        before, failure = _run(_save_for_check(original, watched, path), trials)
        if not before:
            return CheckResult(0, f"ONNX Runtime did not run the original: {failure}")
        same_inputs = [arrays for arrays, _ in before]
        after, failure = _run(_save_for_check(simplified.model, watched, path), same_inputs)
    if len(after) < len(before):
        raise MismatchError(f"the simplified model fails on ONNX Runtime: {failure}")
    for (_, expected), (_, actual) in zip(before, after, strict=True):
        for name, old, new in zip(outputs + watched, expected, actual, strict=True):
            if not _is_same(old, new):
                raise MismatchError(f"the simplified model gives another value for {name!r}")
    return CheckResult(len(before))
