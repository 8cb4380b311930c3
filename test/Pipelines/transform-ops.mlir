// The example's schedule runs on this file's @main and the example's function.
// RUN: cat %examples/schedule.mlir %s | scatter-opt --transform-interpreter -o %t
// RUN: FileCheck %s --check-prefix=IR --input-file=%t --implicit-check-not=' scatter.'
// RUN: cat %examples/schedule.mlir %s | mlir-opt %load_plugin --transform-interpreter \
// RUN:   | sed '/^  module attributes/,/^  }/d' | mlir-opt --buffer-deallocation-pipeline \
// RUN:   | %upstream_to_llvm | %stock_run | FileCheck %s

// IR-LABEL: func.func @pool
// IR:       cf.assert
// IR:       scf.forall (%{{.+}}) in (2)
// IR:         arith.mulf {{.*}} vector<
// IR:         arith.addf {{.*}} vector<
// IR:         math.sqrt {{.*}} vector<

func.func @main() {
  %at = arith.constant dense<[2, 0, -2]> : tensor<3xi64>
  %rows = tensor.generate {
  ^bb0(%row: index, %column: index):
    %sum = arith.addi %row, %column : index
    %whole = arith.index_cast %sum : index to i32
    %value = arith.sitofp %whole : i32 to f32
    tensor.yield %value : f32
  } : tensor<3x64xf32>
  %any_at = tensor.cast %at : tensor<3xi64> to tensor<?xi64>
  %any_rows = tensor.cast %rows : tensor<3x64xf32> to !rows
  %roots = call @pool(%any_at, %any_rows) : (tensor<?xi64>, !rows) -> !sums
  %c0 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %c6 = arith.constant 6 : index
  %c63 = arith.constant 63 : index
  // CHECK: 10
  %both = tensor.extract %roots[%c2, %c6] : !sums
  vector.print %both : f32
  // CHECK-NEXT: 64
  %one = tensor.extract %roots[%c0, %c63] : !sums
  vector.print %one : f32
  return
}
