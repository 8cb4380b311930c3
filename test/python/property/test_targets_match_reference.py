"""Every CPU target gives the reference's bits and errors, at any number of threads.

SCATTER_TEST_SEEDS=FIRST:LAST runs other seeds than the usual ones.
"""

import ctypes

import numpy as np
import pytest
from differential import seeds
from random_kernels import LARGE, SCHEDULES, SMALL, Kernel, assert_matches_reference

from mlir_scatter import _native

THREADS = (1, 2, 7)
CPU_SCHEDULES = SCHEDULES[:5]


def count_choices():
    times_chosen = ctypes.CDLL(_native.__file__).scatter_rt_times_chosen
    times_chosen.restype, times_chosen.argtypes = ctypes.c_int64, [ctypes.c_int64]
    return np.array([times_chosen(number + 1) for number in range(len(CPU_SCHEDULES))])


def integer_rows(axis=0, **options):
    """A sum of integer rows, for which every schedule is legal."""
    return Kernel(
        "rows",
        False,
        np.dtype("i4"),
        np.dtype("i8"),
        rank=2,
        axis=axis,
        depth=1,
        list_rank=1,
        scalar_updates=False,
        in_place=False,
        layouts=("contiguous",) * 3,
        options={
            "axis": axis,
            "reduction": "add",
            "bounds": "drop",
            "wrap_negative": True,
            **options,
        },
    )


def test_the_sizes_reach_every_schedule():
    before = count_choices()
    for axis in (0, 1):
        assert_matches_reference(integer_rows(axis), 0, ["cpu"], SMALL + LARGE, THREADS)
    counts = dict(zip(CPU_SCHEDULES, count_choices() - before, strict=True))
    assert all(counts.values()), counts


@pytest.mark.parametrize("schedule", CPU_SCHEDULES[1:])
def test_a_forced_parallel_schedule_is_taken(schedule):
    before = count_choices()
    assert_matches_reference(integer_rows(schedule=schedule), 0, ["cpu"], SMALL[-1:], THREADS)
    assert (count_choices() - before)[CPU_SCHEDULES.index(schedule)] >= len(THREADS)


@pytest.mark.parametrize("seed", seeds(24))
def test_cpu_scatters(seed):
    assert_matches_reference(Kernel.random(seed), seed, ["cpu"], SMALL + LARGE, THREADS)


@pytest.mark.parametrize("seed", seeds(6))
@pytest.mark.parametrize("schedule", SCHEDULES)
def test_forced_schedules(schedule, seed):
    seed += 3000 * (1 + SCHEDULES.index(schedule))
    kernel = Kernel.random(seed, schedule=schedule)
    assert_matches_reference(kernel, seed, ["cpu"], SMALL + LARGE[seed % 2 :: 2], THREADS)


@pytest.mark.parametrize("seed", seeds(9))
def test_cpu_gathers(seed):
    kernel = Kernel.random(seed, is_gather=True)
    assert_matches_reference(kernel, seed, ["cpu"], SMALL + LARGE[seed % 2 :: 2], THREADS)


@pytest.mark.parametrize("seed", seeds(24))
def test_sequential_targets(seed):
    kernel = Kernel.random(seed + 900, is_gather=seed % 4 == 3)
    assert_matches_reference(kernel, seed, ["loops", "linalg"], SMALL)
