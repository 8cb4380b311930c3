"""How the work is shared out among threads that this machine lacks, by watching each task.

The host claims many threads and runs the tasks in turn. With updates of 1 into zeros, what a task
adds to the result is the number of updates that it applied.
"""

import ctypes
import heapq
import subprocess

import numpy as np
import pytest

import mlir_scatter as ms

ROWS, UPDATES, WIDTH = 20_000, 400_000, 64
SUM = """func.func @main(%data: tensor<?x?xf32>, %at: tensor<?xi64>, %new: tensor<?x?xf32>)
    -> tensor<?x?xf32> {
  %sums = scatter.rows add %new into %data[%at] axis 0
      : tensor<?x?xf32> into tensor<?x?xf32>[tensor<?xi64>]
  return %sums : tensor<?x?xf32>
}"""
POINTER, WORD = ctypes.c_void_p, ctypes.c_int64
TASK = ctypes.CFUNCTYPE(None, POINTER, WORD)
LOOP = ctypes.CFUNCTYPE(None, POINTER, WORD, TASK, POINTER)
RESULT = ctypes.CFUNCTYPE(POINTER, POINTER, WORD, POINTER)


class Host(ctypes.Structure):
    _fields_ = (
        ("context", POINTER),
        ("threads", WORD),
        ("parallel_for", LOOP),
        ("allocate", POINTER),
        ("release", POINTER),
        ("result", RESULT),
        ("should_stop", POINTER),
    )


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sum")
    ms.aot.emit(SUM, folder / "sum.o")
    command = ["cc", "-shared", "sum.o", ms.paths.runtime_library(), "-lm", "-o", "sum.so"]
    subprocess.run([*command, "-Wl,-Bsymbolic"], cwd=folder, check=True)
    return ctypes.CDLL(folder / "sum.so")


def watch(library, index, threads):
    """For each task that wrote the result: the rows that it wrote, and the updates it applied."""
    room = np.full(ROWS * WIDTH + 16, np.nan, np.float32)
    column = room[-room.ctypes.data % 64 // 4 :][: ROWS * WIDTH : WIDTH]
    tasks = []

    def run_in_turn(_, count, task, argument):
        for number in range(count):
            before = column.copy()
            task(argument, number)
            if (rows := before.view("i") != column.view("i")).any():
                were_untouched.append(np.isnan(before[rows]).all())
                tasks.append((rows.sum(), column[rows].sum()))

    were_untouched = []
    host = Host(None, threads, LOOP(run_in_turn), None, None, RESULT(lambda *_: column.ctypes.data))
    arrays = np.zeros((ROWS, WIDTH), "f"), index, np.ones((UPDATES, WIDTH), "f")
    words = [
        word
        for x in arrays
        for word in (0, x.ctypes.data, 0, *x.shape, *(n // x.itemsize for n in x.strides))
    ]
    buffers = (WORD * len(words))(*words), (WORD * 7)()
    assert (
        library.scatter_rt_invoke_on(ctypes.byref(host), library.sum_entry, *buffers, None, 0) == 0
    )
    np.testing.assert_array_equal(column, np.bincount(index, minlength=ROWS))
    assert all(were_untouched), "a row was first touched by another task than its owner"
    return tasks


def busiest(loads, threads):
    """Each task goes to the thread that is free first."""
    totals = [0] * threads
    for load in loads:
        heapq.heapreplace(totals, totals[0] + load)
    return max(totals)


@pytest.mark.parametrize("threads", [4, 8, 16, 64])
@pytest.mark.parametrize("exponent", [0, 0.8])
def test_no_thread_has_half_again_its_share(library, threads, exponent):
    chances = np.arange(1, ROWS + 1) ** -float(exponent)
    index = np.random.default_rng(0).choice(ROWS, UPDATES, p=chances / chances.sum())
    tasks = watch(library, index, threads)
    # The updates of one row cannot be shared.
    longest = np.bincount(index).max()
    assert sum(rows for rows, _ in tasks) == ROWS
    assert busiest([updates for _, updates in tasks], threads) <= 1.5 * max(
        UPDATES / threads, longest
    )
    moved = busiest([rows + updates for rows, updates in tasks], threads)
    assert moved <= 1.5 * max((ROWS + UPDATES) / threads, longest)
