"""Converts the samples of other compilers' IR and upstream's own ops, and runs the result."""

from pathlib import Path

import numpy as np
import pytest
from differential import TARGETS, assert_same_bits, tensor_type

import mlir_scatter as ms

SAMPLES = sorted((Path(__file__).parents[2] / "data/foreign").glob("*.mlir"))
PASSES = {
    "jax": "convert-stablehlo-to-scatter",
    "onnx": "convert-onnx-to-scatter{standalone}",
    "torch": "convert-torch-to-scatter{standalone}",
}


@pytest.mark.parametrize("target", ["reference", "cpu"])
@pytest.mark.parametrize("path", SAMPLES, ids=lambda path: path.stem)
def test_sample(path, target):
    converted = ms.run_passes(path.read_text(), PASSES[path.stem.split("_")[0]])
    assert not converted.remarks
    with np.load(path.with_suffix(".npz")) as arrays:
        inputs = [arrays[f"in:{number}"] for number in range(len(arrays) - 1)]
        assert_same_bits(ms.compile(converted.text, target=target)(*inputs), arrays["out:0"])


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("dims", "keeps_dims"), [([1], True), ([0, 2], False), ([0, 2], True)])
def test_tensor_gather_and_scatter(dims, keeps_dims, target):
    data = np.arange(60, dtype=np.float32).reshape(3, 4, 5)
    indices = np.int32([[2, 4], [0, 1]])[:, : len(dims)]
    expected_slices, expected_scatter = [], np.zeros_like(data)
    for keys in indices:
        starts = dict(zip(dims, keys, strict=True))
        where = tuple(
            slice(starts[d], starts[d] + 1) if d in dims else slice(None) for d in range(3)
        )
        expected_slices.append(data[where] if keeps_dims else data[where].squeeze(tuple(dims)))
        expected_scatter[where] = data[where]
    slices = np.stack(expected_slices)

    whole, keys, part = map(tensor_type, (data, indices, slices))
    text = f"""
    func.func @main(%data: {whole}, %keys: {keys}, %zeros: {whole}) -> ({part}, {whole}) {{
      %part = tensor.gather %data[%keys] gather_dims({dims}) : ({whole}, {keys}) -> {part}
      %out = tensor.scatter %part into %zeros[%keys] scatter_dims({dims}) unique
          : ({part}, {whole}, {keys}) -> {whole}
      return %part, %out : {part}, {whole}
    }}"""
    function = ms.compile(ms.run_passes(text, "convert-tensor-to-scatter").text, target=target)
    assert_same_bits(function(data, indices, np.zeros_like(data)), (slices, expected_scatter))
    with pytest.raises(IndexError, match="index -1 at position"):
        function(data, indices - 1, np.zeros_like(data))
