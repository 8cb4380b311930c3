// RUN: scatter-opt %s --loop-invariant-code-motion | FileCheck %s --check-prefix=LICM
// RUN: scatter-opt %s --canonicalize | FileCheck %s

!data = tensor<8x4xf32>
!at = tensor<2xi64>
!rows = tensor<2x4xf32>

// An op stays if it may fail, or if its promise may hold only when the loop runs.
// LICM-LABEL: func.func @only_what_cannot_fail_is_hoisted(
// LICM:         scatter.gather_rows {{.*}} bounds clamp
// LICM-NEXT:    scatter.rows add {{.*}} bounds drop :
// LICM-NEXT:    scatter.gather_rows %arg0[%cst] {{.*}} bounds assume
// LICM-NEXT:    scf.for
// LICM-NEXT:      scatter.gather_rows {{.*}} axis 0 :
// LICM-NEXT:      scatter.gather_rows %arg0[%arg1] {{.*}} bounds assume
// LICM-NEXT:      scatter.rows add {{.*}} {unique}
func.func @only_what_cannot_fail_is_hoisted(%data: !data, %at: !at, %rows: !rows, %n: index) {
  %known = arith.constant dense<[7, 0]> : !at
  scf.for %i = %n to %n step %n {
    %a = scatter.gather_rows %data[%at] into %rows axis 0 bounds clamp : !data[!at] into !rows
    %b = scatter.gather_rows %data[%at] into %rows axis 0 : !data[!at] into !rows
    %c = scatter.gather_rows %data[%at] into %rows axis 0 bounds assume : !data[!at] into !rows
    %d = scatter.rows add %rows into %data[%at] axis 0 bounds drop : !rows into !data[!at]
    %e = scatter.rows add %rows into %data[%at] axis 0 bounds drop {unique} : !rows into !data[!at]
    %f = scatter.gather_rows %data[%known] into %rows axis 0 bounds assume : !data[!at] into !rows
  }
  return
}

// CHECK-LABEL: func.func @an_op_that_may_fail_is_merged_with_an_earlier_one(
// CHECK:         %[[SUM:.+]] = scatter.rows
// CHECK:         %[[READ:.+]] = scatter.gather_rows
// CHECK-NEXT:    return %[[SUM]], %[[SUM]], %[[READ]], %[[READ]]
func.func @an_op_that_may_fail_is_merged_with_an_earlier_one(%data: !data, %at: !at, %rows: !rows)
    -> (!data, !data, !rows, !rows) {
  %a = scatter.rows add %rows into %data[%at] axis 0 : !rows into !data[!at]
  %b = scatter.rows add %rows into %data[%at] axis 0 : !rows into !data[!at]
  %first = tensor.empty() : !rows
  %second = tensor.empty() : !rows
  %c = scatter.gather_rows %data[%at] into %first axis 0 : !data[!at] into !rows
  %d = scatter.gather_rows %data[%at] into %second axis 0 : !data[!at] into !rows
  return %a, %b, %c, %d : !data, !data, !rows, !rows
}

// CHECK-LABEL: func.func @but_not_with_one_that_may_not_have_run(
// CHECK-COUNT-2: scatter.rows
func.func @but_not_with_one_that_may_not_have_run(%data: !data, %at: !at, %rows: !rows, %if: i1) -> (!data, !data) {
  %a = scf.if %if -> !data {
    %sum = scatter.rows add %rows into %data[%at] axis 0 : !rows into !data[!at]
    scf.yield %sum : !data
  } else {
    scf.yield %data : !data
  }
  %b = scatter.rows add %rows into %data[%at] axis 0 : !rows into !data[!at]
  return %a, %b : !data, !data
}
