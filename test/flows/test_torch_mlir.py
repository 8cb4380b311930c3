"""torch-mlir imports a model, we lower its scatters, and torch-mlir lowers the rest."""

import re

import onnx
import pytest
from peers import assert_close, call, each_model, opt, stored_arrays

import mlir_scatter as ms

GENERIC, UNREGISTERED = "--mlir-print-op-generic", "--allow-unregistered-dialect"
TO_TORCH = "torch-onnx-to-torch-backend-pipeline"


def theirs(pipeline, text):
    return opt("torch-mlir-opt", pipeline, text, GENERIC)


def ours(text):
    text = opt(
        "scatter-opt", "convert-torch-to-scatter,scatter-lower-to-linalg", text, UNREGISTERED
    )
    assert not re.search(r"aten\.(scatter|\w*index_put)|onnx\.Scatter", text)
    return text


def imported(model, folder):
    return theirs("", call("torch-mlir-import-onnx", model, f"--temp-dir={folder}", "-o", "-"))


@each_model
def test_exported_models(model, tmp_path):
    nodes = onnx.load(model).graph.node
    if any(node.op_type == "If" for node in nodes):
        pytest.skip("torch-mlir cannot lower its If")
    text = imported(model, tmp_path)
    # torch-mlir has no ScatterElements with these, so they are converted as ONNX ops.
    if re.search(r'torch\.onnx\.reduction = "(min|max)"', text):
        text = ours(text)
    text = theirs(
        "torch-backend-to-linalg-on-tensors-backend-pipeline", ours(theirs(TO_TORCH, text))
    )
    if "tm_tensor." in text:
        # Its sort and scan become loops over buffers that nothing else refers to.
        text = opt("torch-mlir-opt", "func.func(tm-tensor-bufferize,tm-tensor-to-loops)", text)
        text = re.sub(r"(bufferization\.to_tensor %\w+) :", r"\1 restrict :", text)
    inputs, expected = stored_arrays(model)
    actual = ms.compile(text)(*inputs)
    assert_close(actual if isinstance(actual, tuple) else [actual], expected)


@each_model
def test_constant_indices_become_slices_as_after_our_own_importer(model, tmp_path):
    graph = onnx.load(model).graph
    constants = {value.name for value in graph.initializer}
    constants |= {node.output[0] for node in graph.node if node.op_type == "Constant"}
    indices = {node.input[1] for node in graph.node if node.op_type.startswith("Scatter")}
    if not indices or indices - constants:
        pytest.skip("its indices are computed")

    def count_scatters(text):
        text = opt("scatter-opt", "convert-torch-to-scatter,scatter-optimize", text, UNREGISTERED)
        return len(re.findall(r"scatter\.(?:nd|elements|rows)|onnx\.Scatter", text))

    assert count_scatters(imported(model, tmp_path)) <= count_scatters(ms.onnx.import_model(model))
