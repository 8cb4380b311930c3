"""What only the run can tell: sizes, broadcasts, axes, branches. ONNX Runtime is the witness."""

import itertools

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_helpers import assert_outputs, floats, int64, parse, run_onnxruntime

import mlir_scatter as ms
from mlir_scatter.onnx.importer import import_graph


def compare(model, *input_sets):
    compiled = ms.onnx.compile(model)
    for inputs in input_sets:
        assert_outputs(compiled.run(inputs), run_onnxruntime(model, inputs))
    return compiled


def test_a_dynamic_size_of_one_broadcasts():
    model = parse("g (float[a, b] x, float[c, 4] y) => (float[?, ?] z) { z = Sub(x, y) }")
    shapes = [(3, 4, 3), (1, 4, 3), (3, 1, 1), (0, 4, 1)]
    compiled = compare(model, *({"x": floats(a, b), "y": floats(c, 4)} for a, b, c in shapes))
    with pytest.raises(ValueError, match=r"cannot broadcast the shapes \[3, 4\] and \[2, 4\]"):
        compiled.run({"x": floats(3, 4), "y": floats(2, 4)})


def test_slice_clamps_every_bound():
    model = parse("""g (float[n] x, int64[1] start, int64[1] end, int64[1] step) => (float[?] y)
        <int64[1] axes = {0}> { y = Slice(x, start, end, axes, step) }""")
    compiled = ms.onnx.compile(model)
    bounds = [-(2**63), -6, -5, -2, 0, 1, 4, 5, 9, 2**63 - 1]
    for n, start, end, step in itertools.product((0, 5), bounds, bounds, (1, 3, -1, -2, 2**63 - 1)):
        given = {"start": int64([start]), "end": int64([end]), "step": int64([step])}
        # Going backward, ONNX clamps a start before the beginning to 0, where Python drops it.
        expected = floats(n)[max(start, -n) if step < 0 else start : end : step]
        np.testing.assert_array_equal(compiled.run({"x": floats(n), **given})["y"], expected)


def test_reshape_to_sizes_from_an_input():
    model = parse("g (float[a, b, 2] x, int64[2] to) => (float[?, ?] y) { y = Reshape(x, to) }")
    x = floats(3, 4, 2)
    compiled = compare(model, *({"x": x, "to": int64(to)} for to in ([6, 4], [0, -1], [-1, 1])))
    for to in ([5, 5], [-1, -1], [-1, 5], [-2, -12], [2**62 + 6, 4]):
        with pytest.raises(ValueError, match=r"cannot reshape a tensor of shape \[3, 4, 2\]"):
            compiled.run({"x": x, "to": int64(to)})


def test_shape_arithmetic_leaves_static_sizes():
    model = parse("""g (float[b, t, 12] x) => (float[?, ?, ?, ?] y)
        <int64[2] rest = {3, -1}> {
        lead = Shape<end = 2>(x)
        to = Concat<axis = 0>(lead, rest)
        heads = Reshape(x, to)
        y = Transpose<perm = [0, 2, 1, 3]>(heads) }""")
    text = ms.onnx.import_model(model)
    assert "-> (tensor<?x3x?x4xf32>" in text
    assert "scatter.require" not in text
    compare(model, {"x": floats(2, 5, 12)})


@pytest.mark.parametrize(
    ("size", "error", "message"),
    [(-1, ValueError, r"a size is negative in \[-1, 8\]"), (2**61, MemoryError, "")],
)
def test_impossible_sizes_are_errors(size, error, message):
    model = parse("""g (int64[1] n) => (float[?, 8] y) <int64[1] width = {8}> {
        shape = Concat<axis = 0>(n, width)
        y = ConstantOfShape(shape) }""")
    with pytest.raises(error, match=message or None):
        ms.onnx.compile(model).run({"n": int64([size])})


def test_integer_division_reports_zero_and_wraps():
    model = parse("""g (int32[n] a, int32[n] b) => (int32[n] q, int32[n] r) {
        [quotient] q = Div(a, b)
        r = Mod(a, b) }""")
    compiled, least = ms.onnx.compile(model), -(2**31)
    outputs = compiled.run({"a": [7, -7, least], "b": [-2, 2, -1]})
    assert (outputs["q"].tolist(), outputs["r"].tolist()) == ([-3, -3, least], [-1, 1, 0])
    with pytest.raises(ZeroDivisionError, match="quotient"):
        compiled.run({"a": [1, 2], "b": [1, 0]})


