"""A tiled op computes what the whole op does."""

import numpy as np
import pytest
from differential import assert_same_bits, tensor_type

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


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0].split(" %")[0])
def test_tiles_give_the_same_bits(case, dynamic):
    op, data_shape, indices_shape, values_shape, tiles = case
    rng = np.random.default_rng(0)
    arrays = {
        "data": rng.standard_normal(data_shape, np.float32),
        "indices": rng.integers(-4, 4, indices_shape),
        "values": rng.standard_normal(values_shape, np.float32),
    }
    types = {name: tensor_type(array, dynamic) for name, array in arrays.items()}
    result = types["values" if op.startswith("gather") else "data"]
    arguments = ", ".join(f"%{name}: {type_}" for name, type_ in types.items())
    function = f"""
    func.func @main({arguments}) -> {result} {{
      %out = scatter.{op.format(**types)}
      return %out : {result}
    }}"""
    loops = np.count_nonzero(tiles)
    script = f"""
    module attributes {{transform.with_named_sequence}} {{
      transform.named_sequence @__transform_main(%root: !op {{transform.readonly}}) {{
        %op = transform.structured.match ops{{["scatter.{op.split()[0]}"]}} in %root : (!op) -> !op
        %all:{loops + 1} = transform.structured.tile_using_for %op tile_sizes {tiles}
            : (!op) -> (!op{", !op" * loops})
        transform.yield
      }}
    }}""".replace("!op", "!transform.any_op")

    tiled = ms.run_passes(function + script, "transform-interpreter").text
    assert tiled.count("scf.for") == loops
    tiled = tiled[: tiled.rindex("module attributes")] + "}"
    expected = ms.compile(function, target="reference")(*arrays.values())
    assert_same_bits(ms.compile(tiled)(*arrays.values()), expected)
