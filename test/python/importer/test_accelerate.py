"""``accelerate``: the model and its library, in stock ONNX Runtime."""

import os
import platform
import random
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx_helpers import INDEX, assert_outputs, exported, floats, int64, parse, run_onnxruntime
from test_simplify import scatters, with_constants

import mlir_scatter as ms
from mlir_scatter import cli
from mlir_scatter.onnx import sessions
from mlir_scatter.onnx.accelerator.graph import RegionTaker
from mlir_scatter.onnx.graphs import all_nodes

onnxruntime = pytest.importorskip("onnxruntime")
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="about the levels of x86-64")

SUM = """g (float[n] x, int64[k, 1] at, float[k] new) => (float[n] y) {
    [sum] y = ScatterND<reduction = "add">(x, at, new) }"""
LAYER = """
    w{i} = MatMul(h{i}, weights)  m{i} = Gather(w{i}, sources)  s{i} = Shape(m{i})
    at{i} = Expand(column, s{i})  a{i} = ScatterElements<reduction = "add">(h{i}, at{i}, m{i})
    h{j} = Relu(a{i})"""


def network(layers):
    body = "".join(LAYER.format(i=i, j=i + 1) for i in range(layers))
    model = parse(f"""g (float[n, 8] h0, int64[e] sources, int64[e, 1] column)
        => (float[n, 8] h{layers}) {{ {body} }}""")
    return with_constants(model, weights=floats(8, 8) / 8)


def graph(nodes, edges):
    numbers = np.random.default_rng(edges).integers(nodes, size=(2, edges))
    return {"h0": floats(nodes, 8), "sources": numbers[0], "column": numbers[1, :, None]}


def load(paths, threads=2):
    session = sessions.create(*paths, intra_op_num_threads=threads)
    names = [output.name for output in session.get_outputs()]
    return lambda inputs: dict(zip(names, session.run(None, inputs), strict=True))


def ops(path):
    return [node.op_type for node in all_nodes(onnx.load(path).graph)]


def accelerate(model, folder, name="out.onnx"):
    """For one CPU only, which is three times as quick."""
    return ms.onnx.accelerate(model, folder / name, cpu="native", check=False)


@pytest.fixture(scope="module")
def summing(tmp_path_factory):
    return ms.onnx.accelerate(parse(SUM), tmp_path_factory.mktemp("sum") / "sum.onnx")


@pytest.mark.parametrize("name", INDEX)
def test_exported_models(name, tmp_path):
    path, inputs, expected = exported(name)
    paths = accelerate(path, tmp_path)
    assert_outputs(load(paths)(inputs), expected)
    model, original = onnx.load(paths[0]), onnx.load(path)
    onnx.checker.check_model(model)
    assert (model.graph.input, model.graph.output) == (original.graph.input, original.graph.output)


def test_layers_share_one_kernel_and_store_no_messages(tmp_path):
    paths = accelerate(network(6), tmp_path)
    assert {x for x in ops(paths[0]) if "Region" not in x} == {"MatMul"}
    assert len(RegionTaker(network(6)).functions) == len(RegionTaker(network(60)).functions) <= 2
    run = load(paths)
    for inputs in (graph(5, 0), graph(3, 7), graph(3000, 40_000)):
        assert_outputs(run(inputs), run_onnxruntime(network(6), inputs), tolerance=1e-3)


def test_layers_of_many_widths_share_one_kernel(tmp_path):
    widths = range(8, 14)
    declared = ", ".join(f"float[n, {w}] x{w}" for w in widths)
    body = " ".join(
        f'm{w} = GatherND(x{w}, at) y{w} = ScatterND<reduction = "add">(x{w}, at, m{w})'
        for w in widths
    )
    model = parse(
        f"g (int64[k, 1] at, {declared}) => ({declared.replace(' x', ' y')}) {{ {body} }}"
    )
    paths = accelerate(model, tmp_path)
    assert set(ops(paths[0])) == {"Region0"}
    inputs = {"at": int64([[1], [1]])} | {f"x{w}": floats(3, w) for w in widths}
    assert_outputs(load(paths)(inputs), run_onnxruntime(model, inputs))


