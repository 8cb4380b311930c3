"""Seeded damage to valid IR gives a diagnostic or the reference's answer, and never a crash.

Each seed runs this file as a script, so that a crash fails one test and shows its input.
"""

import random
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from differential import ELEMENT_TYPES, assert_same_outcome, outcome, seeds

import mlir_scatter as ms

DATA = Path(__file__).parents[2] / "data"
# These are run, so neither they nor the words below make a promise or read uninitialized memory.
PROGRAMS = (DATA / "mutation/programs.mlir").read_text().split("// -----")
FOREIGN = [path.read_text() for path in sorted((DATA / "foreign").glob("*.mlir"))]
CONVERT = (
    "convert-stablehlo-to-scatter,convert-onnx-to-scatter,convert-torch-to-scatter{standalone}"
)

TOKEN = re.compile(r"%\w+|[a-z]+\d+\b|(?<=[<x])\d+(?=x)|(?<=[\d?*])x|-?\d+|[A-Za-z_][\w.]*|\s+|.")
VOCABULARIES = [
    ["0", "1", "2", "3", "5", "-1", "-4", "?", "*", "9223372036854775807", "-9223372036854775808"],
    ["none", "add", "sub", "mul", "div", "min", "max", "mean"],
    ["error", "drop", "clamp"],
    ["true", "false"],
    ["scatter.nd", "scatter.elements", "scatter.rows", "scatter.window"],
    ["scatter.gather_nd", "scatter.gather_elements", "scatter.gather_rows"],
    ["sequential", "split", "ownership", "segments", "privatized", "atomic"],
    [*ELEMENT_TYPES, "index", "si32", "i3", "f80"],
]


def mutate(text, rng):
    """Replaces a word or a type, in one place or in all, or drops or repeats a part."""
    kind = rng.random()
    if kind < 0.1:
        lines = text.splitlines(keepends=True)
        lines[rng.randrange(len(lines))] *= rng.choice([0, 2])
        return "".join(lines)
    if kind < 0.3:
        shaped = rng.choice(re.findall(r"tensor<[^<>]*>|vtensor<[^<>]*>|memref<[^<>]*>", text))
        return text.replace(
            shaped, rng.choice([mutate_words(shaped, rng), shaped.replace("<", "<1x")])
        )
    return mutate_words(text, rng)


def mutate_words(text, rng):
    tokens = TOKEN.findall(text)
    vocabularies = [*VOCABULARIES, sorted({token for token in tokens if token.startswith("%")})]
    choices = [
        (at, words) for words in vocabularies for at, token in enumerate(tokens) if token in words
    ]
    at, words = rng.choice(choices or [(0, [""])])
    old, new = tokens[at], rng.choice(words)
    if rng.random() < 0.4 and not old.startswith("%"):
        return "".join(new if token == old else token for token in tokens)
    return "".join([*tokens[:at], new, *tokens[at + 1 :]])


def make_arguments(printed, rng):
    """Small arrays for the function's signature, or None if it takes something else."""
    signature = re.search(r"func\.func .*?\((.*?)\)", printed)
    arrays = []
    for type_ in re.findall(r"%\w+: ([^%]*?)(?:, |$)", signature[1] if signature else ""):
        parts = re.fullmatch(r"(?:tensor|memref)<((?:(?:\d|\?)x)*)(.*)>", type_)
        dtype = parts and (ELEMENT_TYPES | {"index": np.int64, "si32": np.int32}).get(parts[2])
        if not dtype:
            return None
        shape = [3 if size == "?" else int(size) for size in parts[1].split("x")[:-1]]
        arrays.append(rng.integers(-1 * rng.integers(2), 3, shape).astype(dtype))
    return arrays


def run(text, arguments, target):
    copies = [argument.copy() for argument in arguments]
    results = ms.compile(text, target=target)(*copies)
    return (
        *copies,
        *(results if isinstance(results, tuple) else [results] * (results is not None)),
    )


def check_program(text, rng):
    parsed = outcome(ms.run_passes, text, "symbol-dce")
    if isinstance(parsed, Exception):
        return False
    arguments = make_arguments(parsed.text, rng)
    if arguments is None:
        outcome(ms.compile, text)
        return False
    expected = outcome(run, text, arguments, "reference")
    actual = outcome(run, text, arguments, "cpu")
    # A compile-time diagnostic may come before another error that the run would have met first.
    if not (isinstance(expected, Exception) and isinstance(actual, Exception)):
        assert_same_outcome(actual, expected)
    return not isinstance(expected, Exception)


def check_mutants(seed, current):
    rng, compared = random.Random(seed), 0
    for _ in range(150):
        text = mutate(rng.choice(FOREIGN), rng)
        current.write_text(text)
        if "array<index" not in text:  # MLIR's own parser crashes on that attribute.
            outcome(ms.run_passes, text, CONVERT)
    for _ in range(100):
        text = rng.choice(PROGRAMS)
        for _ in range(rng.choice([1, 1, 2])):
            text = mutate(text, rng)
        current.write_text(text)
        compared += check_program(text, np.random.default_rng(rng.randrange(2**32)))
    assert compared >= 5, "too few mutants were valid to learn anything"


@pytest.mark.parametrize("seed", seeds(2))
def test_mutants(seed, tmp_path, monkeypatch):
    current = tmp_path / "mutant.mlir"
    monkeypatch.setenv("PYTHONPATH", ":".join(sys.path))
    done = subprocess.run(
        [sys.executable, __file__, str(seed), current], capture_output=True, text=True
    )
    assert done.returncode == 0, f"{done.stderr[-3000:]}\n{current.read_text()}"


if __name__ == "__main__":
    check_mutants(int(sys.argv[1]), Path(sys.argv[2]))
