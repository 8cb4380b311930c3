"""Kernels compiled ahead of time."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._compile import check_text
from .._files import replacing
from .._library import native

FORMATS = ("ptx", "cubin", "amdgcn")


@dataclass(frozen=True)
class Binary:
    """The kernels of a module, and the manifest that says how to launch them."""

    image: bytes
    manifest: dict[str, Any]

    def save(self, path: str | os.PathLike[str]) -> Path:
        """Write the kernels to ``path``, and return the path of the manifest beside them."""
        path = Path(path)
        if path.suffix == ".json":
            raise ValueError(f"cannot write the kernels to {path}: the manifest takes that name")
        manifest = path.with_suffix(".json")
        with replacing(path) as kernels, replacing(manifest) as steps:
            kernels.write(self.image)
            steps.write(f"{json.dumps(self.manifest)}\n".encode())
        return manifest


def emit(
    text: str, format: str = "ptx", arch: str | None = None, entry: str | None = None
) -> Binary:
    """Compile MLIR text to ``ptx``, ``cubin`` or ``amdgcn`` (AMD assembly).

    ``arch`` is sm_80 by default, or gfx942 for AMD. Only a cubin needs the CUDA toolkit. The entry
    function is ``entry``, else ``main``, else the only public one.
    """
    check_text(text)
    if format not in FORMATS:
        raise ValueError(f"expected a format from {', '.join(FORMATS)}, but got {format!r}")
    arch = arch or ("gfx942" if format == "amdgcn" else "sm_80")
    image, manifest = native.gpu.emit(text, format, arch, entry or "")
    return Binary(image, json.loads(manifest))


def find_toolkit() -> Path | None:
    """The CUDA toolkit's folder: ``CUDA_HOME``, ``CUDA_PATH``, or the one that has ``ptxas``."""
    folder = native.gpu.find_toolkit()
    return Path(folder) if folder else None
