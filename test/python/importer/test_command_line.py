"""The ``mlir-scatter`` command."""

import gzip
import subprocess
import sys
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_helpers import MODELS, assert_outputs, exported, floats, int64, parse, run_onnxruntime

from mlir_scatter import cli
from mlir_scatter._stored import read_archive

GCN, GCN_ARRAYS = MODELS / "gcn_dynamo.onnx", MODELS / "gcn_dynamo.npz"
COUNT = """// Adds one for each label.
func.func @count(%labels: tensor<?xi64>, %bins: tensor<4xf32>) -> tensor<4xf32> {
  %one = arith.constant dense<1.0> : tensor<f32>
  %out = scatter.elements add %one into %bins[%labels] axis 0
      : tensor<f32> into tensor<4xf32>[tensor<?xi64>]
  return %out : tensor<4xf32>
}
"""


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def succeed(capsys):
    def run(*words):
        status = cli.main([str(word) for word in words])
        output = capsys.readouterr()
        assert (status, output.err) == (0, "")
        return output.out

    return run


@pytest.fixture
def fail(capsys):
    def run(*words):
        before = set(Path().iterdir())
        assert cli.main([str(word) for word in words]) == 1
        message = capsys.readouterr().err
        assert message.count("mlir-scatter: error: ") == 1
        assert set(Path().iterdir()) == before
        return message

    return run


def test_exit_statuses_of_the_module():
    def status(*words):
        result = subprocess.run([sys.executable, "-m", "mlir_scatter", *words], capture_output=True)
        assert b"Traceback" not in result.stderr
        return result.returncode

    assert (status("--help"), status("import", "absent.onnx"), status("run")) == (0, 1, 2)


def test_an_imported_model_runs_as_mlir(succeed):
    succeed("import", GCN, "-o", "gcn.mlir")
    assert succeed("import", GCN) == Path("gcn.mlir").read_text() == succeed("import", "gcn.mlir")
    assert "out0: float32[20, 6] matches" in succeed("run", "gcn.mlir", "--inputs", GCN_ARRAYS)


def test_run_takes_plain_keys_and_saves_the_outputs(succeed):
    _, inputs, expected = exported("gcn_dynamo")
    # As other machines and programs save them.
    inputs = {"x": np.asfortranarray(inputs["x"]), "edge_index": inputs["edge_index"].astype(">i8")}
    np.savez_compressed("inputs.npz", **inputs)
    succeed("run", GCN, "--inputs", "inputs.npz", "-o", "outputs.npz")
    assert_outputs(dict(np.load("outputs.npz")), expected)


def test_run_fails_on_a_wrong_output(fail):
    arrays = dict(np.load(GCN_ARRAYS))
    arrays["out:out0"][3, 1] += 0.01
    np.savez("wrong.npz", **arrays)
    message = fail("run", GCN, "--inputs", "wrong.npz", "-o", "outputs.npz")
    assert "output 'out0' differs in 1 of 120 elements, first at [3, 1]" in message


def test_run_names_the_node_of_a_bad_index(fail):
    np.savez("bad.npz", x=floats(3, 8), edge_index=int64([[0], [3]]))
    message = fail("run", GCN, "--inputs", "bad.npz")
    assert "index 3 at position [0]" in message
    assert "node_scatter_add" in message


def test_bfloat16_survives_the_files(succeed):
    model = parse("g (bfloat16[2] x) => (bfloat16[2] file) { file = Add(x, x) }")
    onnx.save(model, "double.onnx")
    x = np.array([1.5, -3], ml_dtypes.bfloat16)
    np.savez("in.npz", **{"x": x, "out:file": x + x})
    succeed("run", "double.onnx", "--inputs", "in.npz", "-o", "out.npz")
    assert np.load("out.npz")["file"].view(ml_dtypes.bfloat16).tolist() == [3, -6]


@pytest.mark.parametrize("keys", [("labels", "bins"), ("in:0", "in:1"), ("arr_0", "arg1")])
@pytest.mark.parametrize(("encoding", "newline"), [("utf-8-sig", "\n"), ("utf-16", "\r\n")])
def test_mlir_arguments_go_by_name_or_position(succeed, keys, encoding, newline):
    Path("count.mlir").write_text(COUNT, encoding, newline=newline)
    arrays = dict(zip(keys, (int64([3, 0, 3]), np.zeros(4, np.float32)), strict=True))
    np.savez("in.npz", **arrays)
    assert "out0: float32[4] = 1.0 0.0 0.0 2.0" in succeed(
        "run", "count.mlir", "--inputs", "in.npz"
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"x,y\n1,2\n", "is not an .npz file"),
        (b"\x93NUMPY\x01\x00", "one array without a name"),
        (GCN_ARRAYS.read_bytes()[:900], "truncated"),
        (gzip.compress(GCN_ARRAYS.read_bytes()), "gzip"),
    ],
    ids=["empty", "text", "npy", "truncated", "gzip"],
)
def test_files_that_are_not_arrays(fail, content, message):
    Path("inputs.npz").write_bytes(content)
    assert message in fail("run", GCN, "--inputs", "inputs.npz")


