"""Other dialects' constants reach the optimizer, so a scatter to rows 2 to 4 is a slice write."""

import numpy as np
import pytest

import mlir_scatter as ms

ROWS = "dense<[[2], [3], [4]]>"
ONNX = """
func.func @main(%data: tensor<8x4xf32>, %new: tensor<3x4xf32>) -> tensor<8x4xf32> {
  %at = "onnx.Constant"() {value = VALUE : tensor<3x1xi64>} : () -> tensor<3x1xi64>
  %out = "onnx.ScatterND"(%data, %at, %new)
      : (tensor<8x4xf32>, tensor<3x1xi64>, tensor<3x4xf32>) -> tensor<8x4xf32>
  return %out : tensor<8x4xf32>
}"""
TORCH = """
!data = !torch.vtensor<[8,4],f32>
!at = !torch.vtensor<[3,1],si64>
!new = !torch.vtensor<[3,4],f32>
func.func @main(%data: !data, %new: !new) -> !data {
  %at = CONSTANT : () -> !at
  %out = "torch.operator"(%data, %at, %new) <{name = "onnx.ScatterND"}>
      : (!data, !at, !new) -> !data
  return %out : !data
}"""
LITERAL = '"torch.vtensor.literal"() <{value = VALUE : tensor<3x1xsi64>}>'
OPERATOR = (
    '"torch.operator"() <{name = "onnx.Constant"}> {torch.onnx.value = VALUE : tensor<3x1xsi64>}'
)
STABLEHLO = """
!given = tensor<3x1xINDEX>
!at = tensor<3x1xi32>
func.func @main(%data: tensor<8x4xf32>, %new: tensor<3x4xf32>) -> tensor<8x4xf32> {
  %given = "stablehlo.constant"() <{value = VALUE : !given}> : () -> !given
  %at = "stablehlo.convert"(%given) : (!given) -> !at
  %out = "stablehlo.scatter"(%data, %at, %new) <{scatter_dimension_numbers = #stablehlo.scatter<
      update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0],
      index_vector_dim = 1>}> ({
  ^bb0(%old: tensor<f32>, %update: tensor<f32>):
    "stablehlo.return"(%update) : (tensor<f32>) -> ()
  }) : (tensor<8x4xf32>, !at, tensor<3x4xf32>) -> tensor<8x4xf32>
  return %out : tensor<8x4xf32>
}"""
MODULES = {
    "onnx": (ONNX, "onnx-to-scatter"),
    "literal": (TORCH.replace("CONSTANT", LITERAL), "torch-to-scatter{standalone}"),
    "operator": (TORCH.replace("CONSTANT", OPERATOR), "torch-to-scatter{standalone}"),
    "unsigned": (STABLEHLO.replace("INDEX", "ui64"), "stablehlo-to-scatter"),
}
DIGITS = np.int64([2, 3, 4]).tobytes().hex()
BLOB = f'{{-# dialect_resources: {{builtin: {{at: "0x08000000{DIGITS}"}}}} #-}}'


@pytest.mark.parametrize("value", [ROWS, "dense_resource<at>"])
@pytest.mark.parametrize("name", MODULES)
def test_constant_rows_become_a_slice(name, value):
    text, conversion = MODULES[name]
    text = text.replace("VALUE", value) + "\n" + BLOB
    optimized = ms.run_passes(text, f"convert-{conversion},scatter-optimize").text
    assert "tensor.insert_slice" in optimized and "scatter." not in optimized
    result = ms.compile(optimized)(np.zeros((8, 4), np.float32), np.ones((3, 4), np.float32))
    assert result[:, 0].tolist() == [0, 0, 1, 1, 1, 0, 0, 0]
