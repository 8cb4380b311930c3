"""What a model declares but no runtime enforces, and what ONNX's own tools leave out."""

import numpy as np
import onnx
import pytest
from onnx_helpers import assert_outputs, floats, parse, run_onnxruntime

import mlir_scatter as ms
from mlir_scatter.onnx import ModelError, OpsetWarning, UnsupportedError, backend
from mlir_scatter.onnx.opsets import NEWEST_OPSET

PREFIX = """g (float[n, 4] x, float[n, 4] new) => (float[n, 4] y)
    <int64 zero = {0}, int64 one = {1}, int64[1] last = {1}> {
    shape = Shape(new)
    count = Gather(shape, zero)
    rows = Range(zero, count, one)
    at = Unsqueeze(rows, last)
    y = ScatterND(x, at, new) }"""
UNEQUAL = {"x": floats(6, 4), "new": floats(2, 4)}


def test_simplify_lets_axes_with_one_name_differ():
    model = parse(PREFIX)
    simplified = ms.onnx.simplify(model, inputs=UNEQUAL)
    assert "ScatterND" not in [node.op_type for node in simplified.graph.node]
    assert_outputs(run_onnxruntime(simplified, UNEQUAL), run_onnxruntime(model, UNEQUAL))


def test_compiled_code_checks_axes_with_one_name():
    with pytest.raises(ValueError, match="'n' is 6 in input 'x', but 2 in input 'new'"):
        ms.onnx.compile(parse(PREFIX)).run(UNEQUAL)
    with pytest.raises(ValueError, match=r"input 'new' of shape \[6, 4\], but got \[2, 4\]"):
        ms.compile(ms.onnx.import_model(parse(PREFIX)))(*UNEQUAL.values())


@pytest.mark.parametrize(
    "job",
    [
        ms.onnx.import_model,
        ms.onnx.compile,
        ms.onnx.CompiledModel,
        backend.prepare,
        lambda model: ms.onnx.simplify(model, check=False),
    ],
)
def test_a_newer_opset_warns_whatever_onnx_knows(job, monkeypatch):
    monkeypatch.setattr(onnx.defs, "onnx_opset_version", lambda: 99)
    with pytest.warns(OpsetWarning, match=f"opset {NEWEST_OPSET + 1}, but") as caught:
        job(parse(PREFIX, NEWEST_OPSET + 1))
    assert len(caught) == 1


def calling(body, opset=18, attributes="", call="", outer=18):
    return parse(
        f"""g (float[2, 2, 2] x) => (float[2, 2, 2] y) {{ y = other.f{call}(x) }}
        <domain: "other", opset_import: ["": {opset}, "other": 1]>
        f {attributes} (a) => (b) {{ {body} }}
        <domain: "other", opset_import: ["": {opset}]>
        leaky <slope: float = 0.5> (a) => (b) {{ b = LeakyRelu<alpha: float = @slope>(a) }}""",
        outer,
    )


def test_the_opset_of_a_function():
    with pytest.warns(OpsetWarning, match="opset 99"):
        assert "negf" in ms.onnx.import_model(calling("b = Neg(a)", opset=99))
    with pytest.raises(UnsupportedError, match="opset 11 and the model 18, between which Softmax"):
        ms.onnx.import_model(calling("b = Softmax(a)", opset=11))


def test_two_opsets_at_once_are_refused():
    model = parse(PREFIX)
    model.opset_import.add(domain="ai.onnx", version=99)
    with pytest.raises(ModelError, match="several ONNX opsets"):
        ms.onnx.import_model(model)


HANDED_ON = "b = other.leaky<slope: float = @s>(a)"


@pytest.mark.parametrize(
    ("model", "slope"),
    [
        (calling("b = other.leaky(a)"), 0.5),
        (calling(HANDED_ON, attributes="<s: float = 0.25>"), 0.25),
        (calling(HANDED_ON, attributes="<s: float = 0.25>", call="<s = 2.0>"), 2),
    ],
    ids=["inner default", "outer default", "given"],
)
def test_default_attributes_of_functions(model, slope):
    x, before = floats(2, 2, 2), model.SerializeToString()
    assert_outputs(ms.onnx.compile(model).run({"x": x}), {"y": np.where(x < 0, slope * x, x)})
    assert model.SerializeToString() == before


def test_an_absent_attribute_does_not_hide_a_default():
    with pytest.raises(UnsupportedError, match="leaves out attribute 's'"):
        ms.onnx.import_model(calling(HANDED_ON, attributes="<s>"))
