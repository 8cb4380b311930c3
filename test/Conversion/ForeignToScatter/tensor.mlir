// RUN: scatter-opt %s --convert-tensor-to-scatter --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @leading_dimensions(
// CHECK-SAME:    %[[DEST:[^:]+]]: tensor<4x4x?xf32>, %[[INDICES:[^:]+]]: tensor<?x2xindex>, %[[SOURCE:[^:]+]]:
// CHECK:         scatter.nd none %[[SOURCE]] into %[[DEST]][%[[INDICES]]] {unique, wrap_negative = false}
func.func @leading_dimensions(%dest: tensor<4x4x?xf32>, %indices: tensor<?x2xindex>, %source: tensor<?x?xf32>) -> tensor<4x4x?xf32> {
  %out = tensor.scatter %source into %dest[%indices] scatter_dims([0, 1]) unique
      : (tensor<?x?xf32>, tensor<4x4x?xf32>, tensor<?x2xindex>) -> tensor<4x4x?xf32>
  return %out : tensor<4x4x?xf32>
}

// CHECK-LABEL: func.func @inner_dimension_kept_as_one(
// CHECK:         %[[ROWS:.+]] = scatter.gather_rows {{.*}} axis 1 {wrap_negative = false} {{.*}} into tensor<3x6x5xf32>
// CHECK:         %[[LIST_FIRST:.+]] = linalg.transpose ins(%[[ROWS]] {{.*}} permutation = [1, 0, 2]
// CHECK:         tensor.expand_shape %[[LIST_FIRST]] {{.*}} into tensor<6x3x1x5xf32>
func.func @inner_dimension_kept_as_one(%source: tensor<3x4x5xf32>, %indices: tensor<6x1xi32>) -> tensor<6x3x1x5xf32> {
  %out = tensor.gather %source[%indices] gather_dims([1])
      : (tensor<3x4x5xf32>, tensor<6x1xi32>) -> tensor<6x3x1x5xf32>
  return %out : tensor<6x3x1x5xf32>
}

// CHECK-LABEL: func.func @unsupported_element_type(
// CHECK-NEXT:    tensor.gather
func.func @unsupported_element_type(%source: tensor<4xi128>, %indices: tensor<6x1xi32>) -> tensor<6xi128> {
  // expected-remark @below {{'tensor.gather' is not converted}}
  %out = tensor.gather %source[%indices] gather_dims([0]) : (tensor<4xi128>, tensor<6x1xi32>) -> tensor<6xi128>
  return %out : tensor<6xi128>
}
