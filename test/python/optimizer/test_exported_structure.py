"""What is left of the scatters that torch's exporters write."""

import re
from pathlib import Path

import pytest

import mlir_scatter as ms

MODELS = Path(__file__).parents[2] / "data" / "models"


def optimize(name):
    return ms.run_passes(ms.onnx.import_model(MODELS / f"{name}.onnx"), "scatter-optimize").text


def scatters(text):
    return re.findall(r"scatter\.((?:nd|elements|rows) \w+)", text)


@pytest.mark.parametrize("exporter", ["legacy", "dynamo"])
@pytest.mark.parametrize("model", ["slice_assign", "strided_assign", "yolo_decode", "swin_mask"])
def test_slice_assignment_leaves_no_index_tensor(model, exporter):
    text = optimize(f"{model}_{exporter}")
    assert "tensor.insert_slice" in text
    assert not scatters(text)
    assert not re.search(r"tensor<[^>]*i(32|64)>", text)


@pytest.mark.parametrize("model", ["slice_assign", "strided_assign", "yolo_decode"])
def test_transposes_around_a_slice_assignment_cancel(model):
    assert "linalg.transpose" not in optimize(f"{model}_dynamo")


@pytest.mark.parametrize(
    ("model", "reductions"),
    [
        ("gcn_legacy", "add add"),
        ("gcn_dynamo", "add add"),
        ("sage_mean_legacy", "add add"),
        ("global_pool_legacy", "add add"),
        ("gat_dynamo", "max add add"),
        ("edge_conv_max_dynamo", "max"),
        ("embedding_bag_dynamo", "add"),
        ("kv_index_copy_legacy", "none"),
        ("kv_index_copy_dynamo", "none"),
    ],
)
def test_expanded_indices_become_rows(model, reductions):
    text = optimize(model)
    assert scatters(text) == [f"rows {reduction}" for reduction in reductions.split()]
    assert not re.search(r"tensor\.empty\(.*\) : tensor<([?\d]+x){2,}i64>", text)
