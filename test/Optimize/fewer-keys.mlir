// RUN: scatter-opt %s --scatter-optimize --mlir-print-local-scope | FileCheck %s

// CHECK-LABEL: @expanded_index
// CHECK-NOT:     x8xi64>
// CHECK:         %[[I:.+]] = scatter.check %arg2 {{.+}} {position = affine_map<(d0) -> (d0, 0)>}
// CHECK-NEXT:    scatter.rows add %arg1 into %arg0[%[[I]]] axis 0 bounds assume schedule ownership {reassoc, sorted}
func.func @expanded_index(%d: tensor<?x8xf32>, %u: tensor<?x8xf32>, %i: tensor<?xi64>) -> tensor<?x8xf32> {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %i, %c0 : tensor<?xi64>
  %m = tensor.dim %u, %c0 : tensor<?x8xf32>
  %same = arith.cmpi eq, %n, %m : index
  scatter.require %same, shape "one update for each index"
  %wide = tensor.generate %m {
  ^bb0(%e: index, %f: index):
    %value = tensor.extract %i[%e] : tensor<?xi64>
    tensor.yield %value : i64
  } : tensor<?x8xi64>
  %0 = scatter.elements add %u into %d[%wide] axis 0 schedule ownership {reassoc, sorted}
      : tensor<?x8xf32> into tensor<?x8xf32>[tensor<?x8xi64>]
  return %0 : tensor<?x8xf32>
}

// CHECK-LABEL: @index_that_varies_stays
// CHECK:         scatter.elements
func.func @index_that_varies_stays(%d: tensor<4x8xf32>, %u: tensor<5x8xf32>, %i: tensor<5xindex>) -> tensor<4x8xf32> {
  %wide = tensor.generate {
  ^bb0(%e: index, %f: index):
    %value = tensor.extract %i[%e] : tensor<5xindex>
    %shifted = arith.addi %value, %f : index
    tensor.yield %shifted : index
  } : tensor<5x8xindex>
  %0 = scatter.elements add %u into %d[%wide] axis 0 : tensor<5x8xf32> into tensor<4x8xf32>[tensor<5x8xindex>]
  return %0 : tensor<4x8xf32>
}

// Rows of width 0 had no index to be wrong, and narrow rows are part of the data.
// CHECK-LABEL: @dynamic_width
// CHECK:         %[[COUNT:.+]] = arith.select
// CHECK:         %[[CHECKED:.+]] = tensor.extract_slice %arg2[0] [%[[COUNT]]] [1]
// CHECK:         scatter.check %[[CHECKED]]
// CHECK:         %[[PART:.+]] = tensor.extract_slice %arg0[0, 0] [4, %arg3] [1, 1]
// CHECK:         %[[OUT:.+]] = scatter.rows add %{{.+}} into %[[PART]][%arg2] axis 0 bounds drop
// CHECK:         tensor.insert_slice %[[OUT]] into %arg0
func.func @dynamic_width(%d: tensor<4x?xf32>, %u: tensor<5x?xf32>, %i: tensor<5xi64>, %width: index) -> tensor<4x?xf32> {
  %init = tensor.empty(%width) : tensor<5x?xi64>
  %wide = linalg.broadcast ins(%i : tensor<5xi64>) outs(%init : tensor<5x?xi64>) dimensions = [1]
  %0 = scatter.elements add %u into %d[%wide] axis 0 : tensor<5x?xf32> into tensor<4x?xf32>[tensor<5x?xi64>]
  return %0 : tensor<4x?xf32>
}

