"""``simplify`` keeps the cheaper form, takes more forms when told to, and says what it left."""

import numpy as np
import onnx
import pytest
from onnx import reference
from onnx_helpers import assert_outputs, floats, int64, parse, run_onnxruntime
from test_simplify import scatters, simplified, with_constants

import mlir_scatter as ms
from mlir_scatter.onnx import sessions
from mlir_scatter.onnx.graphs import all_nodes
from mlir_scatter.onnx.simplifier import simplify_model

MASKED_WRITE = """g (float[a, b] x, bool[a, b] mask, float[k] new) => (float[a, b] y) {
    found = NonZero(mask)  at = Transpose(found)  [write] y = ScatterND(x, at, new) }"""
CACHE_WRITE = """g (float[2, 8, 3] cache, int64 start, float[2, t, 3] new) => (float[2, 8, 3] y)
    <int64 zero = {0}, int64 one = {1}, int64[2] both = {0, 2}> {
    shape = Shape(new)  t = Gather(shape, one)  steps = Range(zero, t, one)
    run = Add(steps, start)  line = Unsqueeze(run, both)  at = Expand(line, shape)
    y = ScatterElements<axis = 1>(cache, at, new) }"""


def cache_steps():
    steps = [(3, 2), (0, 8), (7, 1), (-5, 2), (-1, 3), (-8, 8), (4, 0)]
    return [
        {"cache": floats(2, 8, 3), "start": int64(at), "new": floats(2, t, 3) + 5}
        for at, t in steps
    ]


def test_a_rewrite_that_would_be_slower_needs_forbid():
    model = parse(MASKED_WRITE)
    (outcome,) = simplify_model(model).outcomes
    assert outcome.fate == "stays"
    assert "times as long; --forbid ScatterND" in outcome.detail
    assert not scatters(ms.onnx.simplify(model, forbid=["ScatterND"], check=False))


@pytest.mark.parametrize(("rows", "fate"), [(8, "removed"), (4096, "stays")])
def test_a_row_write_goes_unless_the_second_copy_matters(rows, fate):
    text = f"g (float[{rows}, 256] x, float[1, 256] new) => (float[{rows}, 256] y)"
    model = with_constants(parse(text + "{ y = ScatterND(x, at, new) }"), at=int64([[3]]))
    assert [outcome.fate for outcome in simplify_model(model).outcomes] == [fate]


def test_a_forbidden_op_that_stays_is_named():
    model = parse("""g (float[4] x, int64[k, 1] at, float[k] new) => (float[4] y) {
        [stubborn] y = ScatterND(x, at, new) }""")
    with pytest.raises(ms.onnx.ModelError, match="'stubborn' stays: its indices are computed"):
        ms.onnx.simplify(model, forbid=["ScatterND"])
    with pytest.raises(ValueError, match="cannot forbid 'scatternd'"):
        ms.onnx.simplify(model, forbid=["scatternd"])


def test_no_rewrite_brings_in_a_forbidden_op():
    with pytest.raises(ms.onnx.ModelError, match="needs CumSum, which is forbidden"):
        ms.onnx.simplify(parse(MASKED_WRITE), forbid=["ScatterND", "CumSum"])


def test_a_run_from_any_offset():
    simplified(parse(CACHE_WRITE), *cache_steps())


def test_a_run_becomes_a_tensor_scatter_where_there_is_one(monkeypatch):
    monkeypatch.setattr(sessions, "lacks", lambda op: False)
    model = simplify_model(parse(CACHE_WRITE, opset=24)).model
    assert scatters(model) == ["TensorScatter"]
    for inputs in cache_steps():
        expected = run_onnxruntime(parse(CACHE_WRITE), inputs)
        assert_outputs(ms.onnx.compile(model).run(inputs), expected, tolerance=0)
        assert_outputs({"y": reference.ReferenceEvaluator(model).run(None, inputs)[0]}, expected)


def test_the_result_still_runs_on_the_installed_runtime():
    model = ms.onnx.simplify(
        parse(CACHE_WRITE, opset=24), forbid=["ScatterElements"], require_check=True
    )
    assert "ScatterElements" not in scatters(model)


def test_a_row_at_a_loop_counter():
    model = parse("""g (int64 steps, float[n, 4] x, float[1, 4] row) => (float[n, 4] y)
        <bool yes = {1}, int64[2] both = {0, 1}> {
        y = Loop(steps, yes, x) <body = b (int64 i, bool go, float[n, 4] before)
            => (bool again, float[n, 4] after) {
            at = Unsqueeze(i, both)
            after = ScatterND<reduction = "add">(before, at, row)
            again = Identity(go) }> }""")
    simplified(
        model, *({"steps": int64(n), "x": floats(5, 4), "row": floats(1, 4)} for n in (0, 3, 5))
    )


