// RUN: scatter-opt %s --canonicalize --mlir-print-local-scope | FileCheck %s

!data = tensor<4x3xf32>
!flipped = tensor<3x4xf32>
!rows = tensor<2x3xf32>
!list = tensor<2xi64>

// CHECK-LABEL: @nd_of_depth_one
// CHECK:         %[[LIST:.+]] = tensor.extract_slice %arg2{{.+}} to tensor<2x5xi64>
// CHECK:         %[[VALID:.+]] = scatter.check %[[LIST]] {{.+}} {position = affine_map<(d0, d1) -> (d0, d1, 0)>}
// CHECK:         %[[I:.+]] = tensor.collapse_shape %[[VALID]]
// CHECK:         %[[U:.+]] = tensor.collapse_shape %arg1
// CHECK:         scatter.rows add %[[U]] into %arg0[%[[I]]] axis 0 bounds assume schedule segments {reassoc}
func.func @nd_of_depth_one(%d: !data, %u: tensor<2x5x3xf32>, %i: tensor<2x5x1xi64>) -> !data {
  %0 = scatter.nd add %u into %d[%i] schedule segments {reassoc} : tensor<2x5x3xf32> into !data[tensor<2x5x1xi64>]
  return %0 : !data
}

// CHECK-LABEL: @one_tuple
// CHECK:         scatter.rows none {{.+}} bounds drop : tensor<1x3xf32> into tensor<4x3xf32>[tensor<1xi64>]
// CHECK:         scatter.gather_rows {{.+}} bounds drop : tensor<4x3xf32>[tensor<i64>] into tensor<3xf32>
func.func @one_tuple(%d: !data, %u: tensor<3xf32>, %i: tensor<1xi64>) -> (!data, tensor<3xf32>) {
  %0 = scatter.nd none %u into %d[%i] bounds drop : tensor<3xf32> into !data[tensor<1xi64>]
  %1 = scatter.gather_nd %d[%i] into %u bounds drop : !data[tensor<1xi64>] into tensor<3xf32>
  return %0, %1 : !data, tensor<3xf32>
}

// CHECK-LABEL: @nd_with_a_batch_stays
// CHECK-NEXT:    scatter.nd
func.func @nd_with_a_batch_stays(%d: !data, %u: tensor<4xf32>, %i: tensor<4x1xi64>) -> !data {
  %0 = scatter.nd add %u into %d[%i] batch_dims 1 : tensor<4xf32> into !data[tensor<4x1xi64>]
  return %0 : !data
}

// CHECK-LABEL: @broadcast_index
// CHECK:         %[[I:.+]] = scatter.check %arg2 {{.+}} {position = affine_map<(d0) -> (d0, 0)>}
// CHECK-NEXT:    scatter.rows add %arg1 into %arg0[%[[I]]] axis 0 bounds assume
func.func @broadcast_index(%d: !data, %u: !rows, %i: !list, %init: tensor<2x3xi64>) -> !data {
  %wide = linalg.broadcast ins(%i : !list) outs(%init : tensor<2x3xi64>) dimensions = [1]
  %0 = scatter.elements add %u into %d[%wide] axis 0 : !rows into !data[tensor<2x3xi64>]
  return %0 : !data
}

// CHECK-LABEL: @index_broadcast_along_the_axis_stays
// CHECK:         scatter.elements
func.func @index_broadcast_along_the_axis_stays(%d: !data, %u: !rows, %i: !list, %init: tensor<2x3xi64>) -> !data {
  %wide = linalg.broadcast ins(%i : !list) outs(%init : tensor<2x3xi64>) dimensions = [1]
  %0 = scatter.elements add %u into %d[%wide] axis 1 : !rows into !data[tensor<2x3xi64>]
  return %0 : !data
}

// The error still names axis 0.
// CHECK-LABEL: @transposes_cancel
// CHECK:         %[[I:.+]] = scatter.check %arg2 in [%{{.+}}] axis 0
// CHECK-NEXT:    %[[OUT:.+]] = scatter.rows add %arg1 into %arg0[%[[I]]] axis 1 bounds assume
// CHECK-NEXT:    return %[[OUT]]
func.func @transposes_cancel(%x: !flipped, %y: tensor<3x2xf32>, %i: !list, %a: !data, %b: !rows) -> !flipped {
  %d = linalg.transpose ins(%x : !flipped) outs(%a : !data) permutation = [1, 0]
  %u = linalg.transpose ins(%y : tensor<3x2xf32>) outs(%b : !rows) permutation = [1, 0]
  %0 = scatter.rows add %u into %d[%i] axis 0 : !rows into !data[!list]
  %1 = linalg.transpose ins(%0 : !data) outs(%x : !flipped) permutation = [1, 0]
  return %1 : !flipped
}

// CHECK-LABEL: @lone_transpose_stays
// CHECK-NEXT:    scatter.rows add {{.+}} axis 0
// CHECK-NEXT:    linalg.transpose
func.func @lone_transpose_stays(%d: !data, %u: !rows, %i: !list, %init: !flipped) -> !flipped {
  %0 = scatter.rows add %u into %d[%i] axis 0 : !rows into !data[!list]
  %1 = linalg.transpose ins(%0 : !data) outs(%init : !flipped) permutation = [1, 0]
  return %1 : !flipped
}

// CHECK-LABEL: @reshaped_rows
// CHECK:         %[[U:.+]] = tensor.expand_shape %arg1 {{.+}} into tensor<2x3x?xf32>
// CHECK-NEXT:    %[[OUT:.+]] = scatter.rows add %[[U]] into %arg0[%arg2] axis 2
// CHECK-NEXT:    return %[[OUT]]
func.func @reshaped_rows(%x: tensor<2x3x4xf32>, %u: tensor<6x?xf32>, %i: tensor<?xi64>) -> tensor<2x3x4xf32> {
  %d = tensor.collapse_shape %x [[0, 1], [2]] : tensor<2x3x4xf32> into tensor<6x4xf32>
  %0 = scatter.rows add %u into %d[%i] axis 1 bounds drop : tensor<6x?xf32> into tensor<6x4xf32>[tensor<?xi64>]
  %1 = tensor.expand_shape %0 [[0, 1], [2]] output_shape [2, 3, 4] : tensor<6x4xf32> into tensor<2x3x4xf32>
  return %1 : tensor<2x3x4xf32>
}

// CHECK-LABEL: @reshaped_axis_stays
// CHECK-NEXT:    tensor.collapse_shape
// CHECK-NEXT:    scatter.rows
// CHECK-NEXT:    tensor.expand_shape
func.func @reshaped_axis_stays(%x: tensor<2x2x3xf32>, %u: !rows, %i: !list) -> tensor<2x2x3xf32> {
  %d = tensor.collapse_shape %x [[0, 1], [2]] : tensor<2x2x3xf32> into !data
  %0 = scatter.rows add %u into %d[%i] axis 0 : !rows into !data[!list]
  %1 = tensor.expand_shape %0 [[0, 1], [2]] output_shape [2, 2, 3] : !data into tensor<2x2x3xf32>
  return %1 : tensor<2x2x3xf32>
}
