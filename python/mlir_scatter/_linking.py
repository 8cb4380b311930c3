"""Links objects with the runtime into a shared library, with no compiler or linker installed."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from . import _isolation, paths
from ._library import native

_SYSTEM_LIBRARIES = ("libc.so.6", "libm.so.6", "libpthread.so.0")


def find_runtime(arch: str) -> Path:
    """The runtime as a guest in another's process: it has no threads of its own."""
    try:
        return paths.onnxruntime_host(arch)
    except FileNotFoundError:
        raise RuntimeError(
            f"this installation cannot link for {arch}: it was built without {arch}-linux-gnu-g++"
        ) from None


def _run(*commands: list[str]) -> str:
    return "".join(map(native.run_linker, commands))


def link(
    objects: Sequence[bytes], runtime: Path, triple: str, exports: Sequence[str], *needs: str
) -> bytes:
    """``exports`` match the symbols that stay visible, and ``needs`` names more libraries."""
    libraries = (*_SYSTEM_LIBRARIES, *needs)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        files = {f"{number}.o": code for number, code in enumerate(objects)}
        inputs = [f"{folder}/{file}" for file in (*files, *libraries)]
        files["empty.o"] = native.library_table(triple, [], b"")
        files["exports"] = f"{{ global: {'; '.join(exports)}; local: *; }};".encode()
        files["nothing"] = b"{ local: *; };"
        for file, content in files.items():
            (folder / file).write_bytes(content)
        # Empty stand-ins give the library its dependencies, with no sysroot of the target.
        empty = ["-shared", f"{folder}/empty.o", f"--version-script={folder}/nothing"]
        commands = [[*empty, "-soname", x, "-o", f"{folder}/{x}"] for x in libraries]
        flags = ["-shared", "--gc-sections", "--strip-all", "--eh-frame-hdr", "-z", "now"]
        flags += [f"--version-script={folder}/exports", "-o", f"{folder}/library"]
        if errors := _isolation.call(_run, *commands, [*flags, str(runtime), *inputs]):
            raise RuntimeError(f"linking failed: {errors.strip()}")
        return (folder / "library").read_bytes()
