// RUN: scatter-opt %s --scatter-lower-to-loops \
// RUN:   | FileCheck %s --implicit-check-not=scatter. --implicit-check-not=vector. \
// RUN:       --implicit-check-not=scf.parallel

// CHECK-LABEL: func.func @updates_run_in_order_after_the_check(
// CHECK-SAME:    %[[DATA:[^:]+]]: memref<4x8xf32>
// CHECK:         cf.assert {{.+}} is out of range [-4, 3] for axis 0 of size 4
// CHECK:         scf.for %{{.+}} = %c0 to %c5 step %c1
// CHECK:           scf.for %[[F:.+]] = %c0 to %c8 step %c1
// CHECK:             %[[OLD:.+]] = memref.load %[[DATA]][%[[KEY:.+]], %[[F]]]
// CHECK:             %[[NEW:.+]] = arith.subf %[[OLD]], %{{[^ ]+}} : f32
// CHECK:             memref.store %[[NEW]], %[[DATA]][%[[KEY]], %[[F]]]
func.func @updates_run_in_order_after_the_check(%data: memref<4x8xf32> {llvm.noalias},
                                                %i: memref<5xi64>, %u: memref<5x8xf32>) {
  scatter.rows sub %u into %data[%i] axis 0 : memref<5x8xf32> into memref<4x8xf32>[memref<5xi64>]
  return
}

// CHECK-LABEL: func.func @dropped_update_is_skipped(
// CHECK-NOT:     cf.assert
// CHECK:         %[[KEPT:.+]] = arith.cmpi ult, %{{.+}}, %c4
// CHECK:         scf.if %[[KEPT]]
// CHECK:           arith.maximumf
// CHECK:           memref.store
func.func @dropped_update_is_skipped(%data: memref<4xf32> {llvm.noalias}, %i: memref<5xi32>,
                                     %u: memref<5xf32>) {
  scatter.rows max %u into %data[%i] axis 0 bounds drop
      : memref<5xf32> into memref<4xf32>[memref<5xi32>]
  return
}

// CHECK-LABEL: func.func @unsigned_maximum(
// CHECK:         arith.maxui
func.func @unsigned_maximum(%data: memref<4xui8> {llvm.noalias}, %i: memref<5xi32>,
                            %u: memref<5xui8>) {
  scatter.rows max %u into %data[%i] axis 0 bounds assume
      : memref<5xui8> into memref<4xui8>[memref<5xi32>]
  return
}
