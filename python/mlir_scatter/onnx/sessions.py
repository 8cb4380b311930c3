"""ONNX Runtime as a witness: it checks, types and profiles models, in a child process."""

from __future__ import annotations

import functools
import importlib.util
import json
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import onnx

from .. import _isolation
from .._ir.types import Array
from .graphs import all_nodes
from .saving import save_model

Inputs = dict[str, Array]
_Result = TypeVar("_Result")

_RANDOM_OPS = ("RandomNormal", "RandomUniform", "Bernoulli", "Multinomial")
_PROFILED_RUNS = 3


class SessionError(RuntimeError):
    """ONNX Runtime is missing, or did not do the job."""


def is_installed() -> bool:
    return importlib.util.find_spec("onnxruntime") is not None


def create(model: Path, library: Path | None = None, **settings: Any) -> Any:
    """A session in this process. The settings are attributes of ``SessionOptions``."""
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    if settings.pop("as_written", False):
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.add_session_config_entry("session.disable_prepacking", "1")
    for name, value in settings.items():
        setattr(options, name, value)
    if library:
        options.register_custom_ops_library(str(library))
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0][:300]


def _attempt(job: Callable[..., _Result], *arguments: Any) -> _Result | SessionError:
    try:
        return job(*arguments)
    except Exception as error:  # Its errors share no other base class.
        return SessionError(first_line(error))


def in_child(job: Callable[..., _Result], *arguments: Any) -> _Result:
    """The result of a job that uses ONNX Runtime. Any failure raises ``SessionError``."""
    if not is_installed():
        raise SessionError("onnxruntime is not installed")
    try:
        result: _Result | SessionError = _isolation.call(_attempt, job, *arguments)
    except _isolation.CrashError as error:
        raise SessionError(str(error)) from None
    if isinstance(result, SessionError):
        raise result
    return result


@contextmanager
def saved(model: onnx.ModelProto, watched: Collection[str] = ()) -> Iterator[Path]:
    """A copy that also yields the watched values, and draws the same numbers every time."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    copy.graph.output.extend(onnx.ValueInfoProto(name=name) for name in watched)
    for node in all_nodes(copy.graph):
        if node.op_type.startswith(_RANDOM_OPS) and all(a.name != "seed" for a in node.attribute):
            seed = float(zlib.crc32("".join(node.output).encode()) % 2**20)
            node.attribute.append(onnx.helper.make_attribute("seed", seed))
    with tempfile.TemporaryDirectory() as folder:
        save_model(copy, path := Path(folder) / "model.onnx")
        del copy
        yield path


def _has_kernel(op: str) -> bool:
    from onnxruntime.capi import _pybind_state

    return any(kernel.op_name == op for kernel in _pybind_state.get_all_opkernel_def())


@functools.cache
def lacks(op: str) -> bool:
    """Whether the ONNX Runtime that is installed, if any, has no kernel for this op."""
    try:
        return not in_child(_has_kernel, op)
    except SessionError:
        return False


def _output_types(path: Path) -> dict[str, tuple[str, int]]:
    outputs = create(path, intra_op_num_threads=1, as_written=True).get_outputs()
    return {output.name: (output.type, len(output.shape)) for output in outputs}


def infer_types(model: onnx.ModelProto, names: Collection[str]) -> list[onnx.ValueInfoProto]:
    """The types and ranks of those values that it knows: it has schemas that ONNX lacks."""
    try:
        with saved(model, names) as path:
            found = in_child(_output_types, path)
    except SessionError:
        return []
    infos = []
    for name in names:
        text, rank = found.get(name, ("", 0))
        # It spells an unknown rank as it does rank 0.
        if rank and text.startswith("tensor("):
            code = onnx.TensorProto.DataType.Value(text[7:-1].upper())
            infos.append(onnx.helper.make_tensor_value_info(name, code, [None] * rank))
    return infos


def _profile(path: Path, inputs: Inputs) -> dict[str, float]:
    prefix = str(path.with_name("profile"))
    session = create(path, enable_profiling=True, profile_file_prefix=prefix)
    for _ in range(_PROFILED_RUNS):
        session.run(None, inputs)
    seconds: defaultdict[str, float] = defaultdict(float)
    for event in json.loads(Path(session.end_profiling()).read_bytes()):
        if event["name"] == "model_run" or event["name"].endswith("_kernel_time"):
            name = event["name"].removesuffix("_kernel_time") if event["cat"] == "Node" else ""
            seconds[name] += event["dur"] * 1e-6 / _PROFILED_RUNS
    return dict(seconds)


def profile(model: onnx.ModelProto, inputs: Inputs) -> tuple[float, list[float]]:
    """The seconds of a run, and of each of ``all_nodes``: 0 for one that it optimized away."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    nodes = list(all_nodes(copy.graph))
    for number, node in enumerate(nodes):  # The profile does not escape names.
        node.name = f"node{number}"
    with saved(copy) as path:
        seconds = in_child(_profile, path, inputs)
    return seconds[""], [seconds.get(node.name, 0) for node in nodes]
