// RUN: scatter-opt %s --canonicalize | FileCheck %s

!data = tensor<4x3xf32>
!rows = tensor<2x3xf32>
!list = tensor<2xi64>

// CHECK-LABEL: @no_updates
// CHECK-NEXT:    return %arg0
func.func @no_updates(%d: !data, %u: tensor<0x3xf32>, %i: tensor<0xi64>) -> !data {
  %0 = scatter.rows add %u into %d[%i] axis 0 : tensor<0x3xf32> into !data[tensor<0xi64>]
  return %0 : !data
}

// CHECK-LABEL: @empty_slices_still_check_their_indices
// CHECK:         scatter.check %arg2
// CHECK-NEXT:    return %arg0
func.func @empty_slices_still_check_their_indices(%d: tensor<4x0xf32>, %u: tensor<2x0xf32>, %i: !list) -> tensor<4x0xf32> {
  %0 = scatter.rows add %u into %d[%i] axis 0 : tensor<2x0xf32> into tensor<4x0xf32>[!list]
  return %0 : tensor<4x0xf32>
}

// CHECK-LABEL: @no_updates_still_write_arg
// CHECK:         scatter.rows max
func.func @no_updates_still_write_arg(%d: !data, %u: tensor<0x3xf32>, %i: tensor<0xi64>, %a: tensor<4x3xi64>) -> tensor<4x3xi64> {
  %0:2 = scatter.rows max %u into %d[%i] axis 0 arg(%a : tensor<4x3xi64>) : tensor<0x3xf32> into !data[tensor<0xi64>]
  return %0#1 : tensor<4x3xi64>
}

// CHECK-LABEL: @empty_windows
// CHECK-NEXT:    %[[LINEAR:.+]] = scatter.window %arg1 into %arg0[%arg2] axis 1 :
// CHECK-NEXT:    return %arg0, %[[LINEAR]]
func.func @empty_windows(%d: !rows, %u: tensor<2x0xf32>, %s: !list) -> (!rows, !rows) {
  %0 = scatter.window %u into %d[%s] axis 1 circular : tensor<2x0xf32> into !rows[!list]
  %1 = scatter.window %u into %d[%s] axis 1 : tensor<2x0xf32> into !rows[!list]
  return %0, %1 : !rows, !rows
}

// CHECK-LABEL: @identity_updates
// CHECK:         scatter.check %arg1
// CHECK-NEXT:    return %arg0
func.func @identity_updates(%d: !data, %i: !list) -> !data {
  %u = arith.constant dense<-0.0> : !rows
  %0 = scatter.rows add %u into %d[%i] axis 0 : !rows into !data[!list]
  return %0 : !data
}

// Adding +0 turns -0 into +0, and without the old value the 1 is written.
// CHECK-LABEL: @near_identities
// CHECK:         scatter.rows add
// CHECK:         scatter.rows mul
func.func @near_identities(%d: !data, %i: !list) -> (!data, !data) {
  %zeros = arith.constant dense<0.0> : !rows
  %ones = arith.constant dense<1.0> : !rows
  %0 = scatter.rows add %zeros into %d[%i] axis 0 : !rows into !data[!list]
  %1 = scatter.rows mul %ones into %d[%i] axis 0 {include_self = false} : !rows into !data[!list]
  return %0, %1 : !data, !data
}

// CHECK-LABEL: @writing_back_what_was_read
// CHECK:         %[[OTHER:.+]] = scatter.rows none %{{.+}} into %arg0[%arg2]
// CHECK-NEXT:    return %arg0, %[[OTHER]]
func.func @writing_back_what_was_read(%d: !data, %i: !list, %j: !list, %init: !rows) -> (!data, !data) {
  %u = scatter.gather_rows %d[%i] into %init axis 0 : !data[!list] into !rows
  %0 = scatter.rows none %u into %d[%i] axis 0 : !rows into !data[!list]
  %1 = scatter.rows none %u into %d[%j] axis 0 : !rows into !data[!list]
  return %0, %1 : !data, !data
}

// CHECK-LABEL: @lone_updates_overwrite
// CHECK-NEXT:    scatter.rows none {{.+}} {unique}
// CHECK-NEXT:    scatter.rows mean {{.+}} {include_self = false}
func.func @lone_updates_overwrite(%d: !data, %u: !rows, %i: !list) -> (!data, !data) {
  %0 = scatter.rows mean %u into %d[%i] axis 0 {include_self = false, unique} : !rows into !data[!list]
  %1 = scatter.rows mean %u into %d[%i] axis 0 {include_self = false} : !rows into !data[!list]
  return %0, %1 : !data, !data
}

// CHECK-LABEL: @unused_op_leaves_its_errors
// CHECK:         scatter.require %{{.+}}, shape "expected 'updates' of shape [2], but got [{}]"
// CHECK-NEXT:    scatter.check %arg2
// CHECK-NEXT:    scatter.rows div
// CHECK-NEXT:    return
func.func @unused_op_leaves_its_errors(%d: tensor<4xi32>, %u: tensor<?xi32>, %i: !list) {
  %0 = scatter.rows add %u into %d[%i] axis 0 : tensor<?xi32> into tensor<4xi32>[!list]
  %1 = scatter.rows div %u into %d[%i] axis 0 : tensor<?xi32> into tensor<4xi32>[!list]
  return
}

// CHECK-LABEL: @overwritten_at_the_same_places
// CHECK:         scatter.check %arg3
// CHECK-NEXT:    scatter.rows none %arg2 into %arg0[%arg3]
func.func @overwritten_at_the_same_places(%d: !data, %u: !rows, %v: !rows, %i: !list) -> !data {
  %0 = scatter.rows add %u into %d[%i] axis 0 : !rows into !data[!list]
  %1 = scatter.rows none %v into %0[%i] axis 0 : !rows into !data[!list]
  return %1 : !data
}

