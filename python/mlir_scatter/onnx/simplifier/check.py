"""Runs a model and its simplified form on ONNX Runtime, and compares what they give."""

from __future__ import annotations

import tempfile
import zlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ..emit.types import Array
from ..errors import ModelError
from ..graphs import all_nodes
from ..model import ModelInputs
from ..saving import needs_external_data, save_model
from .driver import Simplification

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


def _generated_inputs(graph: onnx.GraphProto) -> Iterator[dict[str, Array]]:
    """Integers are mostly indices or lengths, so they are small. Some models need them all 0."""
    inputs, random = ModelInputs(graph), np.random.default_rng(0)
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


def _session(runtime: Any, model: onnx.ModelProto, watched: list[str], folder: Path) -> Any:
    """A session that also yields the watched values, and draws the same numbers every time."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    copy.graph.output.extend(onnx.ValueInfoProto(name=name) for name in watched)
    for node in all_nodes(copy.graph):
        if node.op_type.startswith(_RANDOM_OPS) and all(a.name != "seed" for a in node.attribute):
            seed = float(zlib.crc32(node.output[0].encode()) % 2**20)
            node.attribute.append(onnx.helper.make_attribute("seed", seed))
    options = runtime.SessionOptions()
    options.log_severity_level = 4
    options.intra_op_num_threads = 1  # With more, its ScatterND races on equal indices.
    options.graph_optimization_level = runtime.GraphOptimizationLevel.ORT_DISABLE_ALL
    if needs_external_data(copy):
        source: str | bytes = str(Path(tempfile.mkdtemp(dir=folder)) / "model.onnx")
        save_model(copy, Path(str(source)), external_data=True)
    else:
        source = copy.SerializeToString()
    return runtime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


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
    given = None if inputs is None else [ModelInputs(original.graph).check(inputs)]
    try:
        import onnxruntime
    except ImportError:
        return CheckResult(0, "onnxruntime is not installed")
    defined = [{x for n in m.graph.node for x in n.output} for m in (original, simplified.model)]
    outputs = [output.name for output in original.graph.output]
    rewritten = {outcome.output for outcome in simplified.outcomes if outcome.fate != "stays"}
    watched = sorted(rewritten.intersection(*defined).difference(outputs))
    runs, obstacle = 0, "no inputs could be generated for it"
    # ONNX Runtime's errors share no base class but Exception.
    with tempfile.TemporaryDirectory() as folder:
        try:
            before = _session(onnxruntime, original, watched, Path(folder))
        except Exception as error:
            return CheckResult(0, f"ONNX Runtime cannot load the original: {_first_line(error)}")
        after = None
        try:
            trials = given or _generated_inputs(original.graph)
            for arrays in trials:
                try:
                    expected = before.run(None, arrays)
                except Exception as error:
                    obstacle = f"the original fails on the inputs tried: {_first_line(error)}"
                    continue
                try:
                    after = after or _session(onnxruntime, simplified.model, watched, Path(folder))
                    actual = after.run(None, arrays)
                except Exception as error:
                    raise MismatchError(
                        f"the simplified model fails: {_first_line(error)}"
                    ) from None
                for name, old, new in zip(outputs + watched, expected, actual, strict=True):
                    if not _is_same(old, new):
                        raise MismatchError(
                            f"the simplified model gives another value for {name!r}"
                        )
                if (runs := runs + 1) == _RUNS:
                    break
        except ModelError as error:
            obstacle = str(error)
    return CheckResult(runs, obstacle)
