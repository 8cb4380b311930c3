// RUN: scatter-opt %s --allow-unregistered-dialect --convert-onnx-to-scatter --verify-diagnostics | FileCheck %s
// RUN: mlir-opt %load_plugin %s --allow-unregistered-dialect --verify-diagnostics \
// RUN:   --pass-pipeline='builtin.module(func.func(convert-onnx-to-scatter))' | FileCheck %s

// CHECK-LABEL: func.func @scatter_nd(
// CHECK-SAME:    %[[DATA:[^:]+]]: tensor<4x3xf32>, %[[INDICES:[^:]+]]: tensor<2x1xi64>, %[[UPDATES:[^:]+]]:
// CHECK:         %[[OUT:.+]] = scatter.nd max %[[UPDATES]] into %[[DATA]][%[[INDICES]]] :
// CHECK:         tensor.cast %[[OUT]] : tensor<4x3xf32> to tensor<*xf32>
func.func @scatter_nd(%data: tensor<4x3xf32>, %indices: tensor<2x1xi64>, %updates: tensor<2x3xf32>) -> tensor<*xf32> {
  %out = "onnx.ScatterND"(%data, %indices, %updates) {reduction = "max"}
      : (tensor<4x3xf32>, tensor<2x1xi64>, tensor<2x3xf32>) -> tensor<*xf32>
  return %out : tensor<*xf32>
}

// CHECK-LABEL: func.func @defaults_and_properties(
// CHECK:         scatter.elements none {{.*}} axis 0 :
// CHECK:         scatter.elements mul {{.*}} axis -1 :
func.func @defaults_and_properties(%data: tensor<4x3xui8>, %indices: tensor<2x3xi32>, %updates: tensor<2x3xui8>) -> tensor<4x3xui8> {
  %old = "onnx.Scatter"(%data, %indices, %updates)
      : (tensor<4x3xui8>, tensor<2x3xi32>, tensor<2x3xui8>) -> tensor<4x3xui8>
  %out = "onnx.ScatterElements"(%old, %indices, %updates) <{axis = -1 : si64, reduction = "mul"}>
      : (tensor<4x3xui8>, tensor<2x3xi32>, tensor<2x3xui8>) -> tensor<4x3xui8>
  return %out : tensor<4x3xui8>
}

// CHECK-LABEL: func.func @gathers(
// CHECK:         scatter.gather_rows {{.*}} axis 1 : {{.*}} into tensor<?x?x1xf32>
// CHECK:         scatter.gather_nd {{.*}} batch_dims 1 : {{.*}} into tensor<?xf32>
// CHECK:         scatter.gather_elements {{.*}} axis 1 : {{.*}} into tensor<?x1xf32>
func.func @gathers(%data: tensor<?x3xf32>, %indices: tensor<?x1xi64>) -> (tensor<?x?x1xf32>, tensor<?xf32>, tensor<?x1xf32>) {
  %rows = "onnx.Gather"(%data, %indices) {axis = 1 : si64} : (tensor<?x3xf32>, tensor<?x1xi64>) -> tensor<?x?x1xf32>
  %nd = "onnx.GatherND"(%data, %indices) {batch_dims = 1 : si64} : (tensor<?x3xf32>, tensor<?x1xi64>) -> tensor<?xf32>
  %elements = "onnx.GatherElements"(%data, %indices) {axis = 1 : si64} : (tensor<?x3xf32>, tensor<?x1xi64>) -> tensor<?x1xf32>
  return %rows, %nd, %elements : tensor<?x?x1xf32>, tensor<?xf32>, tensor<?x1xf32>
}

// CHECK-LABEL: func.func @tensor_scatter_without_starts(
// CHECK:         %[[STARTS:.+]] = tensor.splat %c0_i64[%{{.+}}] : tensor<?xi64>
// CHECK:         scatter.window {{.*}}[%[[STARTS]]] axis -2 circular
func.func @tensor_scatter_without_starts(%cache: tensor<?x8x4xf16>, %new: tensor<?x2x4xf16>) -> tensor<?x8x4xf16> {
  %none = "onnx.NoValue"() {value} : () -> none
  %out = "onnx.TensorScatter"(%cache, %new, %none) {mode = "circular"}
      : (tensor<?x8x4xf16>, tensor<?x2x4xf16>, none) -> tensor<?x8x4xf16>
  return %out : tensor<?x8x4xf16>
}

// CHECK-LABEL: func.func @refusals_leave_nothing_behind(
// CHECK-NEXT:    "onnx.ScatterND"
// CHECK-NEXT:    "onnx.ScatterND"
// CHECK-NEXT:    "onnx.Gather"
// CHECK-NEXT:    "onnx.Gather"
// CHECK-NEXT:    return
func.func @refusals_leave_nothing_behind(%data: tensor<4xf32>, %indices: tensor<2x1xi64>, %any: tensor<*xf32>, %wide: tensor<?xf80>) {
  // expected-remark @below {{'onnx.ScatterND' is not converted: unknown reduction "median"}}
  %0 = "onnx.ScatterND"(%data, %indices, %data) {reduction = "median"} : (tensor<4xf32>, tensor<2x1xi64>, tensor<4xf32>) -> tensor<4xf32>
  // expected-remark @below {{expected 'updates' of shape [2], but got [4]}}
  %1 = "onnx.ScatterND"(%data, %indices, %data) : (tensor<4xf32>, tensor<2x1xi64>, tensor<4xf32>) -> tensor<4xf32>
  // expected-remark @below {{are unknown or do not fit}}
  %2 = "onnx.Gather"(%any, %indices) : (tensor<*xf32>, tensor<2x1xi64>) -> tensor<*xf32>
  // expected-remark @below {{f80}}
  %3 = "onnx.Gather"(%wide, %indices) : (tensor<?xf80>, tensor<2x1xi64>) -> tensor<2x1xf80>
  return
}
