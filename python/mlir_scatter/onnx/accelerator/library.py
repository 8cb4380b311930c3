"""Compiles functions for several CPUs, and links them into one library of custom ops."""

from __future__ import annotations

import platform
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from onnx import helper

from ..._kernels import make_options
from ..._library import native
from ..._linking import find_runtime, link
from ..._progress import progress
from ..._runtime import get_num_threads
from ...aot import resolve_machine
from .functions import Function

#: The x86-64 level that the library asks of a CPU before it runs code for these.
_LEVELS = {"x86-64": 1, "x86-64-v3": 3, "x86-64-v4": 4}


@dataclass(frozen=True)
class Machines:
    triple: str
    #: From the least demanding to the most.
    cpus: tuple[str, ...]

    @property
    def arch(self) -> str:
        arch = self.triple.partition("-")[0]
        return {"arm64": "aarch64", "amd64": "x86_64"}.get(arch, arch)

    @classmethod
    def choose(cls, triple: str | None = None, cpu: str | None = None) -> Machines:
        """``cpu`` is a name or several with commas. By default, every kind that the triple has."""
        named = [resolve_machine(triple, name.strip()) for name in cpu.split(",")] if cpu else []
        own = f"{platform.machine()}-unknown-linux-gnu"
        triples = {triple or implied or own for implied, _ in named} or {triple or own}
        cpus = sorted({name for _, name in named}, key=lambda name: _LEVELS.get(name, 0))
        if len(cpus) > 1 and not _LEVELS.keys() >= set(cpus):
            raise ValueError(f"only x86-64, avx2 and avx512 can share a library, but got {cpu!r}")
        chosen = cls(triples.pop(), tuple(cpus))
        if (
            chosen.arch not in ("x86_64", "aarch64")
            or "-linux" not in chosen.triple
            or "android" in chosen.triple
            or "musl" in chosen.triple
        ):
            raise ValueError(
                f"expected x86_64 or aarch64 Linux with glibc, but got {chosen.triple!r}"
            )
        everywhere = tuple(_LEVELS) if chosen.arch == "x86_64" else ("generic",)
        return chosen if cpus else cls(chosen.triple, everywhere)


def _describe(functions: Sequence[Function], machines: Machines, domain: str) -> bytes:
    """In the form that lib/OnnxRuntime/CustomOps.cpp reads."""
    words = [len(machines.cpus), *(_LEVELS.get(cpu, 0) for cpu in machines.cpus), len(functions)]
    for function in functions:
        types = function.inputs + function.outputs
        words += [len(function.inputs), len(function.outputs)]
        words += [helper.np_dtype_to_tensor_dtype(x.element.dtype) for x in types]
        words += [len(x.dims or ()) for x in types]
        words += [d if isinstance(d, int) else -1 for x in function.inputs for d in x.dims or ()]
    return np.array(words, "<i8").tobytes() + domain.encode()


def _compile(text: str, symbol: str, triple: str, cpu: str) -> bytes:
    options = make_options("cpu", None, {})
    # With neither, the code is for this machine.
    options.symbol, options.triple, options.cpu = symbol, triple if cpu else "", cpu
    return native.compile_ahead(text, options)[1]


def build_library(functions: Sequence[Function], machines: Machines, domain: str) -> bytes:
    runtime = find_runtime(machines.arch)
    jobs = [
        (function.text, f"region{number}_{variant}", machines.triple, cpu)
        for number, function in enumerate(functions)
        for variant, cpu in enumerate(machines.cpus)
    ]
    description = _describe(functions, machines, domain)
    objects = [native.library_table(machines.triple, [job[1] for job in jobs], description)]
    pool = ThreadPoolExecutor(get_num_threads())
    try:
        objects += progress(pool.map(lambda job: _compile(*job), jobs), "compiling", len(jobs))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
    return link(objects, runtime, machines.triple, ["RegisterCustomOps"])