// CHECK-LABEL: @clamped_updates_outlive_dropped_ones
// CHECK-NEXT:    %[[FIRST:.+]] = scatter.rows add
// CHECK-NEXT:    scatter.rows none %arg2 into %[[FIRST]]
func.func @clamped_updates_outlive_dropped_ones(%d: !data, %u: !rows, %v: !rows, %i: !list) -> !data {
  %0 = scatter.rows add %u into %d[%i] axis 0 bounds clamp : !rows into !data[!list]
  %1 = scatter.rows none %v into %0[%i] axis 0 bounds drop : !rows into !data[!list]
  return %1 : !data
}

// CHECK-LABEL: @overwritten_by_a_permutation
// CHECK-NEXT:    %[[EMPTY:.+]] = tensor.empty()
// CHECK-NEXT:    scatter.rows none %arg0 into %[[EMPTY]]
func.func @overwritten_by_a_permutation(%d: !data, %u: !rows, %i: !list, %all: tensor<4xi64>) -> !data {
  %0 = scatter.rows add %u into %d[%i] axis 0 bounds drop : !rows into !data[!list]
  %1 = scatter.rows none %d into %0[%all] axis 0 {unique} : !data into !data[tensor<4xi64>]
  return %1 : !data
}

// CHECK-LABEL: @duplicates_leave_gaps
// CHECK-NEXT:    %[[FIRST:.+]] = scatter.rows add
// CHECK-NEXT:    scatter.rows none %arg0 into %[[FIRST]]
func.func @duplicates_leave_gaps(%d: !data, %u: !rows, %i: !list, %all: tensor<4xi64>) -> !data {
  %0 = scatter.rows add %u into %d[%i] axis 0 bounds drop : !rows into !data[!list]
  %1 = scatter.rows none %d into %0[%all] axis 0 : !data into !data[tensor<4xi64>]
  return %1 : !data
}

// CHECK-LABEL: @gather_of_scatter
// CHECK:         scatter.check
// CHECK-NOT:     scatter.{{rows|gather}}
// CHECK:         return %arg1
func.func @gather_of_scatter(%d: !data, %u: !rows, %i: !list, %init: !rows) -> !rows {
  %0 = scatter.rows none %u into %d[%i] axis 0 {unique} : !rows into !data[!list]
  %1 = scatter.gather_rows %0[%i] into %init axis 0 : !data[!list] into !rows
  return %1 : !rows
}

// CHECK-LABEL: @gather_of_scatter_with_duplicates
// CHECK:         scatter.gather_rows
func.func @gather_of_scatter_with_duplicates(%d: !data, %u: !rows, %i: !list, %init: !rows) -> !rows {
  %0 = scatter.rows none %u into %d[%i] axis 0 : !rows into !data[!list]
  %1 = scatter.gather_rows %0[%i] into %init axis 0 : !data[!list] into !rows
  return %1 : !rows
}

// CHECK-LABEL: @casts_that_lose_information_fold
// CHECK-NEXT:    %[[OUT:.+]] = scatter.rows add %arg1 into %arg0[%arg2]
// CHECK-NEXT:    tensor.cast %[[OUT]] : tensor<4x3xf32> to tensor<*xf32>
func.func @casts_that_lose_information_fold(%d: !data, %u: !rows, %i: !list) -> tensor<*xf32> {
  %unranked = tensor.cast %d : !data to tensor<*xf32>
  %dynamic = tensor.cast %u : !rows to tensor<?x?xf32>
  %0 = scatter.rows add %dynamic into %unranked[%i] axis 0 : tensor<?x?xf32> into tensor<*xf32>[!list]
  return %0 : tensor<*xf32>
}

// CHECK-LABEL: @casts_that_add_information_stay
// CHECK-NEXT:    %[[RANKED:.+]] = tensor.cast %arg0
// CHECK-NEXT:    scatter.rows add %arg1 into %[[RANKED]]
func.func @casts_that_add_information_stay(%d: tensor<*xf32>, %u: !rows, %i: !list) -> !data {
  %ranked = tensor.cast %d : tensor<*xf32> to !data
  %0 = scatter.rows add %u into %ranked[%i] axis 0 : !rows into !data[!list]
  return %0 : !data
}

// CHECK-LABEL: @dim_of_result
// CHECK-NOT:     scatter.rows
// CHECK:         tensor.dim %arg0
func.func @dim_of_result(%d: tensor<?x3xf32>, %u: !rows, %i: !list) -> index {
  %c0 = arith.constant 0 : index
  %0 = scatter.rows add %u into %d[%i] axis 0 bounds drop : !rows into tensor<?x3xf32>[!list]
  %1 = tensor.dim %0, %c0 : tensor<?x3xf32>
  return %1 : index
}

// CHECK-LABEL: @checks_that_cannot_fail
// CHECK-NEXT:    scatter.require %arg2
// CHECK-NEXT:    return %arg0
func.func @checks_that_cannot_fail(%none: tensor<0xi64>, %n: index, %maybe: i1) -> tensor<0xi64> {
  %true = arith.constant true
  scatter.require %true, value "never"
  scatter.require %maybe, value "sometimes"
  %0 = scatter.check %none in [%n] axis 0 : tensor<0xi64>
  return %0 : tensor<0xi64>
}

// CHECK-LABEL: @memrefs_are_left_alone
// CHECK-NEXT:    scatter.nd add
func.func @memrefs_are_left_alone(%d: memref<4xf32>, %u: memref<2xf32>, %i: memref<2x1xi64>) {
  scatter.nd add %u into %d[%i] : memref<2xf32> into memref<4xf32>[memref<2x1xi64>]
  return
}
