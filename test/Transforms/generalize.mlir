// RUN: scatter-opt %s --scatter-generalize --canonicalize | FileCheck %s
// RUN: scatter-opt %s --scatter-generalize=check-promises | FileCheck %s --check-prefix=PROMISES

// CHECK-LABEL: func.func @check_comes_before_the_write(
// CHECK-SAME:    %[[DATA:[^:]+]]: tensor<4x8xf32>, %[[INDICES:[^:]+]]: tensor<5xi64>
// CHECK-NOT:     scatter.require
// CHECK:         %[[VALID:.+]] = scatter.check %[[INDICES]] in [%c4] axis 0
// CHECK:         scatter.generic add (%[[E:.+]], %[[F:.+]]) to (%c5, %c8) into %[[DATA]][key, %[[F]]]
// CHECK:           tensor.extract %[[VALID]][%[[E]]]
// CHECK:           scatter.key %{{.+}} in %c4 wrap
func.func @check_comes_before_the_write(%data: tensor<4x8xf32>, %indices: tensor<5xi64>,
                                        %updates: tensor<5x8xf32>) -> tensor<4x8xf32> {
  %out = scatter.rows add %updates into %data[%indices] axis 0
      : tensor<5x8xf32> into tensor<4x8xf32>[tensor<5xi64>]
  return %out : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @shapes_are_checked_before_indices(
// CHECK:         scatter.require %{{.+}}, shape "expected 'updates' of shape
// CHECK:         scatter.check tuples
// CHECK:         scatter.generic none {{.+}}[key, key]
func.func @shapes_are_checked_before_indices(%data: tensor<?x?xf32>, %indices: tensor<?x2xi32>,
                                             %updates: tensor<?xf32>) -> tensor<?x?xf32> {
  %out = scatter.nd none %updates into %data[%indices]
      : tensor<?xf32> into tensor<?x?xf32>[tensor<?x2xi32>]
  return %out : tensor<?x?xf32>
}

// CHECK-LABEL: func.func @dropping_needs_no_check(
// CHECK-NOT:     scatter.check
// CHECK:         scatter.generic max {{.+}}drop
func.func @dropping_needs_no_check(%data: tensor<4xf32>, %indices: tensor<5xi64>,
                                   %updates: tensor<5xf32>) -> tensor<4xf32> {
  %out = scatter.elements max %updates into %data[%indices] axis 0 bounds drop
      : tensor<5xf32> into tensor<4xf32>[tensor<5xi64>]
  return %out : tensor<4xf32>
}

// CHECK-LABEL: func.func @mean_counts_sums_and_divides(
// CHECK:         scatter.generic add {{.+}} : tensor<4xi{{32|64}}>
// CHECK:         scatter.generic add {{.+}} : tensor<4x8xf32>
// CHECK:         arith.divf
func.func @mean_counts_sums_and_divides(%data: tensor<4x8xf32>, %indices: tensor<5xi64>,
                                        %updates: tensor<5x8xf32>) -> tensor<4x8xf32> {
  %out = scatter.rows mean %updates into %data[%indices] axis 0
      : tensor<5x8xf32> into tensor<4x8xf32>[tensor<5xi64>]
  return %out : tensor<4x8xf32>
}

// CHECK-LABEL: func.func @halves_round_once(
// CHECK:         arith.extf
// CHECK:         scatter.generic add {{.+}} : tensor<4xf32>
// CHECK:         arith.truncf
func.func @halves_round_once(%data: tensor<4xbf16>, %indices: tensor<5xi64>,
                             %updates: tensor<5xbf16>) -> tensor<4xbf16> {
  %out = scatter.rows add %updates into %data[%indices] axis 0 {accumulate_f32}
      : tensor<5xbf16> into tensor<4xbf16>[tensor<5xi64>]
  return %out : tensor<4xbf16>
}

// CHECK-LABEL: func.func @zero_divisor_is_found_before_the_write(
// CHECK:         scatter.check
// CHECK:         scatter.require %{{.+}}, zero_division
// CHECK:         scatter.generic div
func.func @zero_divisor_is_found_before_the_write(%data: tensor<4xi32>, %indices: tensor<5xi64>,
                                                  %updates: tensor<5xi32>) -> tensor<4xi32> {
  %out = scatter.rows div %updates into %data[%indices] axis 0
      : tensor<5xi32> into tensor<4xi32>[tensor<5xi64>]
  return %out : tensor<4xi32>
}

// CHECK-LABEL: func.func @gather_is_a_map(
// CHECK:         scatter.generic none (%{{.+}}) into
// CHECK:           %[[KEY:.+]] = scatter.key
// CHECK:           tensor.extract %arg0[%[[KEY]]]
func.func @gather_is_a_map(%data: tensor<4xf32>, %indices: tensor<5xi64>) -> tensor<5xf32> {
  %init = tensor.empty() : tensor<5xf32>
  %out = scatter.gather_rows %data[%indices] into %init axis 0
      : tensor<4xf32>[tensor<5xi64>] into tensor<5xf32>
  return %out : tensor<5xf32>
}

// CHECK-LABEL:    func.func @promises_are_tested_only_on_request(
// CHECK-NOT:        scatter.{{check|require}}
// CHECK:            return
// PROMISES-LABEL: func.func @promises_are_tested_only_on_request(
// PROMISES:         scatter.check
// PROMISES-DAG:     scatter.require {{.+}}unique
// PROMISES-DAG:     scatter.require {{.+}}sorted
func.func @promises_are_tested_only_on_request(%data: tensor<9xf32>, %indices: tensor<5xi64>,
                                               %updates: tensor<5xf32>) -> tensor<9xf32> {
  %out = scatter.rows none %updates into %data[%indices] axis 0 bounds assume {unique, sorted}
      : tensor<5xf32> into tensor<9xf32>[tensor<5xi64>]
  return %out : tensor<9xf32>
}
