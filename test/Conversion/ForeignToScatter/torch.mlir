// RUN: scatter-opt %s --allow-unregistered-dialect --convert-torch-to-scatter --verify-diagnostics | FileCheck %s

!data = !torch.vtensor<[4,?],f32>
!index = !torch.vtensor<[2,3],si64>
!list = !torch.vtensor<[2],si64>
!src = !torch.vtensor<[2,3],f32>

// CHECK-LABEL: func.func @onnx_operator(
// CHECK:         %[[DATA:.+]] = "torch_c.to_builtin_tensor"(%arg0) {{.*}} -> tensor<4x?xf32>
// CHECK:         %[[INDEX:.+]] = "torch_c.to_builtin_tensor"(%arg1) {{.*}} -> tensor<2x3xi64>
// CHECK:         %[[OUT:.+]] = scatter.elements add %{{.+}} into %[[DATA]][%[[INDEX]]] axis 1 :
// CHECK:         "torch_c.from_builtin_tensor"(%[[OUT]])
// CHECK:         "torch.operator"
func.func @onnx_operator(%data: !data, %index: !index, %src: !src) -> !data {
  %out = "torch.operator"(%data, %index, %src) <{name = "onnx.ScatterElements"}>
      {torch.onnx.axis = 1 : si64, torch.onnx.reduction = "add"} : (!data, !index, !src) -> !data
  %other = "torch.operator"(%out) <{name = "onnx.Relu"}> : (!data) -> !data
  return %other : !data
}

// CHECK-LABEL: func.func @chained_ops_stay_builtin(
// CHECK-NOT:     torch.constant
// CHECK:         %[[MEAN:.+]] = scatter.elements mean {{.*}} axis 1 {include_self = false, wrap_negative = false}
// CHECK-NOT:     from_builtin_tensor
// CHECK:         %[[VALUE:.+]] = arith.constant dense<1.000000e+00> : tensor<f32>
// CHECK:         scatter.elements none %[[VALUE]] into %[[MEAN]][
func.func @chained_ops_stay_builtin(%data: !data, %index: !index, %src: !src) -> !data {
  %one = "torch.constant.int"() <{value = 1 : i64}> : () -> !torch.int
  %name = "torch.constant.str"() <{value = "mean"}> : () -> !torch.str
  %false = "torch.constant.bool"() <{value = false}> : () -> !torch.bool
  %mean = "torch.aten.scatter_reduce.two"(%data, %one, %index, %src, %name, %false)
      : (!data, !torch.int, !index, !src, !torch.str, !torch.bool) -> !data
  %out = "torch.aten.scatter.value"(%mean, %one, %index, %one) : (!data, !torch.int, !index, !torch.int) -> !data
  return %out : !data
}

// CHECK-LABEL: func.func @index_put_of_columns(
// CHECK:         %[[SPREAD:.+]] = linalg.generic {{.*}} outs(%{{.+}} : tensor<4x2xf32>)
// CHECK:         scatter.rows add %[[SPREAD]] into {{.*}} axis 1 :
func.func @index_put_of_columns(%data: !data, %columns: !list, %value: !torch.vtensor<[],f32>) -> !data {
  %none = "torch.constant.none"() : () -> !torch.none
  %true = "torch.constant.bool"() <{value = true}> : () -> !torch.bool
  %list = "torch.prim.ListConstruct"(%none, %columns) : (!torch.none, !list) -> !torch.list<optional<vtensor>>
  %out = "torch.aten.index_put"(%data, %list, %value, %true)
      : (!data, !torch.list<optional<vtensor>>, !torch.vtensor<[],f32>, !torch.bool) -> !data
  return %out : !data
}

// CHECK-LABEL: func.func @refusals(
// CHECK-NOT:     builtin_tensor
// CHECK:         return
func.func @refusals(%data: !data, %index: !index, %dim: !torch.int, %mask: !torch.vtensor<[4],i1>, %mutable: !torch.tensor) {
  // expected-remark @below {{the dimension is not a constant}}
  %0 = "torch.aten.index_select"(%data, %dim, %index) : (!data, !torch.int, !index) -> !data
  %list = "torch.prim.ListConstruct"(%mask) : (!torch.vtensor<[4],i1>) -> !torch.list<vtensor>
  // expected-remark @below {{a mask is not an index}}
  %1 = "torch.aten.index.Tensor"(%data, %list) : (!data, !torch.list<vtensor>) -> !data
  // expected-remark @below {{!torch.tensor is not a value tensor}}
  %2 = "torch.aten.index.Tensor"(%mutable, %list) : (!torch.tensor, !torch.list<vtensor>) -> !data
  return
}
