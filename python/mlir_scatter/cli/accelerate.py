"""Write an ONNX model and a library that run its scatters on our kernels in ONNX Runtime.

Pass OUT.so to the session options' register_custom_ops_library.
"""

from __future__ import annotations

import argparse
import functools

from . import rewriting


def configure(parser: argparse.ArgumentParser) -> None:
    rewriting.add_arguments(parser)
    parser.add_argument(
        "--cpu",
        help="some of x86-64, avx2 and avx512 with commas (default: all), native, or an LLVM name",
    )
    parser.add_argument("--triple", help="an LLVM target triple, such as aarch64-linux-gnu")


def run(arguments: argparse.Namespace) -> None:
    from ..onnx.accelerator import accelerate_model
    from ..onnx.simplifier.outcomes import warn_of_races

    original, is_external, inputs = rewriting.read(arguments)
    accelerated = accelerate_model(original, arguments.triple, arguments.cpu)
    print(*accelerated.report(), sep="\n", flush=True)
    warn_of_races(accelerated.outcomes, "run it on one thread")

    def write() -> str:
        return " and ".join(map(str, accelerated.save(arguments.output, external_data=is_external)))

    check = functools.partial(accelerated.check, original, inputs)
    rewriting.check_and_write(arguments, check if accelerated.is_changed else None, write)
