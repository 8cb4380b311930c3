"""Fused kernels, at sizes that run in parallel: the reference's bits, and no array of messages."""

import re
from pathlib import Path

import numpy as np
import pytest
from differential import assert_same_bits, threads

import mlir_scatter as ms

MODELS = Path(__file__).parents[2] / "data" / "models"
NODES, EDGES, WIDTH = 2000, 100_000, 19
RANDOM = np.random.default_rng(0)
SOURCES, TARGETS = RANDOM.integers(NODES, size=(2, EDGES))
FEATURES = RANDOM.standard_normal((NODES, WIDTH), np.float32)
WEIGHTS = RANDOM.random(EDGES, np.float32)

PROGRAM = f"""
!nodes = tensor<{NODES}x{WIDTH}xf32>
!edges = tensor<{EDGES}x{WIDTH}xf32>
!list = tensor<{EDGES}xi64>
!column = tensor<{NODES}xf32>
!square = tensor<{WIDTH}x{WIDTH}xf32>
func.func @main(%x: !nodes, %from: !list, %to: !list, %w: !square) -> (!nodes, !column) {{
  %zero = arith.constant 0.0 : f32
  %nodes = tensor.empty() : !nodes
  %edges = tensor.empty() : !edges
  %column = tensor.empty() : !column
  %zeros = linalg.fill ins(%zero : f32) outs(%nodes : !nodes) -> !nodes
  %product = linalg.matmul ins(%x, %w : !nodes, !square) outs(%zeros : !nodes) -> !nodes
  %rows = scatter.gather_rows %product[%from] into %edges axis 0 : !nodes[!list] into !edges
  %start = arith.mulf %x, %x : !nodes
  %mean = scatter.rows mean %rows into %start[%to] axis 0 : !edges into !nodes[!list]
  %most = scatter.rows max %rows into %zeros[%to] axis 0 {{include_self = false}}
      : !edges into !nodes[!list]
  %out = arith.maximumf %mean, %zeros : !nodes
  %none = linalg.fill ins(%zero : f32) outs(%column : !column) -> !column
  %totals = linalg.reduce {{ arith.addf }} ins(%most : !nodes) outs(%none : !column)
      dimensions = [1]
  return %out, %totals : !nodes, !column
}}"""


def scratch_bytes(call):
    ms.reset_peak_memory()
    results = call()
    stats = ms.memory_stats()
    del results
    return stats.peak - stats.live


def test_layer_with_prologue_epilogue_matmul_reduction_and_shared_sort():
    assert "scatter.sort" in ms.run_passes(PROGRAM, "scatter-lower-to-kernels").text
    arguments = FEATURES, SOURCES, TARGETS, FEATURES[:WIDTH]
    expected = ms.compile(PROGRAM, "reference")(*arguments)
    fused = ms.compile(PROGRAM)
    for count in (1, 2, 7, 64):
        with threads(count):
            assert_same_bits(fused(*arguments), expected, f"{count} threads")


@pytest.mark.parametrize("reduction", ["add", "mean", "max"])
def test_propagate_stores_no_messages(reduction):
    def propagate(targets, target="cpu"):
        return ms.propagate(FEATURES, SOURCES, targets, WEIGHTS, reduction, NODES, target=target)

    expected = propagate(TARGETS, "reference")
    for targets in (TARGETS, ms.plan(TARGETS, NODES)):
        for count in (1, 2, 64):
            with threads(count):
                assert_same_bits(propagate(targets), expected, f"{count} threads")
                assert scratch_bytes(lambda t=targets: propagate(t)) < EDGES * WIDTH * 4 // 2


def test_backward_pass_stores_no_messages():
    torch = pytest.importorskip("torch")
    features, weights = (torch.tensor(x, requires_grad=True) for x in (FEATURES, WEIGHTS))
    out = ms.torch.propagate(features, torch.tensor(SOURCES), torch.tensor(TARGETS), weights)
    with threads(2):
        scratch = scratch_bytes(lambda: torch.autograd.grad(out, [features, weights], out))
    assert scratch < EDGES * WIDTH * 4 // 2


def kernels_of(name):
    imported = ms.onnx.import_model(MODELS / f"{name}.onnx")
    return ms.run_passes(imported, "scatter-lower-to-kernels").text


@pytest.mark.parametrize("name", ["gcn_dynamo", "gcn_legacy", "sage_mean_legacy"])
def test_exported_layer_allocates_rows_only_for_nodes(name):
    text = kernels_of(name)
    nodes = re.findall(r"(%\w+) = memref.dim %arg0, %c0", text)
    heights = re.findall(r"memref.alloc\((%\w+)\).* memref<\?x\d+xf32>", text)
    assert heights and set(heights) <= set(nodes)

    inputs = {"x": FEATURES[:, :8], "edge_index": np.stack([SOURCES, TARGETS])}
    with threads(2):
        actual, expected = (
            ms.onnx.compile(MODELS / f"{name}.onnx", target=target).run(inputs)["out0"]
            for target in ("cpu", "reference")
        )
    assert_same_bits(actual, expected)


def test_exported_attention_allocates_at_most_a_score_for_each_edge_and_head():
    text = kernels_of("gat_dynamo")
    assert "memref<2x70xi64>" in text
    assert set(re.findall(r"memref.alloc.* memref<70x([\dx]+)xf32>", text)) <= {"2"}
