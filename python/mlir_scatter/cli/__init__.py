"""The ``mlir-scatter`` command. Each subcommand is a module with ``configure`` and ``run``."""

from __future__ import annotations

import argparse
import io
import os
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path

import mlir_scatter

from . import (
    accelerate,
    bench,
    compile_,
    explain,
    gpu_bundle,
    import_,
    link,
    models,
    plugin_path,
    run,
    simplify,
    unlink,
)

_COMMANDS = {
    "import": import_,
    "run": run,
    "explain": explain,
    "simplify": simplify,
    "accelerate": accelerate,
    "compile": compile_,
    "bench": bench,
    "gpu-bundle": gpu_bundle,
    "plugin-path": plugin_path,
    "link": link,
    "unlink": unlink,
}
#: What the package raises for a mistake in a model, in its inputs or in the set-up.
_MISTAKES = (
    ValueError,
    TypeError,
    IndexError,
    ArithmeticError,
    MemoryError,
    OSError,
    RuntimeError,
    ImportError,
)
_INTERRUPTED = 130


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="mlir-scatter",
        description="Compile, run, simplify and accelerate models that scatter.",
    )
    parser.add_argument("--version", action="version", version=mlir_scatter.__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, module in _COMMANDS.items():
        summary = (module.__doc__ or "").partition("\n")[0]
        module.configure(commands.add_parser(name, help=summary, description=module.__doc__))
    return parser


def _message(error: Exception, model: Path | None) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}"
    message = str(error) or type(error).__name__
    # The compiler calls any text that it is given "input".
    if model and models.is_mlir(model) and getattr(error, "position", "").startswith("input:"):
        return f"{model}{message.removeprefix('input')}"
    return message


def _show_warning(message: Warning | str, *_: object, **__: object) -> None:
    print(f"mlir-scatter: warning: {message}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    """Returns the exit status: 0, 1 after a mistake, or 2 for wrong usage."""
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name may hold any character.
        sys.stdout.reconfigure(errors="backslashreplace")
    model = None
    try:
        if words[:1] == ["bench"]:  # It parses its own options.
            return bench.run(words[1:])
        arguments = _parser().parse_args(words)
        model = getattr(arguments, "model", None)
        with warnings.catch_warnings():
            warnings.showwarning = _show_warning
            _COMMANDS[arguments.command].run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # Whoever reads the output has seen enough. Python must not try to flush the rest.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except _MISTAKES as error:
        print(f"mlir-scatter: error: {_message(error, model)}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return 0
