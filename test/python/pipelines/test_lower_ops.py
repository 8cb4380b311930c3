"""`scatter-lower-ops` gives the reference's bits, with no runtime of ours."""

import numpy as np
import pytest
from differential import assert_same_bits, tensor_type

import mlir_scatter as ms

SCATTER = "%values into %data[%at] {} : !values into !data[!at]"
XOR = "{ ^bb0(%a: i8, %b: i8): %c = arith.xori %a, %b : i8\n scatter.return %c : i8 }"
# The op, its element type, and the shapes of its data, indices and values.
OPS = [
    ("rows add " + SCATTER.format("axis 0"), "f4", (4, 37), (9,), (9, 37)),
    ("rows mean " + SCATTER.format("axis 1 {include_self = false}"), "f2", (3, 4), (9,), (3, 9)),
    ("rows mean " + SCATTER.format("axis 0"), "i4", (5000, 3), (2,), (2, 3)),
    ("rows div " + SCATTER.format("axis 0 schedule segments"), "u2", (4, 5), (9,), (9, 5)),
    ("elements max " + SCATTER.format("axis 0 bounds clamp"), "u1", (2, 20), (9, 20), (9, 20)),
    ("nd add " + SCATTER.format("bounds drop"), "?", (3, 3, 18), (9, 2), (9, 18)),
    ("window " + SCATTER.format("axis 1 circular"), "c8", (3, 4, 2), (3,), (3, 2, 2)),
    ("combine rows " + SCATTER.format("axis 0") + XOR, "i1", (4, 37), (9,), (9, 37)),
    (
        "gather_rows %data[%at] into %values axis 0 : !data[!at] into !values",
        "f8",
        (4, 9),
        (2, 3),
        (2, 3, 9),
    ),
]


def module(op, arrays, dynamic):
    types = (tensor_type(a, dynamic).replace("tensor", "memref") for a in arrays)
    return """!data = {}\n!at = {}\n!values = {}
    func.func @main(%data: !data, %at: !at, %values: !values) {{
      scatter.{}
      return
    }}""".format(*types, op)


@pytest.mark.parametrize("to", ["loops", "vector"])
@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("case", OPS, ids=lambda case: case[0].split(" %")[0])
def test_the_output_runs(case, dynamic, to):
    op, dtype, data, at, values = case
    random = np.random.default_rng(0)
    expected = [
        random.integers(0, 250, data).astype(dtype),
        random.integers(-4, 4, at),
        random.integers(1, 4, values).astype(dtype),
    ]
    actual, text = [array.copy() for array in expected], module(op, expected, dynamic)
    lowered = ms.run_passes(text, f"scatter-lower-ops{{to={to}}}").text
    assert "scatter" not in lowered and lowered.count("func.") == 1
    ms.compile(text, "reference")(*expected)
    ms.compile(lowered, "loops")(*actual)
    assert_same_bits(tuple(actual), tuple(expected))


@pytest.mark.parametrize("to", ["loops", "vector"])
def test_an_input_may_overlap_the_destination_and_an_error_writes_nothing(to):
    data, at = np.float32([[1], [2], [3]]), np.array([1, 2, 0])
    text = module(OPS[0][0], [data, at, data], dynamic=True)
    function = ms.compile(ms.run_passes(text, f"scatter-lower-ops{{to={to}}}").text, "loops")
    function(data, at, data)
    with pytest.raises(ValueError, match="out of range"):
        function(data, np.array([0, 1, 3]), data)
    assert data.tolist() == [[4], [3], [5]]


@pytest.mark.parametrize("stages", ["", "scatter-choose-schedules{threads=4},"])
def test_the_ops_of_later_stages_are_lowered_too(stages):
    random = np.random.default_rng(0)
    op = "rows add " + SCATTER.format("axis 0 schedule ownership")
    expected = [np.zeros((500, 8), "f4"), random.integers(500, size=9000), np.ones((9000, 8), "f4")]
    actual, text = [array.copy() for array in expected], module(op, expected, dynamic=False)
    pipeline = f"scatter-lower-to-kernels,{stages}scatter-lower-ops{{to=vector}}"
    lowered = ms.run_passes(text, pipeline).text
    assert "scatter" not in lowered and ("scf.forall" in lowered) == bool(stages)
    ms.compile(text, "reference")(*expected)
    ms.compile(lowered)(*actual)
    assert_same_bits(actual[0], expected[0])
