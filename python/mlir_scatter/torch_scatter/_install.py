"""Answers to the name ``torch_scatter`` in this process."""

import importlib.machinery
import importlib.util
import inspect
import sys
from types import ModuleType

import torch

from . import _scatter, _segment_coo, _segment_csr, composite, testing, utils
from ._operators import define

#: The release whose API this is.
VERSION = "2.1.2"
_NAME = "torch_scatter"
_SUBMODULES = {
    "scatter": _scatter,
    "segment_coo": _segment_coo,
    "segment_csr": _segment_csr,
    "composite": composite,
    "composite.logsumexp": composite,
    "composite.softmax": composite,
    "composite.std": composite,
    "testing": testing,
    "utils": utils,
}
_OPERATORS = [
    *(getattr(_scatter, f"scatter_{name}") for name in ("sum", "mul", "mean", "min", "max")),
    *(getattr(_segment_coo, f"segment_{name}_coo") for name in ("sum", "mean", "min", "max")),
    *(getattr(_segment_csr, f"segment_{name}_csr") for name in ("sum", "mean", "min", "max")),
    _segment_coo.gather_coo,
    _segment_csr.gather_csr,
]
# torch forgets the operators of a library that is collected.
_libraries: list[torch.library.Library] = []


def cuda_version() -> int:
    """What a build without CUDA reports."""
    return -1


def _alias(name: str, module: ModuleType) -> ModuleType:
    """A package called ``name`` with the public names of ``module``."""
    spec = importlib.machinery.ModuleSpec(name, None, origin=module.__file__, is_package=True)
    alias = importlib.util.module_from_spec(spec)
    alias.__file__ = module.__file__
    vars(alias).update({key: x for key, x in vars(module).items() if not key.startswith("_")})
    return alias


def install() -> None:
    """Make ``import torch_scatter`` give this package, and define ``torch.ops.torch_scatter``.

    Call it before importing a library that looks for torch_scatter as it loads, as PyG does.
    """
    if _libraries:
        return
    if hasattr(torch.ops.torch_scatter, "scatter_sum"):
        raise RuntimeError("the real torch_scatter is loaded already; call install() before that")
    library = torch.library.Library(_NAME, "FRAGMENT")
    for function in (*_OPERATORS, cuda_version):
        define(library, inspect.unwrap(function))
    _libraries.append(library)

    ours = sys.modules[__name__.rpartition(".")[0]]
    package = sys.modules[_NAME] = _alias(_NAME, ours)
    vars(package).update(__all__=ours.__all__, __version__=VERSION)
    for name, module in _SUBMODULES.items():
        parent, _, last = f"{_NAME}.{name}".rpartition(".")
        alias = sys.modules[f"{_NAME}.{name}"] = _alias(f"{_NAME}.{name}", module)
        if last not in ours.__all__:  # Three functions hide the submodules of their names.
            setattr(sys.modules[parent], last, alias)
