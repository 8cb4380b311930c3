"""Undo `link`."""

from __future__ import annotations

import argparse

from mlir_scatter import _link


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("package", choices=_link.PACKAGES)


def run(arguments: argparse.Namespace) -> None:
    path = _link.unlink(arguments.package)
    print(f"removed {path}" if path else f"{arguments.package} is not linked")
