// RUN: scatter-opt %s --scatter-differentiate="wrt=2 take-results" | FileCheck %s
// RUN: scatter-opt %s --scatter-differentiate --scatter-differentiate \
// RUN:   | FileCheck %s --check-prefix=TWICE
// RUN: scatter-opt %s --scatter-differentiate="replace wrt=0" \
// RUN:   | FileCheck %s --check-prefix=REPLACE --implicit-check-not=func.func
// RUN: not scatter-opt %s --scatter-differentiate="function=absent" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=ABSENT
// RUN: not scatter-opt %s --scatter-differentiate="wrt=1" 2>&1 \
// RUN:   | FileCheck %s --check-prefix=INDICES

// With its results at hand, the gradient of an arg reduction is two gathers.
// CHECK-LABEL: func.func @largest_vjp(
// CHECK-SAME:    -> tensor<5xf32>
// CHECK-SAME:    scatter.reads = array<i64: 1, 4, 5>
// CHECK-NOT:     scatter.rows
// CHECK-COUNT-2: scatter.gather_rows
// CHECK-NOT:     scatter.rows

// TWICE: func.func @largest(
// TWICE: func.func @largest_vjp(
// TWICE: func.func @largest_vjp_vjp(

// REPLACE: func.func @largest({{.+}}, %arg3: tensor<4xf32>) -> tensor<4xf32>

// ABSENT: there is no function @absent
// INDICES: expected argument 1 of @largest to be a scalar or ranked tensor of float or complex type
func.func @largest(%data: tensor<4xf32>, %indices: tensor<5xi64>, %updates: tensor<5xf32>)
    -> (tensor<4xf32>, tensor<4xi64>) {
  %init = tensor.empty() : tensor<4xi64>
  %out:2 = scatter.rows max %updates into %data[%indices] axis 0 arg(%init : tensor<4xi64>)
      : tensor<5xf32> into tensor<4xf32>[tensor<5xi64>]
  return %out#0, %out#1 : tensor<4xf32>, tensor<4xi64>
}
