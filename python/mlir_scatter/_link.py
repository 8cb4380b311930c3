"""The module file through which ``import torch_scatter`` finds ours in an environment."""

import importlib.util
import sysconfig
from pathlib import Path

from ._files import replacing

PACKAGES = ["torch_scatter"]
_TEXT = b"""# Written by `mlir-scatter link torch_scatter`, and removed by `unlink`.
from mlir_scatter.torch_scatter import install

install()
"""


def _path(package: str) -> Path:
    return Path(sysconfig.get_path("purelib"), f"{package}.py")


def _is_ours(path: Path) -> bool:
    return path.is_file() and path.read_bytes().partition(b"\n")[0] == _TEXT.partition(b"\n")[0]


def link(package: str) -> Path:
    """A package that is installed later comes first, since Python prefers a folder to a file."""
    spec = importlib.util.find_spec(package)
    # A folder with no code, as an uninstall may leave, has no origin.
    if spec and spec.origin and not _is_ours(Path(spec.origin)):
        raise RuntimeError(f"{package} is installed at {spec.origin}; uninstall it first")
    with replacing(_path(package)) as file:
        file.write(_TEXT)
    return _path(package)


def unlink(package: str) -> Path | None:
    """Returns the file that was removed, if there was a link."""
    path = _path(package)
    if not _is_ours(path):
        return None
    path.unlink()
    return path
