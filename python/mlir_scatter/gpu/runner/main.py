"""Checks the kernels of this bundle on a GPU, and times them beside torch."""

from __future__ import annotations

import argparse
import importlib
import json
import math
import statistics
import sys
import tempfile
import time
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .device import Array, Call, Device
from .peer import TorchPeer
from .tensors import Json, Tensor, load

COLUMNS = ("default", "torch deterministic", "reassoc", "torch atomic")


@dataclass
class Bundle:
    folder: Path
    device: Device
    torch: Any


@dataclass
class Outcome:
    outputs: list[Tensor]
    error: str
    call: Call


def execute(bundle: Bundle, case: Json, program: str) -> Outcome:
    """Run one program. Its outputs are its results, then the arguments that it writes."""
    arguments: list[Any] = []
    for description in case["arguments"]:
        if isinstance(description, int):
            arguments.append(description)
        else:
            tensor = load(bundle.folder, description, bundle.torch)
            arguments.append(Array(bundle.device.upload(tensor.data), tensor.shape))

    call = Call(bundle.device, program, arguments, case["ranks"])
    dtypes = [output["dtype"] for output in case["outputs"]]
    widths = [getattr(bundle.torch, dtype).itemsize for dtype in dtypes]
    results, error = [], ""
    try:
        call()
        results = call.results(widths)
    except (IndexError, ValueError, ZeroDivisionError) as raised:
        error = f"{type(raised).__name__}: {raised}"
    arrays = [*results, *(arguments[number] for number in case["written"])]
    outputs = [
        Tensor(dtype, x.shape, bundle.device.download(x.address, math.prod(x.shape) * width))
        for x, dtype, width in zip(arrays, dtypes, widths, strict=False)
    ]
    return Outcome(outputs, error, call)


def find_fault(bundle: Bundle, case: Json, outcome: Outcome) -> str | None:
    if bool(outcome.error) != bool(case["error"]) or case["error"] not in outcome.error:
        return f"expected {case['error'] or 'no error'}, but got {outcome.error or 'none'}"
    digests = [each.digest(bundle.torch) for each in outcome.outputs]
    if digests != [each["sha256"] for each in case["outputs"]]:
        return "the result does not have the reference's bits"
    return None


def measure(call: Callable[[], object], wait: Callable[[], None], repeats: int) -> float:
    """Microseconds for each of `repeats` calls in a row: the median of five rounds."""
    call()
    rounds = []
    for _ in range(5):
        wait()
        start = time.perf_counter()
        for _ in range(repeats):
            call()
        wait()
        rounds.append((time.perf_counter() - start) / repeats)
    return 1e6 * statistics.median(rounds)


def time_torch(bundle: Bundle, case: Json, exact: Outcome, peer: TorchPeer, repeats: int) -> Json:
    """Leaves out a mode that torch does not have, or in which its answer is another."""
    operands = {
        name: load(bundle.folder, each, bundle.torch)
        for name, each in case["torch"]["operands"].items()
    }
    call, expected = peer.prepare(case["torch"], operands), exact.outputs[0]
    times = {}
    for column in ("torch deterministic", "torch atomic"):
        with peer.mode(deterministic=column == "torch deterministic"):
            try:
                answer = peer.download(call(), expected.dtype)
            except RuntimeError as error:
                print(f"{case['name']}: no {column}: {str(error).splitlines()[0]}")
                continue
            if answer.is_close_to(expected, bundle.torch):
                times[column] = measure(call, bundle.device.synchronize, repeats)
            else:
                print(f"{case['name']}: {column} gives another answer")
    return times


def run_case(bundle: Bundle, case: Json, peer: TorchPeer | None, repeats: int) -> Json:
    exact = execute(bundle, case, case["program"])
    report: Json = {"name": case["name"], "fault": find_fault(bundle, case, exact)}
    ours = {"default": exact}
    if not report["fault"] and "reassoc_program" in case:
        loose = ours["reassoc"] = execute(bundle, case, case["reassoc_program"])
        if loose.error or not loose.outputs[0].is_close_to(exact.outputs[0], bundle.torch):
            report["fault"] = f"under reassoc: {loose.error or 'far from the reference'}"
    if peer and "torch" in case and not report["fault"]:
        report["microseconds"] = {
            column: measure(outcome.call, bundle.device.synchronize, repeats)
            for column, outcome in ours.items()
        } | time_torch(bundle, case, exact, peer, repeats)
    bundle.device.free_all()
    return report


def format_row(name: str, times: Json) -> str:
    """Our default aims at 3 times the speed of torch's deterministic mode, and reassoc at 1."""

    def speedup(ours: str, theirs: str, goal: float) -> str:
        if ours not in times or theirs not in times:
            return "-"
        ratio = times[theirs] / times[ours]
        return f"{ratio:.2f}x {'met' if ratio >= goal else 'missed'}"

    cells = [f"{times[column]:.1f}" if column in times else "-" for column in COLUMNS]
    cells += [speedup(COLUMNS[0], COLUMNS[1], 3), speedup(COLUMNS[2], COLUMNS[3], 1)]
    return f"| {name} | {' | '.join(cells)} |"


def print_summary(reports: Sequence[Json]) -> None:
    timed = [report for report in reports if "microseconds" in report]
    if timed:
        print(f"| microseconds | {' | '.join(COLUMNS)} | default, goal 3x | reassoc, goal 1x |")
        print("|---" + "|--:" * 6 + "|")
    for report in timed:
        print(format_row(report["name"], report["microseconds"]))
    faults = [report for report in reports if report["fault"]]
    for report in faults:
        print(f"FAILED {report['name']}: {report['fault']}")
    print(f"{len(reports) - len(faults)} of {len(reports)} cases passed")


def main(bundle: str, argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="run only the cases whose name holds one of these")
    parser.add_argument("--check-only", action="store_true", help="time nothing")
    parser.add_argument("--repeats", type=int, default=20, help="calls in each timed round")
    parser.add_argument("--torch-device", default="cuda", help="where torch runs (default: cuda)")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    options = parser.parse_args(argv)
    if options.repeats < 1:
        parser.error("--repeats must be at least 1")

    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(bundle)
        if not folder.is_dir():
            folder = Path(scratch)
            with zipfile.ZipFile(bundle) as archive:
                archive.extractall(folder)
        cases = [
            case
            for case in json.loads((folder / "cases.json").read_text())
            if any(name in case["name"] for name in options.names or [""])
        ]
        if not cases:
            parser.error(f"no case has a name like {' or '.join(options.names)}")
        try:
            opened = Bundle(
                folder, Device(folder / "programs.so"), importlib.import_module("torch")
            )
            peer = None if options.check_only else TorchPeer(options.torch_device)
            reports = [run_case(opened, case, peer, options.repeats) for case in cases]
        except (ImportError, MemoryError, OSError, RuntimeError) as error:
            print(f"error: {error}", file=sys.stderr)
            return 1

    print_summary(reports)
    if options.json:
        options.json.write_text(json.dumps(reports, indent=1) + "\n")
    return int(any(report["fault"] for report in reports))
