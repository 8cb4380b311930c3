// RUN: scatter-opt %s --scatter-lower-to-kernels --scatter-dissolve-kernels --scatter-fold-broadcasts --canonicalize \
// RUN:   | FileCheck %s

// CHECK-LABEL: func.func @broadcast_index_has_one_key_for_each_row(
// CHECK-SAME:    %[[INDICES:[^ :]+]]: memref<5x8xi64, strided<[1, 0]>>
// CHECK:         %[[COLUMN:.+]] = memref.subview %[[INDICES]][0, 0] [5, 1]
// CHECK:         scatter.check %[[COLUMN]]
// CHECK:         scatter.generic add (%[[ROW:[^,]+]], %{{.+}}) to
// CHECK:           memref.load %[[INDICES]][%[[ROW]], %c0]
func.func @broadcast_index_has_one_key_for_each_row(
    %data: memref<4x8xf32> {llvm.noalias}, %indices: memref<5x8xi64, strided<[1, 0]>>,
    %updates: memref<5x8xf32>) {
  scatter.elements add %updates into %data[%indices] axis 0
      : memref<5x8xf32> into memref<4x8xf32>[memref<5x8xi64, strided<[1, 0]>>]
  return
}

// CHECK-LABEL: func.func @unknown_stride_may_vary(
// CHECK-SAME:    %[[INDICES:[^ :]+]]: memref<5x8xi64, strided<[1, ?]>>
// CHECK:         scatter.check %[[INDICES]]
// CHECK:         scatter.generic add (%[[ROW:[^,]+]], %[[COLUMN:[^)]+]]) to
// CHECK:           memref.load %[[INDICES]][%[[ROW]], %[[COLUMN]]]
func.func @unknown_stride_may_vary(
    %data: memref<4x8xf32> {llvm.noalias}, %indices: memref<5x8xi64, strided<[1, ?]>>,
    %updates: memref<5x8xf32>) {
  scatter.elements add %updates into %data[%indices] axis 0
      : memref<5x8xf32> into memref<4x8xf32>[memref<5x8xi64, strided<[1, ?]>>]
  return
}

// CHECK-LABEL: func.func @each_component_of_a_tuple_has_its_own_range(
// CHECK-NOT:     memref.subview
// CHECK:         scatter.check tuples
func.func @each_component_of_a_tuple_has_its_own_range(
    %data: memref<4x8xf32> {llvm.noalias}, %indices: memref<5x2xi64, strided<[1, 0]>>,
    %updates: memref<5xf32>) {
  scatter.nd add %updates into %data[%indices]
      : memref<5xf32> into memref<4x8xf32>[memref<5x2xi64, strided<[1, 0]>>]
  return
}

// CHECK-LABEL: func.func @a_row_of_a_table_is_known_to_be_packed(
// CHECK:         scatter.check {{.+}} : memref<?xi64, strided<[1]>>
func.func @a_row_of_a_table_is_known_to_be_packed(%row: memref<1x?xi64, strided<[?, 1]>>, %n: index) {
  %list = memref.collapse_shape %row [[0, 1]]
      : memref<1x?xi64, strided<[?, 1]>> into memref<?xi64, strided<[?]>>
  scatter.check %list in [%n] axis 0 : memref<?xi64, strided<[?]>>
  return
}
