"""After each CPU stage the IR prints, parses and runs, and may be cleaned up anywhere."""

import numpy as np
import pytest
from differential import assert_same_outcome, outcome, seeds, threads
from random_kernels import CPU_SCHEDULES, SMALL, Kernel, Size, legal_kernel

import mlir_scatter as ms

STAGES = [
    "scatter-lower-to-kernels",
    "scatter-choose-schedules",
    "scatter-apply-schedules",
    "scatter-vectorize",
]
# What `scatter-lower-to-kernels` and the stages are made of.
PASSES = [
    "scatter-optimize",
    "scatter-generalize",
    "scatter-drop-signedness{keep-types}",
    "scatter-fuse",
    "scatter-protect-arguments",
    "empty-tensor-to-alloc-tensor",
    "scatter-cut-chains",
    "one-shot-bufferize{bufferize-function-boundaries "
    "function-boundary-type-conversion=identity-layout-map}",
    "scatter-deallocate",
    "scatter-copies-to-maps",
    "scatter-cast-to-storage",
    "scatter-form-kernels",
    *STAGES[1:],
]
SIZES = [*SMALL[3:], Size(0, 3, 2), Size(5000, 300, 24)]


def text_of(kernel):
    with ms.record_kernels() as texts:
        kernel.run(kernel.draw(np.random.default_rng(0), SMALL[-1]), "reference")
    return texts[0]


def assert_runs_like_the_reference(kernel, text, staged, context):
    original, lowered = ms.compile(text, "reference"), ms.compile(staged, "loops", verify_each=True)
    rng = np.random.default_rng(0)
    for size in SIZES:
        operands = kernel.draw(rng, size)
        ours, theirs = ([array.copy() for array in operands] for _ in range(2))
        with threads(3):
            actual = outcome(lowered, *ours)
        expected = outcome(original, *theirs)
        if kernel.in_place and not isinstance(expected, Exception):
            assert_same_outcome(ours[0], theirs[0], context)
        if expected is not None or actual is not None:
            assert_same_outcome(actual, expected, context)


def kernel_for(seed):
    if seed % 6 == 5:
        return Kernel.random(seed, is_gather=True).contiguous()
    schedule = ["auto", *CPU_SCHEDULES[1:]][seed % 6]
    return legal_kernel(seed, schedule).contiguous()


@pytest.mark.parametrize("seed", seeds(12))
def test_the_output_of_each_stage_runs_as_loops(seed):
    kernel = kernel_for(seed)
    staged = text = text_of(kernel)
    for stage in STAGES:
        staged = ms.run_passes(staged, stage + ",cse,canonicalize" * (seed // 6 % 2)).text
        assert_runs_like_the_reference(kernel, text, staged, f"after {stage}, {kernel}")


@pytest.mark.parametrize("seed", seeds(12))
def test_cleanups_may_run_between_any_two_passes(seed):
    kernel = kernel_for(seed + 120)
    text = text_of(kernel)
    staged = ms.run_passes(text, ",cse,canonicalize,cse,".join(PASSES)).text
    assert_runs_like_the_reference(kernel, text, staged, str(kernel))


def test_cleanups_do_not_take_kernels_apart():
    rows = "tensor<?x8xf32>"
    scatters = "".join(
        f"%{how} = scatter.rows {how} %u into %zeros[%at] axis 0 "
        f": {rows} into {rows}[tensor<?xi64>]\n"
        for how in ("add", "max")
    )
    text = f"""func.func @main(%n: index, %at: tensor<?xi64>, %u: {rows}) -> ({rows}, {rows}) {{
      %zero = arith.constant 0.0 : f32
      %empty = tensor.empty(%n) : {rows}
      %zeros = linalg.fill ins(%zero : f32) outs(%empty : {rows}) -> {rows}
      {scatters}
      return %add, %max : {rows}, {rows}
    }}"""
    kernels = ms.run_passes(text, ",cse,canonicalize,cse,".join([*PASSES[:-3], "cse"])).text
    assert kernels.count(" init(") == kernels.count("scatter.kernel") == 2
    assert "memref.copy" not in kernels and kernels.count("scatter.generic") == 4
