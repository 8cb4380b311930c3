"""Run the benchmark beside its peers."""

from __future__ import annotations

import argparse


def configure(parser: argparse.ArgumentParser) -> None:
    """The benchmark has a parser of its own."""


def run(words: list[str]) -> int:
    from mlir_scatter import bench

    return int(bench.main(words) or 0)
