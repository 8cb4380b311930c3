"""The package harms no process that it runs in, however that is limited or interrupted."""

import os
import shutil
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest
from differential import run_python

import mlir_scatter as ms

SUM = "ms.scatter_rows(np.zeros(3), [2, 0, 2], [1, 2, 3], reduction='add')"


def many_scatters(count):
    """Text that takes long to compile, since no two of its kernels are alike."""
    types = [f"tensor<?x{n + 2}xf32>" for n in range(count)]
    arguments = ", ".join(f"%x{n}: {rows}" for n, rows in enumerate(types))
    ops = "".join(
        f"  %y{n} = scatter.rows mean %x{n} into %x{n}[%at] axis 0"
        f" : {rows} into {rows}[tensor<?xi64>]\n"
        for n, rows in enumerate(types)
    )
    values, results = ", ".join(f"%y{n}" for n in range(count)), ", ".join(types)
    return (
        f"func.func @main(%at: tensor<?xi64>, {arguments}) -> ({results}) {{\n"
        f"{ops}  return {values} : {results}\n}}"
    )


@pytest.mark.parametrize("spare_mib", [1000, 300, 100, 30, 8])
def test_a_limit_on_the_address_space_gives_a_result_or_an_exception(spare_mib):
    said = run_python(f"""
import resource, numpy as np, mlir_scatter as ms
at, rows = np.arange(100_000) % 1000, np.ones((100_000, 16), np.float32)
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + ({spare_mib} << 20),) * 2)
ms.set_num_threads(64)
try:
    large = ms.scatter_rows(rows[:1000], at, rows, reduction="add")
    print({SUM}.tolist(), set(large[:, 0].tolist()))
except MemoryError:
    print("no memory")
""")
    assert said == "[2.0, 0.0, 4.0] {101.0}\n" or (said == "no memory\n" and spare_mib < 300)


def interrupt(setup, work):
    """Presses Ctrl-C in `work`, which would not end by itself for minutes."""
    said = run_python(f"""
import signal, numpy as np, mlir_scatter as ms
{setup}
signal.signal(signal.SIGALRM, signal.default_int_handler)
signal.setitimer(signal.ITIMER_REAL, 0.3)
try:
    {work}
except KeyboardInterrupt:
    print("interrupted", ms.memory_stats().live, {SUM}.tolist())
""")
    assert said == "interrupted 0 [2.0, 0.0, 4.0]\n"


def test_ctrl_c_stops_a_compile(tmp_path):
    (tmp_path / "slow.mlir").write_text(many_scatters(3000))
    interrupt(f"text = open({str(tmp_path / 'slow.mlir')!r}).read()", "ms.compile(text)")


def test_ctrl_c_stops_a_loop_of_scalars():
    text = """func.func @main(%n: index, %x: f64) -> f64 {
      %c0 = arith.constant 0 : index
      %c1 = arith.constant 1 : index
      %y = scf.for %i = %c0 to %n step %c1 iter_args(%sum = %x) -> f64 {
        %next = arith.addf %sum, %x : f64
        scf.yield %next : f64
      }
      return %y : f64
    }"""
    interrupt(f"count = ms.compile({text!r})", "count(2**60, 0.1)")


def test_ctrl_c_stops_an_onnx_loop():
    model = """<ir_version: 9, opset_import: ["": 18]>
    main (int64 n, float[8] x) => (float[8] y) {
      y = Loop(n, "", x) <body = step (int64 i, bool go, float[8] v) => (bool on, float[8] w) {
        on = Identity(go)
        w = Add(v, x)
      }>
    }"""
    interrupt(
        f"import onnx.parser; model = ms.onnx.compile(onnx.parser.parse_model({model!r}))",
        "model.run({'n': np.array(2**60), 'x': np.ones(8, np.float32)})",
    )


def test_a_compile_holds_up_neither_another_nor_a_dropped_function(tmp_path):
    (tmp_path / "slow.mlir").write_text(many_scatters(3000))
    run_python(f"""
import threading, time, numpy as np, mlir_scatter as ms
function = ms.compile("func.func @main(%x: i32) -> i32 {{ return %x : i32 }}")
text = open({str(tmp_path / "slow.mlir")!r}).read()
slow = threading.Thread(target=ms.compile, args=[text], daemon=True)
slow.start()
time.sleep(0.2)
del function
assert {SUM}.tolist() == [2, 0, 4] and slow.is_alive()
""")


def test_no_signal_handler_is_installed_even_while_compiling():
    run_python(f"""
import threading, numpy as np, mlir_scatter as ms
def caught():
    mask = next(line for line in open("/proc/self/status") if line.startswith("SigCgt"))
    return int(mask.split()[1], 16) & (1 << {signal.SIGSYS:d}) - 1
before, busy = caught(), threading.Thread(target=lambda: {SUM})
busy.start()
while busy.is_alive():
    assert caught() == before
assert caught() == before
""")


