// RUN: scatter-opt %s --scatter-infer-shapes --split-input-file --verify-diagnostics | FileCheck %s

// The width goes from the updates to the data, on through a linalg op, and out.
// CHECK-LABEL: @updates_tell_about_data_and_indices
// CHECK-SAME:    -> tensor<?x8xf32>
// CHECK:         scatter.require %{{.+}}, shape "expected 'updates' of shape [{}, {}], but got [5, 8]"
// CHECK:         scatter.rows add {{.+}} : tensor<5x8xf32> into tensor<?x8xf32>[tensor<5xi64>]
// CHECK:         linalg.exp ins(%{{.+}} : tensor<?x8xf32>)
func.func @updates_tell_about_data_and_indices(%d: tensor<?x?xf32>, %u: tensor<5x8xf32>, %i: tensor<?xi64>) -> tensor<?x?xf32> {
  %0 = scatter.rows add %u into %d[%i] axis 0 : tensor<5x8xf32> into tensor<?x?xf32>[tensor<?xi64>]
  %1 = linalg.exp ins(%0 : tensor<?x?xf32>) outs(%0 : tensor<?x?xf32>) -> tensor<?x?xf32>
  return %1 : tensor<?x?xf32>
}

// The producer may rely on the size only after it has been checked.
// CHECK-LABEL: @producer_is_refined_behind_the_check
// CHECK:         scatter.require
// CHECK:         linalg.exp ins(%{{.+}} : tensor<5xf32>)
func.func @producer_is_refined_behind_the_check(%d: tensor<4xf32>, %x: tensor<?xf32>, %i: tensor<5xi64>) -> tensor<4xf32> {
  %u = linalg.exp ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  %0 = scatter.rows add %u into %d[%i] axis 0 : tensor<?xf32> into tensor<4xf32>[tensor<5xi64>]
  return %0 : tensor<4xf32>
}

// CHECK-LABEL: @shared_producer_keeps_its_type
// CHECK:         %[[U:.+]] = linalg.exp ins(%arg1 : tensor<?xf32>)
// CHECK:         scatter.require
// CHECK:         tensor.extract_slice %[[U]][0] [5] [1]
func.func @shared_producer_keeps_its_type(%d: tensor<4xf32>, %x: tensor<?xf32>, %i: tensor<5xi64>) -> (tensor<4xf32>, tensor<?xf32>) {
  %u = linalg.exp ins(%x : tensor<?xf32>) outs(%x : tensor<?xf32>) -> tensor<?xf32>
  %0 = scatter.rows add %u into %d[%i] axis 0 : tensor<?xf32> into tensor<4xf32>[tensor<5xi64>]
  return %0, %u : tensor<4xf32>, tensor<?xf32>
}

// CHECK-LABEL: @ranks
// CHECK-SAME:    -> tensor<?x?x8xf32>
// CHECK:         "expected 'data' of rank 3, but got rank {}"
// CHECK:         : tensor<5x8xf32> into tensor<?x?x8xf32>[tensor<5x2xi64>]
func.func @ranks(%d: tensor<*xf32>, %u: tensor<5x8xf32>, %i: tensor<?x2xi64>) -> tensor<*xf32> {
  %0 = scatter.nd add %u into %d[%i] : tensor<5x8xf32> into tensor<*xf32>[tensor<?x2xi64>]
  return %0 : tensor<*xf32>
}

// CHECK-LABEL: @tuple_length
// CHECK:         "expected index tuples of 2 components
// CHECK:         : tensor<4x4xf32>[tensor<5x2xi64>] into tensor<5xf32>
func.func @tuple_length(%d: tensor<4x4xf32>, %i: tensor<5x?xi64>, %init: tensor<?xf32>) -> tensor<?xf32> {
  %0 = scatter.gather_nd %d[%i] into %init : tensor<4x4xf32>[tensor<5x?xi64>] into tensor<?xf32>
  return %0 : tensor<?xf32>
}

// The indices of scatter.elements may be smaller than the other operands.
// CHECK-LABEL: @inequalities_tell_nothing
// CHECK-NEXT:    : tensor<*xf32> into tensor<?x?xf32>[tensor<5x8xi64>]
func.func @inequalities_tell_nothing(%d: tensor<?x?xf32>, %u: tensor<*xf32>, %i: tensor<5x8xi64>) -> tensor<?x?xf32> {
  %0 = scatter.elements add %u into %d[%i] axis 0 : tensor<*xf32> into tensor<?x?xf32>[tensor<5x8xi64>]
  return %0 : tensor<?x?xf32>
}

// CHECK-LABEL: @caller
// CHECK-SAME:    -> tensor<4xf32>
// CHECK:         call @callee(%arg0) : (tensor<4xf32>) -> tensor<4xf32>
func.func @caller(%x: tensor<4xf32>, %i: tensor<4xi64>) -> tensor<*xf32> {
  %d = call @callee(%x) : (tensor<4xf32>) -> tensor<*xf32>
  %0 = scatter.rows add %x into %d[%i] axis 0 : tensor<4xf32> into tensor<*xf32>[tensor<4xi64>]
  return %0 : tensor<*xf32>
}

func.func private @callee(%x: tensor<4xf32>) -> tensor<*xf32> {
  %0 = tensor.cast %x : tensor<4xf32> to tensor<*xf32>
  return %0 : tensor<*xf32>
}

// CHECK-LABEL: @only_proved_requirements_go
// CHECK:         scatter.require %{{.+}}, shape "first"
// CHECK-NOT:     scatter.require
func.func @only_proved_requirements_go(%a: tensor<?xf32>, %b: tensor<?xf32>) {
  %c0 = arith.constant 0 : index
  %m = tensor.dim %a, %c0 : tensor<?xf32>
  %n = tensor.dim %b, %c0 : tensor<?xf32>
  %same = arith.cmpi eq, %m, %n : index
  scatter.require %same, shape "first"
  %fits = arith.cmpi sle, %n, %m : index
  scatter.require %fits, shape "implied"
  return
}

// -----

func.func @contradiction(%d: tensor<?x?xf32>, %u: tensor<5x8xf32>, %v: tensor<5x7xf32>, %i: tensor<5xi64>) -> tensor<?x?xf32> {
  %0 = scatter.rows add %u into %d[%i] axis 0 : tensor<5x8xf32> into tensor<?x?xf32>[tensor<5xi64>]
  // expected-error @below {{expected 'updates' of shape [5, 8], but got [5, 7]}}
  %1 = scatter.rows add %v into %0[%i] axis 0 : tensor<5x7xf32> into tensor<?x?xf32>[tensor<5xi64>]
  return %1 : tensor<?x?xf32>
}
