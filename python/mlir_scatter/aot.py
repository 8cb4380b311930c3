"""Compiles ahead of time, to an object file with a C header or to LLVM IR."""

import contextlib
import os
import platform
from pathlib import Path
from typing import Any

from ._arrays import ArrayType
from ._c_header import identifier, write_header
from ._compile import check_text
from ._files import replacing
from ._kernels import make_options, pass_on_warnings
from ._library import native

_X86 = "x86_64-unknown-linux-gnu"
_ARM = "aarch64-unknown-linux-gnu"
_ARM_FAMILIES = ("a64fx", "ampere", "cortex-", "grace", "neoverse-")
_ALIASES = {
    "avx2": (_X86, "x86-64-v3"),
    "avx512": (_X86, "x86-64-v4"),
    "aarch64": (_ARM, "generic"),
    "arm64": (_ARM, "generic"),
}


def resolve_machine(triple: str | None, cpu: str | None) -> tuple[str, str]:
    """The triple and the CPU, each of which may imply the other. Both are empty for this host."""
    if cpu is None or cpu in ("host", "native"):
        return triple or "", ""
    if cpu.lower() in _ALIASES:
        implied, cpu = _ALIASES[cpu.lower()]
    elif cpu == "generic":
        implied = f"{platform.machine()}-unknown-linux-gnu"
    else:
        implied = _ARM if cpu.startswith(_ARM_FAMILIES) else _X86
    return triple or implied, cpu


def make_target_options(
    target: str, entry: str | None, arch: str | None, options: dict[str, Any]
) -> "native.CompileOptions":
    if target not in ("cpu", "gpu"):
        raise ValueError(f"expected the target cpu or gpu, but got {target!r}")
    settings = make_options(target, entry, options)
    if arch is not None:
        if target != "gpu" or not (arch.isascii() and arch.isidentifier()):
            raise ValueError(f"expected the target gpu and a GPU such as sm_90, but got {arch!r}")
        settings.pipeline_options += f" gpu-arch={arch}"
    return settings


def emit(
    text: str,
    path: str | os.PathLike[str],
    emit: str = "object",
    entry: str | None = None,
    name: str | None = None,
    triple: str | None = None,
    cpu: str | None = None,
    *,
    target: str = "cpu",
    arch: str | None = None,
    **options: Any,
) -> list[Path]:
    """Compile MLIR text to ``path``, and return the files that were written.

    ``emit`` is ``object`` or ``llvm``. An object comes with a header beside it, which declares
    ``<name>_run`` and ``<name>_run_on``; ``name`` defaults to the file's stem. ``cpu`` is ``avx2``,
    ``avx512``, ``aarch64`` or any name that LLVM knows, and defaults to this machine. The other
    options are those of ``compile``.

    With ``target="gpu"`` the object holds PTX for ``arch`` and later GPUs, by default sm_80.
    """
    check_text(text)
    if emit not in ("object", "llvm"):
        raise ValueError(f"expected to emit object or llvm, but got {emit!r}")
    path = Path(path)
    if emit == "object" and path.suffix == ".h":
        raise ValueError(f"the header would overwrite {path}; name the object file, such as x.o")
    if name is None:
        name = identifier(path.stem)
        name = name if name[:1].isalpha() else identifier(f"model_{name}")
    elif not (name.isascii() and name.isidentifier()):
        raise ValueError(f"expected a C identifier as the name, but got {name!r}")

    settings = make_target_options(target, entry, arch, options)
    settings.triple, settings.cpu = resolve_machine(triple, cpu)
    settings.symbol = f"{name}_entry"
    settings.emit_llvm = emit == "llvm"
    signature, code = native.compile_ahead(text, settings)
    pass_on_warnings(signature)

    contents = {path: code}
    if emit == "object":
        arguments = [ArrayType.from_signature(value) for value in signature.arguments]
        results = [ArrayType.from_signature(value) for value in signature.results]
        contents[path.with_suffix(".h")] = write_header(
            name, arguments, results, target == "gpu"
        ).encode()
    with contextlib.ExitStack() as files:
        for destination, content in contents.items():
            files.enter_context(replacing(destination)).write(content)
    return list(contents)
