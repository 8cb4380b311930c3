"""Fits the constants of lib/Runtime/Estimates.cpp to this machine, and prints them.

Usage: fit_cost_model.py TIMES.json [PROBLEMS]

If TIMES.json is missing, each legal schedule is first timed on random problems, on one thread and
on all. Run that on an idle machine. The estimates are then built with their constants as
variables, and fitted to the logarithms of the times.
"""

import contextlib
import ctypes
import json
import math
import re
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from ml_dtypes import bfloat16
from scipy.optimize import least_squares

import mlir_scatter as ms

ROOT = Path(__file__).parents[1]
SCHEDULES = ("sequential", "split", "ownership", "segments", "privatized")
#: A type, a reduction, and the `combine_cost` that `scatter-choose-schedules` gives them.
KINDS = [("f4", "add", 1)] * 3 + [
    ("f4", "none", 0),
    ("f4", "none", 0),
    ("f4", "max", 5),
    ("i8", "add", 1),
    ("f2", "add", 4),
    (bfloat16, "add", 9),
]
CONSTANT = re.compile(r"(?ms)^constexpr double (\w+) = ([\d.]+);(?=.*These are not fitted)")
#: What a call costs whatever its schedule, in nanoseconds.
CALL = 3000
SHIM = """
extern "C" void estimateAll(const int64_t *rows, int count, double *times) {
  for (int i = 0; i < count; ++i, rows += 5) {
    Machine machine = {rows[2], rows[3], rows[4]};
    Problem problem(*reinterpret_cast<const Query *>(rows[0]), machine);
    problem.studyKeys();
    Choice choice;
    times[i] = estimateOn(Schedule(rows[1]), problem, rows[2], choice);
  }
}
"""

Problem = dict[str, Any]


def least_time(call: Callable[[], object]) -> float:
    best, end, count = math.inf, time.perf_counter() + 0.006, 0
    while (start := time.perf_counter()) < end or count < 2:
        call()
        best, count = min(best, time.perf_counter() - start), count + 1
    return best * 1e9


