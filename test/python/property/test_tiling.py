"""A tiled op computes what the whole op does."""

import re

import numpy as np
import pytest
from differential import assert_same_bits, assert_same_outcome, outcome, tensor_type

import mlir_scatter as ms

SCATTER = "%values into %data[%indices] {} : {{values}} into {{data}}[{{indices}}]"
GATHER = "%data[%indices] into %values {} : {{data}}[{{indices}}] into {{values}}"
# The op, the shapes of its data, indices and values, and the tile sizes.
CASES = [
    ("rows add " + SCATTER.format("axis 1"), (5, 4, 7), (11,), (5, 11, 7), [2, 3, 4]),
    ("rows mean " + SCATTER.format("axis 0"), (4, 7), (11,), (11, 7), [0, 3]),
    ("elements none " + SCATTER.format("axis 0"), (4, 7), (9, 5), (10, 6), [4, 2]),
    (
        "nd sub " + SCATTER.format("batch_dims 1"),
        (3, 4, 5),
        (3, 7, 2, 1),
        (3, 7, 2, 5),
        [2, 3, 0, 2],
    ),
    ("window " + SCATTER.format("axis 1 circular"), (5, 4, 3), (5,), (5, 2, 3), [2, 0, 2]),
    ("gather_nd " + GATHER.format(""), (4, 4, 5), (7, 2), (7, 5), [3, 2]),
    ("gather_rows " + GATHER.format("axis 1"), (3, 4), (5, 2), (3, 5, 2), [2, 2, 1]),
]


def random_operands(case, dynamic):
    rng = np.random.default_rng(0)
    arrays = {
        "data": rng.standard_normal(case[1], np.float32),
        "indices": rng.integers(-4, 4, case[2]),
        "values": rng.standard_normal(case[3], np.float32),
    }
    return arrays, {name: tensor_type(array, dynamic) for name, array in arrays.items()}


def build_function(op, types, squares=False):
    result = types["values" if op.startswith("gather") else "data"]
    arguments = ", ".join(f"%{name}: {type_}" for name, type_ in types.items())
    init = "%values" if op.startswith("gather") else "%data"
    return f"""
    func.func @main({arguments}) -> {result} {{
      %out = scatter.{op.format(**types)}
      %squares = linalg.square ins(%out : {result}) outs({init} : {result}) -> {result}
      return {"%squares" if squares else "%out"} : {result}
    }}"""


def transform(function, op, generalizes, steps):
    """Runs `steps` with the handle `%op`, and returns the function."""
    script = f"""
    module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: !op {{transform.readonly}}) {{
        {"%named" if generalizes else "%op"} = transform.structured.match
            ops{{["scatter.{op.split()[0]}"]}} in %root : (!op) -> !op
        {"%op = transform.scatter.generalize %named : (!op) -> !op" if generalizes else ""}
        {steps}
        transform.yield
      }}
    }}""".replace("!op", "!transform.any_op")
    text = ms.run_passes(function + script, "transform-interpreter,canonicalize").text
    return text[: text.rindex("module attributes")] + "}"


def each_case(test):
    for mark in (
        pytest.mark.parametrize("generalizes", [False, True], ids=["named", "generic"]),
        pytest.mark.parametrize("dynamic", [False, True], ids=["static", "dynamic"]),
        pytest.mark.parametrize("case", CASES, ids=lambda case: case[0].split(" %")[0]),
    ):
        test = mark(test)
    return test


@each_case
def test_tiles_give_the_same_bits(case, dynamic, generalizes):
    op, tiles = case[0], case[4]
    if generalizes and "mean" in op:
        pytest.skip("its generics have loops of their own")
    arrays, types = random_operands(case, dynamic)
    function, loops = build_function(op, types), np.count_nonzero(tiles)
    steps = f"""%all:{loops + 1} = transform.structured.tile_using_for %op tile_sizes {tiles}
        : (!op) -> (!op{", !op" * loops})"""
    tiled = transform(function, op, generalizes, steps)
    assert tiled.count("scf.for") == loops
    expected = ms.compile(function, target="reference")(*arrays.values())
    assert_same_bits(ms.compile(tiled)(*arrays.values()), expected)


FUSE = """
%consumer = transform.structured.match ops{["linalg.square"]} in %root : (!op) -> !op
%tile, %loop = transform.structured.tile_using_forall %consumer tile_sizes [2, 3]
    : (!op) -> (!op, !op)
%fused:2 = transform.structured.fuse_into_containing_op %op into %loop : (!op, !op) -> (!op, !op)
"""


@each_case
def test_a_tiled_consumer_gets_the_same_bits(case, dynamic, generalizes):
    if generalizes and "mean" in case[0]:
        pytest.skip("only the last of its generics feeds the consumer")
    arrays, types = random_operands(case, dynamic)
    function = build_function(case[0], types, squares=True)
    fused = transform(function, case[0], generalizes, FUSE)
    assert "scatter." in fused.split("scf.forall", 1)[1]
    expected = ms.compile(function, target="reference")(*arrays.values())
    assert_same_bits(ms.compile(fused)(*arrays.values()), expected)


@pytest.mark.parametrize("bounds", ["error", "drop", "clamp"])
def test_a_fused_scatter_writes_its_tile_alone_and_keeps_its_bounds(bounds):
    case = ("rows add " + SCATTER.format(f"axis 0 bounds {bounds}"), (4, 6), (11,), (11, 6))
    arrays, types = random_operands(case, dynamic=False)
    arrays["indices"][[2, 5]] = 4, -5
    function = build_function(case[0], types, squares=True)
    fused = transform(function, case[0], False, FUSE)
    assert re.findall(r"scatter\.rows .* : (.*)\[", fused) == [
        "tensor<11x3xf32> into tensor<2x3xf32>"
    ]
    expected = outcome(ms.compile(function, target="reference"), *arrays.values())
    assert_same_outcome(outcome(ms.compile(fused), *arrays.values()), expected)
