// RUN: scatter-opt %s --scatter-lower-views --canonicalize | FileCheck %s

// CHECK-LABEL: func.func @scatter_through_a_view_copies_nothing(
// CHECK-SAME: %[[BASE:[^:]+]]: memref<3x4xf32>
// CHECK-NEXT: %[[VIEW:.+]] = memref.reinterpret_cast %[[BASE]] to offset: [0], sizes: [4, 3], strides: [1, 4]
// CHECK-NEXT: scatter.rows add %{{.+}} into %[[VIEW]]
// CHECK-NEXT: return
func.func @scatter_through_a_view_copies_nothing(
    %base: memref<3x4xf32>, %indices: memref<2xi64>, %updates: memref<2x3xf32>) {
  %columns = scatter.transpose %base by [1, 0]
      : memref<3x4xf32> to memref<4x3xf32, strided<[1, 4]>>
  scatter.rows add %updates into %columns[%indices] axis 0
      : memref<2x3xf32> into memref<4x3xf32, strided<[1, 4]>>[memref<2xi64>]
  return
}

// CHECK-LABEL: func.func @dynamic_view_is_checked(
// CHECK:     scatter.require %{{.+}}, shape "cannot view shape [{}, 3] ({} elements) as shape [12] (12 elements)"
// CHECK:     scatter.require %{{.+}}, shape "cannot view shape [{}, 3] with strides [{}, {}] as shape [12]
// CHECK-NOT: memref.alloc
// CHECK:     memref.reinterpret_cast
func.func @dynamic_view_is_checked(%base: memref<?x3xf32, strided<[?, ?]>>)
    -> memref<12xf32, strided<[?]>> {
  %flat = scatter.view %base as [12]
      : memref<?x3xf32, strided<[?, ?]>> to memref<12xf32, strided<[?]>>
  return %flat : memref<12xf32, strided<[?]>>
}

// CHECK-LABEL: func.func @reshape_of_a_transpose_copies(
// CHECK-NEXT: %[[COPY:.+]] = memref.alloc() : memref<4x3xf32>
// CHECK-NEXT: memref.copy %{{.+}}, %[[COPY]]
// CHECK-NEXT: memref.reinterpret_cast %[[COPY]]
func.func @reshape_of_a_transpose_copies(%columns: memref<4x3xf32, strided<[1, 4]>>)
    -> memref<12xf32> {
  %flat = scatter.reshape %columns as [-1] : memref<4x3xf32, strided<[1, 4]>> to memref<12xf32>
  return %flat : memref<12xf32>
}

// CHECK-LABEL: func.func @contiguous_copies_only_if_it_must(
// CHECK:     scf.if
// CHECK-NOT:   memref.alloc
// CHECK:     else
// CHECK:       memref.alloc
// CHECK:       memref.copy
func.func @contiguous_copies_only_if_it_must(%base: memref<?x?xf32, strided<[?, ?]>>)
    -> memref<?x?xf32> {
  %dense = scatter.contiguous %base : memref<?x?xf32, strided<[?, ?]>> to memref<?x?xf32>
  return %dense : memref<?x?xf32>
}
