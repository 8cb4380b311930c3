"""Print where the plugin for mlir-opt is."""

from __future__ import annotations

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    """There are no options."""


def run(arguments: argparse.Namespace) -> None:
    from mlir_scatter import paths

    print(paths.plugin())
