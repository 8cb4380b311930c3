"""The package beside threads, forks, other libraries and its own disk cache."""

import importlib.util
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from differential import run_python, threads

import mlir_scatter as ms

CALL = """
import numpy as np, mlir_scatter as ms
def call(dtype=np.float32):
    at = np.arange(400_000) % 1000
    ones = np.ones((400_000, 16), dtype)
    assert (ms.scatter_rows(np.zeros((1000, 16), dtype), at, ones, reduction="add") == 400).all()
"""


def test_eight_threads_compile_and_call_at_once():
    def work(seed):
        rng = np.random.default_rng(seed)
        dtype = [np.int16, np.uint32][seed % 2]
        at = rng.integers(500, size=40_000)
        ones = np.ones((len(at), 24), dtype)
        for _ in range(10):
            result = ms.scatter_rows(np.zeros((500, 24), dtype), at, ones, reduction="add")
            np.testing.assert_array_equal(result[:, -1], np.bincount(at, minlength=500))
            with pytest.raises(IndexError, match=f"index {1000 + seed} at"):
                ms.scatter_rows(result, [1000 + seed], ones[:1], reduction="add")

    with threads(3), ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))


def test_a_child_forked_in_the_middle_of_work_goes_on():
    run_python(
        CALL
        + """
import os, threading
ms.set_num_threads(3)
call()
busy = threading.Thread(target=lambda: [call(t) for t in (np.int32, np.float32, np.int64) * 3])
busy.start()
for _ in range(3):
    if os.fork() == 0:
        call()
        call(np.float64)
        os._exit(0)
    assert os.wait()[1] == 0
busy.join()
"""
    )


def test_the_interpreter_exits_while_daemon_threads_call():
    run_python(
        CALL
        + """
import threading, time
data, at = np.zeros(50_000), np.arange(50_000)
def work():
    while True:
        ms.scatter_rows(data, at, data)
ms.scatter_rows(data, at, data)
for _ in range(4):
    threading.Thread(target=work, daemon=True).start()
time.sleep(0.1)
"""
    )


def test_the_thread_count_is_checked_and_has_a_default():
    script = "import mlir_scatter as ms; print(ms.get_num_threads())"
    assert run_python(script, MLIR_SCATTER_NUM_THREADS="5") == "5\n"
    with pytest.raises(ValueError, match="but got 0"):
        ms.set_num_threads(0)


def test_importing_loads_no_framework():
    run_python(CALL + "call(); import sys; assert not {'onnx', 'torch'} & set(sys.modules)")


PEERS = {
    "torch": "import torch; assert torch.ones(9).index_add(0, torch.tensor([1]), torch.ones(1))[1]",
    "jax": "import jax.numpy as jnp; assert jnp.zeros(3).at[1].add(2)[1] == 2",
    "onnxruntime": "import onnxruntime; assert onnxruntime.get_available_providers()",
    "triton": "from triton._C.libtriton import ir, llvm; ir.load_dialects(ir.context())"
    "; llvm.init_targets()",
}


@pytest.mark.parametrize("first", [True, False])
def test_other_copies_of_llvm_load_before_or_after(first):
    peers = [line for name, line in PEERS.items() if importlib.util.find_spec(name)]
    if not peers:
        pytest.skip("needs torch, JAX, ONNX Runtime or Triton")
    steps = [CALL + "call()", *peers] if first else [*reversed(peers), CALL + "call()"]
    run_python("\n".join([*steps, "call(np.float64)"]))


def identity(size):
    tensor = f"tensor<{size}xi8>"
    return f"func.func @main(%x: {tensor}) -> {tensor} {{ return %x : {tensor} }}"


def compile_and_check(size):
    assert ms.compile(identity(size))([7] * size).tolist() == [7] * size


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MLIR_SCATTER_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_another_process_finds_the_cached_kernel(cache):
    run_python(CALL + "call()", cache)
    inodes = {path.stat().st_ino for path in cache.iterdir()}
    run_python(CALL + "call()", cache)
    assert {path.stat().st_ino for path in cache.iterdir()} == inodes != set()


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda old: old[:-9], lambda old: old[:-900] + bytes(900), bytes.swapcase],
)
def test_a_corrupt_entry_is_rebuilt(cache, damage):
    compile_and_check(2)
    [entry] = cache.iterdir()
    good = entry.read_bytes()
    entry.write_bytes(damage(good))
    compile_and_check(2)
    assert entry.read_bytes() == good


def test_a_folder_that_cannot_be_made_turns_the_cache_off(cache):
    cache.write_text("a file")
    compile_and_check(2)
    assert cache.read_text() == "a file"


def test_a_full_disk_leaves_no_partial_entry(cache):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))\n"
    run_python(CALL + limit + "call()", cache)
    assert not list(cache.iterdir())


def test_the_oldest_entries_make_room(cache, monkeypatch):
    monkeypatch.setenv("MLIR_SCATTER_CACHE_MIB", "1")
    cache.mkdir()
    for age, name in enumerate(["scatter-kernel-new", "scatter-kernel-old", "notes"]):
        (cache / name).write_bytes(bytes(600_000))
        os.utime(cache / name, (1000 - age, 1000 - age))
    compile_and_check(2)
    names = {path.name for path in cache.iterdir()}
    assert len(names) == 3
    assert {"notes", "scatter-kernel-new"} < names
