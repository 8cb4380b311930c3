"""ONNX's own node tests, through the backend.

By default: every test of a scatter or gather, and the last test of each other op that is claimed.
With MLIR_SCATTER_ALL_NODE_TESTS=1: every test of those ops, with static and with dynamic shapes.
"""

import os
import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper
from onnx_helpers import floats, int64, parse

from mlir_scatter.onnx import UnsupportedError, backend
from mlir_scatter.onnx.converters import CONVERTERS
from mlir_scatter.onnx.graphs import all_nodes

DATA = Path(onnx.__file__).parent / "backend" / "test" / "data"
RUN_ALL = bool(os.environ.get("MLIR_SCATTER_ALL_NODE_TESTS"))
INDEXED = re.compile(r"test_(scatter|gather|tensorscatter|onehot|maxunpool)")
#: The limits that docs/onnx.md states.
UNSUPPORTED = re.compile(
    r"cast.*(float8|float4|int4)|int2|string|training|scan_sum|_seq$|_seq_|_opt$|identity_sequence|_to_sequence|"
    r"sequence_(insert|map)|affine_grid|"
    r"resize.*(cubic|antialias|not_larger|not_smaller|tf_crop|symmetric|down.*scales.*corners)",
    re.IGNORECASE,
)


def collect():
    cases = {}
    for path in sorted(DATA.glob("*/test_*/model.onnx")):
        ops = {node.op_type for node in all_nodes(onnx.load(path).graph)}
        if ops <= CONVERTERS.keys() and not UNSUPPORTED.search(path.parent.name):
            cases[path.parent] = ops
    return cases


CASES = collect()


def choose():
    chosen = {folder for folder in CASES if INDEXED.match(folder.name)}
    for op in CONVERTERS:
        if not any(op in CASES[folder] for folder in chosen):
            holders = [folder for folder, ops in CASES.items() if op in ops]
            chosen.update(sorted(holders, key=lambda folder: -len(CASES[folder]))[-1:])
    return sorted(chosen)


def read_tensors(folder, kind):
    paths = sorted(folder.glob(f"test_data_set_0/{kind}_*.pb"), key=lambda p: (len(p.name), p))
    return [numpy_helper.to_array(onnx.load_tensor(path)) for path in paths]


def check(folder, model):
    outputs = backend.prepare(model).run(read_tensors(folder, "input"))
    for actual, expected in zip(outputs, read_tensors(folder, "output"), strict=True):
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        if expected.dtype.kind in "biu":
            np.testing.assert_array_equal(actual, expected)
        else:
            # ONNX's tolerances, but for 16-bit floats: its outputs round after every step.
            rtol = 1e-2 if expected.itemsize == 2 else 1e-3
            np.testing.assert_allclose(actual.astype(float), expected.astype(float), rtol, 1e-6)


@pytest.mark.parametrize("folder", CASES if RUN_ALL else choose(), ids=lambda path: path.name)
def test_node(folder):
    check(folder, onnx.load(folder / "model.onnx"))


@pytest.mark.parametrize("folder", CASES if RUN_ALL else choose()[::6], ids=lambda path: path.name)
def test_node_with_dynamic_shapes(folder):
    model = onnx.load(folder / "model.onnx")
    for info in model.graph.input:
        if info.type.tensor_type.elem_type != onnx.TensorProto.INT64:
            for dim in info.type.tensor_type.shape.dim:
                dim.Clear()
    check(folder, model)


def test_every_claimed_op_has_a_test():
    assert set().union(*(CASES[folder] for folder in choose())) == set(CONVERTERS)


def test_run_node():
    node = helper.make_node("ScatterND", ["data", "at", "new"], ["out"], reduction="add")
    outputs = backend.run_node(node, [int64([1, 2, 3]), int64([[2], [2]]), int64([10, 20])])
    assert outputs["out"].tolist() == outputs[0].tolist() == [1, 2, 33]


def test_devices_and_compatibility():
    relu = parse("g (float[2] x) => (float[2] y) { y = Relu(x) }")
    custom = parse("g (float[2] x) => (float[2] y) { y = other.Relu(x) }")
    assert backend.is_compatible(relu)
    assert not backend.is_compatible(custom)
    assert not backend.supports_device("CUDA")
    with pytest.raises(UnsupportedError):
        backend.prepare(custom)
    np.testing.assert_array_equal(backend.run_model(relu, floats(2))[0], floats(2).clip(0))


def test_the_manual_lists_the_claimed_ops():
    manual = (Path(__file__).parents[3] / "docs" / "onnx.md").read_text()
    tables = re.search(r"\| ONNX \| Becomes \|(.*)\| Group \| Ops \|(.*?)\n\n", manual, re.DOTALL)
    cells = re.findall(r"^\| (.*?) \|", tables[1], re.MULTILINE)
    cells += re.findall(r"\| ([^|]*) \|$", tables[2], re.MULTILINE)
    assert sorted(", ".join(cells).split(", ")) == sorted(CONVERTERS)
