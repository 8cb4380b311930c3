// RUN: scatter-opt %s --scatter-expand-buffers-and-vectors | FileCheck %s

// CHECK-LABEL: func.func @two_dynamic_sizes_in_one_group(
// CHECK-SAME:    %[[ROWS:[^: ]+]]: index, %[[COLUMNS:[^: ]+]]: index
// CHECK:         memref.reinterpret_cast
// CHECK-SAME:      sizes: [%[[ROWS]], %[[COLUMNS]]], strides: [%[[COLUMNS]], 1]
func.func @two_dynamic_sizes_in_one_group(%flat: memref<?xf32>, %rows: index, %columns: index)
    -> memref<?x?xf32> {
  %matrix = memref.expand_shape %flat [[0, 1]] output_shape [%rows, %columns]
      : memref<?xf32> into memref<?x?xf32>
  return %matrix : memref<?x?xf32>
}

// CHECK-LABEL: func.func @the_same_under_another_view(
// CHECK-NOT:     memref.expand_shape
// CHECK:         return
func.func @the_same_under_another_view(%flat: memref<?xf32>, %rows: index, %columns: index)
    -> memref<?x?xf32> {
  %cube = memref.expand_shape %flat [[0, 1, 2]] output_shape [%rows, %columns, 2]
      : memref<?xf32> into memref<?x?x2xf32>
  %matrix = memref.collapse_shape %cube [[0], [1, 2]] : memref<?x?x2xf32> into memref<?x?xf32>
  return %matrix : memref<?x?xf32>
}
