// IREE's dialects need be neither registered nor allowed. test/flows runs the result.
// RUN: scatter-opt %s --convert-scatter-to-iree | FileCheck %s
// RUN: scatter-opt %s --convert-scatter-to-iree=bounds=assume | FileCheck %s --check-prefix=ASSUME

// CHECK-LABEL: func.func @rows(
// CHECK:         scatter.check
// CHECK:         "iree_linalg_ext.scatter"
// CHECK-NEXT:    ^bb0(%[[UPDATE:.+]]: f32, %[[OLD:.+]]: f32):
// CHECK-NEXT:      arith.subf %[[OLD]], %[[UPDATE]]
// CHECK:         {dimension_map = array<i64: 0>, unique_indices = false} : (tensor<?x4xf32>, tensor<?x1xi64>, tensor<8x4xf32>)
// ASSUME-NOT:    scatter.check
func.func @rows(%data: tensor<8x4xf32>, %at: tensor<?xi32>, %new: tensor<?x4xf32>) -> tensor<8x4xf32> {
  %out = scatter.rows sub %new into %data[%at] axis 0 : tensor<?x4xf32> into tensor<8x4xf32>[tensor<?xi32>]
  return %out : tensor<8x4xf32>
}

// CHECK-LABEL: func.func @dropping_is_a_mask(
// CHECK:         {dimension_map = array<i64: 0, 1>, unique_indices = true} : (tensor<8x3xf32>, tensor<8x3x2xi64>, tensor<8x3xi1>, tensor<8x4xf32>)
func.func @dropping_is_a_mask(%data: tensor<8x4xf32>, %at: tensor<8x3xi64>, %new: tensor<8x3xf32>) -> tensor<8x4xf32> {
  %out = scatter.elements none %new into %data[%at] axis 1 bounds drop {unique}
      : tensor<8x3xf32> into tensor<8x4xf32>[tensor<8x3xi64>]
  return %out : tensor<8x4xf32>
}

// CHECK-LABEL: func.func @others_stay(
// CHECK-NEXT:    scatter.rows max
// CHECK-NEXT:    scatter.gather_rows
func.func @others_stay(%data: tensor<8xui8>, %at: tensor<3xi64>, %new: tensor<3xui8>) -> tensor<3xui8> {
  %most = scatter.rows max %new into %data[%at] axis 0 : tensor<3xui8> into tensor<8xui8>[tensor<3xi64>]
  %out = scatter.gather_rows %most[%at] into %new axis 0 : tensor<8xui8>[tensor<3xi64>] into tensor<3xui8>
  return %out : tensor<3xui8>
}
