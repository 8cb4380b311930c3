"""Optimizing a random program changes neither the bits of its results nor its errors."""

import collections

import pytest
from differential import assert_same_outcome, outcome, seeds
from random_programs import Program

import mlir_scatter as ms

CALLS = 8


def check_same(program, original, optimized):
    for _ in range(CALLS):
        arrays = program.call()
        expected = outcome(original, *arrays)
        if isinstance(optimized, IndexError):
            # A constant index was diagnosed at compile time, ahead of any error before it.
            assert isinstance(expected, Exception), program.source
            continue
        actual = outcome(optimized, *arrays)
        assert_same_outcome(actual, expected, program.source)
        if isinstance(expected, ValueError):
            assert str(actual) == str(expected), program.source


def compile_after(pipeline, source):
    try:
        return ms.compile(ms.run_passes(source, pipeline).text, target="reference")
    except IndexError as error:
        return error


@pytest.mark.parametrize("seed", seeds(100))
def test_rewrites_keep_the_meaning(seed):
    program = Program(seed)
    original = ms.compile(program.source, target="reference")
    pipeline = "canonicalize" if seed % 4 == 3 else "scatter-optimize"
    check_same(program, original, compile_after(pipeline, program.source))


@pytest.mark.parametrize("seed", seeds(12))
def test_compiled_code_is_the_same_without_the_optimizer(seed):
    program = Program(f"cpu {seed}")
    try:
        optimized = ms.compile(program.source)
    except IndexError as error:
        optimized = error
    check_same(program, ms.compile(program.source, optimize=False), optimized)


def test_the_programs_reach_the_rewrites():
    phrases = ["slice write", "slice read", "became scatter.rows", "became scatter.nd"]
    phrases += ["check is dropped", "marked unique", "into a mean", "into one reduction"]
    seen = collections.Counter()
    for seed in range(100):
        result = outcome(ms.run_passes, Program(seed).source, "scatter-optimize{remarks=true}")
        for remark in getattr(result, "remarks", []):
            seen.update(phrase for phrase in phrases if phrase in remark.message)
    assert set(seen) == set(phrases)