QUOTAS = {
    "version 1": """mkdir cpu
        echo 100000 | tee cpu/cpu.cfs_quota_us > cpu/cpu.cfs_period_us
        echo '3:cpu,cpuacct:/' > groups
        echo '30 20 0:25 / /sys/fs/cgroup/cpu rw - cgroup cgroup rw,cpu,cpuacct' > mounts""",
    "a parent in version 2": """mkdir -p pod/job
        echo '50000 100000' > pod/cpu.max
        echo 'max 100000' > pod/job/cpu.max
        echo '0::/pod/job' > groups
        echo '30 20 0:25 / /sys/fs/cgroup rw - cgroup2 cgroup2 rw' > mounts""",
}


@pytest.mark.parametrize("quota", QUOTAS)
def test_the_quota_of_a_container_limits_the_threads(quota, monkeypatch):
    monkeypatch.delenv("MLIR_SCATTER_NUM_THREADS", raising=False)
    script = f"""set -e
        mount -t tmpfs none /sys/fs/cgroup
        cd /sys/fs/cgroup
        {QUOTAS[quota]}
        mount --bind groups /proc/$$/cgroup
        mount --bind mounts /proc/$$/mountinfo
        exec "$@"
    """
    private = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"]).returncode:
        pytest.skip("needs a mount namespace, for a made-up control group")
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("needs two CPUs")
    ask = "import mlir_scatter as ms; print(ms.get_num_threads())"
    assert subprocess.check_output([*private, sys.executable, "-c", ask]) == b"1\n"


def test_a_missing_math_library_is_an_error_that_is_not_cached(tmp_path, monkeypatch):
    text = """func.func @main(%x: tensor<?xf32>) -> tensor<?xf32> {
      %y = math.sin %x : tensor<?xf32>
      return %y : tensor<?xf32>
    }"""
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    monkeypatch.setenv("MLIR_SCATTER_CACHE_DIR", str(tmp_path / "cache"))
    library = tmp_path / "nvvm/libdevice/libdevice.10.bc"
    library.parent.mkdir(parents=True)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/ptxas").touch(0o755)
    with pytest.raises(ValueError, match=r"__nv_sinf needs .*libdevice"):
        ms.compile(text, target="gpu")
    for entries, result in enumerate(["%x", "1.0"], 1):
        library.write_text(f"define float @__nv_sinf(float %x) {{ ret float {result} }}")
        ms.compile(text, target="gpu")
        assert len(list((tmp_path / "cache").iterdir())) == entries


RACES = {
    "rows in place": "ms.scatter_rows(data, at, rows, reduction='add', out=data, **options)",
    "a mean": "ms.scatter_rows(data, at, rows, reduction='mean', **options)",
    "elements": "ms.scatter_elements(data, wide, rows, reduction='max', out=data, **options)",
    "a gather": "ms.gather_rows(data, at, target=options['target'])",
    "messages": "ms.propagate(data, at, at, size=1000, **options)",
}


@pytest.mark.filterwarnings("ignore:the schedule")
@pytest.mark.parametrize(
    ("target", "schedule"),
    [("cpu", name) for name in ("sequential", "split", "ownership", "segments")]
    + [(target, "auto") for target in ("loops", "linalg", "reference")],
)
def test_indices_that_change_during_a_call_reach_no_other_memory(target, schedule):
    run_python(f"""
import contextlib, threading, numpy as np, mlir_scatter as ms
data, rows = np.zeros((1000, 4), np.float32), np.ones((50_000, 4), np.float32)
at = np.arange(50_000) % 1000
wide = np.broadcast_to(at[:, None], rows.shape)
options = dict(target={target!r}, schedule={schedule!r})
calls = [{", ".join(f"lambda: {call}" for call in RACES.values())}]
for call in calls:
    call()
# The copy runs without the GIL, and writes a wild index and a good one by turns.
last = np.lib.stride_tricks.as_strided(at[-1:], (1 << 16,), (0,))
values = np.repeat([1 << 40, 0, -1 << 40, 5], 1 << 14)
def change():
    while True:
        last[:] = values
threading.Thread(target=change, daemon=True).start()
for call in calls * 30:
    with contextlib.suppress(IndexError):
        call()
""")


def test_a_schedule_is_compiled_when_it_is_first_chosen(tmp_path):
    said = run_python(
        f"""
import os, numpy as np, mlir_scatter as ms
ms.set_num_threads(2)
for count in (10, 20, 2_000_000, 3_000_000):
    at, ones = np.arange(count) % 8, np.ones(count, int)
    sums = ms.scatter_rows(np.zeros(8, int), at, ones, reduction="add")
    print(len(os.listdir({str(tmp_path)!r})), sums.sum() == count)
""",
        cache=tmp_path,
    )
    assert said.split("\n") == ["1 True", "1 True", "2 True", "2 True", ""]


def test_threads_that_choose_a_new_schedule_at_once_all_get_it():
    at, ones, results = np.arange(1_000_000) % 7, np.ones(1_000_000, np.uint64), []

    def work():
        results.append(ms.scatter_rows(np.zeros(7, np.uint64), at, ones, reduction="sub"))

    workers = [threading.Thread(target=work) for _ in range(4)]
    for step in (threading.Thread.start, threading.Thread.join):
        for worker in workers:
            step(worker)
    assert [result.view(np.int64).sum() for result in results] == [-1_000_000] * 4
