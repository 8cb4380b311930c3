// The stored text, its custom and generic forms, new bytecode and the stored
// bytecode all give the same ops.

// RUN: scatter-opt %S/Inputs/version-1.mlir --mlir-print-local-scope | FileCheck %s
// RUN: scatter-opt %S/Inputs/version-1.mlir | scatter-opt --mlir-print-local-scope | FileCheck %s
// RUN: scatter-opt %S/Inputs/version-1.mlir --mlir-print-op-generic | scatter-opt --mlir-print-local-scope | FileCheck %s
// RUN: scatter-opt %S/Inputs/version-1.mlir --emit-bytecode | scatter-opt --mlir-print-local-scope | FileCheck %s
// RUN: scatter-opt %S/Inputs/version-1.mlirbc --mlir-print-local-scope | FileCheck %s

// The same bytecode, with its version raised to 63.
// RUN: not scatter-opt %S/Inputs/version-63.mlirbc 2>&1 | FileCheck %s --check-prefix=FUTURE
// FUTURE: the file has version 63 of the scatter dialect, but this build reads versions up to 1

// CHECK-LABEL: @scatters
// CHECK-NEXT: %0 = scatter.nd add %arg1 into %arg0[%arg2] bounds drop schedule ownership {accumulate_f32, reassoc} : tensor<?x8xf16> into tensor<4x8xf16>[tensor<?x1xi32>]
// CHECK-NEXT: %1 = scatter.elements mean %arg1 into %0[%arg3] axis -2 bounds clamp {include_self = false} : tensor<?x8xf16> into tensor<4x8xf16>[tensor<?x8xui8>]
// CHECK-NEXT: %2:2 = scatter.rows max %arg1 into %1[%arg4] axis 0 arg(%arg5 : tensor<4x8xi64>) {sorted, unique, wrap_negative = false} :

// CHECK-LABEL: @gathers
// CHECK-NEXT: scatter.gather_nd %arg0[%arg1] into %arg3 batch_dims 1 : memref<2x4xi1>[memref<2x1xi64>] into memref<2xi1>
// CHECK-NEXT: scatter.gather_elements %arg0[%arg1] into %arg4 axis 1 bounds assume :
// CHECK-NEXT: scatter.gather_rows %arg0[%arg2] into %arg3 axis 1 {wrap_negative = false} :

// CHECK-LABEL: @window
// CHECK-NEXT: scatter.window %arg1 into %arg0[%arg2] axis 1 circular : tensor<*xcomplex<f32>> into

// CHECK-LABEL: @checks
// CHECK-NEXT: %0 = scatter.extent %arg0 : tensor<?x2xi64>
// CHECK-NEXT: scatter.require %arg1, value "bad size {}"(%0)
// CHECK-NEXT: scatter.check tuples %arg0 in [%0, %0] axis 1 {position = affine_map<(d0, d1) -> (d0 * 4, d1 + 1)>}

// CHECK-LABEL: @kernels
// CHECK-NEXT: %0:2 = scatter.sort %arg2 into %arg2, %arg2 :
// CHECK-NEXT: scatter.planned %arg2 by %0#0, %0#1 :
// CHECK-NEXT: scatter.generic add (%[[E:.+]]) to (%arg4) into %arg0[key] : tensor<?xf32> {
// CHECK-NEXT:   %[[INDEX:.+]] = tensor.extract %arg2[%[[E]]]
// CHECK-NEXT:   %[[ROW:.+]] = scatter.key %[[INDEX]] in %arg3 wrap clamp : i32
// CHECK:        scatter.yield %{{.+}} at [%[[ROW]]] : f32

// CHECK-LABEL: @views
// CHECK-NEXT: scatter.view %arg0 as [%arg1, -1, 2] :
// CHECK-NEXT: scatter.view_as %arg0, %arg2 :
// CHECK-NEXT: %[[COLUMNS:.+]] = scatter.transpose %arg0 by [1, 0] :
// CHECK-NEXT: scatter.reshape %[[COLUMNS]] as [-1] :
// CHECK-NEXT: scatter.contiguous %[[COLUMNS]] :
// CHECK-NEXT: scatter.is_contiguous %[[COLUMNS]] :