// d[:, i] = u, as a flat list of (row, column) pairs.
// CHECK-LABEL: @flattened_pairs
// CHECK:         %[[I:.+]] = scatter.check %arg2 in [%{{.+}}] axis 1 {position = affine_map<(d0) -> (d0, 1)>}
// CHECK:         %[[U:.+]] = tensor.expand_shape %arg1 {{.+}} into tensor<2x3xf32>
// CHECK:         scatter.rows none %[[U]] into %arg0[%[[I]]] axis 1 bounds assume
func.func @flattened_pairs(%d: tensor<2x9xf32>, %u: tensor<6xf32>, %i: tensor<3xi64>) -> tensor<2x9xf32> {
  %rows = arith.constant dense<[[0], [0], [0], [1], [1], [1]]> : tensor<6x1xi64>
  %init = tensor.empty() : tensor<2x3x1xi64>
  %wide = linalg.broadcast ins(%i : tensor<3xi64>) outs(%init : tensor<2x3x1xi64>) dimensions = [0, 2]
  %columns = tensor.collapse_shape %wide [[0, 1], [2]] : tensor<2x3x1xi64> into tensor<6x1xi64>
  %pairs = tensor.concat dim(1) %rows, %columns : (tensor<6x1xi64>, tensor<6x1xi64>) -> tensor<6x2xi64>
  %0 = scatter.nd none %u into %d[%pairs] : tensor<6xf32> into tensor<2x9xf32>[tensor<6x2xi64>]
  return %0 : tensor<2x9xf32>
}

// CHECK-LABEL: @counter_becomes_a_batch
// CHECK-NOT:     tensor.concat
// CHECK:         scatter.nd add {{.+}} batch_dims 1 bounds drop {sorted, unique}
func.func @counter_becomes_a_batch(%d: tensor<3x9xf32>, %u: tensor<3xf32>, %i: tensor<3x1xi8>) -> tensor<3x9xf32> {
  %rows = arith.constant dense<[[0], [1], [2]]> : tensor<3x1xi8>
  %pairs = tensor.concat dim(1) %rows, %i : (tensor<3x1xi8>, tensor<3x1xi8>) -> tensor<3x2xi8>
  %0 = scatter.nd add %u into %d[%pairs] bounds drop {sorted} : tensor<3xf32> into tensor<3x9xf32>[tensor<3x2xi8>]
  return %0 : tensor<3x9xf32>
}

// The error of a division names the position of an update, so those stay put.
// CHECK-LABEL: @integer_division_stays
// CHECK:         scatter.nd div %arg1 into %arg0[%arg2]
func.func @integer_division_stays(%d: tensor<4xi32>, %u: tensor<2x3xi32>, %i: tensor<2x3x1xi64>) -> tensor<4xi32> {
  %0 = scatter.nd div %u into %d[%i] : tensor<2x3xi32> into tensor<4xi32>[tensor<2x3x1xi64>]
  return %0 : tensor<4xi32>
}

// CHECK-LABEL: @planned_indices_stay
// CHECK:         %[[I:.+]] = scatter.planned
// CHECK:         scatter.rows add %arg1 into %arg0[%[[I]]] axis 0 :
func.func @planned_indices_stay(%d: tensor<4xf32>, %u: tensor<5xf32>, %i: tensor<?xi64>, %p: tensor<?xi32>) -> tensor<4xf32> {
  %planned = scatter.planned %i by %p, %p : tensor<?xi64> by tensor<?xi32>, tensor<?xi32>
  %0 = scatter.rows add %u into %d[%planned] axis 0 : tensor<5xf32> into tensor<4xf32>[tensor<?xi64>]
  return %0 : tensor<4xf32>
}

// With a width of 0, the remainder was never taken.
// CHECK-LABEL: @keys_that_could_fail_are_guarded
// CHECK:         %[[COUNT:.+]] = arith.select
// CHECK:         %[[INIT:.+]] = tensor.extract_slice %{{.+}}[0] [%[[COUNT]]] [1]
// CHECK:         linalg.generic {{.+}} outs(%[[INIT]]
// CHECK:           arith.remsi
// CHECK:         scatter.rows add {{.+}} bounds drop
func.func @keys_that_could_fail_are_guarded(%d: tensor<4x?xf32>, %u: tensor<5x?xf32>, %i: tensor<5xindex>, %width: index) -> tensor<4x?xf32> {
  %wide = tensor.generate %width {
  ^bb0(%e: index, %f: index):
    %value = tensor.extract %i[%e] : tensor<5xindex>
    %rest = arith.remsi %value, %width : index
    tensor.yield %rest : index
  } : tensor<5x?xindex>
  %0 = scatter.elements add %u into %d[%wide] axis 0 : tensor<5x?xf32> into tensor<4x?xf32>[tensor<5x?xindex>]
  return %0 : tensor<4x?xf32>
}
