// The user's own bufferization and deallocation, on either side of our pass, and no runtime of ours.
// DEFINE: %{bufferize} = mlir-opt %load_plugin %s --one-shot-bufferize=bufferize-function-boundaries
// DEFINE: %{lower} = mlir-opt %load_plugin
// DEFINE: %{finish} = %upstream_to_llvm | %stock_run | FileCheck %s
// RUN: %{bufferize} --buffer-deallocation-pipeline | %{lower} --pass-pipeline='builtin.module(scatter-lower-ops)' | %{finish}
// RUN: %{bufferize} | %{lower} --pass-pipeline='builtin.module(scatter-lower-ops{to=vector})' \
// RUN:   | mlir-opt --buffer-deallocation-pipeline | %{finish}

func.func private @printMemrefF32(tensor<*xf32> {bufferization.access = "read"})

func.func private @mean(%data: tensor<?x?xf32>, %indices: tensor<?xi64>, %updates: tensor<?x?xf32>) -> tensor<?x?xf32> {
  %out = scatter.rows mean %updates into %data[%indices] axis 0 {include_self = false}
      : tensor<?x?xf32> into tensor<?x?xf32>[tensor<?xi64>]
  return %out : tensor<?x?xf32>
}

// CHECK:      [3, 4]
// CHECK-NEXT: [9, 9]
// CHECK-NEXT: [3.5, 5]
func.func @main() {
  %data = arith.constant dense<9.0> : tensor<3x2xf32>
  %indices = arith.constant dense<[2, 0, -1]> : tensor<3xi64>
  %updates = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [6.0, 8.0]]> : tensor<3x2xf32>
  %0 = tensor.cast %data : tensor<3x2xf32> to tensor<?x?xf32>
  %1 = tensor.cast %indices : tensor<3xi64> to tensor<?xi64>
  %2 = tensor.cast %updates : tensor<3x2xf32> to tensor<?x?xf32>
  %out = call @mean(%0, %1, %2) : (tensor<?x?xf32>, tensor<?xi64>, tensor<?x?xf32>) -> tensor<?x?xf32>
  %any = tensor.cast %out : tensor<?x?xf32> to tensor<*xf32>
  call @printMemrefF32(%any) : (tensor<*xf32>) -> ()
  return
}

// Sizes that become constant only after our pass must not cost the scratch its mark.
// RUN: mlir-opt %load_plugin %s --pass-pipeline='builtin.module(scatter-lower-ops,canonicalize)' \
// RUN:   | FileCheck %s --check-prefix=MARKED
// MARKED-LABEL: func.func @late_sizes
// MARKED:         memref.alloc(%{{.+}}) {bufferization.manual_deallocation}
func.func @late_sizes(%given: memref<3xf32>, %at: memref<3xi64>) {
  %data = memref.cast %given : memref<3xf32> to memref<?xf32>
  scatter.rows add %data into %data[%at] axis 0 : memref<?xf32> into memref<?xf32>[memref<3xi64>]
  return
}
