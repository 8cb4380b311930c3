// RUN: scatter-opt %s --scatter-optimize --split-input-file --verify-diagnostics | FileCheck %s

#each = {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
!data = tensor<?xf32>
!values = tensor<6xf32>
!list = tensor<6xindex>

// CHECK-LABEL: @ranges
// CHECK:         scatter.rows add {{.+}} axis 0 bounds assume :
// CHECK:         scatter.rows mul {{.+}} axis 0 :
func.func @ranges(%d: !data, %u: !values, %i: !list) -> (!data, !data) {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %d, %c0 : !data
  %remainders = linalg.generic #each ins(%i : !list) outs(%i : !list) {
  ^bb0(%x: index, %out: index):
    %positive = arith.maxsi %x, %c0 : index
    %y = arith.remsi %positive, %n : index
    linalg.yield %y : index
  } -> !list
  %one_too_far = linalg.generic #each ins(%i : !list) outs(%i : !list) {
  ^bb0(%x: index, %out: index):
    %positive = arith.maxsi %x, %c0 : index
    %y = arith.minsi %positive, %n : index
    linalg.yield %y : index
  } -> !list
  %0 = scatter.rows add %u into %d[%remainders] axis 0 : !values into !data[!list]
  %1 = scatter.rows mul %u into %d[%one_too_far] axis 0 : !values into !data[!list]
  return %0, %1 : !data, !data
}

// CHECK-LABEL: @range_of_the_type
// CHECK:         scatter.rows add {{.+}} axis 0 bounds assume :
// CHECK:         scatter.rows mul {{.+}} axis 0 :
func.func @range_of_the_type(%d: tensor<256xf32>, %e: tensor<255xf32>, %u: !values, %i: tensor<6xui8>) -> (tensor<256xf32>, tensor<255xf32>) {
  %0 = scatter.rows add %u into %d[%i] axis 0 : !values into tensor<256xf32>[tensor<6xui8>]
  %1 = scatter.rows mul %u into %e[%i] axis 0 : !values into tensor<255xf32>[tensor<6xui8>]
  return %0, %1 : tensor<256xf32>, tensor<255xf32>
}

// CHECK-LABEL: @order
// CHECK:         scatter.rows add {{.+}} axis 0 {sorted} :
// CHECK:         scatter.rows mul {{.+}} axis 0 :
func.func @order(%d: !data, %u: !values) -> (!data, !data) {
  %c2 = arith.constant 2 : index
  %pairs = tensor.generate {
  ^bb0(%k: index):
    %y = arith.divsi %k, %c2 : index
    tensor.yield %y : index
  } : !list
  %alternating = tensor.generate {
  ^bb0(%k: index):
    %y = arith.remsi %k, %c2 : index
    tensor.yield %y : index
  } : !list
  %0 = scatter.rows add %u into %d[%pairs] axis 0 : !values into !data[!list]
  %1 = scatter.rows mul %u into %d[%alternating] axis 0 : !values into !data[!list]
  return %0, %1 : !data, !data
}

// CHECK-LABEL: @uniqueness
// CHECK:         scatter.rows add {{.+}} bounds drop {sorted, unique} :
// CHECK:         scatter.rows mul {{.+}} bounds clamp {sorted} :
func.func @uniqueness(%d: !data, %u: !values) -> (!data, !data) {
  %i = arith.constant dense<[0, 2, 4, 6, 8, 10]> : !list
  %0 = scatter.rows add %u into %d[%i] axis 0 bounds drop : !values into !data[!list]
  %1 = scatter.rows mul %u into %d[%i] axis 0 bounds clamp : !values into !data[!list]
  return %0, %1 : !data, !data
}

// CHECK-LABEL: @shared_checks
// CHECK:         %[[FIRST:.+]] = scatter.check %arg0 in [%arg1]
// CHECK-NEXT:    %[[OTHER:.+]] = scatter.check %arg0 in [%arg2]
// CHECK-NEXT:    return %[[FIRST]], %[[FIRST]], %[[OTHER]]
func.func @shared_checks(%i: !list, %n: index, %m: index) -> (!list, !list, !list) {
  %0 = scatter.check %i in [%n] axis 0 : !list
  %1 = scatter.check %i in [%n] axis 1 : !list
  %2 = scatter.check %i in [%m] axis 0 : !list
  return %0, %1, %2 : !list, !list, !list
}

// CHECK-LABEL: @bad_constant_in_a_branch
// CHECK:         scatter.rows add {{.+}} axis 0 :
func.func @bad_constant_in_a_branch(%d: !values, %taken: i1) -> !values {
  %i = arith.constant dense<[0, 1, 7, 2, 3, 4]> : !list
  %0 = scf.if %taken -> !values {
    %1 = scatter.rows add %d into %d[%i] axis 0 : !values into !values[!list]
    scf.yield %1 : !values
  } else {
    scf.yield %d : !values
  }
  return %0 : !values
}

// -----

func.func @bad_constant(%d: tensor<4x5xf32>, %u: tensor<2xf32>) -> tensor<4x5xf32> {
  %i = arith.constant dense<[[0, 1], [3, 7]]> : tensor<2x2xi64>
  // expected-error @below {{index 7 at position [1, 1] is out of range [-5, 4] for axis 1 of size 5}}
  %0 = scatter.nd add %u into %d[%i] : tensor<2xf32> into tensor<4x5xf32>[tensor<2x2xi64>]
  return %0 : tensor<4x5xf32>
}