def test_integer_powers_are_exact():
    model = parse("g (int64[n] x, int64[n] e) => (int64[n] y) { y = Pow(x, e) }")
    outputs = ms.onnx.compile(model).run({"x": [3, -1, -1, 5, 0], "e": [39, 101, -2, -1, 0]})
    assert outputs["y"].tolist() == [3**39, -1, 1, 0, 1]


def test_an_index_cast_from_nan_is_an_index_error():
    model = parse("""g (float[4] x, float[n] at) => (float[n] y) {
        index = Cast<to = 7>(at)
        y = Gather(x, index) }""")
    with pytest.raises(IndexError, match=r"at position \[1\]"):
        ms.onnx.compile(model).run({"x": floats(4), "at": [1.0, np.nan]})


def test_nonzero_sizes_the_result():
    model = parse("g (float[a, 3, b] x) => (int64[3, ?] y) { y = NonZero(x) }")
    sparse = floats(4, 3, 5).clip(0)
    compare(model, {"x": sparse}, {"x": 0 * sparse}, {"x": floats(2, 3, 0)})


@pytest.mark.parametrize("largest", [0, 1])
def test_top_k_keeps_the_first_of_equals(largest):
    model = parse(f"""g (int32[a, n, 2] x, int64[1] k) => (int32[?, ?, ?] top, int64[?, ?, ?] at) {{
        top, at = TopK<axis = 1, largest = {largest}>(x, k) }}""")
    x = np.random.default_rng(0).integers(0, 9, (3, 40, 2), np.int32)
    compiled = compare(model, *({"x": x, "k": int64([k])} for k in (1, 2, 7, 40)))
    assert compiled.run({"x": x, "k": [0]})["at"].shape == (3, 0, 2)
    with pytest.raises(ValueError, match="cannot take the top 41 of an axis of size 40"):
        compiled.run({"x": x, "k": [41]})


def test_if_chooses_at_run_time_and_checks_only_that_branch():
    model = parse("""g (bool flag, float[n] x, int64[m] at) => (float[?] y) {
        y = If(flag) <
            then_branch = picked () => (float[?] a) { a = Gather(x, at) },
            else_branch = whole () => (float[?] b) { b = Identity(x) }> }""")
    compare(
        model,
        {"flag": np.array(True), "x": floats(5), "at": int64([4, 0])},
        {"flag": np.array(False), "x": floats(5), "at": int64([99])},
    )


def test_branches_of_different_ranks_compile_for_each_shape():
    model = parse("""g (float[n, 3] x) => (float[?] y) <int64[1] one = {1}, int64[1] zero = {0}> {
        n = Shape<end = 1>(x)
        single = Equal(n, one)
        y = If(single) <
            then_branch = squeezed () => (float[3] a) { a = Squeeze(x, zero) },
            else_branch = kept () => (float[n, 3] b) { b = Identity(x) }> }""")
    compiled = ms.onnx.compile(model)
    assert [compiled.run({"x": floats(n, 3)})["y"].shape for n in (1, 2)] == [(3,), (2, 3)]
    with pytest.raises(ms.onnx.UnsupportedError, match="rank 1 and rank 2"):
        ms.onnx.import_model(model)


def test_axes_from_an_input_compile_for_each_value():
    model = parse("g (float[2, 2] x, int64[1] axes) => (float[?, ?] y) { y = ReduceSum(x, axes) }")
    compare(model, *({"x": floats(2, 2), "axes": int64([axis])} for axis in (0, 1, 0)))


def test_loop_scatters_into_its_state():
    model = parse("""g (float[n, 2] x, int64 steps) => (float[n, 2] y, float[?, 2] sums)
        <bool go = {1}, int64[2] column = {1, 1}, int64[1] zero = {0}> {
        y, sums = Loop(steps, go, x) <body = step (int64 i, bool on, float[n, 2] state)
            => (bool still, float[n, 2] next, float[2] sum) {
            still = Identity(on)
            sum = ReduceSum<keepdims = 0>(state, zero)
            row = Unsqueeze(sum, zero)
            at = Reshape(i, column)
            next = ScatterND(state, at, row) }> }""")
    compare(model, *({"x": floats(5, 2), "steps": int64(steps)} for steps in (1, 4)))


def test_unsigned_values_keep_their_order():
    model = parse("""g (uint8[3] x, int64[2] at, uint8[2] new) => (uint8[3] y, bool[3] less) {
        y = ScatterElements<reduction = "max">(x, at, new)
        less = Less(x, y) }""")
    outputs = ms.onnx.compile(model).run({"x": [1, 200, 3], "at": [0, 1], "new": [255, 7]})
    assert (outputs["y"].tolist(), outputs["less"].tolist()) == ([255, 200, 3], [1, 0, 0])