@pytest.mark.parametrize("mask", [(6, 5), (6,), (4,)])
@pytest.mark.parametrize("reduction", ["none", "mul"])
def test_a_masked_update_loses_its_nonzero(mask, reduction):
    dims = ["m", "5"][: len(mask)]
    model = parse(f"""g (float[n, 5] x, bool[{", ".join(dims)}] mask, float step)
        => (float[n, 5] y) {{
        found = NonZero(mask)  at = Transpose(found)
        old = GatherND(x, at)  moved = Sub(old, step)  new = Abs(moved)
        y = ScatterND<reduction = "{reduction}">(x, at, new) }}""")
    sets = [
        {"x": floats(6, 5), "mask": floats(*mask) > x, "step": np.array(2, "f")} for x in (-9, 0, 9)
    ]
    result = simplified(model, *sets, forbid=["NonZero"])
    assert not {"ScatterND", "NonZero"} & {node.op_type for node in all_nodes(result.model.graph)}


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (2, 3, 0, 1), (2, 0, 1, 3)])
@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("reduction", ["add", "none"])
def test_a_fold_keeps_the_order_of_its_updates(order, stride, reduction):
    down, across, row, column = np.indices((3, 3, 10, 8))
    at = np.stack([stride * row + down, stride * column + across], -1).transpose(*order, 4)
    image, patches = [10 * stride + 2, 8 * stride + 2, 2], [*at.shape[:4], 2]
    model = parse(f"""g (float{image} x, float{patches} new) => (float{image} y) {{
        y = ScatterND<reduction = "{reduction}">(x, at, new) }}""")
    result = simplified(
        with_constants(model, at=at), {"x": floats(*image), "new": floats(*patches)}
    )
    assert result.outcomes[0].detail == "9 shifted slices (a fold)"


def test_a_write_to_an_empty_slice_of_a_dynamic_batch():
    model = parse("""g (float[b, 8] x, int64[b, 0, 1] part, float[b, 0] new) => (float[b, 8] y) {
        at = Concat<axis = 2>(part, part)  y = ScatterND(x, at, new) }""")
    inputs = {"x": floats(3, 8), "part": np.zeros((3, 0, 1), np.int64), "new": floats(3, 0)}
    simplified(model, inputs)


def test_a_racing_scatter_that_stays_is_warned_of_with_its_source_line():
    model = parse("""g (float[4] x, int64[k, 1] at, float[k] new) => (float[4] y) {
        [sum] y = ScatterND<reduction = "add">(x, at, new) }""")
    trace = 'File "net.py", line 7, in forward\n  x\nFile "/lib/torch/_ops.py", line 1, in call'
    model.graph.node[0].metadata_props.add(key="pkg.torch.onnx.stack_trace", value=trace)
    assert str(simplify_model(model).outcomes[0]).endswith("at net.py:7")
    with pytest.warns(ms.onnx.RaceWarning, match="'sum'"):
        ms.onnx.simplify(model)


def test_a_check_that_cannot_run_warns_or_fails():
    model = parse("""g (float[4] x, float[1] new) => (float[4] y) <int64[1, 1] at = {2}> {
        written = ScatterND(x, at, new)  y = other.Unknown(written) }""")
    with pytest.warns(ms.onnx.CheckWarning, match="not checked: .*Unknown"):
        ms.onnx.simplify(model)
    with pytest.raises(ms.onnx.MismatchError, match="could not be checked"):
        ms.onnx.simplify(model, require_check=True)


def test_large_external_weights_are_copied_and_never_loaded(tmp_path):
    from mlir_scatter.onnx.loading import open_model
    from mlir_scatter.onnx.saving import save_model

    model = parse("""g (float[4, 256] x, float[1, 256] new) => (float[4, 256] y)
        <int64[1, 1] at = {2}> { written = ScatterND(x, at, new)  y = MatMul(written, w) }""")
    model, source = with_constants(model, w=floats(256, 256)), tmp_path / "in %41 é.onnx"
    inputs = {"x": floats(4, 256), "new": floats(1, 256)}
    expected = run_onnxruntime(model, inputs)
    onnx.save(model, source, save_as_external_data=True, location=f"{source.name}.data")
    result = simplify_model(open_model(source))
    assert result.is_changed
    assert result.model.ByteSize() < 10_000
    save_model(result.model, source)
    assert_outputs(run_onnxruntime(source, inputs), expected)
    assert_outputs(run_onnxruntime(ms.onnx.simplify(source), inputs), expected)
