// RUN: scatter-opt %s --scatter-differentiate | FileCheck %s

// The scatter itself is not recomputed.
// CHECK-LABEL: func.func @sum_vjp(
// CHECK-SAME:    %[[INDICES:[^ :]+]]: tensor<5xi64>, %{{.+}}: tensor<5x2xf32>, %[[G:.+]]: tensor<4x2xf32>)
// CHECK-SAME:    scatter.reads = array<i64: 1, 3>
// CHECK-NEXT:    tensor.empty
// CHECK-NEXT:    %[[GATHERED:.+]] = scatter.gather_rows %[[G]][%[[INDICES]]] into %{{.+}} axis 0 bounds drop
// CHECK-NEXT:    return %[[G]], %[[GATHERED]]
func.func @sum(%data: tensor<4x2xf32>, %indices: tensor<5xi64>, %updates: tensor<5x2xf32>)
    -> tensor<4x2xf32> {
  %out = scatter.rows add %updates into %data[%indices] axis 0 bounds drop
      : tensor<5x2xf32> into tensor<4x2xf32>[tensor<5xi64>]
  return %out : tensor<4x2xf32>
}

// CHECK-LABEL: func.func @last_update_wins_vjp(
// CHECK:         scatter.nd max {{.+}} : tensor<5xi64> into tensor<4x3xi64>[tensor<5x2xi64>]
// CHECK:         arith.select
// CHECK:         scatter.nd none
func.func @last_update_wins(%data: tensor<4x3x2xf32>, %indices: tensor<5x2xi64>,
                            %updates: tensor<5x2xf32>) -> tensor<4x3x2xf32> {
  %out = scatter.nd none %updates into %data[%indices]
      : tensor<5x2xf32> into tensor<4x3x2xf32>[tensor<5x2xi64>]
  return %out : tensor<4x3x2xf32>
}

// CHECK-LABEL: func.func @unique_updates_all_win_vjp(
// CHECK-NOT:     scatter.rows max
// CHECK:         scatter.rows none {{.+}} {unique}
func.func @unique_updates_all_win(%data: tensor<4xf32>, %indices: tensor<2xi64>,
                                  %updates: tensor<2xf32>) -> tensor<4xf32> {
  %out = scatter.rows none %updates into %data[%indices] axis 0 {unique}
      : tensor<2xf32> into tensor<4xf32>[tensor<2xi64>]
  return %out : tensor<4xf32>
}

// CHECK-LABEL: func.func @mean_counts_each_row_once_vjp(
// CHECK:         scatter.require {{.+}} "expected the cotangent of result 0 of size {} in dimension 0, but got {}"
// CHECK:         scatter.rows add {{.+}} : tensor<?xi64> into tensor<?xi64>[tensor<?xi32>]
// CHECK:         arith.divf
// CHECK:         scatter.gather_rows
func.func @mean_counts_each_row_once(%data: tensor<?x8xf32>, %indices: tensor<?xi32>,
                                     %updates: tensor<?x8xf32>) -> tensor<?x8xf32> {
  %out = scatter.rows mean %updates into %data[%indices] axis 0
      : tensor<?x8xf32> into tensor<?x8xf32>[tensor<?xi32>]
  return %out : tensor<?x8xf32>
}

// CHECK-LABEL: func.func @gather_sums_halves_in_f32_vjp(
// CHECK:         tensor.collapse_shape %{{.+}} : tensor<3x5xi64> into tensor<15xi64>
// CHECK:         scatter.rows add {{.+}} axis 1 {accumulate_f32}
func.func @gather_sums_halves_in_f32(%data: tensor<2x4xf16>, %indices: tensor<3x5xi64>)
    -> tensor<2x3x5xf16> {
  %init = tensor.empty() : tensor<2x3x5xf16>
  %out = scatter.gather_rows %data[%indices] into %init axis 1
      : tensor<2x4xf16>[tensor<3x5xi64>] into tensor<2x3x5xf16>
  return %out : tensor<2x3x5xf16>
}

// CHECK-LABEL: func.func @window_vjp(
// CHECK:         scatter.gather_elements
// CHECK:         scatter.window {{.+}} axis 1 circular
func.func @window(%cache: tensor<2x8xf32>, %starts: tensor<2xi64>, %updates: tensor<2x3xf32>)
    -> tensor<2x8xf32> {
  %out = scatter.window %updates into %cache[%starts] axis 1 circular
      : tensor<2x3xf32> into tensor<2x8xf32>[tensor<2xi64>]
  return %out : tensor<2x8xf32>
}

// CHECK-LABEL: func.func @detached_vjp(
// CHECK-NOT:     scatter.gather_rows
// CHECK:         return
func.func @detached(%data: tensor<4xf32>, %indices: tensor<2xi64>, %updates: tensor<2xf32>)
    -> tensor<4xf32> {
  %out = scatter.rows max %updates into %data[%indices] axis 0 {scatter.detach}
      : tensor<2xf32> into tensor<4xf32>[tensor<2xi64>]
  return %out : tensor<4xf32>
}
