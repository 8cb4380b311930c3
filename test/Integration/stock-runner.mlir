// The stock mlir-opt lowers with the plugin, and the stock mlir-runner runs the result.
// RUN: mlir-opt %load_plugin %s --pass-pipeline='builtin.module(scatter-lower-to-cpu)' -o %t.cpu
// RUN: env MLIR_SCATTER_NUM_THREADS=1 %run %t.cpu | FileCheck %s
// RUN: env MLIR_SCATTER_NUM_THREADS=5 %run %t.cpu | FileCheck %s
// RUN: mlir-opt %load_plugin %s \
// RUN:   --pass-pipeline='builtin.module(scatter-lower-to-loops,scatter-loops-to-llvm)' \
// RUN:   | %run | FileCheck %s

func.func private @printMemrefF32(tensor<*xf32> {bufferization.access = "read"})

func.func @main() {
  // CHECK:      [3, 4]
  // CHECK-NEXT: [0, 0]
  // CHECK-NEXT: [6, 8]
  %zeros = arith.constant dense<0.0> : tensor<3x2xf32>
  %indices = arith.constant dense<[2, 0, -1]> : tensor<3xi64>
  %updates = arith.constant dense<[[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]> : tensor<3x2xf32>
  %sums = call @add_rows(%zeros, %indices, %updates)
      : (tensor<3x2xf32>, tensor<3xi64>, tensor<3x2xf32>) -> tensor<3x2xf32>
  %unranked = tensor.cast %sums : tensor<3x2xf32> to tensor<*xf32>
  call @printMemrefF32(%unranked) : (tensor<*xf32>) -> ()

  // Large enough for threads. Update e writes e to row e % 1000, and the last must win.
  // CHECK: 99007
  %count = arith.constant 100000 : index
  %last = call @overwrite_rows(%count) : (index) -> i32
  vector.print %last : i32
  return
}

func.func @add_rows(%data: tensor<3x2xf32>, %indices: tensor<3xi64>, %updates: tensor<3x2xf32>)
    -> tensor<3x2xf32> {
  %out = scatter.rows add %updates into %data[%indices] axis 0
      : tensor<3x2xf32> into tensor<3x2xf32>[tensor<3xi64>]
  return %out : tensor<3x2xf32>
}

func.func @overwrite_rows(%count: index) -> i32 {
  %c7 = arith.constant 7 : index
  %rows = arith.constant 1000 : index
  %indices = tensor.generate %count {
  ^bb0(%e: index):
    %row = arith.remui %e, %rows : index
    tensor.yield %row : index
  } : tensor<?xindex>
  %updates = tensor.generate %count {
  ^bb0(%e: index, %f: index):
    %value = arith.index_cast %e : index to i32
    tensor.yield %value : i32
  } : tensor<?x20xi32>
  %zeros = arith.constant dense<0> : tensor<1000x20xi32>
  %out = scatter.rows none %updates into %zeros[%indices] axis 0
      : tensor<?x20xi32> into tensor<1000x20xi32>[tensor<?xindex>]
  %last = tensor.extract %out[%c7, %c7] : tensor<1000x20xi32>
  return %last : i32
}
