// RUN: scatter-opt %s --scatter-optimize | FileCheck %s

!data = tensor<4x3xf32>
!rows = tensor<5x3xf32>
!list = tensor<5xi64>

// CHECK-LABEL: @splat_destination
// CHECK:         %[[FILL:.+]] = linalg.fill
// CHECK:         scatter.rows add %arg0 into %[[FILL]]
// CHECK:         scatter.rows mul %arg0 into %cst
func.func @splat_destination(%u: tensor<5xf32>, %i: !list) -> (tensor<2xf32>, tensor<2xf32>) {
  %splat = arith.constant dense<2.0> : tensor<2xf32>
  %other = arith.constant dense<[1.0, 2.0]> : tensor<2xf32>
  %0 = scatter.rows add %u into %splat[%i] axis 0 : tensor<5xf32> into tensor<2xf32>[!list]
  %1 = scatter.rows mul %u into %other[%i] axis 0 : tensor<5xf32> into tensor<2xf32>[!list]
  return %0, %1 : tensor<2xf32>, tensor<2xf32>
}

// CHECK-LABEL: @identity_then_combine
// CHECK-NOT:     scatter.rows none
// CHECK:         scatter.rows mul %arg1 into %arg0[%arg2] axis 0 {include_self = false}
func.func @identity_then_combine(%d: !data, %u: !rows, %i: !list) -> !data {
  %ones = arith.constant dense<1.0> : !rows
  %0 = scatter.rows none %ones into %d[%i] axis 0 : !rows into !data[!list]
  %1 = scatter.rows mul %u into %0[%i] axis 0 : !rows into !data[!list]
  return %1 : !data
}

// CHECK-LABEL: @other_start_stays
// CHECK:         scatter.rows none
// CHECK:         scatter.rows mul {{.+}} axis 0 :
func.func @other_start_stays(%d: !data, %u: !rows, %i: !list) -> !data {
  %twos = arith.constant dense<2.0> : !rows
  %0 = scatter.rows none %twos into %d[%i] axis 0 : !rows into !data[!list]
  %1 = scatter.rows mul %u into %0[%i] axis 0 : !rows into !data[!list]
  return %1 : !data
}

// The lowest finite value is not quite the identity: it replaces -inf.
// CHECK-LABEL: @lowest_then_max
// CHECK-NOT:     scatter.rows min
// CHECK:         %[[U:.+]] = linalg.generic
// CHECK:           arith.maximumf
// CHECK:         scatter.rows max %[[U]] {{.+}} {include_self = false}
func.func @lowest_then_max(%u: !rows, %i: !list) -> !data {
  %zeros = arith.constant dense<0.0> : !data
  %lowest = arith.constant dense<-3.40282347E+38> : !rows
  %0 = scatter.rows min %lowest into %zeros[%i] axis 0 : !rows into !data[!list]
  %1 = scatter.rows max %u into %0[%i] axis 0 : !rows into !data[!list]
  return %1 : !data
}

// CHECK-LABEL: @a_nan_in_the_data_would_survive
// CHECK:         scatter.rows min
// CHECK:         scatter.rows max {{.+}} axis 0 :
func.func @a_nan_in_the_data_would_survive(%d: !data, %u: !rows, %i: !list) -> !data {
  %lowest = arith.constant dense<0xFF800000> : !rows
  %0 = scatter.rows min %lowest into %d[%i] axis 0 : !rows into !data[!list]
  %1 = scatter.rows max %u into %0[%i] axis 0 : !rows into !data[!list]
  return %1 : !data
}

// CHECK-LABEL: @sum_over_count
// CHECK-NOT:     scatter.rows add
// CHECK:         %[[MEAN:.+]] = scatter.rows mean {{.+}} {include_self = false}
// CHECK-NOT:     {{scatter.rows|divf}}
// CHECK:         return %[[MEAN]]
func.func @sum_over_count(%u: tensor<2048xf16>, %i: tensor<2048xi64>) -> tensor<4xf16> {
  %zeros = arith.constant dense<0.0> : tensor<4xf16>
  %floor = arith.constant dense<1.0> : tensor<4xf16>
  %ones = arith.constant dense<1.0> : tensor<2048xf16>
  %sum = scatter.rows add %u into %zeros[%i] axis 0 : tensor<2048xf16> into tensor<4xf16>[tensor<2048xi64>]
  %count = scatter.rows add %ones into %zeros[%i] axis 0 : tensor<2048xf16> into tensor<4xf16>[tensor<2048xi64>]
  %safe = linalg.max ins(%count, %floor : tensor<4xf16>, tensor<4xf16>) outs(%zeros : tensor<4xf16>) -> tensor<4xf16>
  %mean = linalg.div ins(%sum, %safe : tensor<4xf16>, tensor<4xf16>) outs(%zeros : tensor<4xf16>) -> tensor<4xf16>
  return %mean : tensor<4xf16>
}

// An f16 count stops at 2048.
// CHECK-LABEL: @inexact_count_stays
// CHECK-COUNT-2: scatter.rows add
func.func @inexact_count_stays(%u: tensor<2049xf16>, %i: tensor<2049xi64>) -> tensor<4xf16> {
  %zeros = arith.constant dense<0.0> : tensor<4xf16>
  %floor = arith.constant dense<1.0> : tensor<4xf16>
  %ones = arith.constant dense<1.0> : tensor<2049xf16>
  %sum = scatter.rows add %u into %zeros[%i] axis 0 : tensor<2049xf16> into tensor<4xf16>[tensor<2049xi64>]
  %count = scatter.rows add %ones into %zeros[%i] axis 0 : tensor<2049xf16> into tensor<4xf16>[tensor<2049xi64>]
  %safe = linalg.max ins(%count, %floor : tensor<4xf16>, tensor<4xf16>) outs(%zeros : tensor<4xf16>) -> tensor<4xf16>
  %mean = linalg.div ins(%sum, %safe : tensor<4xf16>, tensor<4xf16>) outs(%zeros : tensor<4xf16>) -> tensor<4xf16>
  return %mean : tensor<4xf16>
}
