"""Small models from ONNX's text form, the exported models, and ONNX Runtime as a witness."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import parser

MODELS = Path(__file__).parents[2] / "data" / "models"
INDEX = json.loads((MODELS / "index.json").read_text())
STATIC = [name for name, facts in INDEX.items() if facts["static_indices"]]


def parse(graph, opset=18):
    return parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}, "other": 1]> {graph}')


def exported(name):
    """The model's path, its inputs and its expected outputs."""
    with np.load(MODELS / f"{name}.npz") as arrays:
        inputs, outputs = (
            {key.removeprefix(prefix): arrays[key] for key in arrays if key.startswith(prefix)}
            for prefix in ("in:", "out:")
        )
    return MODELS / f"{name}.onnx", inputs, outputs


def run_onnxruntime(model, inputs):
    runtime = pytest.importorskip("onnxruntime")
    if not isinstance(model, onnx.ModelProto):
        model = onnx.load(model)
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    session = runtime.InferenceSession(model.SerializeToString(), options)
    names = [output.name for output in model.graph.output]
    return dict(zip(names, session.run(names, inputs), strict=True))


def assert_outputs(actual, expected, tolerance=1e-5):
    assert actual.keys() == expected.keys()
    for name, value in expected.items():
        np.testing.assert_allclose(
            actual[name], value, rtol=tolerance, atol=tolerance, err_msg=name, strict=True
        )


def floats(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def int64(values):
    return np.array(values, np.int64)
