"""``simplify``: each rewrite is run against the original on ONNX Runtime."""

import random

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx_helpers import (
    INDEX,
    STATIC,
    assert_outputs,
    exported,
    floats,
    int64,
    parse,
    run_onnxruntime,
)

import mlir_scatter as ms
from mlir_scatter.onnx.graphs import SCATTER_OPS, all_nodes
from mlir_scatter.onnx.simplifier import Simplification, check_equivalent, simplify_model


def scatters(model):
    return [node.op_type for node in all_nodes(model.graph) if "Scatter" in node.op_type]


def simplified(model, *input_sets, forbid=SCATTER_OPS):
    result = simplify_model(model, forbid)
    onnx.checker.check_model(result.model)
    for inputs in input_sets:
        expected = run_onnxruntime(model, inputs)
        assert_outputs(run_onnxruntime(result.model, inputs), expected, tolerance=0)
    return result


def with_constants(model, **arrays):
    model.graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in arrays.items())
    return model


@pytest.mark.parametrize("name", INDEX)
def test_exported_models_keep_their_outputs_and_interface(name):
    path, inputs, expected = exported(name)
    original, model = onnx.load(path), ms.onnx.simplify(path)
    onnx.checker.check_model(model, full_check=True)
    assert_outputs(run_onnxruntime(model, inputs), expected)
    assert (model.graph.input, model.graph.output) == (original.graph.input, original.graph.output)
    assert model.opset_import == original.opset_import
    if name in STATIC:
        assert not scatters(model)


@pytest.mark.parametrize("name", ["slice_assign_legacy", "slice_assign_dynamo"])
def test_a_slice_write_is_two_slices_and_a_concat(name):
    model = ms.onnx.simplify(exported(name)[0])
    ops = [node.op_type for node in model.graph.node if node.op_type != "Constant"]
    assert ops == ["Slice", "Slice", "Concat"]


@pytest.mark.parametrize("name", ["strided_assign_legacy", "strided_assign_dynamo"])
def test_dynamic_axes_stay_dynamic(name):
    sets = [{"x": floats(batch, 10, 16), "angle": floats(batch, 10, 8)} for batch in (1, 5)]
    simplified(onnx.load(exported(name)[0]), *sets)


@pytest.mark.parametrize(
    ("start", "end", "step"),
    [(1, 2**63 - 1, 1), (0, -1, 1), (-3, 2**63 - 1, 1), (2, 5, 1), (1, -1, 3), (-1, -(2**63), -2)],
)
@pytest.mark.parametrize("opset", [11, 18])
def test_slices_of_a_dynamic_axis(start, end, step, opset):
    model = parse(
        f"""g (float[n, 2] x) => (float[n, 2] y) <int64[1] start = {{{start}}},
            int64[1] end = {{{end}}}, int64[1] step = {{{step}}}, int64[1] axis = {{0}},
            int64 zero = {{0}}, int64 one = {{1}}, int64[2] column = {{-1, 1}}> {{
        shape = Shape(x)
        n = Gather(shape, zero)
        all = Range(zero, n, one)
        some = Slice(all, start, end, axis, step)
        at = Reshape(some, column)
        part = Slice(x, start, end, axis, step)
        new = Exp(part)
        y = ScatterND(x, at, new) }}""",
        opset,
    )
    result = simplified(model, *({"x": floats(n, 2)} for n in (1, 2, 3, 4, 9)))
    assert not scatters(result.model)


def test_a_dynamic_prefix_of_constant_positions():
    model = parse("""g (float[9, 2] x, float[t, 2] new) => (float[9, 2] y) <int64[1] zero = {0}> {
        t = Shape<end = 1>(new)
        at = Slice(positions, zero, t)
        y = ScatterND(x, at, new) }""")
    model = with_constants(model, positions=np.arange(9).reshape(9, 1))
    sets = [{"x": floats(9, 2), "new": floats(t, 2) + 1} for t in (1, 4, 9)]
    assert not scatters(simplified(model, *sets).model)


