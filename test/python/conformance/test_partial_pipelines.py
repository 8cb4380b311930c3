"""What a partial pipeline writes keeps its users' types, and compiles to the same results."""

import numpy as np
import pytest
from differential import assert_same_bits

import mlir_scatter as ms

UNSIGNED = """
!data = memref<4x40xui8>
func.func @main(%data: !data, %at: memref<?xui8>, %new: memref<?x40xui8>) {
  scatter.rows max %new into %data[%at] axis 0 : memref<?x40xui8> into !data[memref<?xui8>]
  scatter.rows mean %new into %data[%at] axis 0 : memref<?x40xui8> into !data[memref<?xui8>]
  return
}"""


@pytest.mark.parametrize("pipeline", ["linalg"])
def test_unsigned_types_stay_and_keep_their_meaning(pipeline):
    random = np.random.default_rng(0)
    data, new = (random.integers(0, 256, (rows, 40), np.uint8) for rows in (4, 3))
    at, expected = np.uint8([3, 0, 3]), data.copy()
    ms.compile(UNSIGNED, target="reference")(expected, at, new)

    lowered = ms.run_passes(UNSIGNED, f"scatter-lower-to-{pipeline}").text
    assert "memref<4x40xui8>" in lowered
    ms.compile(lowered, target="loops")(data, at, new)
    assert_same_bits(data, expected)
