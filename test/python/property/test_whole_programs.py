"""Whole programs give the reference's bits and errors. `make test-programs` runs many more."""

import functools
import itertools
import re

import pytest
from differential import seeds
from random_kernels import SCHEDULES
from whole_programs import COMPILED_TARGETS, Program

OTHER_TARGETS = [target for target in COMPILED_TARGETS if target != "cpu"]
# Where several features have to meet, a few seeds in a row would not do.
RISKS = {
    "a mean through a cast": r"(%v\d+) = memref\.cast(?s:.*)mean \S+ into \1\[.*schedule segments",
    "updates in the destination": r"(%v\d+) = memref\.subview (%v\d+)\[(?s:.*) \1 into \2\[",
    "one tensor returned twice": r"private.*\n(  .*\n)*  return (%v\d+), \2 ",
}

program_for = functools.cache(Program)


@pytest.mark.parametrize("seed", seeds(21))
def test_programs(seed):
    program = Program(seed)
    program.check_target("cpu")
    program.check_target(OTHER_TARGETS[seed // 3 % len(OTHER_TARGETS)])


# Types that are known to be empty, and a unit dimension before a keyed one.
@pytest.mark.parametrize("seed", [115, 209, 249, 672, 1029])
def test_programs_that_upstream_is_touchy_about(seed):
    for target in COMPILED_TARGETS:
        Program(seed).check_target(target)


@pytest.mark.parametrize("risk", RISKS)
def test_risky_programs(risk):
    found = (seed for seed in range(1000) if re.search(RISKS[risk], program_for(seed).text))
    chosen = list(itertools.islice(found, 4))
    assert len(chosen) == 4
    for seed in chosen:
        Program(seed).check_target("cpu")


def test_the_programs_have_every_op_and_option():
    text = "".join(program_for(seed).text for seed in range(300))
    ours = "nd elements rows window gather_nd gather_elements gather_rows extent view view_as"
    words = [f"scatter.{op} " for op in f"{ours} reshape transpose contiguous".split()]
    words += [f"rows {how} " for how in ("none", "add", "sub", "mul", "div", "min", "max", "mean")]
    words += [f"bounds {mode}" for mode in ("error", "drop", "clamp", "assume")]
    words += [f"schedule {schedule}" for schedule in SCHEDULES]
    words += ["unique", "sorted", "reassoc", "accumulate_f32", "include_self", "wrap_negative"]
    words += ["arg(", "circular", "batch_dims 1", "func.call", "scf.for", "scf.while", "scf.if"]
    words += ["arith.select", "memref.subview", "memref.copy", "insert_slice", "materialize_in"]
    assert [word for word in words if word not in text] == []


def test_a_wrong_program_is_noticed():
    program = next(p for p in map(Program, itertools.count()) if "rows add" in p.text)
    program.check_target("loops")
    program.text = program.text.replace("rows add", "rows mul")
    with pytest.raises(AssertionError, match="differ"):
        program.check_target("loops")
