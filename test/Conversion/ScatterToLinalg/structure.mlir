// RUN: scatter-opt %s --scatter-lower-to-linalg | FileCheck %s --implicit-check-not=scatter.
// RUN: scatter-opt %s --scatter-lower-to-linalg \
// RUN:   | mlir-opt --one-shot-bufferize=bufferize-function-boundaries --cse --canonicalize \
// RUN:   | FileCheck %s --check-prefix=IN-PLACE --implicit-check-not='memref.copy {{.*}}x{{f32|i8}}'

// CHECK-LABEL: func.func @rows_are_a_loop_around_linalg(
// CHECK-SAME:    %[[DATA:[^:]+]]: tensor<8x64xf32>, %{{.+}}: tensor<12xi64>, %[[UPDATES:[^:]+]]:
// CHECK:         linalg.generic {{.*}} ["reduction"]} ins(%arg1 : tensor<12xi64>)
// CHECK:         cf.assert %{{.+}}, "an index is out of range for axis 0 of size 8 at {{.*}}structure.mlir:[[@LINE+11]]:10"
// CHECK-NOT:     cf.assert
// CHECK:         scf.for %[[EDGE:.+]] = %c0 to %c12 step %c1 iter_args(%[[SO_FAR:.+]] = %[[DATA]])
// CHECK:           %[[ROW:.+]] = tensor.extract_slice %[[SO_FAR]][%[[KEY:.+]], 0] [1, 64]
// CHECK:           %[[UPDATE:.+]] = tensor.extract_slice %[[UPDATES]][%[[EDGE]], 0] [1, 64]
// CHECK:           %[[SUM:.+]] = linalg.generic {{.*}} ["parallel"]} ins(%[[UPDATE]] : {{.*}} outs(%[[ROW]]
// CHECK:             arith.addf
// CHECK:           tensor.insert_slice %[[SUM]] into %[[SO_FAR]][%[[KEY]], 0]
// IN-PLACE-LABEL: func.func @rows_are_a_loop_around_linalg(
// IN-PLACE:         memref.subview %arg0
func.func @rows_are_a_loop_around_linalg(%data: tensor<8x64xf32>, %indices: tensor<12xi64>, %updates: tensor<12x64xf32>) -> tensor<8x64xf32> {
  %out = scatter.rows add %updates into %data[%indices] axis 0 : tensor<12x64xf32> into tensor<8x64xf32>[tensor<12xi64>]
  return %out : tensor<8x64xf32>
}

// CHECK-LABEL: func.func @a_gather_is_one_generic(
// CHECK-NOT:     scf.for
// CHECK:         linalg.generic {{.*}} ["parallel", "parallel"]} ins(%arg1 : tensor<12xi64>)
// CHECK:           tensor.extract %arg0
func.func @a_gather_is_one_generic(%data: tensor<8x64xf32>, %indices: tensor<12xi64>) -> tensor<12x64xf32> {
  %init = tensor.empty() : tensor<12x64xf32>
  %out = scatter.gather_rows %data[%indices] into %init axis 0 bounds clamp : tensor<8x64xf32>[tensor<12xi64>] into tensor<12x64xf32>
  return %out : tensor<12x64xf32>
}

// IREE miscompiles `tensor.insert` at this rank.
// CHECK-LABEL: func.func @single_elements_are_slices(
// CHECK-COUNT-2: scf.for
// CHECK:           scf.if
// CHECK:             arith.maxui
// CHECK:             tensor.insert_slice
// IN-PLACE-LABEL: func.func @single_elements_are_slices(
// IN-PLACE:         memref.subview %arg0
func.func @single_elements_are_slices(%data: tensor<4x9xui8>, %indices: tensor<4x3xi64>, %updates: tensor<4x3xui8>) -> tensor<4x9xui8> {
  %out = scatter.elements max %updates into %data[%indices] axis 1 bounds drop : tensor<4x3xui8> into tensor<4x9xui8>[tensor<4x3xi64>]
  return %out : tensor<4x9xui8>
}
