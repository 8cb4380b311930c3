"""Make `import torch_scatter` give ours in this environment."""

from __future__ import annotations

import argparse

from mlir_scatter import _link


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("package", choices=_link.PACKAGES)


def run(arguments: argparse.Namespace) -> None:
    print(f"wrote {_link.link(arguments.package)}")
