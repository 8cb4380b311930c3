// RUN: scatter-opt %s --canonicalize | FileCheck %s

!data = tensor<4xi32>
!three = tensor<3xi32>
!list = tensor<3xi64>

// CHECK-LABEL: @scatter_folds
// CHECK-DAG:     %[[MAX:.+]] = arith.constant dense<[7, 1, 1, 6]>
// CHECK-DAG:     %[[ARG:.+]] = arith.constant dense<[2, 3, 3, 1]>
// CHECK:         return %[[MAX]], %[[ARG]]
func.func @scatter_folds(%a: tensor<4xi64>) -> (!data, tensor<4xi64>) {
  %d = arith.constant dense<1> : !data
  %u = arith.constant dense<[5, 6, 7]> : !three
  %i = arith.constant dense<[0, -1, 0]> : !list
  %0:2 = scatter.rows max %u into %d[%i] axis 0 arg(%a : tensor<4xi64>) : !three into !data[!list]
  return %0#0, %0#1 : !data, tensor<4xi64>
}

// CHECK-LABEL: @gather_window_and_extent_fold
// CHECK-DAG:     %[[READ:.+]] = arith.constant dense<[true, false, false]>
// CHECK-DAG:     %[[RING:.+]] = arith.constant dense<{{.}}[2.000000e+00, 0.000000e+00, 1.000000e+00]]>
// CHECK-DAG:     %[[SIZE:.+]] = arith.constant 10 : index
// CHECK:         return %[[READ]], %[[RING]], %[[SIZE]]
func.func @gather_window_and_extent_fold(%init: tensor<3xi1>) -> (tensor<3xi1>, tensor<1x3xbf16>, index) {
  %bits = arith.constant dense<[false, true]> : tensor<2xi1>
  %i = arith.constant dense<[-1, 9, 0]> : !list
  %0 = scatter.gather_rows %bits[%i] into %init axis 0 bounds drop : tensor<2xi1>[!list] into tensor<3xi1>
  %ring = arith.constant dense<0.0> : tensor<1x3xbf16>
  %u = arith.constant dense<[[1.0, 2.0]]> : tensor<1x2xbf16>
  %start = arith.constant dense<2> : tensor<1xi64>
  %1 = scatter.window %u into %ring[%start] axis 1 circular : tensor<1x2xbf16> into tensor<1x3xbf16>[tensor<1xi64>]
  %2 = scatter.extent %i : !list
  return %0, %1, %2 : tensor<3xi1>, tensor<1x3xbf16>, index
}

// CHECK-LABEL: @large_results_do_not_fold
// CHECK:         scatter.rows add
func.func @large_results_do_not_fold() -> tensor<65537xi32> {
  %d = arith.constant dense<0> : tensor<65537xi32>
  %u = arith.constant dense<[5, 6, 7]> : !three
  %i = arith.constant dense<[0, 9, 0]> : !list
  %0 = scatter.rows add %u into %d[%i] axis 0 : !three into tensor<65537xi32>[!list]
  return %0 : tensor<65537xi32>
}

// CHECK-LABEL: @errors_do_not_fold
// CHECK:         scatter.rows add {{.+}} axis 0 :
// CHECK:         scatter.rows div
func.func @errors_do_not_fold() -> (!data, !data) {
  %d = arith.constant dense<1> : !data
  %u = arith.constant dense<[5, 0, 7]> : !three
  %bad = arith.constant dense<[0, 4, 0]> : !list
  %good = arith.constant dense<[0, 3, 0]> : !list
  %0 = scatter.rows add %u into %d[%bad] axis 0 : !three into !data[!list]
  %1 = scatter.rows div %u into %d[%good] axis 0 : !three into !data[!list]
  return %0, %1 : !data, !data
}

// CHECK-LABEL: @indices_are_wrapped_and_marked
// CHECK:         %[[I:.+]] = arith.constant dense<[0, 1, 299]> : tensor<3xi64>
// CHECK:         [%[[I]]] axis 0 bounds assume {sorted, unique, wrap_negative = false}
func.func @indices_are_wrapped_and_marked(%d: tensor<300xi32>, %u: !three) -> tensor<300xi32> {
  %i = arith.constant dense<[0, 1, -1]> : tensor<3xi8>
  %0 = scatter.rows add %u into %d[%i] axis 0 : !three into tensor<300xi32>[tensor<3xi8>]
  return %0 : tensor<300xi32>
}

// CHECK-LABEL: @clamping_makes_duplicates
// CHECK:         %[[I:.+]] = arith.constant dense<[3, 0, 3]>
// CHECK:         [%[[I]]] axis 0 bounds assume {wrap_negative = false}
func.func @clamping_makes_duplicates(%d: !data, %u: !three) -> !data {
  %i = arith.constant dense<[3, 0, 8]> : !list
  %0 = scatter.rows add %u into %d[%i] axis 0 bounds clamp : !three into !data[!list]
  return %0 : !data
}