def test_the_sum_does_not_race_and_runs_share_a_session(summing):
    at = np.random.default_rng(0).integers(50, size=(400_000, 1))
    inputs = {"x": floats(50), "at": at, "new": floats(400_000)}
    expected, runs = run_onnxruntime(parse(SUM), inputs), [load(summing, n) for n in (1, 2, 5)]
    with ThreadPoolExecutor(4) as pool:
        for outputs in pool.map(lambda run: run(inputs), runs * 6):
            assert_outputs(outputs, expected, tolerance=0)


def test_it_starts_no_thread_of_its_own(tmp_path):
    run = load(accelerate(network(1), tmp_path))
    before = set(os.listdir("/proc/self/task"))
    run(graph(20_000, 200_000))
    assert set(os.listdir("/proc/self/task")) <= before


def test_a_bad_index_fails_only_its_run(summing):
    run, inputs = load(summing), {"x": floats(4), "new": floats(1)}
    with pytest.raises(Exception, match=r"Name:'sum'.*mlir-scatter: .*index 7 "):
        run(inputs | {"at": int64([[7]])})
    assert run(inputs | {"at": int64([[-1]])})["y"][3] == inputs["x"][3] + inputs["new"][0]


def test_two_libraries_in_one_set_of_options(summing, tmp_path):
    other, options = accelerate(network(1), tmp_path), onnxruntime.SessionOptions()
    for _, library in (summing, other):
        options.register_custom_ops_library(str(library))
    (result,) = onnxruntime.InferenceSession(other[0], options).run(None, graph(4, 9))
    assert_outputs({"h1": result}, run_onnxruntime(network(1), graph(4, 9)))
    assert onnxruntime.InferenceSession(summing[0], options).get_outputs()[0].name == "y"
    with pytest.raises(Exception, match="not a registered function/op"):
        load((summing[0], other[1]))


@pytest.mark.parametrize("cpu", [None, "x86-64"][: 1 + (platform.machine() == "x86_64")])
@pytest.mark.parametrize("type_", ["float16", "double", "int8", "uint8", "int64"])
def test_element_types(type_, cpu, tmp_path):
    model = parse(SUM.replace("float[", f"{type_}["))
    paths = ms.onnx.accelerate(model, tmp_path / "out.onnx", check=False, cpu=cpu or "native")
    x, new = np.arange(4).astype(type_), np.array([1, 2, 3]).astype(type_)
    (y,) = load(paths)({"x": x, "at": int64([[3], [0], [3]]), "new": new}).values()
    np.testing.assert_array_equal(y, np.array([2, 1, 2, 7], type_), strict=True)


def test_unknown_ops_subgraphs_and_functions(tmp_path):
    model = parse("""g (float[n] x, int64[k, 1] at, float[k] new, bool flag) => (float[n] y) {
        data = com.microsoft.Gelu(x)  updates = com.microsoft.Gelu(new)
        first = ScatterND<reduction = "add">(data, at, updates)
        hidden = com.microsoft.Gelu(first)
        y = If(flag) <then_branch = t () => (float[n] p) { p = other.Sum(hidden, at, new) },
            else_branch = e () => (float[n] q) { q = Neg(hidden) }> }
        <domain: "other", opset_import: ["": 18]>
        Sum (a, b, c) => (d) { d = ScatterND<reduction = "max">(a, b, c) }""")
    model.opset_import.add(domain="com.microsoft", version=1)
    paths = ms.onnx.accelerate(model, tmp_path / "out.onnx", require_check=True)
    assert not scatters(onnx.load(paths[0]))
    for flag in (True, False):
        inputs = {"x": floats(4), "at": int64([[1], [1]]), "new": floats(2), "flag": np.array(flag)}
        assert_outputs(load(paths)(inputs), run_onnxruntime(model, inputs))


