"""Float8 and 4-bit tensors are moved with every bit, NaNs included."""

from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_helpers import int64, parse

import mlir_scatter as ms
from mlir_scatter import cli

#: ONNX's name of each type, and how many bit patterns it has.
TYPES = {
    "float8e4m3fn": (ml_dtypes.float8_e4m3fn, 256),
    "float8e4m3fnuz": (ml_dtypes.float8_e4m3fnuz, 256),
    "float8e5m2": (ml_dtypes.float8_e5m2, 256),
    "float8e5m2fnuz": (ml_dtypes.float8_e5m2fnuz, 256),
    "float8e8m0": (ml_dtypes.float8_e8m0fnu, 256),
    "float4e2m1": (ml_dtypes.float4_e2m1fn, 16),
    "int4": (ml_dtypes.int4, 16),
    "uint4": (ml_dtypes.uint4, 16),
}


def patterns(name, *shape):
    """The highest bit patterns first."""
    dtype, count = TYPES[name]
    return (~np.arange(np.prod(shape, dtype=int)) % count).astype("u1").reshape(shape).view(dtype)


def assert_bits(actual, expected):
    assert actual.dtype == expected.dtype
    np.testing.assert_array_equal(actual.view("u1"), expected.view("u1"), strict=True)


@pytest.mark.parametrize("name", TYPES)
def test_a_cache_is_written_from_inputs_and_initializers(name):
    model = parse(
        f"""g ({name}[1, n, 7] cache, {name}[7] step, int64[1] at, bool flag)
            => ({name}[1, n, 7] present, {name}[?, ?] moved)
        <int64[1] zero = {{0}}, int64[1] two = {{2}}, int64[3] row = {{1, 1, 7}},
            int64[4] pads = {{0, 1, 1, 0}}> {{
        new = Reshape(step, row)
        first = TensorScatter(cache, small, zero)
        second = TensorScatter(first, large, two)
        present = TensorScatter(second, new, at)
        flat = Squeeze(present, zero)
        turned = Transpose(flat)
        moved = If(flag) <
            then_branch = t () => ({name}[?, ?] p) {{ p = Pad(turned, pads, filler) }},
            else_branch = e () => ({name}[?, ?] q) {{ q = Identity(turned) }}> }}""",
        opset=24,
    )
    stored = {"small": (1, 1, 7), "large": (1, 37, 7), "filler": ()}
    stored = {key: patterns(name, *shape) for key, shape in stored.items()}
    model.graph.initializer.extend(numpy_helper.from_array(x, key) for key, x in stored.items())
    cache, step = patterns(name, 1, 80, 7)[:, ::-1].copy(), patterns(name, 14)[7:]
    expected = cache.copy()
    expected[:, :1], expected[:, 2:39], expected[:, 50] = stored["small"], stored["large"], step
    padded = np.pad(expected[0].T.view("u1"), [(0, 1), (1, 0)], constant_values=TYPES[name][1] - 1)
    compiled = ms.onnx.compile(model, in_place={"present": "cache"})
    outputs = compiled.run({"cache": cache, "step": step, "at": [50], "flag": True})
    assert_bits(cache, expected)
    assert_bits(outputs["moved"], padded.view(cache.dtype))


@pytest.mark.parametrize("name", ["float8e5m2", "uint4"])
def test_files_hold_them_as_bytes(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    graph = f"""g ({name}[1, 64, 4] cache, {name}[1, 2, 4] new, int64[1] at)
        => ({name}[1, 64, 4] out) {{ out = TensorScatter(cache, new, at) }}"""
    onnx.save(parse(graph, opset=24), "step.onnx")
    cache, new = patterns(name, 1, 64, 4), patterns(name, 1, 2, 4)
    expected = np.concatenate([cache[:, :5], new, cache[:, 7:]], 1)
    np.savez("in.npz", cache=cache, new=new, at=int64([5]), **{"out:out": expected})
    assert cli.main(["import", "step.onnx", "-o", "step.mlir"]) == 0
    for model in ("step.onnx", "step.mlir"):
        assert cli.main(["run", model, "--inputs", "in.npz", "-o", "out.npz"]) == 0
        assert_bits(np.load(Path("out.npz"))["out"].view(cache.dtype), expected)


@pytest.mark.parametrize("body", ["Cast<to = 1>(x)", "Cast<to = 17>(real)", "IsNaN(x)"])
def test_arithmetic_on_them_is_refused(body):
    model = parse(f"g (float8e4m3fn[2] x, float[2] real) => (float[2] y) {{ y = {body} }}", 24)
    with pytest.raises(ms.onnx.UnsupportedError, match="float8_e4m3fn can only be moved"):
        ms.onnx.import_model(model)
