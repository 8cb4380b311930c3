// RUN: scatter-opt %s --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @static_layouts_fold(
// CHECK-DAG: %[[YES:.+]] = arith.constant true
// CHECK-DAG: %[[NO:.+]] = arith.constant false
// CHECK:     return %[[YES]], %[[NO]], %[[YES]], %[[YES]], %[[YES]]
func.func @static_layouts_fold(
    %plain: memref<?x?xf32>, %columns: memref<4x3xf32, strided<[1, 4]>>,
    %row: memref<1x3xf32, strided<[?, 1], offset: ?>>,
    %empty: memref<0x?xf32, strided<[?, ?]>>) -> (i1, i1, i1, i1, i1) {
  %0 = scatter.is_contiguous %plain : memref<?x?xf32>
  %1 = scatter.is_contiguous %columns : memref<4x3xf32, strided<[1, 4]>>
  %2 = scatter.is_contiguous %row : memref<1x3xf32, strided<[?, 1], offset: ?>>
  %3 = scatter.is_contiguous %empty : memref<0x?xf32, strided<[?, ?]>>
  %cast = memref.cast %plain : memref<?x?xf32> to memref<?x?xf32, strided<[?, ?]>>
  %4 = scatter.is_contiguous %cast : memref<?x?xf32, strided<[?, ?]>>
  return %0, %1, %2, %3, %4 : i1, i1, i1, i1, i1
}

// A stride of 2 is contiguous if the size turns out to be 1.
// CHECK-LABEL: func.func @dynamic_size_decides(
// CHECK: scatter.is_contiguous
func.func @dynamic_size_decides(%base: memref<?xf32, strided<[2]>>) -> i1 {
  %answer = scatter.is_contiguous %base : memref<?xf32, strided<[2]>>
  return %answer : i1
}

// CHECK-LABEL: func.func @unused_view_stays_only_if_it_may_fail(
// CHECK-NEXT: scatter.view %{{.+}} : memref<?xf32> to
// CHECK-NEXT: return
func.func @unused_view_stays_only_if_it_may_fail(%known: memref<6xf32>, %unknown: memref<?xf32>) {
  %0 = scatter.view %known as [2, 3] : memref<6xf32> to memref<2x3xf32>
  %1 = scatter.view %unknown as [2, 3] : memref<?xf32> to memref<2x3xf32>
  return
}