def test_a_rank_that_the_model_declares_wrongly_is_an_error(tmp_path):
    model = parse("""g (float[n] x, int64[k, 1] at, float[k] new, int64[r] shape) => (float[n] y)
        <float[m] data> { data = Reshape(x, shape)
        y = ScatterND<reduction = "add">(data, at, new) }""")
    run = load(accelerate(model, tmp_path))
    with pytest.raises(Exception, match="expected input 0 of rank 1, but got 2"):
        run({"x": floats(4), "at": int64([[1]]), "new": floats(1), "shape": int64([2, 2])})


def test_a_model_with_nothing_to_take_stays_as_it_is(tmp_path):
    model = parse("g (float[n] x) => (float[n] y) { y = Tanh(x) }")
    paths = accelerate(model, tmp_path)
    assert onnx.load(paths[0]) == model
    assert_outputs(load(paths)({"x": floats(3)}), {"y": np.tanh(floats(3))})


@pytest.mark.parametrize("seed", range(12))
def test_random_graphs_keep_their_results(seed, tmp_path):
    """Any node may read any earlier one, so regions interleave with what they cannot take."""
    rng, nodes, edges, lines = random.Random(seed), ["x"], [], []
    for i in range(24):
        a, b = rng.choice(nodes[-4:]), rng.choice(nodes)
        kind = rng.choice(["gather", "scatter", "node", "edge"]) if edges else "gather"
        pool = edges if kind in ("gather", "edge") else nodes
        c, d = rng.choice(pool[-3:] or [""]), rng.choice(pool or [""])
        if kind == "gather":
            lines.append(f"v{i} = GatherND({a}, at)")
        elif kind == "scatter":
            lines.append(f"s{i} = Shape({b})  z{i} = ConstantOfShape(s{i})")
            data = rng.choice([a, f"z{i}"])
            lines.append(f'v{i} = ScatterND<reduction = "max">({data}, at, {rng.choice(edges)})')
        else:
            forms = [f"Sin({c})", f"Sub({c}, {d})", f"Min({c}, {d})", f"Reshape({c}, s{i})"]
            lines.append(f"s{i} = Shape({d})  v{i} = {rng.choice(forms)}")
        pool.append(f"v{i}")
    outputs = ", ".join(
        f"float[?, 3] {x}" for x in {nodes[-1], edges[-1], rng.choice(edges)} - {"x"}
    )
    model = parse(f"g (float[n, 3] x, int64[e, 1] at) => ({outputs}) {{ {' '.join(lines)} }}")
    inputs = {"x": floats(5, 3), "at": int64([[4], [0], [4], [2]])}
    paths = accelerate(model, tmp_path)
    onnx.checker.check_model(paths[0])
    assert not scatters(onnx.load(paths[0]))
    assert_outputs(load(paths)(inputs), run_onnxruntime(model, inputs))


def readelf(library):
    return subprocess.check_output(["llvm-readelf-22", "-hd", "--dyn-syms", library], text=True)


def test_the_library_needs_only_the_c_library_and_exports_one_name(summing):
    listing = readelf(summing[1])
    assert set(re.findall(r"NEEDED.*\[(.*)\]", listing)) == {
        "libc.so.6",
        "libm.so.6",
        "libpthread.so.0",
    }
    assert re.findall(r"GLOBAL +DEFAULT +\d+ (\S+)", listing) == ["RegisterCustomOps"]


@on_x86
def test_cross_compiling(tmp_path):
    paths = ms.onnx.accelerate(
        parse(SUM), tmp_path / "arm.onnx", triple="aarch64-linux-gnu", require_check=True
    )
    assert "AArch64" in readelf(paths[1])
    (tmp_path / "load.c").write_text("""#include <dlfcn.h>
        int main(int c, char **v) { void *h = dlopen(v[1], RTLD_NOW);
            return !h || !dlsym(h, v[2]); }""")
    subprocess.run(["aarch64-linux-gnu-gcc", "load.c", "-o", "load"], cwd=tmp_path, check=True)
    command = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", tmp_path / "load"]
    assert subprocess.run([*command, paths[1], "RegisterCustomOps"], check=False).returncode == 0
    with pytest.raises(ValueError, match="Linux"):
        ms.onnx.accelerate(parse(SUM), tmp_path / "x.onnx", triple="x86_64-pc-windows-msvc")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder, root = tmp_path_factory.mktemp("c"), Path(__file__).parents[3]
    cache = (root / "build/CMakeCache.txt").read_text()
    include = re.search(r"SCATTER_ONNXRUNTIME_INCLUDE_DIR:\w+=(.*)", cache)[1]
    (runtime,) = (Path(onnxruntime.__file__).parent / "capi").glob("libonnxruntime.so.1.*")
    (link := folder / "libonnxruntime.so.1").symlink_to(runtime)
    source = Path(__file__).with_name("Inputs") / "run_accelerated.c"
    command = ["cc", source, f"-I{include}", link, f"-Wl,-rpath,{folder}", "-o", folder / "run"]
    subprocess.run(command, check=True)
    return folder / "run"


