// RUN: scatter-opt %s | scatter-opt | FileCheck %s
// RUN: scatter-opt %s --mlir-print-op-generic | scatter-opt | FileCheck %s

// CHECK-LABEL: func.func @new_shapes(
// CHECK: scatter.view %{{.+}} as [%{{.+}}, -1, 2] : memref<?x8xf32> to memref<?x?x2xf32>
// CHECK: scatter.view_as %{{.+}}, %{{.+}} : memref<?x8xf32>, tensor<3x?xi64> to memref<3x?xf32>
func.func @new_shapes(%base: memref<?x8xf32>, %n: index, %other: tensor<3x?xi64>) {
  %pairs = scatter.view %base as [%n, -1, 2] : memref<?x8xf32> to memref<?x?x2xf32>
  %grid = scatter.view_as %base, %other : memref<?x8xf32>, tensor<3x?xi64> to memref<3x?xf32>
  return
}

// CHECK-LABEL: func.func @strides_follow_from_the_source(
// CHECK: scatter.transpose %{{.+}} by [1, 0] : memref<3x4xf32> to memref<4x3xf32, strided<[1, 4]>>
// CHECK: scatter.view %{{.+}} as [2, -1, 3] : {{.+}} to memref<2x2x3xf32, strided<[2, 1, 4]>>
// CHECK: scatter.reshape %{{.+}} as [-1] : {{.+}} to memref<12xf32>
// CHECK: scatter.contiguous %{{.+}} : {{.+}} to memref<4x3xf32>
// CHECK: scatter.is_contiguous %{{.+}} : memref<4x3xf32, strided<[1, 4]>>
func.func @strides_follow_from_the_source(%base: memref<3x4xf32>) -> i1 {
  %columns = scatter.transpose %base by [1, 0]
      : memref<3x4xf32> to memref<4x3xf32, strided<[1, 4]>>
  %split = scatter.view %columns as [2, -1, 3]
      : memref<4x3xf32, strided<[1, 4]>> to memref<2x2x3xf32, strided<[2, 1, 4]>>
  %flat = scatter.reshape %columns as [-1] : memref<4x3xf32, strided<[1, 4]>> to memref<12xf32>
  %dense = scatter.contiguous %columns : memref<4x3xf32, strided<[1, 4]>> to memref<4x3xf32>
  %answer = scatter.is_contiguous %columns : memref<4x3xf32, strided<[1, 4]>>
  return %answer : i1
}

// CHECK-LABEL: func.func @reversed_and_broadcast(
// CHECK: to memref<2x3xf32, strided<[-3, -1], offset: 5>>
// CHECK: to memref<12xf32, strided<[0]>>
func.func @reversed_and_broadcast(%reversed: memref<6xf32, strided<[-1], offset: 5>>,
                                  %splat: memref<3x4xf32, strided<[0, 0]>>) {
  %rows = scatter.view %reversed as [2, 3]
      : memref<6xf32, strided<[-1], offset: 5>> to memref<2x3xf32, strided<[-3, -1], offset: 5>>
  %flat = scatter.view %splat as [12]
      : memref<3x4xf32, strided<[0, 0]>> to memref<12xf32, strided<[0]>>
  return
}
