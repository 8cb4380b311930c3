"""Check and time our kernels beside other libraries, taking turns in one process.

A time is the fastest call, through each library's Python API. Ours must match the in-order result
bit for bit (the softmax, model and training rows within a tolerance); a peer must match within the
tolerance of a reordered sum, or it does not count.
"""

import argparse
import contextlib
import importlib.metadata
import math
import os
import platform
import re
import sys
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from .. import _runtime
from .._arrays import Array
from .._library import VERSION
from .._stored import read_archive
from . import report
from .cases import CASES, TRAINING, Settings
from .measure import Row, measure
from .peers import LIBRARIES, installed_libraries
from .timing import only_cores

_SUITES = (["sweep"], ["planned"])


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="mlir-scatter bench", description=__doc__)
    add = parser.add_argument
    add(
        "names",
        nargs="*",
        metavar="WORKLOAD",
        help=f"by default all of {', '.join(CASES)}; or `sweep`, `planned` or a MODEL.onnx",
    )
    add("--seed", type=int, default=0)
    add("--scale", type=float, default=1.0, help="multiplies the numbers of updates and of rows")
    add("--seconds", type=float, default=4.0, help="time for each workload (default: 4)")
    add("--threads", type=int, default=2, help="for every library, on as many cores (default: 2)")
    add("--count", type=int, default=100, help="the random problems of `sweep` (default: 100)")
    add("--layer", choices=("core", "torch"), default="core", help="what `sweep` calls")
    add("--no-peers", action="store_true", help="time only our kernels")
    add(
        "--without",
        action="append",
        default=[],
        choices=[*LIBRARIES, "torch.compile"],
        help="leave out a peer; may be repeated",
    )
    add("--graph", type=Path, metavar="FILE.npz", help="an edge_index for the training rows")
    add(
        "-o",
        "--output",
        type=Path,
        default=Path("build/bench"),
        metavar="FOLDER",
        help="for the table, the JSON and the chart (default: build/bench)",
    )
    args = parser.parse_args(argv)
    if unknown := [name for name in args.names if name not in CASES and args.names not in _SUITES]:
        parser.error(f"unknown workloads: {', '.join(unknown)}; choose from {', '.join(CASES)}")
    if not (0 < args.scale < math.inf and 0 <= args.seconds < math.inf):
        parser.error("--scale must be above 0, and --seconds 0 or more")
    if min(args.threads, args.count) < 1 or args.seed < 0:
        parser.error("--threads and --count must be 1 or more, and --seed 0 or more")
    return args


def _load_edges(path: Path) -> Array:
    edges = read_archive(path).get("edge_index", np.empty(0))
    if edges.ndim != 2 or len(edges) != 2 or edges.dtype.kind not in "iu" or not edges.size:
        raise ValueError(f"expected {path} to hold edge_index, integers of shape [2, E]")
    return edges.astype(np.int64)


def _describe_setup(args: argparse.Namespace, libraries: Sequence[str]) -> dict[str, Any]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    modules = [LIBRARIES[name][0] for name in libraries]
    distributions = importlib.metadata.packages_distributions()
    return {
        "cpu": model[1] if model else platform.machine(),
        "cores": len(os.sched_getaffinity(0)),
        **{name: getattr(args, name) for name in ("threads", "seed", "scale", "seconds")},
        "without": args.without,
        "graph": args.graph and args.graph.name,
        "versions": {
            "mlir-scatter": VERSION,
            "python": platform.python_version(),
            **{
                module: importlib.metadata.version(distributions[module][0])
                for module in modules
                if module in distributions
            },
        },
    }


def _run(args: argparse.Namespace, names: Sequence[str], settings: Settings) -> list[Row]:
    print(report.header(), flush=True)
    rows = []
    for name in names:
        case = CASES[name](settings)
        for peer in list(case.peers):
            if peer.partition("/")[0] in args.without:
                del case.peers[peer]
        rows.append(measure(name, case, args.seconds))
        del case  # Two at once may not fit in memory.
        print(report.table_line(rows[-1]), flush=True)
    return rows


@contextlib.contextmanager
def _on_threads(count: int) -> Iterator[None]:
    before = _runtime.get_num_threads()
    _runtime.set_num_threads(count)
    try:
        with only_cores(count), warnings.catch_warnings(action="ignore"):
            yield
    finally:
        _runtime.set_num_threads(before)


def _run_suite(args: argparse.Namespace) -> int:
    from . import suites

    drawn = args.seed, args.scale
    problems = (
        suites.sweep(*drawn, args.count) if args.names == ["sweep"] else suites.planned(*drawn)
    )
    with _on_threads(args.threads):
        return 0 if suites.run(problems, args.layer == "torch") else 1


def main(argv: Sequence[str] | None = None) -> int:
    """Run the benchmark. The status is 1 if a result of ours is wrong."""
    args = _parse(argv)
    if sys.platform != "linux":
        raise RuntimeError("the benchmark pins threads to cores, for which it needs Linux")
    if args.names in _SUITES:
        return _run_suite(args)
    installed = installed_libraries()
    libraries = [] if args.no_peers else [name for name in installed if name not in args.without]
    names = args.names or [name for name in CASES if name not in TRAINING or "torch" in installed]
    edges = _load_edges(args.graph) if args.graph else None
    args.output.mkdir(parents=True, exist_ok=True)
    if missing := [name for name in LIBRARIES if name not in installed and not args.no_peers]:
        print(f"Not installed, so not compared: {', '.join(missing)}.", file=sys.stderr)

    with _on_threads(args.threads):
        setup = _describe_setup(args, libraries)
        print(f"{setup['cpu']}, {args.threads} threads on {setup['cores']} cores\n")
        rows = _run(args, names, Settings(args.seed, args.scale, libraries, edges))
    print(f"\n{report.summary(rows)}".rstrip())
    print(f"\nWrote {', '.join(map(str, report.write(args.output, rows, setup)))}.")
    if wrong := [row.name for row in rows if not row.correct]:
        print(f"mlir-scatter: error: wrong results on {', '.join(wrong)}", file=sys.stderr)
    return 1 if wrong else 0