// CHECK-LABEL: @each_column_is_its_own_batch
// CHECK:         bounds assume {sorted, unique, wrap_negative = false}
func.func @each_column_is_its_own_batch(%d: tensor<4x2xi32>, %u: tensor<2x2xi32>) -> tensor<4x2xi32> {
  %i = arith.constant dense<[[1, 0], [3, 1]]> : tensor<2x2xi64>
  %0 = scatter.elements add %u into %d[%i] axis 0 : tensor<2x2xi32> into tensor<4x2xi32>[tensor<2x2xi64>]
  return %0 : tensor<4x2xi32>
}

// CHECK-LABEL: @dynamic_sizes_keep_the_check
// CHECK:         axis 0 :
func.func @dynamic_sizes_keep_the_check(%d: tensor<?xi32>, %u: !three) -> tensor<?xi32> {
  %i = arith.constant dense<[0, 1, -1]> : !list
  %0 = scatter.rows add %u into %d[%i] axis 0 : !three into tensor<?xi32>[!list]
  return %0 : tensor<?xi32>
}

// CHECK-LABEL: @dead_duplicates_are_dropped
// CHECK-DAG:     %[[LIVE:.+]] = arith.constant dense<[1, 2]>
// CHECK-DAG:     %[[I:.+]] = arith.constant dense<[0, 3]>
// CHECK:         %[[U:.+]] = scatter.gather_rows %arg1[%[[LIVE]]]
// CHECK:         scatter.rows none %[[U]] into %arg0[%[[I]]] axis 0 bounds assume {sorted, unique
func.func @dead_duplicates_are_dropped(%d: !data, %u: !three) -> !data {
  %i = arith.constant dense<[3, 0, -1]> : !list
  %0 = scatter.rows none %u into %d[%i] axis 0 : !three into !data[!list]
  return %0 : !data
}

// CHECK-LABEL: @small_chain_is_one_scatter
// CHECK:         %[[I:.+]] = arith.constant dense<[3, 0, 1, 2, 0, 3, 3, 0, 1]>
// CHECK:         %[[U:.+]] = tensor.concat dim(0) %arg1, %arg2, %arg1
// CHECK-NEXT:    %[[OUT:.+]] = scatter.rows add %[[U]] into %arg0[%[[I]]] axis 0 bounds assume {wrap_negative = false}
// CHECK-NEXT:    return %[[OUT]]
func.func @small_chain_is_one_scatter(%d: !data, %u: !three, %v: !three) -> !data {
  %i = arith.constant dense<[3, 0, 1]> : !list
  %j = arith.constant dense<[2, 0, 3]> : !list
  %0 = scatter.rows add %u into %d[%i] axis 0 : !three into !data[!list]
  %1 = scatter.rows add %v into %0[%j] axis 0 : !three into !data[!list]
  %2 = scatter.rows add %u into %1[%i] axis 0 : !three into !data[!list]
  return %2 : !data
}

// CHECK-LABEL: @chain_of_means_stays
// CHECK-COUNT-2: scatter.rows mean
func.func @chain_of_means_stays(%d: !data, %u: !three) -> !data {
  %i = arith.constant dense<[3, 0, 1]> : !list
  %0 = scatter.rows mean %u into %d[%i] axis 0 : !three into !data[!list]
  %1 = scatter.rows mean %u into %0[%i] axis 0 : !three into !data[!list]
  return %1 : !data
}

// CHECK-LABEL: func.func @narrow_constants_fold_with_their_bits(
// CHECK-DAG:     arith.constant dense<[7, 2, -8]> : tensor<3xi4>
// CHECK-DAG:     arith.constant dense<[0x7D, -0.000000e+00]> : tensor<2xf8E5M2>
// CHECK-NOT:     scatter.
func.func @narrow_constants_fold_with_their_bits() -> (tensor<3xi4>, tensor<2xf8E5M2>) {
  %at = arith.constant dense<[2, 0]> : tensor<2xi64>
  %data = arith.constant dense<[1, 2, 3]> : tensor<3xi4>
  %new = arith.constant dense<[-8, 7]> : tensor<2xi4>
  %written = scatter.rows none %new into %data[%at] axis 0 : tensor<2xi4> into tensor<3xi4>[tensor<2xi64>]
  %table = arith.constant dense<[0x80, 0x01, 0x7D]> : tensor<3xf8E5M2>
  %init = tensor.empty() : tensor<2xf8E5M2>
  %read = scatter.gather_rows %table[%at] into %init axis 0
      : tensor<3xf8E5M2>[tensor<2xi64>] into tensor<2xf8E5M2>
  return %written, %read : tensor<3xi4>, tensor<2xf8E5M2>
}
