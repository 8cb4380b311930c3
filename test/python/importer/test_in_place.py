"""Outputs that are written into inputs: every node still sees the inputs as they were."""

import numpy as np
import pytest
from onnx_helpers import assert_outputs, floats, int64, parse, run_onnxruntime

import mlir_scatter as ms

BODIES = {
    "whole": "p = ScatterND(a, at, new)  q = ScatterND(b, every, a)",
    "whole first": "p = ScatterND(a, every, b)  q = ScatterND(b, at, new)",
    "swap": "p = ScatterND(a, every, b)  q = ScatterND(b, every, a)",
    "plain swap": "p = Identity(b)  q = Identity(a)",
    "through a step": "t = ScatterND(a, at, new)  p = ScatterND(t, first, new)"
    " q = ScatterND(b, every, t)",
    "written after": "t = ScatterND(b, every, a)  q = ScatterND(t, at, new)  p = Neg(new_rows)",
    "rows of the other": "r = Gather(a, zero)  q = ScatterND(b, at, r)"
    " s = Gather(b, zero)  p = ScatterND(a, first, s)",
}


def model_of(body):
    return parse(f"""g (float[3, 2] a, float[3, 2] b, int64[1, 1] at, float[1, 2] new,
            float[3, 2] new_rows) => (float[3, 2] p, float[3, 2] q)
        <int64[3, 1] every = {{0, 1, 2}}, int64[1, 1] first = {{0}}, int64[1] zero = {{0}}>
        {{ {body} }}""")


def some_inputs():
    a, b, rows = floats(3, 3, 2)
    return {"a": a, "b": b, "at": int64([[2]]), "new": floats(1, 2), "new_rows": rows}


@pytest.mark.parametrize("in_place", [{"p": "a", "q": "b"}, {"q": "b", "p": "a"}, {"p": "a"}])
@pytest.mark.parametrize("name", BODIES)
def test_outputs_do_not_overwrite_each_other(name, in_place):
    model, inputs = model_of(BODIES[name]), some_inputs()
    expected = run_onnxruntime(model, some_inputs())
    outputs = ms.onnx.compile(model, in_place=in_place).run(inputs)
    assert_outputs(outputs, expected, tolerance=0)
    assert all(outputs[output] is inputs[source] for output, source in in_place.items())


def test_inputs_may_share_memory_unless_one_is_written():
    model, inputs = model_of(BODIES["whole"]), some_inputs()
    inputs |= {"new_rows": inputs["b"], "new": inputs["b"][:1]}
    expected = run_onnxruntime(model, inputs)
    compiled = ms.onnx.compile(model, in_place={"p": "a"})
    assert_outputs(compiled.run(inputs), expected, tolerance=0)
    for name, view in (("b", inputs["a"][::-1]), ("new", inputs["a"][2:])):
        with pytest.raises(
            ValueError, match=f"'a' is written in place, but overlaps input '{name}'"
        ):
            compiled.run(inputs | {name: view})


def test_two_caches_are_not_copied():
    model = parse(
        """g (float[1, n, 8] k, float[1, n, 8] v, float[1, 1, 8] new, int64[1] at)
            => (float[1, n, 8] keys, float[1, n, 8] values) {
        keys = TensorScatter(k, new, at)
        seen = ReduceMax(keys)
        next = Add(new, seen)
        values = TensorScatter(v, next, at) }""",
        opset=24,
    )
    step = ms.onnx.compile(model, in_place={"keys": "k", "values": "v"})
    k, v = np.zeros((2, 1, 1 << 15, 8), np.float32)
    ms.reset_peak_memory()
    before = ms.memory_stats().peak
    step.run({"k": k, "v": v, "new": np.ones((1, 1, 8), np.float32), "at": [5]})
    assert ms.memory_stats().peak - before < k.nbytes / 100
    assert (k.sum(), v[0, 5].sum()) == (8, 16)
