// Its manifest checks shapes and indices, uploads a constant, sorts, and chooses among kernels.
func.func @main(%data: tensor<?xf32>, %indices: tensor<?xi64>, %updates: tensor<?xf32>) -> tensor<3xf32> {
  %sums = scatter.rows add %updates into %data[%indices] axis 0
      : tensor<?xf32> into tensor<?xf32>[tensor<?xi64>]
  %picks = arith.constant dense<[4, 0, -2]> : tensor<3xi32>
  %init = tensor.empty() : tensor<3xf32>
  %out = scatter.gather_rows %sums[%picks] into %init axis 0 : tensor<?xf32>[tensor<3xi32>] into tensor<3xf32>
  return %out : tensor<3xf32>
}
