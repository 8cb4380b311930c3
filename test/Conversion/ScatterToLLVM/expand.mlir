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