def test_the_diagonal_of_a_dynamic_matrix():
    model = parse("""g (float[n, m] x, float[n] new) => (float[n, m] y)
        <int64 zero = {0}, int64 one = {1}, int64[1] last = {1}> {
        n = Size(new)
        range = Range(zero, n, one)
        column = Unsqueeze(range, last)
        at = Concat<axis = 1>(column, column)
        y = ScatterND<reduction = "add">(x, at, new) }""")
    sets = [{"x": floats(n, m), "new": floats(n)} for n, m in [(1, 1), (3, 3), (2, 5)]]
    assert not scatters(simplified(model, *sets).model)


def test_indices_that_any_op_computes_from_constants():
    model = parse("""g (float[5] x, float[3] new) => (float[5] y) <int64[1] k = {3}> {
        top, at = TopK(scores, k)
        y = ScatterElements(x, at, new) }""")
    result = simplified(with_constants(model, scores=floats(5)), {"x": floats(5), "new": floats(3)})
    assert not scatters(result.model)


def test_constant_indices_of_any_kind_leave_no_scatter():
    for seed in range(60):
        rng, numbers = random.Random(seed), np.random.default_rng(seed)
        shape = [rng.randint(1, 5) for _ in range(rng.randint(1, 3))]
        reduction = rng.choice(["none", "none", "add", "mul", "min", "max"])
        if rng.random() < 0.5:
            depth, count = rng.randint(1, len(shape)), rng.randint(1, 4)
            at = np.stack([numbers.integers(-n, n, count) for n in shape[:depth]], -1)
            op, new = f'ScatterND<reduction = "{reduction}">', [count, *shape[depth:]]
        else:
            axis, new = rng.randrange(len(shape)), [rng.randint(1, n) for n in shape]
            at = numbers.integers(-shape[axis], shape[axis], new)
            op = f'ScatterElements<axis = {axis}, reduction = "{reduction}">'
        text = f"g (float{shape} x, float{new} new) => (float{shape} y) {{ y = {op}(x, at, new) }}"
        model = with_constants(parse(text), at=at)
        result = simplified(model, {"x": floats(*shape), "new": floats(*new) + 1})
        assert not scatters(result.model), (seed, result.outcomes)


def test_irregular_rows_of_a_dynamic_axis():
    model = parse(
        "g (float[n, m] x, float[3, m] new) => (float[n, m] y) { y = ScatterND(x, at, new) }"
    )
    model = with_constants(model, at=int64([[5], [0], [2]]))
    result = simplified(model, *({"x": floats(n, 2), "new": floats(3, 2)} for n in (6, 9)))
    assert not scatters(result.model)


def test_masked_write_with_a_smaller_mask():
    model = parse("""g (float[n, 3, 2] x, bool[m, 3] mask, float[k, 2] new) => (float[n, 3, 2] y) {
        found = NonZero(mask)
        at = Transpose(found)
        y = ScatterND(x, at, new) }""")
    masks = [floats(4, 3) > 0, floats(2, 3) > 0, np.zeros((4, 3), bool)]
    sets = [{"x": floats(4, 3, 2), "mask": m, "new": floats(int(m.sum()), 2)} for m in masks]
    assert not scatters(simplified(model, *sets).model)


@pytest.mark.parametrize("name", ["embedding_bag_dynamo", "kv_index_copy_dynamo"])
def test_a_tuple_for_each_element_becomes_an_index_for_each_row(name):
    (outcome,) = simplify_model(onnx.load(exported(name)[0])).outcomes
    assert outcome.fate == "cheaper"


def test_a_real_scatter_stays_with_its_reason():
    model = onnx.load(exported("gcn_legacy")[0])
    result = simplify_model(model)
    assert result.model == model
    assert all("stays: its indices are computed at run time" in str(x) for x in result.outcomes)


