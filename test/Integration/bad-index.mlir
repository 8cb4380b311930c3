// In a plain pipeline, a bad index is a failed cf.assert.
// RUN: mlir-opt %load_plugin %s --pass-pipeline='builtin.module(scatter-lower-to-cpu)' -o %t.cpu
// RUN: not --crash stdbuf -oL %run %t.cpu 2>&1 | FileCheck %s
// RUN: scatter-opt %s --scatter-lower-to-loops --scatter-loops-to-llvm -o %t.loops
// RUN: not --crash stdbuf -oL %run %t.loops 2>&1 | FileCheck %s

// CHECK:     is out of range [-3, 2] for axis 0 of size 3
// CHECK-NOT: went on
func.func @main() {
  %data = memref.alloca() : memref<3xf32>
  %index = arith.constant 3 : i64
  %indices = memref.alloca() : memref<1xi64>
  linalg.fill ins(%index : i64) outs(%indices : memref<1xi64>)
  %updates = memref.alloca() : memref<1xf32>
  scatter.rows none %updates into %data[%indices] axis 0
      : memref<1xf32> into memref<3xf32>[memref<1xi64>]
  vector.print str "went on\n"
  return
}
