// RUN: scatter-opt %s --allow-unregistered-dialect --convert-stablehlo-to-scatter --verify-diagnostics | FileCheck %s
// RUN: scatter-opt %s --allow-unregistered-dialect --convert-stablehlo-to-scatter=producers=false --verify-diagnostics \
// RUN:   | FileCheck %s --check-prefix=ALONE

#rows = #stablehlo.scatter<update_window_dims = [1], inserted_window_dims = [0], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>
!data = tensor<8x4xf32>
!list = tensor<3x1xi32>
!rows = tensor<3x4xf32>

// The indices become linalg, and the float arithmetic stays.
// CHECK-LABEL: func.func @rows(
// CHECK:         linalg.generic
// CHECK:           arith.addi
// CHECK:         %[[UPDATES:.+]] = "stablehlo.add"
// CHECK:         scatter.rows sub %[[UPDATES]] into {{.*}} axis 0 bounds drop {sorted, unique, wrap_negative = false}
// ALONE-LABEL: func.func @rows(
// ALONE-COUNT-2: "stablehlo.add"
// ALONE:         scatter.rows
func.func @rows(%data: !data, %half: !list, %other: !rows) -> !data {
  %indices = "stablehlo.add"(%half, %half) : (!list, !list) -> !list
  %updates = "stablehlo.add"(%other, %other) : (!rows, !rows) -> !rows
  %out = "stablehlo.scatter"(%data, %indices, %updates)
      <{scatter_dimension_numbers = #rows, indices_are_sorted = true, unique_indices = true}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    %difference = "stablehlo.subtract"(%old, %new) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%difference) : (tensor<f32>) -> ()
  }) : (!data, !list, !rows) -> !data
  return %out : !data
}

// CHECK-LABEL: func.func @windows_may_overlap_so_are_not_unique(
// CHECK:         %[[KEYS:.+]] = tensor.generate
// CHECK:         } : tensor<3x2x1xi64>
// CHECK:         scatter.nd none {{.*}}[%[[KEYS]]] bounds drop {wrap_negative = false}
func.func @windows_may_overlap_so_are_not_unique(%data: !data, %indices: !list, %updates: tensor<3x2x4xf32>) -> !data {
  %out = "stablehlo.scatter"(%data, %indices, %updates) <{unique_indices = true, scatter_dimension_numbers =
      #stablehlo.scatter<update_window_dims = [1, 2], scatter_dims_to_operand_dims = [0], index_vector_dim = 1>}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    "stablehlo.return"(%new) : (tensor<f32>) -> ()
  }) : (!data, !list, tensor<3x2x4xf32>) -> !data
  return %out : !data
}

// CHECK-LABEL: func.func @independent_results_split(
// CHECK:         scatter.rows min
// CHECK:         scatter.rows none
func.func @independent_results_split(%data: !data, %indices: !list, %updates: !rows) -> (!data, !data) {
  %out:2 = "stablehlo.scatter"(%data, %data, %indices, %updates, %updates) <{scatter_dimension_numbers = #rows}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>, %newA: tensor<f32>, %newB: tensor<f32>):
    %least = "stablehlo.minimum"(%newA, %a) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%least, %newB) : (tensor<f32>, tensor<f32>) -> ()
  }) : (!data, !data, !list, !rows, !rows) -> (!data, !data)
  return %out#0, %out#1 : !data, !data
}

// CHECK-LABEL: func.func @gather_clamps(
// CHECK:         scatter.gather_rows {{.*}} axis 0 bounds clamp {wrap_negative = false}
func.func @gather_clamps(%data: !data, %indices: !list) -> !rows {
  %out = "stablehlo.gather"(%data, %indices) <{slice_sizes = array<i64: 1, 4>, dimension_numbers =
      #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 1>}>
      : (!data, !list) -> !rows
  return %out : !rows
}

// CHECK-LABEL: func.func @any_other_combiner_is_a_region(
// CHECK:         scatter.combine rows {{.*}} axis 0 bounds drop {wrap_negative = false}
// CHECK-NEXT:    ^bb0(%[[OLD:.+]]: f32, %[[NEW:.+]]: f32):
// CHECK-NEXT:      arith.subf %[[NEW]], %[[OLD]]
func.func @any_other_combiner_is_a_region(%data: !data, %indices: !list, %updates: !rows) -> !data {
  %out = "stablehlo.scatter"(%data, %indices, %updates) <{scatter_dimension_numbers = #rows}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    %reversed = "stablehlo.subtract"(%new, %old) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%reversed) : (tensor<f32>) -> ()
  }) : (!data, !list, !rows) -> !data
  return %out : !data
}

// CHECK-LABEL: func.func @refusals(
// CHECK-NOT:     scatter.rows
// CHECK-NOT:     tensor.
// CHECK:         return
func.func @refusals(%data: !data, %indices: !list, %updates: !rows) {
  // expected-remark @below {{'foreign.blend' in the combiner has no known scalar form}}
  %1 = "stablehlo.scatter"(%data, %indices, %updates) <{scatter_dimension_numbers = #rows}> ({
  ^bb0(%old: tensor<f32>, %new: tensor<f32>):
    %blend = "foreign.blend"(%old, %new) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "stablehlo.return"(%blend) : (tensor<f32>) -> ()
  }) : (!data, !list, !rows) -> !data
  // expected-remark @below {{the dimension numbers do not fit the operands}}
  %2 = "stablehlo.gather"(%data, %indices) <{slice_sizes = array<i64: 1, 4>, dimension_numbers =
      #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [7], start_index_map = [0], index_vector_dim = 1>}>
      : (!data, !list) -> !rows
  return
}
