"""The simulator notices what would go wrong on a GPU."""

import numpy as np
import pytest

import mlir_scatter as ms


def kernel(body, blocks=1):
    """64 threads in each block run `body`, with %t, %b, %out and 64 shared words in %shared."""
    return ms.compile(
        f"""
        !shared = memref<64xi32, #gpu.address_space<workgroup>>
        func.func @main(%out: memref<64xi32>) {{
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          %c63 = arith.constant 63 : index
          %c64 = arith.constant 64 : index
          %one = arith.constant 1 : i32
          %blocks = arith.constant {blocks} : index
          gpu.launch blocks(%b, %by, %bz) in (%gx = %blocks, %gy = %c1, %gz = %c1)
                     threads(%t, %ty, %tz) in (%sx = %c64, %sy = %c1, %sz = %c1)
                     workgroup(%shared : !shared) {{
            {body}
            gpu.terminator
          }}
          return
        }}""",
        target="gpu-sim",
    )


def run(function, seed=0, **settings):
    out = np.zeros(64, np.int32)
    with ms.gpu.simulation(seed, **settings):
        function(out)
    return out.tolist()


REVERSE = """
    %value = arith.index_cast %t : index to i32
    memref.store %value, %shared[%t] : !shared
    {barrier}
    %mirror = arith.subi %c63, %t : index
    %other = memref.load %shared[%mirror] : !shared
    memref.store %other, %out[%t] : memref<64xi32>
"""
INCREMENT = """
    %old = memref.load %out[{at}] : memref<64xi32>
    %new = arith.addi %old, %one : i32
    memref.store %new, %out[{at}] : memref<64xi32>
"""


def test_a_barrier_orders_shared_memory():
    reverse = kernel(REVERSE.format(barrier="gpu.barrier"))
    assert run(reverse, detect_races=True) == list(range(63, -1, -1))


def test_a_missing_barrier_is_caught():
    reverse = kernel(REVERSE.format(barrier=""))
    assert run(reverse) != list(range(63, -1, -1))
    with pytest.raises(ms.gpu.GpuError, match=r"races with a (read|write) in shared memory"):
        run(reverse, detect_races=True)


def test_plain_increments_lose_updates_and_the_seed_decides_how_many():
    increment = kernel(INCREMENT.format(at="%c0"))
    totals = [run(increment, seed)[0] for seed in range(8)]
    assert max(totals) < 64
    assert len(set(totals)) > 1
    assert totals == [run(increment, seed)[0] for seed in range(8)]


def test_atomic_increments_lose_none():
    atomic = "%old = memref.atomic_rmw addi %one, %out[%c0] : (i32, memref<64xi32>) -> i32"
    increment = kernel(atomic, blocks=50)
    assert run(increment)[0] == run(increment, detect_races=True)[0] == 50 * 64


def test_a_barrier_does_not_order_blocks():
    increment = kernel("gpu.barrier" + INCREMENT.format(at="%t") + "gpu.barrier", blocks=2)
    with pytest.raises(ms.gpu.GpuError, match=r"races with a write in global memory"):
        run(increment, detect_races=True)


def test_a_barrier_that_some_threads_skip_is_caught():
    divergent = kernel("%first = arith.cmpi eq, %t, %c0 : index\nscf.if %first { gpu.barrier }")
    with pytest.raises(ms.gpu.GpuError, match=r"thread 0 of block 0 waits at a barrier"):
        run(divergent)


def test_a_misaligned_vector_is_caught():
    misaligned = kernel("""
        %ones = vector.broadcast %one : i32 to vector<4xi32>
        %past = vector.load %shared[%c1] {alignment = 16} : !shared, vector<4xi32>
        vector.store %past, %out[%c0] : memref<64xi32>, vector<4xi32>
    """)
    with pytest.raises(ms.gpu.GpuError, match=r"a read that is not aligned to 16 bytes"):
        run(misaligned)


def test_a_write_outside_the_buffers_is_caught_and_leaks_nothing():
    memory, live = np.zeros(128, np.int32), ms.memory_stats().live
    past = kernel(
        "%at = arith.addi %t, %c64 : index\nmemref.store %one, %out[%at] : memref<64xi32>"
    )
    with pytest.raises(ms.gpu.GpuError, match="a write outside its buffers"):
        past(memory[:64])
    assert not memory.any()
    assert ms.memory_stats().live == live


def test_a_false_promise_of_unique_indices_is_a_race():
    operands = np.zeros(4, np.int32), np.arange(600) % 4, np.ones(600, np.int32)
    options = {"reduction": "add", "unique": True, "target": "gpu-sim"}
    assert ms.scatter_rows(*operands, **options).max() < 150
    with ms.gpu.simulation(detect_races=True), pytest.raises(ms.gpu.GpuError, match="races"):
        ms.scatter_rows(*operands, **options)


def test_a_false_promise_about_bounds_writes_nothing_outside():
    memory = np.zeros(8, np.float32)
    data = memory[:4]
    ms.scatter_rows(data, [5], [1.0], bounds="assume", out=data, target="gpu-sim")
    assert not memory[4:].any()


def test_a_bad_seed_is_refused():
    with pytest.raises(ValueError, match="expected a seed"):
        ms.gpu.simulation(-1)
