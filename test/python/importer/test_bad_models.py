"""Broken files, broken graphs and wrong inputs each get one message that names the cause."""

import random

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_helpers import assert_outputs, exported, floats, int64, parse, run_onnxruntime

import mlir_scatter as ms
from mlir_scatter.onnx import ModelError, UnsupportedError

LFS_POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 3862\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (LFS_POINTER, "Git LFS pointer"),
        (b"<!DOCTYPE html><html>", "web page"),
        (b"PK\x03\x04", "zip archive"),
        (exported("gcn_dynamo")[0].read_bytes()[:2000], "truncated"),
    ],
    ids=["empty", "lfs", "html", "zip", "truncated"],
)
def test_files_that_are_not_models(tmp_path, content, message):
    path = tmp_path / "model.onnx"
    path.write_bytes(content)
    with pytest.raises(ModelError, match=f"model.onnx.*{message}"):
        ms.onnx.import_model(path)


@pytest.fixture
def external(tmp_path):
    """The path of a model whose weights lie in weights.bin beside it."""
    model = parse("g (float[8] x) => (float[8] y) { y = Add(x, bias) }")
    model.graph.initializer.append(numpy_helper.from_array(floats(8), "bias"))
    path = tmp_path / "folder" / "model.onnx"
    path.parent.mkdir()
    onnx.save(model, path, save_as_external_data=True, location="weights.bin", size_threshold=0)
    return path


def test_external_data_is_read(external):
    assert_outputs(ms.onnx.compile(external).run({"x": floats(8)}), {"y": 2 * floats(8)})
    with pytest.raises(ModelError, match="pass the model's path"):
        ms.onnx.compile(onnx.load(external, load_external_data=False))


@pytest.mark.parametrize(
    ("content", "message"), [(None, "missing"), (b"1234", "truncated"), (LFS_POINTER, "Git LFS")]
)
def test_broken_external_data(external, content, message):
    weights = external.with_name("weights.bin")
    weights.write_bytes(content) if content else weights.unlink()
    with pytest.raises(ModelError, match=f"'bias', 'weights.bin', is (a )?{message}"):
        ms.onnx.import_model(external)


@pytest.mark.parametrize("way", ["relative", "absolute", "link"])
def test_external_data_stays_in_the_folder(external, way):
    outside = external.with_name("weights.bin").rename(external.parent.parent / "weights.bin")
    external.with_name("link.bin").symlink_to(outside)
    location = {"relative": "../weights.bin", "absolute": str(outside), "link": "link.bin"}[way]
    model = onnx.load(external, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = location
    external.write_bytes(model.SerializeToString())
    with pytest.raises(ModelError, match="outside the model's folder"):
        ms.onnx.import_model(external)


def test_unsupported_ops_are_listed_together():
    model = parse("""g (float[2, 2] x, bool c) => (float y) {
        [first] a = Det(x)
        [second] b = Det(x)
        y = If(c) <then_branch = t () => (float p) { [inner] p = other.Fused(a) },
                   else_branch = e () => (float q) { q = Identity(b) }> }""")
    with pytest.raises(UnsupportedError) as error:
        ms.onnx.import_model(model)
    assert str(error.value).splitlines()[1:] == [
        "  Det: 'first', 'second'",
        "  other.Fused: 'inner'",
    ]


@pytest.mark.parametrize(
    ("body", "error", "message"),
    [
        ("y = Add(x, i)", TypeError, "expected input 'B' of float32, but got int64"),
        ("y = Gather(x, x)", TypeError, "'indices' cannot be a tensor of float32"),
        ("y = Gather<axis = 2>(x, i)", ValueError, "axis 2 is out of range for rank 2"),
        ("y = ScatterND(x, i, x)", ValueError, r"'updates' of shape \[\], but got \[2, 3\]"),
        ('y = ScatterND<reduction = "sum">(x, i, s)', ValueError, "reduction to be one of"),
        ("y = MatMul(x, x)", ValueError, r"shapes \[2, 3\] and \[2, 3\]"),
        ("y = Relu(nowhere)", ValueError, "nothing defines the value 'nowhere'"),
        ("y = Relu(x, x)", ValueError, "at most 1 inputs"),
        ("y = Relu<alpha = 1.0>(x)", ValueError, "no attribute 'alpha'"),
    ],
)
def test_a_broken_node_is_named(body, error, message):
    model = parse(f"g (float[2, 3] x, int64[2] i, float s) => (float[?] y) {{ [culprit] {body} }}")
    with pytest.raises(error, match=f"node 'culprit'.*{message}"):
        ms.onnx.import_model(model)


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"y": floats(1)}, ValueError, "no input 'y'.*takes x: float32.nodes, 6., batch: int64"),
        ({"x": None}, ValueError, "input 'x' is missing"),
        ({"x": np.zeros((3, 6))}, TypeError, "'x' of type float32, but got float64"),
        ({"batch": [0.5, 0, 1]}, TypeError, "'batch' of type int64, but got float64"),
        ({"batch": [np.uint64(2**63), 0, 1]}, ValueError, "'batch'.*does not fit in int64"),
        ({"x": np.ma.masked_less(floats(3, 6), 0)}, TypeError, "'x'.*would lose its mask"),
        ({"x": floats(3, 5)}, ValueError, r"'x' of shape \[nodes, 6\], but got \[3, 5\]"),
        ({"batch": int64([0])}, ValueError, "'nodes' is 3 in input 'x', but 1 in input 'batch'"),
    ],
)
def test_wrong_inputs(change, error, message):
    inputs = {"x": floats(3, 6), "batch": int64([0, 0, 1])} | change
    with pytest.raises(error, match=message):
        ms.onnx.compile(exported("global_pool_legacy")[0]).run(
            {name: value for name, value in inputs.items() if value is not None}
        )


