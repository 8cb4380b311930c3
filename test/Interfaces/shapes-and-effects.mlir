// RUN: scatter-opt %s --resolve-ranked-shaped-type-result-dims | FileCheck %s --check-prefix=REIFY
// RUN: scatter-opt %s --pass-pipeline='builtin.module(func.func(affine-simplify-min-max))' | FileCheck %s --check-prefix=BOUNDS
// RUN: scatter-opt %s --cse | FileCheck %s --check-prefix=EFFECTS

// REIFY-LABEL: @result_size
// REIFY:         tensor.dim %arg2
func.func @result_size(%d: tensor<4xf32>, %i: tensor<?xi64>, %init: tensor<?xf32>) -> index {
  %c0 = arith.constant 0 : index
  %0 = scatter.gather_rows %d[%i] into %init axis 0 : tensor<4xf32>[tensor<?xi64>] into tensor<?xf32>
  %1 = tensor.dim %0, %c0 : tensor<?xf32>
  return %1 : index
}

// BOUNDS-LABEL: @bounds
// BOUNDS-NOT:     affine.{{min|max}}
// BOUNDS:         return
func.func @bounds(%d: tensor<?xi64>, %i: tensor<?xi64>) -> (index, index) {
  %c0 = arith.constant 0 : index
  %extent = scatter.extent %i : tensor<?xi64>
  %written = scatter.rows add %i into %d[%i] axis 0 : tensor<?xi64> into tensor<?xi64>[tensor<?xi64>]
  %checked = scatter.check %written in [%extent] axis 0 : tensor<?xi64>
  %before = tensor.dim %d, %c0 : tensor<?xi64>
  %after = tensor.dim %checked, %c0 : tensor<?xi64>
  %0 = affine.min affine_map<()[a, b] -> (a + 1, b)>()[%before, %after]
  %1 = affine.max affine_map<()[n] -> (n, -1)>()[%extent]
  return %0, %1 : index, index
}

// An unused op goes only if it can raise no error and writes no memory.
// EFFECTS-LABEL: @unused
// EFFECTS-NEXT:    scatter.rows add
// EFFECTS-NEXT:    scatter.rows sub
// EFFECTS-NEXT:    scatter.rows div
// EFFECTS-NEXT:    scatter.rows min
// EFFECTS-NEXT:    return
func.func @unused(%t: tensor<4xi64>, %dynamic: tensor<?xi64>, %m: memref<4xi64>) {
  %0 = scatter.rows none %t into %t[%t] axis 0 bounds clamp : tensor<4xi64> into tensor<4xi64>[tensor<4xi64>]
  %1 = scatter.rows add %t into %t[%t] axis 0 : tensor<4xi64> into tensor<4xi64>[tensor<4xi64>]
  %2 = scatter.rows sub %dynamic into %t[%t] axis 0 bounds drop : tensor<?xi64> into tensor<4xi64>[tensor<4xi64>]
  %3 = scatter.rows div %t into %t[%t] axis 0 bounds drop : tensor<4xi64> into tensor<4xi64>[tensor<4xi64>]
  scatter.rows min %m into %m[%m] axis 0 bounds drop : memref<4xi64> into memref<4xi64>[memref<4xi64>]
  return
}