@pytest.mark.parametrize("method", ["STORED", "DEFLATED", "BZIP2", "LZMA"])
def test_a_damaged_archive_is_named_or_read_right(method):
    with (
        zipfile.ZipFile("good.npz", "w", getattr(zipfile, f"ZIP_{method}")) as archive,
        archive.open("x.npy", "w") as member,
    ):
        np.save(member, floats(19))
    good = Path("good.npz").read_bytes()
    for position, byte in enumerate(good):
        Path("bad.npz").write_bytes(good[:position] + bytes([byte ^ 8]) + good[position + 1 :])
        try:
            arrays = read_archive(Path("bad.npz"))
        except ValueError as error:
            assert "'bad.npz'" in str(error)
        else:
            assert all(np.array_equal(array, floats(19)) for array in arrays.values())


def test_a_damaged_graph_for_the_benchmark(fail):
    Path("graph.npz").write_bytes(GCN_ARRAYS.read_bytes().replace(b"descr", b"dexcr")[:-1])
    assert "'graph.npz' is truncated or corrupt" in fail("bench", "--graph", "graph.npz")


def test_a_newer_opset_gives_one_warning(capsys):
    onnx.save(parse("g (float x) => (float y) { y = Neg(x) }", opset=99), "new.onnx")
    assert cli.main(["import", "new.onnx"]) == 0
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("mlir-scatter: warning: the model uses opset 99")


def test_pickled_arrays_are_refused(fail):
    np.savez("inputs.npz", x=np.array([{}]))
    assert "Object arrays" in fail("run", GCN, "--inputs", "inputs.npz")


def test_mistakes_in_paths_and_text(fail):
    Path("broken.mlir").write_text(COUNT.replace("axis 0", "axis 1"))
    assert "absent.onnx: No such file" in fail("explain", "absent.onnx")
    assert "nowhere/out.mlir: No such file" in fail("import", GCN, "-o", "nowhere/out.mlir")
    assert "broken.mlir:4:" in fail("import", "broken.mlir")
    assert "broken.mlir:4:" in fail("run", "broken.mlir")
    assert "input 'x' is missing" in fail("run", GCN)
    assert "is MLIR" in fail("simplify", "broken.mlir", "-o", "out.onnx")


def test_explain_reports_on_each_scatter(succeed):
    report = succeed("explain", GCN, "--inputs", GCN_ARRAYS)
    assert {line for line in report.splitlines() if line.startswith("Scatter")} == {
        "ScatterElements 'node_scatter_add'",
        "ScatterElements 'node_scatter_add_1'",
    }
    assert "became scatter.rows" in report
    assert "sequential" in report
    assert "became a slice write" in succeed("explain", MODELS / "slice_assign_legacy.onnx")
    Path("count.mlir").write_text(COUNT)
    assert succeed("explain", "count.mlir").startswith("scatter.elements add at count.mlir:4\n  - ")


def test_simplify_keeps_external_data_external(succeed):
    model = parse("""g (float[4, 512] x) => (float[4, 512] y) <int64[1, 1] at = {2}> {
        y = ScatterND(x, at, row) }""")
    model.graph.initializer.append(numpy_helper.from_array(floats(1, 512), "row"))
    expected = run_onnxruntime(model, {"x": floats(4, 512)})
    onnx.save(model, "in.onnx", save_as_external_data=True, location="weights.bin")
    Path("out").mkdir()
    report = succeed("simplify", "in.onnx", "-o", "out/model.onnx")
    assert "ScatterND 'ScatterND:y' became Slice and Concat" in report
    assert "checked on ONNX Runtime" in report
    assert sorted(path.name for path in Path("out").iterdir()) == ["model.onnx", "model.onnx.data"]
    assert_outputs(run_onnxruntime("out/model.onnx", {"x": floats(4, 512)}), expected)


def test_compile_writes_each_kind_of_file(succeed, fail):
    Path("count.mlir").write_text(COUNT)
    succeed("compile", GCN, "--emit", "object", "-o", "gcn.o")
    assert Path("gcn.o").read_bytes().startswith(b"\x7fELF")
    assert "gcn_run" in Path("gcn.h").read_text()
    succeed("compile", "count.mlir", "--emit", "llvm", "-o", "count.ll")
    assert "define " in Path("count.ll").read_text()
    succeed("compile", "count.mlir", "--emit", "ptx", "--arch", "sm_90", "-o", "count.ptx")
    assert ".target sm_90" in Path("count.ptx").read_text()
    assert "--arch does not apply" in fail("compile", GCN, "--arch", "sm_90", "-o", "other.o")


def test_plugin_path(succeed):
    assert Path(succeed("plugin-path").strip()).is_file()