def measure(rng: np.random.Generator) -> Problem:
    dtype, reduction, combine = KINDS[rng.integers(len(KINDS))]
    form = str(rng.choice(["rows", "rows", "rows", "elements", "nd"]))
    width = int(rng.choice([1, 1, 3, 4, 8, 12, 16, 40, 64, 64, 128, 256, 700]))
    outer = 1 if form == "nd" else int(rng.choice([1, 1, 1, 1, 6, 50, 800]))
    elements = 10 ** rng.uniform(4, 7.3)
    outer = outer if outer * width * 4 < elements else 1
    count = max(int(elements) // (outer * width), 4)
    side = max(int((count * 10 ** rng.uniform(-3, 0.5)) ** 0.5), 2)
    before, after = [outer] * (outer > 1), [width] * (width > 1)
    keyed = [side, side] if form == "nd" else [side * side]
    listed = [*before, count, *after] if form == "elements" else [count]
    keys = (rng.random(listed, np.float32) ** rng.choice([1, 1, 4]) * (side**2 - 0.5)).astype(int)
    if rng.random() < 0.3:
        keys.sort(len(before) if form == "elements" else 0)
    shape = [*before, *keyed, *after]
    data, updates = (
        rng.random(n, np.float32).astype(dtype) for n in (shape, [*before, count, *after])
    )
    indices = np.stack(divmod(keys, side), -1) if form == "nd" else keys
    options = {"reduction": reduction} | ({} if form == "nd" else {"axis": len(before)})
    scatter, is_batched = getattr(ms, f"scatter_{form}"), keys.ndim > 1

    calls: dict[str, Callable[[], object]] = {}
    for schedule in SCHEDULES:
        with contextlib.suppress(RuntimeWarning), warnings.catch_warnings(action="error"):
            scatter(data, indices, updates, schedule=schedule, **options)
            calls[schedule] = lambda s=schedule: scatter(
                data, indices, updates, schedule=s, **options
            )
    times: dict[tuple[int, int], float] = {}
    ms.set_num_threads(None)
    for threads in (1, ms.get_num_threads()):
        ms.set_num_threads(threads)
        for schedule, call in calls.items():
            if threads == 1 or schedule != "sequential":
                key = SCHEDULES.index(schedule) + 1, threads
                times[key] = least_time(call)
    samples = 0 if is_batched else min(count // 64, 1024)
    key_dims = (2 ** len(keyed) - 1) << len(before)
    return {
        "name": f"{form} {reduction} {data.dtype} {count} into {shape}",
        "shape": shape,
        "samples": keys[:: count // max(samples, 1)][:samples].tolist(),
        # The words of a `Query` on both sides of its two pointers.
        "head": [0, 0, count, count, updates.size, data.itemsize, data.ndim],
        "middle": [key_dims, 1, int(is_batched), 0, 0, samples],
        "tail": [0, 0, combine, 0],
        "times": [[*key, nanoseconds] for key, nanoseconds in times.items()],
    }


def build(folder: str, source: str) -> ctypes.CDLL:
    variables = CONSTANT.sub(r'extern "C" { double \1 = \2; }', source)
    Path(folder, "Estimates.cpp").write_text(variables + SHIM)
    files = [f"{folder}/Estimates.cpp", ROOT / "lib/Runtime/Problem.cpp"]
    flags = ["-O2", "-shared", "-fPIC", f"-I{ROOT}/include", f"-I{ROOT}/lib/Runtime"]
    subprocess.run(["clang++-22", *flags, *files, "-o", f"{folder}/estimates.so"], check=True)
    return ctypes.CDLL(f"{folder}/estimates.so")


def fit(problems: list[Problem]) -> None:
    source = (ROOT / "lib/Runtime/Estimates.cpp").read_text()
    names, values = zip(*CONSTANT.findall(source), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        library = build(folder, source)
    caches = [
        min(int(subprocess.check_output(["getconf", f"LEVEL{n}_CACHE_SIZE"])), 32 << 20)
        for n in (2, 3)
    ]
    rows, owners, times = [], [], []
    for number, p in enumerate(problems):
        shape, samples = np.array(p["shape"]), np.array(p["samples"], np.int32)
        words = [*p["head"], shape.ctypes.data, *p["middle"], samples.ctypes.data, *p["tail"]]
        p["arrays"] = (query := np.array(words), shape, samples)
        for schedule, threads, nanoseconds in p["times"]:
            rows.append([query.ctypes.data, schedule, threads, *caches])
            owners.append(number)
            times.append(nanoseconds)
    table, owner, measured = np.array(rows), np.array(owners), np.array(times)
    start = np.log(np.array(values, float))

    def estimate(logarithms: Any) -> Any:
        for name, value in zip(names, np.exp(logarithms), strict=True):
            ctypes.c_double.in_dll(library, name).value = value
        estimates = np.empty(len(table))
        library.estimateAll(table.ctypes, len(table), estimates.ctypes)
        return estimates + CALL

    # Only the order within a problem decides anything, and mostly among its fastest schedules.
    best = np.array([min(row[2] for row in p["times"]) for p in problems])
    weights = np.sqrt(best[owner] / measured)

    def residuals(logarithms: Any) -> Any:
        errors = np.log(estimate(logarithms) / measured)
        shared = (np.bincount(owner, errors * weights) / np.bincount(owner, weights))[owner]
        # What choosing by these estimates would lose, if near ties went either way.
        odds = (np.exp(errors - shared) * measured / best[owner]) ** -12
        lost = np.bincount(owner, odds * np.log(measured / best[owner])) / np.bincount(owner, odds)
        fits = (errors - 0.7 * shared) * weights
        return np.concatenate([0.5 * fits, 4 * lost, 0.3 * (logarithms - start)])

    fitted = least_squares(residuals, start, loss="soft_l1", f_scale=0.15, diff_step=1e-3).x
    for label, logarithms in (("before", start), ("after", fitted)):
        estimates = estimate(logarithms)
        chosen = [measured[owner == n][estimates[owner == n].argmin()] for n in range(len(best))]
        print(f"// {label}: within 15% of the best on {np.mean(chosen <= 1.15 * best):.0%}")
    for name, value in zip(names, np.exp(fitted), strict=True):
        print(f"constexpr double {name} = {float(f'{value:.2g}'):g};")


def main(path: str, count: str = "600") -> None:
    if not Path(path).exists():
        # Passes that lie minutes apart see through a neighbour's load.
        passes = [[measure(np.random.default_rng(n)) for n in range(int(count))] for _ in range(3)]
        for first, *later in zip(*passes, strict=True):
            first["times"] = np.min([p["times"] for p in (first, *later)], 0).astype(int).tolist()
        Path(path).write_text(json.dumps(passes[0]))
    fit(json.loads(Path(path).read_text()))


if __name__ == "__main__":
    main(*sys.argv[1:])