def test_names_stay_text():
    name = 'a") : {} %s \\ \n\u00e9'
    model = parse("g (float[n] x, int64[n] at) => (float[n] y) { y = Gather(x, at) }")
    node = model.graph.node[0]
    node.name = node.input[1] = model.graph.input[1].name = name
    node.output[0] = model.graph.output[0].name = "0"
    compiled = ms.onnx.compile(model)
    assert compiled.run({"x": [1, 2], name: [1, 1]})["0"].tolist() == [2, 2]
    with pytest.raises(IndexError, match="index 5") as error:
        compiled.run({"x": [1, 2], name: [1, 5]})
    assert name in str(error.value)


def mutate_bytes(data, rng):
    data = bytearray(data)
    for _ in range(rng.choice([1, 1, 3])):
        position = rng.randrange(len(data))
        data[position] = rng.choice([rng.randrange(256), data[position] ^ 1, 0, 1, 255])
    return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.05 else data)


def mutate_graph(data, rng):
    """One edit that keeps the file well-formed: a wire, an op, an attribute or a constant."""
    model = onnx.load_from_string(data)
    nodes = model.graph.node
    node = rng.choice(nodes)
    numbers = [-(2**63), -3, -1, 0, 1, 2, 3, 7]
    tensors = [
        *model.graph.initializer,
        *(a.t for n in nodes for a in n.attribute if a.t.data_type),
    ]
    integers = [t for t in tensors if t.data_type == t.INT64 and all(t.dims)]
    edit = rng.randrange(4)
    if edit == 0 and node.input:
        node.input[rng.randrange(len(node.input))] = rng.choice(nodes).output[0]
    elif edit == 1:
        node.op_type = rng.choice(nodes).op_type
    elif edit == 2 and node.attribute and node.attribute[0].type == onnx.AttributeProto.INT:
        node.attribute[0].i = rng.choice(numbers)
    elif integers:
        tensor = rng.choice(integers)
        values = numpy_helper.to_array(tensor).copy()
        values.flat[rng.randrange(values.size)] = rng.choice(numbers)
        tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    return model.SerializeToString()


MUTATED = ["gcn_dynamo", "kv_index_copy_legacy", "mask_assign_legacy", "running_max_legacy"]
MUTATED += ["slice_assign_legacy", "strided_assign_dynamo", "topk_filter_legacy"]


@pytest.mark.parametrize("mutate", [mutate_bytes, mutate_graph])
@pytest.mark.parametrize("name", MUTATED)
def test_mutants_are_refused_or_import_as_valid_ir(name, mutate):
    data, refused = exported(name)[0].read_bytes(), 0
    for seed in range(60):
        mutant = mutate(data, random.Random(seed))
        try:
            ms.onnx.simplify(mutant, check=False)
            text = ms.onnx.import_model(mutant)
        except ModelError:
            refused += 1
        else:
            assert "func.func @main" in ms.run_passes(text, "cse").text, seed
    assert 0 < refused < 60


@pytest.mark.parametrize("name", MUTATED)
def test_mutants_that_run_give_the_answer_of_onnxruntime(name):
    path, inputs, _ = exported(name)
    compared = 0
    for seed in range(200):
        mutant = onnx.load_from_string(mutate_graph(path.read_bytes(), random.Random(seed)))
        try:
            actual = ms.onnx.compile(mutant).run(inputs)
        except (ValueError, TypeError, IndexError, ZeroDivisionError, MemoryError):
            continue
        mutant.graph.ClearField("value_info")
        for output in mutant.graph.output:
            output.ClearField("type")
        assert_outputs(actual, run_onnxruntime(mutant, inputs))
        if (compared := compared + 1) == 3:
            return
    pytest.fail("too few mutants ran")
