"""Write GPU kernels and their tests as a bundle that runs without MLIR."""

from __future__ import annotations

import argparse
from pathlib import Path


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE.zip")
    parser.add_argument("--arch", default="sm_80", help="the GPU (default: %(default)s)")
    parser.add_argument("--cases", type=Path, metavar="FILE", help="conformance cases to include")


def run(arguments: argparse.Namespace) -> None:
    from mlir_scatter import gpu

    gpu.export_bundle(arguments.output, arch=arguments.arch, cases=arguments.cases)
    print(f"wrote {arguments.output}")
