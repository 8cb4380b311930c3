"""IREE compiles and runs what our linalg lowering writes, with and without its own scatter."""

import numpy as np
import onnx.parser
import pytest
from differential import assert_same_bits, tensor_type
from peers import assert_close, each_model, opt, run_on_iree, stored_arrays

import mlir_scatter as ms

each_flow = pytest.mark.parametrize("native", [False, True], ids=["linalg", "linalg_ext"])


def lower(text, native, bounds="keep"):
    to_iree = f"convert-scatter-to-iree{{bounds={bounds}}}," if native else ""
    pipeline = f"scatter-optimize,{to_iree}scatter-lower-to-linalg{{bounds={bounds}}}"
    return opt("scatter-opt", pipeline, text)


@each_flow
@each_model
def test_exported_models(model, native, tmp_path):
    inputs, expected = stored_arrays(model)
    text = lower(ms.onnx.import_model(model), native, "assume" if native else "keep")
    assert_close(run_on_iree(text, inputs, len(expected), tmp_path), expected)


SCATTER = "%values into %data[%at] {} : !values into !data[!at]"
DECAY = """{
^bb0(%old: f32, %new: f32):
  %twice = arith.addf %old, %old : f32
  %next = arith.subf %new, %twice : f32
  scatter.return %next : f32
}"""
GATHERED = """gather_rows %data[%at] into %values axis 0 : !data[!at] into !values
  %out = scatter.rows add %read into %data[%at] axis 0 : !values into !data[!at]"""
# The op, and the shapes of its data, indices and values.
OPS = {
    "last_wins": ("rows none " + SCATTER.format("axis 0"), (4, 70), (300,), (300, 70)),
    "columns": ("rows sub " + SCATTER.format("axis 1 bounds drop"), (3, 3, 5), (9,), (3, 9, 5)),
    "mean": ("rows mean " + SCATTER.format("axis 0"), (4, 3), (9,), (9, 3)),
    "corner": ("elements max " + SCATTER.format("axis 0 bounds clamp"), (3, 6), (9, 5), (9, 6)),
    "batches": ("nd mul " + SCATTER.format("batch_dims 1"), (2, 4, 4), (2, 3, 3, 2), (2, 3, 3)),
    "window": ("window " + SCATTER.format("axis 1 circular"), (3, 4, 2), (3,), (3, 2, 2)),
    "combiner": ("combine rows " + SCATTER.format("axis 0") + DECAY, (4, 3), (9,), (9, 3)),
    "gathered": (GATHERED, (4, 600), (40,), (40, 600)),
    "counts": ("rows mean " + SCATTER.format("axis 0"), (4,), (9000,), (9000,)),
}


@each_flow
@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("name", OPS)
def test_ops_have_the_bits_of_the_reference(name, dynamic, native, tmp_path):
    op, data, at, values = OPS[name]
    random = np.random.default_rng(0)
    arrays = random.random(data, "f4"), random.integers(-4, 4, at), random.random(values, "f4")
    text = """!data = {}\n!at = {}\n!values = {}
    func.func @main(%data: !data, %at: !at, %values: !values) -> !data {{
      {} = scatter.{}
      return %out : !data
    }}""".format(
        *(tensor_type(a, dynamic) for a in arrays), "%read" if "%read" in op else "%out", op
    )
    lowered = lower(text, native)
    assert ("iree_linalg_ext.scatter" in lowered) == native
    (actual,) = run_on_iree(lowered, arrays, 1, tmp_path)
    expected = ms.compile(text, "reference")(*arrays)
    if "mean" in op:
        # IREE may divide by multiplying with a reciprocal.
        assert_close([actual], [expected])
    else:
        assert_same_bits(actual, expected)


def test_a_bad_index_fails_the_run_and_names_the_source(tmp_path):
    text = """func.func @main(%data: tensor<4xf32>, %at: tensor<4xi64>) -> tensor<4xf32> {
      %out = scatter.rows add %data into %data[%at] axis 0
          : tensor<4xf32> into tensor<4xf32>[tensor<4xi64>] loc("model.py":117:8)
      return %out : tensor<4xf32>
    }"""
    with pytest.raises(AssertionError, match=r"out of range for axis 0 .* at model\.py:117:8"):
        run_on_iree(lower(text, True), [np.ones(4, "f4"), np.arange(1, 5)], 1, tmp_path)


@pytest.mark.parametrize("length", [700, "n"])
def test_ops_that_order_and_accumulate(length, tmp_path):
    model = onnx.parser.parse_model(f"""<ir_version: 9, opset_import: ["" : 18]>
    main (float[2, {length}] x)
        => (float[2, 20] top, int64[2, 20] at, int64[2, m] set, float[2, {length}] sums) {{
      k = Constant <value = int64[1] {{20}}> ()
      axis = Constant <value = int64 {{1}}> ()
      top, at = TopK (x, k)
      set = NonZero (x)
      sums = CumSum (x, axis)
    }}""")
    x = np.random.default_rng(0).integers(0, 9, (2, 700)).astype("f4")
    at = np.argsort(-x, axis=1, kind="stable")[:, :20]
    top = np.take_along_axis(x, at, 1)
    actual = run_on_iree(lower(ms.onnx.import_model(model), False), [x], 4, tmp_path)
    assert_close(actual, [top, at, np.array(np.nonzero(x)), x.cumsum(1)])


def test_unsigned_types_go_as_signless(tmp_path):
    model = onnx.parser.parse_model("""<ir_version: 9, opset_import: ["" : 18]>
    main (uint8[2] data, int64[3] at, uint8[3] new) => (uint8[2] most) {
      most = ScatterElements <reduction = "max"> (data, at, new)
    }""")
    pipeline = "convert-scatter-to-iree,scatter-lower-to-linalg{whole-module}"
    text = opt("scatter-opt", pipeline, ms.onnx.import_model(model))
    inputs = np.uint8([1, 200]), np.int64([0, 0, 1]), np.uint8([250, 3, 7])
    assert run_on_iree(text, inputs, 1, tmp_path)[0].view(np.uint8).tolist() == [250, 200]
