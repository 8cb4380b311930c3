"""Print a model as MLIR, before any optimization."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path

import mlir_scatter

from .._files import replacing
from . import models


def configure(parser: argparse.ArgumentParser) -> None:
    models.add_model(parser)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", help="write to this file")


def run(arguments: argparse.Namespace) -> None:
    text = models.read_as_mlir(arguments.model)
    if models.is_mlir(arguments.model):
        mlir_scatter.run_passes(text, "")  # Parses and verifies it.
    if arguments.output in (None, Path("-")):
        sys.stdout.write(text)
        return
    with replacing(arguments.output) as file:
        file.write(text.encode())