@pytest.mark.parametrize(
    "emulator", [[], pytest.param(["qemu-x86_64", "-cpu", "Nehalem"], marks=on_x86)]
)
def test_from_c_on_this_cpu_and_on_one_without_avx(emulator, program, summing):
    good, bad = subprocess.check_output([*emulator, program, *summing], text=True).splitlines()
    assert good == "21 2 3 44"
    assert "mlir-scatter: " in bad
    assert "index 9 " in bad


@on_x86
def test_a_library_for_a_better_cpu_says_so(program, tmp_path):
    paths = ms.onnx.accelerate(parse(SUM), tmp_path / "out.onnx", cpu="avx2", check=False)
    command = ["qemu-x86_64", "-cpu", "Nehalem", program, *paths]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "compiled for x86-64-v3, which this CPU lacks" in done.stderr


def test_the_commands(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(network(1), "net.onnx", save_as_external_data=True, size_threshold=0)
    (data := Path("test_data_set_0")).mkdir()
    for number, array in enumerate(graph(30, 200).values()):
        onnx.save_tensor(onnx.numpy_helper.from_array(array), data / f"input_{number}.pb")
    assert cli.main(["accelerate", "net.onnx", "-o", "fast.onnx", "--inputs", str(data)]) == 0
    assert capsys.readouterr().out.endswith("of inputs\nwrote fast.onnx and fast.so\n")
    assert cli.main(["accelerate", "fast.onnx", "-o", "again.onnx"]) == 1
    assert "already accelerated" in capsys.readouterr().err
    assert cli.main(["explain", "net.onnx", "--inputs", str(data)]) == 0
    assert re.match(
        r"\d+% of .* goes to 1 scatter:\n.*\nNext:\n  mlir-scatter accelerate",
        capsys.readouterr().out,
    )
    assert cli.main(["bench", "net.onnx", "--inputs", str(data), "--seconds", "0"]) == 0
    assert re.search(r"original .*\n +simplified .*\n +accelerated .*x\n", capsys.readouterr().out)


def test_a_model_that_no_runtime_has(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(
        parse(
            SUM.replace("[sum] y =", "data = other.Unknown(x) [sum] y =").replace(
                "(x, at", "(data, at"
            )
        ),
        "in.onnx",
    )
    assert cli.main(["accelerate", "in.onnx", "-o", "out.onnx", "--require-check"]) == 1
    assert os.listdir() == ["in.onnx"]
    assert cli.main(["accelerate", "in.onnx", "-o", "out.onnx"]) == 0
    assert "warning: the result was not checked" in capsys.readouterr().err.splitlines()[-1]
    assert ops("out.onnx") == ["Unknown", "Region0"]
    assert cli.main(["explain", "in.onnx"]) == 0
    printed = capsys.readouterr()
    assert re.search(r"ScatterND 'sum'\n(  - .*\n)*  - schedule", printed.out)
    assert "races" in printed.err


def test_one_array_in_an_npy_file(tmp_path, capsys):
    onnx.save(parse("g (float[n] x) => (float[n] y) { y = Neg(x) }"), tmp_path / "m.onnx")
    np.save(tmp_path / "x.npy", np.ones(1, np.float32))
    assert cli.main(["run", str(tmp_path / "m.onnx"), "--inputs", str(tmp_path / "x.npy")]) == 0
    assert capsys.readouterr().out == "y: float32[1] = -1.0\n"
