// RUN: scatter-opt %s --scatter-form-kernels | FileCheck %s
// RUN: scatter-opt %s --scatter-form-kernels --scatter-dissolve-kernels \
// RUN:   | FileCheck %s --check-prefix=APART --implicit-check-not=scatter.kernel

// APART-COUNT-5: scatter.generic

// CHECK-LABEL: func.func @fill_sum_and_finish(
// CHECK:         scatter.kernel %arg0
// CHECK-SAME:    init(
// CHECK:         updates(
// CHECK:         finish(%[[D:.+]]) {
// CHECK:           memref.load %[[D]]
func.func @fill_sum_and_finish(%sums: memref<?xf32>, %n: index, %x: f32) {
  scatter.generic none (%i) into %sums[%i] : memref<?xf32> { scatter.yield %x : f32 }
  scatter.generic add (%e) to (%n) into %sums[key] : memref<?xf32> { scatter.yield %x at [%e] : f32 }
  scatter.generic none (%i) into %sums[%i] : memref<?xf32> {
    %sum = memref.load %sums[%i] : memref<?xf32>
    %half = arith.mulf %sum, %x : f32
    scatter.yield %half : f32
  }
  return
}

// The two arguments may be the same memory.
// CHECK-LABEL: func.func @a_map_that_may_read_other_sums_stays_outside(
// CHECK:         scatter.kernel
// CHECK-NOT:     finish(
// CHECK:         scatter.generic none {{.+}} into %arg0
func.func @a_map_that_may_read_other_sums_stays_outside(
    %sums: memref<?xf32>, %other: memref<?xf32>, %n: index, %x: f32) {
  scatter.generic add (%e) to (%n) into %sums[key] : memref<?xf32> { scatter.yield %x at [%e] : f32 }
  scatter.generic none (%i) into %sums[%i] : memref<?xf32> {
    %sum = memref.load %other[%i] : memref<?xf32>
    scatter.yield %sum : f32
  }
  return
}
