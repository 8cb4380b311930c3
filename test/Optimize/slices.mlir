// RUN: scatter-opt %s --scatter-optimize | FileCheck %s

!data = tensor<8x6xf32>
!rows = tensor<3x6xf32>
!list = tensor<3xi64>

// CHECK-LABEL: @strided
// CHECK-NEXT:    %[[OUT:.+]] = tensor.insert_slice %arg1 into %arg0[3, 0] [3, 6] [2, 1]
// CHECK-NEXT:    return %[[OUT]]
func.func @strided(%d: !data, %u: !rows) -> !data {
  %i = arith.constant dense<[-5, -3, -1]> : !list
  %0 = scatter.rows none %u into %d[%i] axis 0 : !rows into !data[!list]
  return %0 : !data
}

// Evenly spaced as written, but not after wrapping.
// CHECK-LABEL: @crossing_zero_stays
// CHECK:         scatter.rows
func.func @crossing_zero_stays(%d: !data, %u: !rows) -> !data {
  %i = arith.constant dense<[-1, 0, 1]> : !list
  %0 = scatter.rows none %u into %d[%i] axis 0 : !rows into !data[!list]
  return %0 : !data
}

// CHECK-LABEL: @descending
// CHECK:         %[[REVERSED:.+]] = linalg.generic
// CHECK:         tensor.insert_slice %[[REVERSED]] into %arg0[2, 0] [3, 6] [2, 1]
func.func @descending(%d: !data, %u: !rows) -> !data {
  %i = arith.constant dense<[6, 4, 2]> : !list
  %0 = scatter.rows none %u into %d[%i] axis 0 : !rows into !data[!list]
  return %0 : !data
}

// CHECK-LABEL: @reduction
// CHECK:         %[[OLD:.+]] = tensor.extract_slice %arg0[1, 0] [3, 6] [1, 1]
// CHECK:         %[[NEW:.+]] = linalg.generic {{.+}} ins(%arg1 {{.+}} outs(%[[OLD]]
// CHECK:           arith.subf %out, %in
// CHECK:         tensor.insert_slice %[[NEW]] into %arg0[1, 0]
func.func @reduction(%d: !data, %u: !rows) -> !data {
  %i = arith.constant dense<[1, 2, 3]> : !list
  %0 = scatter.rows sub %u into %d[%i] axis 0 : !rows into !data[!list]
  return %0 : !data
}

// CHECK-LABEL: @repeated_position_stays
// CHECK:         scatter.rows add
func.func @repeated_position_stays(%d: !data, %u: !rows) -> !data {
  %i = arith.constant dense<2> : !list
  %0 = scatter.rows add %u into %d[%i] axis 0 : !rows into !data[!list]
  return %0 : !data
}

// CHECK-LABEL: @gather
// CHECK-NEXT:    tensor.extract_slice %arg0[1, 0] [3, 6] [3, 1]
func.func @gather(%d: !data, %init: !rows) -> !rows {
  %i = arith.constant dense<[1, 4, 7]> : !list
  %0 = scatter.gather_rows %d[%i] into %init axis 0 : !data[!list] into !rows
  return %0 : !rows
}

// CHECK-LABEL: @list_of_the_points_of_a_block
// CHECK-NEXT:    %[[BLOCK:.+]] = tensor.expand_shape %arg1 {{.+}} into tensor<2x3xf32>
// CHECK-NEXT:    tensor.insert_slice %[[BLOCK]] into %arg0[4, 1] [2, 3] [1, 2]
func.func @list_of_the_points_of_a_block(%d: !data, %u: tensor<6xf32>) -> !data {
  %i = arith.constant dense<[[4, 1], [4, 3], [4, 5], [5, 1], [5, 3], [5, 5]]> : tensor<6x2xi64>
  %0 = scatter.nd none %u into %d[%i] : tensor<6xf32> into !data[tensor<6x2xi64>]
  return %0 : !data
}

// CHECK-LABEL: @diagonal_stays
// CHECK-NOT:     insert_slice %arg1
// CHECK:         scatter.nd
func.func @diagonal_stays(%d: !data, %u: tensor<3xf32>) -> !data {
  %i = arith.constant dense<[[0, 0], [1, 1], [2, 2]]> : tensor<3x2xi64>
  %0 = scatter.nd none %u into %d[%i] : tensor<3xf32> into !data[tensor<3x2xi64>]
  return %0 : !data
}

// d[1::2] = u, for any length.
// CHECK-LABEL: @dynamic_and_proved
// CHECK-NOT:     {{xi64|, index "}}
// CHECK:         tensor.insert_slice %arg1 into %arg0[%{{.+}}] [%{{.+}}] [2]
func.func @dynamic_and_proved(%d: tensor<?xf32>, %u: tensor<?xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %n = tensor.dim %d, %c0 : tensor<?xf32>
  %range = tensor.generate %n {
  ^bb0(%k: index):
    %value = arith.index_cast %k : index to i64
    tensor.yield %value : i64
  } : tensor<?xi64>
  %start = arith.minsi %n, %c1 : index
  %span = arith.subi %n, %start : index
  %length = arith.ceildivsi %span, %c2 : index
  %i = tensor.extract_slice %range[%start] [%length] [2] : tensor<?xi64> to tensor<?xi64>
  %0 = scatter.rows none %u into %d[%i] axis 0 : tensor<?xf32> into tensor<?xf32>[tensor<?xi64>]
  return %0 : tensor<?xf32>
}

