// RUN: scatter-opt %s --convert-scatter-to-reference --split-input-file --verify-diagnostics | FileCheck %s

// CHECK-LABEL: func.func @tensors_are_copied(
// CHECK-NEXT:    call @evaluate_rows(
// CHECK:       func.func private @evaluate_rows(
// CHECK:         %[[COPY:.+]] = memref.alloc
// CHECK:         linalg.copy {{.*}} outs(%[[COPY]]
// CHECK:         call @scatter_reference_scatter(
// CHECK:         scatter.require %{{.+}}, index
// CHECK:         bufferization.to_tensor %[[COPY]]
func.func @tensors_are_copied(%data: tensor<?xui8>, %indices: tensor<3xi64>, %updates: tensor<3xui8>) -> tensor<?xui8> {
  %out = scatter.rows max %updates into %data[%indices] axis 0 : tensor<3xui8> into tensor<?xui8>[tensor<3xi64>]
  return %out : tensor<?xui8>
}

// -----

// CHECK-LABEL: func.func private @evaluate_gather_rows(
// CHECK-NOT:     memref.alloc(
// CHECK:         call @scatter_reference_gather(
func.func @memrefs_are_written_in_place(%data: memref<?xf32>, %indices: memref<3xi64>, %out: memref<3xf32>) {
  scatter.gather_rows %data[%indices] into %out axis 0 : memref<?xf32>[memref<3xi64>] into memref<3xf32>
  return
}

// -----

// CHECK-LABEL: func.func private @evaluate_rows(%{{.+}}: tensor<3xi64>, %{{.+}}: tensor<3xi64>, %{{.+}}: tensor<3xi64>)
func.func @a_rank_that_can_be_inferred(%values: tensor<3xi64>) -> tensor<3xi64> {
  %any = tensor.cast %values : tensor<3xi64> to tensor<*xi64>
  %out = scatter.rows add %any into %values[%values] axis 0 : tensor<*xi64> into tensor<3xi64>[tensor<3xi64>]
  return %out : tensor<3xi64>
}

// -----

func.func @unranked(%indices: tensor<*xi64>) -> index {
  // expected-error @below {{needs ranked tensors or strided memrefs}}
  %size = scatter.extent %indices : tensor<*xi64>
  return %size : index
}
