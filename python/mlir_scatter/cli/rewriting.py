"""What ``simplify`` and ``accelerate`` share: their arguments, and the check before writing."""

from __future__ import annotations

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from .arrays import Arrays, add_inputs, read_model_inputs
from .models import is_mlir

if TYPE_CHECKING:
    import onnx

    from ..onnx.simplifier import CheckResult


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="IN.onnx")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="OUT.onnx")
    add_inputs(parser, "check on these inputs, not generated ones")
    check = parser.add_mutually_exclusive_group()
    check.add_argument("--no-check", action="store_true", help="do not run ONNX Runtime")
    check.add_argument(
        "--require-check", action="store_true", help="fail if the result cannot be checked"
    )


def read(arguments: argparse.Namespace) -> tuple[onnx.ModelProto, bool, Arrays | None]:
    """The model, whether it has external data, and the inputs for the check."""
    from ..onnx.loading import open_file

    if is_mlir(arguments.model):
        raise ValueError(
            f"{arguments.command} takes an ONNX model, but '{arguments.model}' is MLIR"
        )
    if arguments.inputs and arguments.no_check:
        raise ValueError("--inputs is for the check, which --no-check turns off")
    model, is_external = open_file(arguments.model)
    return model, is_external, read_model_inputs(arguments.inputs, model)


def check_and_write(
    arguments: argparse.Namespace, check: Callable[[], CheckResult] | None, write: Callable[[], str]
) -> None:
    """A check that could not run is the last thing said."""
    from ..onnx.simplifier import MismatchError

    try:
        result = check() if check and not arguments.no_check else None
        if result and arguments.require_check:
            result.insist(required=True)
    except MismatchError as error:
        raise MismatchError(f"{error}; nothing was written") from None
    if result:
        print(result)
    print(f"wrote {write()}", flush=True)
    if result:
        result.insist(required=False)
