"""`bounds=` gives what the op with that mode gives, and leaves no assertion."""

import numpy as np
import pytest
from differential import assert_same_bits, tensor_type

import mlir_scatter as ms

SCATTER = "%values into %data[%at] {} BOUNDS : !values into !data[!at]"
BROADCAST = """%wide = linalg.broadcast ins(%list : !list) outs(%at : !at) dimensions = [1]
  %out = scatter.elements add """ + SCATTER.format("axis 0").replace("%at", "%wide")
# The ops, and the shapes of their indices and values. The data is 4 by 3.
OPS = {
    "rows": ("%out = scatter.rows add " + SCATTER.format("axis 0"), (6,), (6, 3)),
    "single_keys": ("%out = scatter.nd max " + SCATTER.format(""), (2, 3, 1), (2, 3, 3)),
    "tuples": ("%out = scatter.nd none " + SCATTER.format(""), (6, 2), (6,)),
    "broadcast": (BROADCAST, (6, 3), (6, 3)),
    "gather": (
        "%out = scatter.gather_nd %data[%at] into %values BOUNDS : !data[!at] into !values",
        (6, 1),
        (6, 3),
    ),
}


def module(body, arrays, dynamic, result):
    aliases = "".join(f"!{name} = {tensor_type(a, dynamic)}\n" for name, a in arrays.items())
    if dynamic and "nd " in body:
        aliases = aliases.replace("?xi64>\n!values", f"{arrays['at'].shape[-1]}xi64>\n!values")
    arguments = ", ".join(f"%{name}: !{name}" for name in arrays)
    return (
        f"{aliases}func.func @main({arguments}) -> {result} {{\n{body}\nreturn %out : {result}\n}}"
    )


@pytest.mark.parametrize("before", ["", "scatter-optimize,"], ids=["named", "optimized"])
@pytest.mark.parametrize("bounds", ["assume", "clamp", "drop"])
@pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"])
@pytest.mark.parametrize("name", OPS)
def test_the_mode_replaces_the_error(name, dynamic, bounds, before):
    body, at_shape, values_shape = OPS[name]
    random, reach = np.random.default_rng(1), 3 if bounds == "assume" else 8
    arrays = {
        "data": random.random((4, 3), np.float32),
        "at": random.integers(-reach, reach, at_shape),
        "values": random.random(values_shape, np.float32),
        "list": random.integers(-reach, reach, 6),
    }
    text = module(body, arrays, dynamic, "!values" if name == "gather" else "!data")
    pipeline = f"{before}scatter-lower-to-linalg{{bounds={bounds}}}"
    lowered = ms.run_passes(text.replace("BOUNDS", ""), pipeline).text
    assert "cf.assert" not in lowered
    expected = ms.compile(text.replace("BOUNDS", f"bounds {bounds}"), "reference")
    assert_same_bits(ms.compile(lowered)(*arrays.values()), expected(*arrays.values()))


@pytest.mark.parametrize(
    ("bounds", "expected"),
    [
        ("clamp", [[1, 2, 0, 0], [0, 3, 4, 0], [0, 0, 5, 6]]),
        ("drop", [[0, 0, 0, 0], [0, 3, 4, 0], [0, 0, 0, 0]]),
    ],
)
def test_a_window_is_moved_or_dropped_whole(bounds, expected):
    arrays = {
        "data": np.zeros((3, 4), np.int32),
        "at": np.int64([-1, 1, 3]),
        "values": np.int32([[1, 2], [3, 4], [5, 6]]),
    }
    body = "%out = scatter.window " + SCATTER.format("axis 1").replace("BOUNDS", "")
    text = module(body, arrays, True, "!data")
    lowered = ms.run_passes(text, f"scatter-lower-to-linalg{{bounds={bounds}}}").text
    assert "cf.assert" not in lowered
    assert ms.compile(lowered)(*arrays.values()).tolist() == expected


def test_a_check_that_guards_something_else_is_refused():
    text = """func.func @main(%at: tensor<2xi64>, %size: index) -> tensor<2xi64> {
      %valid = scatter.check %at in [%size] axis 0 : tensor<2xi64>
      return %valid : tensor<2xi64>
    }"""
    with pytest.raises(ValueError, match="cannot take 'bounds drop'"):
        ms.run_passes(text, "scatter-lower-to-linalg{bounds=drop}")


def test_an_unknown_mode_is_refused():
    with pytest.raises(ValueError, match="bounds=wrap"):
        ms.run_passes("module {}", "scatter-lower-to-linalg{bounds=wrap}")
