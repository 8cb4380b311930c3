"""Makes each function an operator too, which is how TorchScript calls Python."""

import inspect
import linecache
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import torch

from ..torch._standard import traceable

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
# Not "torch_scatter": the real package may be loaded beside ours.
_NAMESPACE = "mlir_torch_scatter"
_LIBRARY = torch.library.Library(_NAMESPACE, "DEF")


def define(library: Any, function: Callable[..., Any]) -> None:
    """Define an operator that autograd and every tracer see through."""
    schema = torch.library.infer_schema(function, mutates_args=())
    # A schema cannot say that the result is `out` if that is given.
    library.define(function.__name__ + schema, alias_analysis="CONSERVATIVE")
    library.impl(function.__name__, function, "CompositeImplicitAutograd")


def _call_of_operator(function: Callable[..., Any]) -> Any:
    """A function of the same signature that only calls the operator, with source to compile."""
    name, signature = function.__name__, inspect.signature(function)
    lines = [
        f"def {name}{signature}:\n",
        f"    return torch.ops.{_NAMESPACE}.{name}({', '.join(signature.parameters)})\n",
    ]
    source, file = "".join(lines), f"<{_NAMESPACE}.{name}>"
    linecache.cache[file] = (len(source), None, lines, file)
    names = {"torch": torch, "__name__": function.__module__}
    exec(compile(source, file, "exec"), names)
    return names[name]


def scriptable(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    define(_LIBRARY, function)
    return traceable(_call_of_operator(function))(function)
