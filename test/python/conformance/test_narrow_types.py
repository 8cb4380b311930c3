"""Float8 and 4-bit elements keep their bits through overwrites, gathers, views and folding."""

import numpy as np
import pytest
from differential import TARGETS

import mlir_scatter as ms

FLOAT8 = ["E4M3FN", "E5M2", "E4M3FNUZ", "E5M2FNUZ", "E4M3B11FNUZ", "E4M3", "E3M4", "E8M0FNU"]
WIDTHS = {f"f8{name}": 8 for name in FLOAT8}
WIDTHS |= {"f6E2M3FN": 6, "f4E2M1FN": 4, "i4": 4, "ui4": 4, "si4": 4, "i2": 2}
# Each way to cast meets every target. The other types differ only in name.
CASES = [(element, target) for element in ("f8E8M0FNU", "f4E2M1FN", "ui4") for target in TARGETS]
CASES += [(element, "loops") for element in WIDTHS if (element, "loops") not in CASES]


def from_bytes(name, shape, element):
    """Defines %name from the low bits of %name_bytes."""
    bits = f"tensor<{shape}xi{WIDTHS[element]}>"
    text, source = "", f"%{name}_bytes"
    if WIDTHS[element] < 8:
        text = f"%{name}_bits = arith.trunci {source} : tensor<{shape}xi8> to {bits}\n"
        source = f"%{name}_bits"
    cast = "arith.bitcast" if element[0] == "f" else "tensor.bitcast"
    return text + f"%{name} = {cast} {source} : {bits} to tensor<{shape}x{element}>\n"


def return_bytes(name, shape, element):
    bits, whole = f"tensor<{shape}xi{WIDTHS[element]}>", f"tensor<{shape}xi8>"
    cast = "arith.bitcast" if element[0] == "f" else "tensor.bitcast"
    text = f"%bits = {cast} %{name} : tensor<{shape}x{element}> to {bits}\n"
    if WIDTHS[element] == 8:
        return text + f"return %bits : {whole}"
    return text + f"%bytes = arith.extui %bits : {bits} to {whole}\nreturn %bytes : {whole}"


@pytest.mark.parametrize(("element", "target"), CASES)
def test_every_bit_pattern_is_moved(element, target):
    text = f"""
    !data = tensor<4x259x{element}>
    !new = tensor<3x259x{element}>
    !run = tensor<4x70x{element}>
    !out = tensor<5x259x{element}>
    func.func @main(%data_bytes: tensor<4x259xi8>, %new_bytes: tensor<3x259xi8>,
                    %run_bytes: tensor<4x70xi8>, %to: tensor<3xi64>, %starts: tensor<4xi64>,
                    %from: tensor<5xi64>) -> tensor<5x259xi8> {{
      {from_bytes("data", "4x259", element)}
      {from_bytes("new", "3x259", element)}
      {from_bytes("run", "4x70", element)}
      %rows = scatter.rows none %new into %data[%to] axis 0 : !new into !data[tensor<3xi64>]
      %cache = scatter.window %run into %rows[%starts] axis 1 : !run into !data[tensor<4xi64>]
      %init = tensor.empty() : !out
      %out = scatter.gather_rows %cache[%from] into %init axis 0 bounds drop
          : !data[tensor<5xi64>] into !out
      {return_bytes("out", "5x259", element)}
    }}"""
    data, new, run = (
        ((np.arange(rows * width) + rows) % 2 ** WIDTHS[element]).astype(np.int8).reshape(rows, -1)
        for rows, width in ((4, 259), (3, 259), (4, 70))
    )
    to, starts, sources = [3, 0, 3], [0, 189, 5, 64], [3, 9, 0, 1, 2]
    expected = np.vstack([data, np.zeros((6, 259), np.int8)])
    expected[to] = new
    for row, start in enumerate(starts):
        expected[row, start : start + 70] = run[row]
    actual = ms.compile(text, target=target)(data, new, run, to, starts, sources)
    np.testing.assert_array_equal(actual, expected[sources])


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(
    ("element", "values", "bits"),
    [
        ("i4", "[[-8, 7, -1], [1, 2, 3]]", [[8, 7, 15], [1, 2, 3]]),
        ("f4E2M1FN", "[[-0.0, 6.0, -6.0], [0.5, 1.0, 1.5]]", [[8, 7, 15], [1, 2, 3]]),
        ("f8E5M2", "[[0x7D, 0xFF, 0x80], [0x01, 0x7C, 0x00]]", [[125, -1, -128], [1, 124, 0]]),
    ],
)
def test_a_constant_is_read_through_a_view(element, values, bits, target):
    text = f"""
    !columns = memref<3x2x{element}, strided<[1, 3]>>
    memref.global "private" constant @table : memref<2x3x{element}> = dense<{values}>
    func.func @main(%at: memref<4xi64>) -> tensor<4xi8> {{
      %table = memref.get_global @table : memref<2x3x{element}>
      %columns = scatter.transpose %table by [1, 0] : memref<2x3x{element}> to !columns
      %flat = scatter.reshape %columns as [6] : !columns to memref<6x{element}>
      %read = memref.alloc() : memref<4x{element}>
      scatter.gather_rows %flat[%at] into %read axis 0
          : memref<6x{element}>[memref<4xi64>] into memref<4x{element}>
      %out = bufferization.to_tensor %read restrict : memref<4x{element}> to tensor<4x{element}>
      {return_bytes("out", "4", element)}
    }}"""
    at = np.array([4, 0, 2, 3])
    actual = ms.compile(text, target=target)(at)
    np.testing.assert_array_equal(actual, np.int8(bits).T.reshape(-1)[at])
