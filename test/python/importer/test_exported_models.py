"""The models that torch exported, in test/data/models."""

import re

import numpy as np
import pytest
from onnx_helpers import INDEX, STATIC, assert_outputs, exported, floats, run_onnxruntime

import mlir_scatter as ms

SCATTER = re.compile(r"scatter\.(?:nd|elements|rows) ")


@pytest.mark.parametrize("name", INDEX)
def test_gives_the_outputs_of_torch(name):
    path, inputs, expected = exported(name)
    before = {key: value.copy() for key, value in inputs.items()}
    assert_outputs(ms.onnx.compile(path).run(inputs), expected)
    assert_outputs(inputs, before, tolerance=0)


@pytest.mark.parametrize("target", ["reference", "linalg", "loops", "gpu-sim"])
@pytest.mark.parametrize("name", ["gcn_legacy", "masked_scatter_dynamo", "topk_filter_dynamo"])
def test_runs_on_the_other_targets(name, target):
    path, inputs, expected = exported(name)
    assert_outputs(ms.onnx.compile(path, target=target).run(inputs), expected)


@pytest.mark.parametrize("name", INDEX)
def test_import_keeps_every_scatter(name):
    text = ms.onnx.import_model(exported(name)[0])
    assert len(SCATTER.findall(text)) == INDEX[name]["scatter_nodes"]


@pytest.mark.parametrize("name", STATIC)
def test_static_indices_optimize_to_no_scatter(name):
    optimized = ms.run_passes(ms.onnx.import_model(exported(name)[0]), "scatter-optimize").text
    assert not SCATTER.search(optimized)
    assert "xi64>" not in optimized


@pytest.mark.parametrize("name", ["gcn_dynamo", "sage_mean_legacy", "edge_conv_max_dynamo"])
def test_one_compilation_serves_any_graph(name):
    path, inputs, _ = exported(name)
    model = ms.onnx.compile(path)
    for nodes, edges in [(1, 1), (3, 0), (500, 7000)]:
        edge_index = np.random.default_rng(edges).integers(0, nodes, (2, edges))
        inputs = {"x": floats(nodes, inputs["x"].shape[1]), "edge_index": edge_index}
        assert_outputs(model.run(inputs), run_onnxruntime(path, inputs), tolerance=1e-4)


def test_index_error_names_its_node():
    path, inputs, _ = exported("one_hot_legacy")
    inputs["labels"][2] = 10
    with pytest.raises(IndexError, match=r"index 10 at position \[2, 0\]") as error:
        ms.onnx.compile(path).run(inputs)
    assert "/ScatterElements" in str(error.value)
