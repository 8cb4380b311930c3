"""Runs a model and its rewritten form on ONNX Runtime, and compares what they give."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from ..._ir.types import Array
from ..._progress import progress
from .. import sessions
from ..errors import CheckWarning, ModelError
from ..model import ModelInputs
from ..sessions import Inputs, SessionError
from .driver import Simplification

Run = tuple[Inputs, list[Any]]

#: The sizes that are tried for symbolic dimensions, until two of them have run.
_SIZES = (7, 16, 32, 64, 224, 256, 2, 1)
_RUNS = 2
_MAX_ELEMENTS = 1 << 26


class MismatchError(RuntimeError):
    """The rewritten model does not compute what the original does, or that could not be shown."""


@dataclass(frozen=True)
class CheckResult:
    runs: int
    #: Why there was no run.
    obstacle: str = ""

    def __str__(self) -> str:
        if not self.runs:
            return f"not checked: {self.obstacle}"
        return f"checked on ONNX Runtime: equal on {self.runs} set{'s' * (self.runs > 1)} of inputs"

    def insist(self, required: bool) -> None:
        """Without a run, raise if the check is required, and otherwise warn."""
        if not self.runs and required:
            raise MismatchError(f"the result could not be checked: {self.obstacle}")
        if not self.runs:
            warnings.warn(f"the result was {self}", CheckWarning, stacklevel=3)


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


def _run(
    path: Path, library: Path | None, trials: list[Inputs] | ModelInputs
) -> tuple[list[Run], str]:
    """The first few runs that succeed, on given inputs or generated ones, and the first error."""
    # With more threads, its ScatterND races on equal indices.
    session = sessions.create(path, library, intra_op_num_threads=1, as_written=True)
    runs: list[Run] = []
    errors: list[Exception] = []
    for arrays in trials if isinstance(trials, list) else _generated_inputs(trials):
        try:
            runs.append((arrays, session.run(None, arrays)))
        except Exception as error:  # Its errors share no other base class.
            errors.append(error)
        if len(runs) == _RUNS:
            break
    return runs, sessions.first_line(errors[0]) if errors else "no inputs could be generated"


def find_inputs(model: onnx.ModelProto) -> Inputs:
    """Generated inputs on which the model runs."""
    with sessions.saved(model) as path:
        runs, failure = sessions.in_child(_run, path, None, ModelInputs(model.graph))
    if not runs:
        raise ValueError(f"the model runs on none of the generated inputs: {failure}")
    return runs[-1][0]


def _is_same(expected: Any, actual: Any, rounds: bool) -> bool:
    if isinstance(expected, list):
        pairs = zip(expected, actual, strict=False)
        return len(expected) == len(actual) and all(_is_same(*pair, rounds) for pair in pairs)
    if not isinstance(expected, np.ndarray):
        return bool(expected == actual)
    if (expected.dtype, expected.shape) != (actual.dtype, actual.shape):
        return False
    if expected.dtype.kind != "f":
        return np.array_equal(expected, actual)
    tolerance = 1e-2 if expected.itemsize == 2 else 1e-4 if rounds else 1e-5
    # What a sum loses is in proportion to its terms, however small it comes out.
    scale = float(np.abs(expected[np.isfinite(expected)]).max(initial=1e-3)) if rounds else 1
    return np.allclose(actual, expected, rtol=tolerance, atol=tolerance * scale, equal_nan=True)


def compare(
    original: onnx.ModelProto,
    rewritten: onnx.ModelProto,
    candidates: Collection[str],
    inputs: Mapping[str, Any] | None,
    library: Path | None = None,
) -> CheckResult:
    """Compare the outputs, and those of ``candidates`` that both main graphs compute.

    The kernels of a ``library`` may round as they do, and not as ONNX Runtime's.
    """
    try:
        declared = ModelInputs(original.graph)
    except ModelError as error:
        return CheckResult(0, str(error))
    trials = declared if inputs is None else [declared.convert(inputs)]
    if not sessions.is_installed():
        return CheckResult(0, "onnxruntime is not installed")
    defined = [{x for n in m.graph.node for x in n.output} for m in (original, rewritten)]
    outputs = [output.name for output in original.graph.output]
    watched = sorted(set(candidates).intersection(*defined).difference(outputs))
    subject = f"the {'accelerated' if library else 'simplified'} model"
    before: list[Run] = []
    for model, kernels in progress([(original, None), (rewritten, library)], "checking"):
        try:
            with sessions.saved(model, watched) as path:
                runs, failure = sessions.in_child(_run, path, kernels, trials)
        except SessionError as error:
            runs, failure = [], str(error)
        if len(runs) < len(before):
            raise MismatchError(f"{subject} fails on ONNX Runtime: {failure}")
        if not runs:
            return CheckResult(0, f"ONNX Runtime did not run the original: {failure}")
        before, trials = before or runs, [arrays for arrays, _ in runs]
    for (_, expected), (_, actual) in zip(before, runs, strict=True):
        for name, old, new in zip(outputs + watched, expected, actual, strict=True):
            if not _is_same(old, new, rounds=library is not None):
                raise MismatchError(f"{subject} gives another value for {name!r}")
    return CheckResult(len(before))


def check_equivalent(
    original: onnx.ModelProto, simplified: Simplification, inputs: Mapping[str, Any] | None = None
) -> CheckResult:
    """Compare the outputs, and the result of each rewritten scatter that is still there.

    Without ``inputs``, generates some. Raises ``MismatchError`` if the models differ.
    """
    rewritten = [outcome.output for outcome in simplified.outcomes if outcome.fate != "stays"]
    return compare(original, simplified.model, rewritten, inputs)
