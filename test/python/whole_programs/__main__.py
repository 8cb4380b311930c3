"""Runs many whole programs on every target, and prints each one that fails.

Each batch of seeds has a process of its own, so a crash or a hang is reported like any failure.
"""

import argparse
import concurrent.futures
import os
import subprocess
import sys
import traceback

from . import COMPILED_TARGETS, Program

BATCH = 20
SECONDS_FOR_A_BATCH = 900
DONE = "done with seed "


def check(seeds, targets):
    for seed in seeds:
        program = Program(seed)
        for target in targets:
            try:
                program.check_target(target)
            except Exception as error:
                print(f"FAILED seed {seed} on {target}: {traceback.format_exception(error)[-1]}")
        print(f"{DONE}{seed}", flush=True)


def check_apart(seeds, targets):
    """What went wrong, for each seed that fails."""
    failures = {}
    while seeds:
        command = [sys.executable, "-m", __package__, f"{seeds[0]}:{seeds[-1]}", "--here"]
        try:
            child = subprocess.run(
                [*command, "--targets", *targets], capture_output=True, timeout=SECONDS_FOR_A_BATCH
            )
            ending = f"exited with status {child.returncode}"
        except subprocess.TimeoutExpired as timeout:
            child, ending = timeout, "timed out"
        report = ""
        for line in (child.stdout or b"").decode().splitlines(keepends=True):
            if not line.startswith(DONE):
                report += line
                continue
            if report:
                failures[seeds[0]] = report
            seeds, report = seeds[1:], ""
        if seeds:
            errors = (child.stderr or b"").decode(errors="replace")
            failures[seeds[0]] = f"{report}FAILED seed {seeds[0]}: the process {ending}\n{errors}"
            seeds = seeds[1:]
    return failures


def seed_range(text):
    first, _, last = text.partition(":")
    return range(int(first), int(last or first) + 1)


def main():
    parser = argparse.ArgumentParser(prog="python -m whole_programs", description=__doc__)
    parser.add_argument("seeds", type=seed_range, metavar="FIRST:LAST")
    parser.add_argument("--targets", nargs="+", default=COMPILED_TARGETS)
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="processes at once")
    parser.add_argument("--here", action="store_true", help="in this process, as for a debugger")
    arguments = parser.parse_args()
    seeds, targets = arguments.seeds, arguments.targets
    os.environ["MLIR_SCATTER_CACHE_DIR"] = ""  # These would push everything else out of the cache.
    if arguments.here:
        return check(seeds, targets)

    failed = []
    batches = [seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH)]
    with concurrent.futures.ThreadPoolExecutor(arguments.jobs) as pool:
        for failures in pool.map(lambda batch: check_apart(batch, targets), batches):
            for seed, report in failures.items():
                print(report, Program(seed).text, sep="\n", flush=True)
            failed += failures
    print(f"{len(seeds) - len(failed)} of {len(seeds)} programs passed on {', '.join(targets)}")
    return f"failing seeds: {' '.join(map(str, failed))}" if failed else None


sys.exit(main())
