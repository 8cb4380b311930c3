"""Packs kernels and their tests for a machine that has a GPU but no MLIR."""

import contextlib
import functools
import hashlib
import json
import os
import platform
import zipfile
from collections.abc import Callable, Iterator, Sequence
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from .._arrays import Array, as_array
from .._compile import compile
from .._devices.simulator import Simulation, using
from .._files import replacing
from .._kernels import record_kernels
from .._library import native
from .._linking import find_runtime, link
from ..aot import make_target_options
from . import _bundle_cases
from .runner.tensors import Json, Tensor

_MAIN = """import sys

from runner.main import main

sys.exit(main(sys.path[0]))
"""


class _CapturedError(Exception):
    """Carries the arrays of a kernel's call."""


class _Capture(Simulation):
    def run(self, dispatch: Callable[..., Any], arrays: Sequence[Any]) -> Any:
        raise _CapturedError(*arrays)


def trace(call: Callable[..., Any]) -> tuple[str, list[Array]] | None:
    """The MLIR text and the arguments of the one kernel that ``call(target=...)`` runs.

    None if the call is refused before it has a kernel.
    """
    with contextlib.suppress(IndexError, TypeError, ValueError, ZeroDivisionError):
        try:
            with using(_Capture()):
                call(target="gpu-sim")
        except _CapturedError as captured:
            arrays = [np.array(as_array(array), order="C") for array in captured.args]
        with (
            record_kernels() as texts,
            contextlib.suppress(IndexError, ValueError, ZeroDivisionError),
        ):
            call(target="loops")  # Only the text is wanted, and the reference is slow.
        if texts:
            compile(texts[-1], target="reference")
            return texts[-1], arrays
    return None


class _Writer:
    """Adds each distinct program and array to the archive once."""

    def __init__(self, archive: zipfile.ZipFile, arch: str) -> None:
        self._archive = archive
        self._arch = arch
        self._triple = f"{platform.machine()}-unknown-linux-gnu"
        self._programs: dict[str, str] = {}
        self._objects: list[bytes] = []
        self._arrays: dict[str, Json] = {}

    def add_program(self, text: str) -> str:
        """The same object as ``compile --emit object --target gpu`` writes."""
        if text not in self._programs:
            options = make_target_options("gpu", None, self._arch, {})
            options.symbol = name = self._programs[text] = f"program{len(self._programs)}"
            options.triple = self._triple
            options.cpu = "x86-64" if platform.machine() == "x86_64" else "generic"
            self._objects.append(native.compile_ahead(text, options)[1])
            self._archive.writestr(f"programs/{name}.mlir", text)
        return self._programs[text]

    def add_library(self) -> None:
        exports = "program*", "scatter_cuda_*", "scatter_rt_error_message"
        runtime = find_runtime(platform.machine())
        library = link(self._objects, runtime, self._triple, exports, "libdl.so.2")
        self._archive.writestr("programs.so", library)

    def add_array(self, array: Array, seed: int | None = None) -> Json:
        """``seed`` says that the runner can synthesize the array, wherever it turns up."""
        data = array.tobytes()
        key = f"{array.dtype}{array.shape}{hashlib.sha256(data).hexdigest()}"
        if key in self._arrays:
            return self._arrays[key]
        description: Json = {"dtype": array.dtype.name, "shape": array.shape}
        if seed is not None:
            description["seed"] = seed
        elif data.count(0) != len(data):
            if array.dtype == np.int64:
                narrow = np.min_scalar_type(-1 - max(int(array.max()), -int(array.min())))
                narrow = narrow if narrow.kind == "i" else array.dtype
                description["stored"], data = narrow.name, array.astype(narrow).tobytes()
            description["file"] = f"arrays/{len(self._arrays)}"
            self._archive.writestr(description["file"], data)
        self._arrays[key] = description
        return description

    def add_case(self, case: _bundle_cases.Case) -> Json | None:
        for seed, array in case.synthesized.items():
            self.add_array(array, seed)
        record: Json = {"name": case.name}
        if case.torch:
            operands = {name: self.add_array(each) for name, each in case.torch["operands"].items()}
            record["torch"] = case.torch | {"operands": operands}

        traced = trace(case.call)
        if not traced:
            return None
        text, arrays = traced
        function = compile(text, target="reference")
        record["program"] = self.add_program(text)
        record["arguments"] = [
            int.from_bytes(array.tobytes(), "little", signed=True)
            if declared.kind == "scalar"
            else self.add_array(array)
            for array, declared in zip(arrays, function.arguments, strict=True)
        ]
        written = [n for n, each in enumerate(function.arguments) if each.kind == "memref"][:1]
        results, record["error"] = _run(function, arrays)
        record["written"] = written
        record["ranks"] = [result.rank for result in function.results]
        record["outputs"] = [
            {"dtype": output.dtype.name, "sha256": Tensor.of(output.dtype.name, output).digest(np)}
            for output in (*results, *(arrays[n] for n in written))
        ]
        if case.reassoc and (loose := trace(functools.partial(case.call, reassoc=True))):
            record["reassoc_program"] = self.add_program(loose[0])
        return record


def _run(function: Callable[..., Any], arrays: Sequence[Array]) -> tuple[Sequence[Array], str]:
    """The results, or how the error starts. Targets may word a shape error differently."""
    try:
        results = function(*arrays)
    except (IndexError, ZeroDivisionError) as error:
        return (), f"{type(error).__name__}: {error}"
    except ValueError:
        return (), "ValueError"
    return () if results is None else results if isinstance(results, tuple) else (results,), ""


def export_bundle(
    path: str | os.PathLike[str],
    arch: str = "sm_80",
    cases: str | os.PathLike[str] | None = None,
    *,
    scale: float = 1.0,
    names: Sequence[str] | None = None,
) -> None:
    """Write a zip file that ``python FILE`` runs on a machine with a GPU's driver and torch.

    It checks each kernel family against the reference's bits, and times the benchmark's workloads
    beside torch. ``cases`` names a file of conformance cases to add, ``scale`` resizes the
    workloads, and ``names`` keeps only the cases whose name holds one of them.
    """
    extra = _bundle_cases.read_conformance_cases(Path(cases)) if cases else []
    makers = {**_bundle_cases.families(), **_bundle_cases.workloads(scale)}

    def is_wanted(name: str) -> bool:
        return names is None or any(part in name for part in names)

    def chosen() -> Iterator[_bundle_cases.Case]:
        yield from (make() for name, make in makers.items() if is_wanted(name))
        yield from (case for case in extra if is_wanted(case.name))

    with replacing(Path(path)) as file, zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("__main__.py", _MAIN)
        for source in (resources.files(__package__) / "runner").iterdir():
            if source.name.endswith(".py") and source.name != "manifest.py":
                archive.writestr(f"runner/{source.name}", source.read_bytes())
        writer = _Writer(archive, arch)
        records = map(writer.add_case, chosen())
        archive.writestr("cases.json", json.dumps(list(filter(None, records))))
        writer.add_library()