// A counter of 8 bits wraps around.
// CHECK-LABEL: @narrow_range_stays
// CHECK:         scatter.rows
func.func @narrow_range_stays(%d: tensor<300xf32>, %u: tensor<200xf32>) -> tensor<300xf32> {
  %i = tensor.generate {
  ^bb0(%k: index):
    %value = arith.index_cast %k : index to i8
    tensor.yield %value : i8
  } : tensor<200xi8>
  %0 = scatter.rows none %u into %d[%i] axis 0 : tensor<200xf32> into tensor<300xf32>[tensor<200xi8>]
  return %0 : tensor<300xf32>
}

// CHECK-LABEL: @dynamic_and_checked
// CHECK:         scatter.require %{{.+}}, index "index 1 at position [0] is out of range [{}, {}] for axis 0 of size {}"
// CHECK:         scatter.require %{{.+}}, index "index {} at position [{}] is out of range [{}, {}] for axis 0 of size {}"
// CHECK:         tensor.insert_slice %arg1 into %arg0[1, 0] [3, 6] [1, 1]
func.func @dynamic_and_checked(%d: tensor<?x6xf32>, %u: !rows) -> tensor<?x6xf32> {
  %i = arith.constant dense<[1, 2, 3]> : !list
  %0 = scatter.rows none %u into %d[%i] axis 0 : !rows into tensor<?x6xf32>[!list]
  return %0 : tensor<?x6xf32>
}

// CHECK-LABEL: @possibly_dropped_stays
// CHECK:         scatter.rows none {{.+}} bounds drop {sorted, unique}
func.func @possibly_dropped_stays(%d: tensor<?x6xf32>, %u: !rows) -> tensor<?x6xf32> {
  %i = arith.constant dense<[1, 2, 3]> : !list
  %0 = scatter.rows none %u into %d[%i] axis 0 bounds drop : !rows into tensor<?x6xf32>[!list]
  return %0 : tensor<?x6xf32>
}

// CHECK-LABEL: @between_transposes
// CHECK-NEXT:    %[[OUT:.+]] = tensor.insert_slice %arg1 into %arg0[0, 1] [6, 3] [1, 1]
// CHECK-NEXT:    return %[[OUT]]
func.func @between_transposes(%x: tensor<6x8xf32>, %y: tensor<6x3xf32>, %a: !data, %b: !rows) -> tensor<6x8xf32> {
  %i = arith.constant dense<[[1], [2], [3]]> : tensor<3x1xi64>
  %d = linalg.transpose ins(%x : tensor<6x8xf32>) outs(%a : !data) permutation = [1, 0]
  %u = linalg.transpose ins(%y : tensor<6x3xf32>) outs(%b : !rows) permutation = [1, 0]
  %0 = scatter.nd none %u into %d[%i] : !rows into !data[tensor<3x1xi64>]
  %1 = linalg.transpose ins(%0 : !data) outs(%x : tensor<6x8xf32>) permutation = [1, 0]
  return %1 : tensor<6x8xf32>
}

// CHECK-LABEL: @slice_between_transposes
// CHECK-NEXT:    %[[OUT:.+]] = tensor.extract_slice %arg0[0, 1] [6, 3] [1, 2]
// CHECK-NEXT:    return %[[OUT]]
func.func @slice_between_transposes(%x: tensor<6x8xf32>, %a: !data, %b: tensor<6x3xf32>) -> tensor<6x3xf32> {
  %d = linalg.transpose ins(%x : tensor<6x8xf32>) outs(%a : !data) permutation = [1, 0]
  %0 = tensor.extract_slice %d[1, 0] [3, 6] [2, 1] : !data to !rows
  %1 = linalg.transpose ins(%0 : !rows) outs(%b : tensor<6x3xf32>) permutation = [1, 0]
  return %1 : tensor<6x3xf32>
}

// CHECK-LABEL: @slice_of_one_transpose_stays
// CHECK-NEXT:    linalg.transpose
// CHECK-NEXT:    tensor.extract_slice
func.func @slice_of_one_transpose_stays(%x: tensor<6x8xf32>, %a: !data) -> !rows {
  %d = linalg.transpose ins(%x : tensor<6x8xf32>) outs(%a : !data) permutation = [1, 0]
  %0 = tensor.extract_slice %d[1, 0] [3, 6] [2, 1] : !data to !rows
  return %0 : !rows
}

// d[:n] = u, where the exporter has folded the range and slices it at run time.
// CHECK-LABEL: @prefix_of_a_constant_range
// CHECK-NOT:     {{xi64|, index "}}
// CHECK:         tensor.insert_slice %arg1 into %arg0[0] [%{{.+}}] [1]
func.func @prefix_of_a_constant_range(%d: tensor<4xf32>, %u: tensor<?xf32>) -> tensor<4xf32> {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %range = arith.constant dense<[0, 1, 2, 3]> : tensor<4xi64>
  %n = tensor.dim %u, %c0 : tensor<?xf32>
  %length = arith.minsi %n, %c4 : index
  %i = tensor.extract_slice %range[0] [%length] [1] : tensor<4xi64> to tensor<?xi64>
  %0 = scatter.rows none %u into %d[%i] axis 0 : tensor<?xf32> into tensor<4xf32>[tensor<?xi64>]
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @prefix_of_a_permutation_stays
// CHECK:         scatter.rows none {{.+}} bounds assume
func.func @prefix_of_a_permutation_stays(%d: tensor<4xf32>, %u: tensor<?xf32>, %n: index) -> tensor<4xf32> {
  %table = arith.constant dense<[0, 1, 3, 2]> : tensor<4xi64>
  %i = tensor.extract_slice %table[0] [%n] [1] : tensor<4xi64> to tensor<?xi64>
  %0 = scatter.rows none %u into %d[%i] axis 0 : tensor<?xf32> into tensor<4xf32>[tensor<?xi64>]
  return %0 : tensor<4xf32>
}