def test_an_index_out_of_range_is_left_to_fail():
    model = parse("g (float[4] x, float[2] new) => (float[4] y) { y = ScatterND(x, at, new) }")
    (outcome,) = simplify_model(with_constants(model, at=int64([[3], [4]]))).outcomes
    assert (outcome.fate, outcome.detail[:24]) == ("stays", "an index is out of range")


def test_indices_that_a_caller_may_override_are_not_constant():
    model = parse("""g (float[4] x, float[1] new, int64[1, 1] at) => (float[4] y) {
        y = ScatterND(x, at, new) }""")
    assert scatters(ms.onnx.simplify(with_constants(model, at=int64([[3]]))))


def test_the_rest_of_the_model_is_untouched():
    model = parse("""g (float[b, 1, n, 4] x, bool flag) => (float[?, ?, ?, ?] y) {
        [norm] a = LRN<size = 3>(x)
        [unused] spare = Neg(x)
        y = If(flag) <
            then_branch = t () => (float[?, ?, ?, ?] p) <int64[1, 1] at = {0},
                int64[1] start = {-1}, int64[1] end = {99}> {
                last = Slice(a, start, end)
                p = ScatterND(a, at, last) },
            else_branch = e () => (float[?, ?, ?, ?] q) { q = Identity(a) }> }""")
    model.doc_string = "about"
    model.metadata_props.add(key="licence", value="none")
    before = model.SerializeToString()
    result = simplified(model, {"x": floats(3, 1, 2, 4), "flag": np.array(True)}).model
    assert model.SerializeToString() == before
    assert not scatters(result)
    assert result.graph.node[:2] == model.graph.node[:2]
    assert (result.doc_string, result.metadata_props) == (model.doc_string, model.metadata_props)


@pytest.mark.parametrize("name", STATIC)
def test_a_custom_op_in_front_hides_no_slice_write(name):
    path, inputs, _ = exported(name)
    model = onnx.load(path)
    model.graph.ClearField("value_info")
    model.opset_import.add(domain="com.microsoft", version=1)
    for given in inputs:
        for node in model.graph.node:
            node.input[:] = [f"{x}.hidden" if x == given else x for x in node.input]
        gelu = onnx.helper.make_node("Gelu", [given], [f"{given}.hidden"], domain="com.microsoft")
        model.graph.node.insert(0, gelu)
    result = simplify_model(model, SCATTER_OPS).model
    assert_outputs(run_onnxruntime(result, inputs), run_onnxruntime(model, inputs))


def test_crashes_in_onnx_and_onnxruntime_are_survived():
    """ONNX aborts on weights of rank 1, and ONNX Runtime on index tuples of length 0."""
    broken = parse("""g (float[1, 1, 3] x, float[2] w, float[1, 1, 3] new) => (float[1, 1, 3] y)
        <int64[1, 1] at = {0}> { up = ConvTranspose(x, w)  y = ScatterND(up, at, new) }""")
    assert len(simplify_model(broken).outcomes) == 1
    model = parse("g (float[2] x, float[3, 2] new) => (float[2] y) { y = ScatterND(x, at, new) }")
    result = ms.onnx.simplify(with_constants(model, at=np.zeros((3, 0), np.int64)))
    outputs = run_onnxruntime(result, {"x": floats(2), "new": floats(3, 2)})
    assert_outputs(outputs, {"y": floats(3, 2)[2]})


def test_the_check_notices_a_wrong_rewrite():
    pytest.importorskip("onnxruntime")
    original = onnx.load(exported("slice_assign_dynamo")[0])
    result = simplify_model(original)
    assert check_equivalent(original, result).runs == 2
    result.model.graph.node[-1].input.reverse()
    with pytest.raises(ms.onnx.MismatchError, match="another value for 'out0'"):
        check_equivalent(original, Simplification(result.model, result.outcomes))