def test_an_initializer_is_the_default_of_an_input():
    model = parse("g (float[2] x, float[2] bias) => (float[2] y) { y = Add(x, bias) }")
    model.graph.initializer.append(numpy_helper.from_array(floats(2) * 3, "bias"))
    compare(model, {"x": floats(2)}, {"x": floats(2), "bias": floats(2)})


@pytest.mark.parametrize("mode", ["linear", "circular"])
def test_a_cache_is_updated_in_place(mode):
    model = parse(
        f"""g (float[b, n, 64] past, float[b, s, 64] new, int64[b] at)
            => (float[b, n, 64] present, float last) {{
        present = TensorScatter<mode = "{mode}">(past, new, at)
        last = ReduceMax<keepdims = 0>(present) }}""",
        opset=24,
    )
    step = ms.onnx.compile(model, in_place={"present": "past"})
    cache, new = np.zeros((2, 4096, 64), np.float32), floats(2, 1, 64)
    ms.reset_peak_memory()
    before = ms.memory_stats().peak
    outputs = step.run({"past": cache, "new": new, "at": [7, 4095]})
    assert ms.memory_stats().peak - before < cache.nbytes / 100
    assert outputs["present"] is cache
    assert outputs["last"] == new.max()
    np.testing.assert_array_equal(cache[[0, 1], [7, 4095]], new[:, 0])
    assert np.count_nonzero(cache) == new.size
    with pytest.raises(ValueError, match="overlaps input 'new'"):
        step.run({"past": cache, "new": cache[:, :1], "at": [0, 0]})


def test_an_input_that_is_written_is_read_as_it_was():
    model = parse("""g (uint8[n] x, int64[m] at) => (uint8[n] y, uint8[n] old, uint8[m] read) {
        first = Gather(x, at)
        doubled = Add(first, first)
        y = ScatterElements(x, at, doubled)
        old = Identity(x)
        read = Gather(x, at) }""")
    x = np.array([1, 2, 3], np.uint8)
    outputs = ms.onnx.compile(model, in_place={"y": "x"}).run({"x": x, "at": [2]})
    assert [array.tolist() for array in outputs.values()] == [[1, 2, 6], [1, 2, 3], [3]]
    assert x.tolist() == [1, 2, 6]


def test_large_weights_are_passed_rather_than_compiled():
    model = parse("g (int64[n] ids) => (float[n, 64] y) { y = Gather(table, ids) }")
    model.graph.initializer.append(numpy_helper.from_array(floats(5000, 64), "table"))
    assert len(import_graph(model, weights_as_arguments=True).text) < 2000
    compare(model, {"ids": int64([4999, -1, 0])})
    standalone = ms.compile(ms.onnx.import_model(model))
    np.testing.assert_array_equal(standalone(int64([7])), floats(5000, 64)[7:8])


def test_local_functions_and_unordered_nodes():
    model = parse("""g (float[n] x) => (float[n] z) { y = other.twice(x)  z = Neg(y) }
        <domain: "other", opset_import: ["": 18]> twice (a) => (b) { b = Add(a, a) }""")
    reordered = onnx.ModelProto()
    reordered.CopyFrom(model)
    reordered.graph.node.reverse()
    for each in (model, reordered):
        assert ms.onnx.compile(each).run({"x": [1, 2]})["z"].tolist() == [-2, -4]


@pytest.mark.parametrize(
    ("opset", "body"),
    [
        (9, "y = Slice<starts = [1], ends = [1000], axes = [1]>(x)"),
        (11, "y = Softmax(x)"),
        (10, "y = Clip<min = -0.5>(x)"),
        (11, "r = ReduceSum<axes = [-1], keepdims = 0>(x)  y = Unsqueeze<axes = [0]>(r)"),
        (10, "y = Pad<pads = [0, 1, -1, 0, 2, 1], value = 3.0>(x)"),
        (9, "y, at = TopK<k = 2>(x)"),
        (11, "y, rest = Split<axis = 2, split = [1, 3]>(x)"),
    ],
)
def test_older_opsets(opset, body):
    model = parse(f"g (float[a, b, 4] x) => (float[?, ?, ?] y) {{ {body} }}", opset)
    compare(model, {"x": floats(2, 3, 4)})
